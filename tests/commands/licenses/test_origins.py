"""Bundled libraries and crates are followed to their packages, for versions and texts."""

import hashlib
import json
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

import symscope
from tests.commands.licenses.conftest import BSD
from tests.commands.licenses.test_repair import INFO, is_valid, write
from tests.support.builders import PYTHON
from tests.support.results import cli
from tests.support.tools import run, tool, unavailable
from tests.support.wheels import pack

CODE = 'EXPORT const char *odd(void) { return "an odd library, of some release"; }'
THEIRS = BSD.format("The Odd Project")
LIBRARY = "usr/lib/libodd.so.1.2"


def texts_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = (name for name in archive.namelist() if "/licenses/" in name)
        return {n.partition("/licenses/")[2]: archive.read(n).decode() for n in names}


def install(root, path, content):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(content)


def with_dpkg(root, content):
    install(root, LIBRARY, content)
    status = "Package: libodd1\nSource: odd (1.2-3)\nArchitecture: amd64\nVersion: 1:1.2+dfsg-3\n"
    files = {
        "var/lib/dpkg/status": status,
        "var/lib/dpkg/info/libodd1:amd64.list": f"/usr\n/{LIBRARY}\n",
        "usr/share/doc/libodd1/copyright": THEIRS,
    }
    write(root, files)


def with_rpm(root, content):
    """The text is in a sibling package, as it often is."""
    work = write(root.parent / "rpm", {"LICENSE": THEIRS})
    install(work, "libodd", content)
    head = "Name: odd\nVersion: 1.2\nRelease: 3\nLicense: BSD\nSummary: x\n%description\n"
    (work / "odd.spec").write_text(
        f"{head}%package libs\nSummary: x\nAutoReqProv: no\n%description libs\n%install\n"
        f"install -D {work}/libodd %{{buildroot}}/{LIBRARY}\n"
        f"install -D {work}/LICENSE %{{buildroot}}/usr/share/licenses/odd/LICENSE\n"
        f"%files\n%license /usr/share/licenses/odd/LICENSE\n%files libs\n/{LIBRARY}\n"
    )
    settings = (f"_topdir {work}", "__os_install_post %{nil}", "_build_id_links none")
    run(tool("rpmbuild"), "-bb", *(f"--define={one}" for one in settings), work / "odd.spec")
    database = ("--dbpath", root / "var/lib/rpm")
    run(tool("rpm"), *database, "-i", "--justdb", "--nodeps", *work.glob("RPMS/*/*.rpm"))
    install(root, LIBRARY, content)
    write(root, {"usr/share/licenses/odd/LICENSE": THEIRS})


def with_apk(root, content):
    install(root, LIBRARY, content)
    database = "P:libodd\nV:1.2-r3\nL:BSD-3-Clause\no:odd\nF:usr\nF:usr/lib\nR:libodd.so.1.2\n\n"
    write(root, {"lib/apk/db/installed": database, "usr/share/licenses/odd/COPYING": THEIRS})


def with_homebrew(root, content, leaf="libodd.so.1.2"):
    install(root, f"Cellar/odd@1/1.2_3/lib/{leaf}", content)
    write(root, {"Cellar/odd@1/1.2_3/COPYING": THEIRS, "Cellar/odd@1/1.2_3/README": "Hello"})


def with_conda(root, content, path="lib/libodd.so.1.2"):
    install(root, path, content)
    unpacked = write(root.parent / "pkgs/odd", {"info/licenses/src/LICENSE": THEIRS})
    record = {"name": "odd", "version": "1.2", "files": [path]}
    record |= {"extracted_package_dir": str(unpacked)}
    write(root, {"conda-meta/odd.json": json.dumps(record), "conda-meta/cut.json": "{"})


@pytest.fixture
def original(linux):
    return linux.library("libodd.so.1.2", CODE).content


@pytest.fixture
def wheel(linux, original):
    name = f"pkg.libs/libodd-{hashlib.sha256(original).hexdigest()[:8]}.so.1.2"
    return linux.wheel("pkg", linux.extension("pkg.ext"), files={name: original})


@pytest.mark.parametrize("put", [with_dpkg, with_rpm, with_apk, with_homebrew, with_conda])
def test_a_bundled_library_gets_the_version_and_text_of_its_package(put, wheel, original, tmp_path):
    put(tmp_path / "root", original)

    report = symscope.licenses(wheel, sysroots=tmp_path / "root", output_dir="out")

    assert [(c.name, c.version) for c in report.components] == [("odd", "1.2")]
    assert list(texts_in(report.written[0]).values()) == [THEIRS]
    assert (report.findings, report.unchecked) == ((), ())


def test_the_copy_gives_the_same_answer_on_another_machine(wheel, original, tmp_path):
    with_apk(tmp_path / "root", original)
    [copy] = symscope.licenses(wheel, sysroots=tmp_path / "root", output_dir="out").written

    [found] = symscope.licenses(copy).components

    assert (found.name, found.version, found.license) == ("odd", "1.2", "BSD-3-Clause")
    assert found.license_file == f"{INFO}/licenses/bundled-libraries/odd/COPYING"
    assert is_valid(zipfile.ZipFile(copy).read(f"{INFO}/sboms/symscope.cdx.json").decode())


def test_another_build_of_the_same_name_is_not_its_origin(wheel, original, tmp_path):
    with_dpkg(tmp_path / "root", original + b"rebuilt")

    [found] = symscope.licenses(wheel, sysroots=tmp_path / "root").components

    assert (found.name, found.origins, found.origin_files) == ("libodd", (), ())


@pytest.mark.parametrize(("code", "count"), [(CODE, 1), (CODE.replace("some", "another"), 0)])
def test_a_dylib_or_a_dll_is_traced_by_its_data(macos, windows, tmp_path, code, count):
    copy = macos.library("pkg/.dylibs/libodd.1.dylib", CODE, name="/DLC/pkg/libodd.1.dylib")
    with_homebrew(
        tmp_path / "brew", macos.library("libodd.1.dylib", code).content, "libodd.1.dylib"
    )
    dll = windows.library(f"pkg.libs/odd-{'0a' * 16}.dll", CODE)
    with_conda(tmp_path / "env", windows.library("odd.dll", code).content, "Library/bin/odd.dll")

    for wheel in (macos.wheel("pkg", copy), windows.wheel("pkg", dll)):
        report = symscope.licenses(wheel, sysroots=[tmp_path / "brew", tmp_path / "env"])
        assert len(report.components[0].origins) == count


def test_a_text_that_debian_cites_is_appended(wheel, original, tmp_path):
    with_dpkg(root := tmp_path / "root", original)
    notice = "Copyright Odd. See /usr/share/common-licenses/BSD."
    write(
        root, {"usr/share/doc/libodd1/copyright": notice, "usr/share/common-licenses/BSD": THEIRS}
    )

    report = symscope.licenses(wheel, sysroots=root, output_dir="out")

    [text] = texts_in(report.written[0]).values()
    assert text.startswith(notice)
    assert text.endswith(THEIRS)
    assert not report.unchecked


def test_the_librarys_own_version_of_the_lgpl_is_added_if_debian_cites_another(linux, tmp_path):
    common = Path("/usr/share/common-licenses")
    content = linux.library("libkeyutils.so.1", CODE).content
    name = f"pkg.libs/libkeyutils-{hashlib.sha256(content).hexdigest()[:8]}.so.1"
    with_dpkg(root := tmp_path / "root", content)
    (root / LIBRARY).rename(root / "usr/lib/libkeyutils.so.1")
    files = {"var/lib/dpkg/info/libodd1.list": "/usr/lib/libkeyutils.so.1\n"}
    write(root, files | {"usr/share/doc/libodd1/copyright": f"Red Hat. See {common}/LGPL-2."})
    if not common.is_dir():
        unavailable(f"{common} is missing")
    shutil.copytree(common, root / "usr/share/common-licenses")

    wheel = linux.wheel("pkg", files={name: content})
    report = symscope.licenses(wheel, sysroots=root, output_dir="out")

    assert report.components[0].license_file.endswith("keyutils/LGPL-2.1")


def test_a_package_whose_text_is_not_installed_stays_owed(wheel, original, tmp_path):
    with_apk(root := tmp_path / "root", original)
    shutil.rmtree(root / "usr/share")

    output = cli("licenses", wheel, "--sysroot", root, "--output-dir", "out").stdout

    assert "no text is installed for apk's libodd" in output
    assert texts_in(next(Path("out").iterdir())) == {}


def test_a_link_out_of_the_root_brings_no_file_into_the_wheel(wheel, original, tmp_path):
    with_dpkg(root := tmp_path / "root", original)
    notice = root / "usr/share/doc/libodd1/copyright"
    notice.symlink_to(notice.rename(tmp_path / "private"))

    assert symscope.licenses(wheel, sysroots=root).components[0].origin_files == ()


def test_it_is_one_more_step_after_auditwheel(host_linux, tmp_path):
    """With this machine's own packages, and the folders of the manual's repair command."""
    library = next(Path("/usr/lib").glob("*/libffi.so.8"), None) or unavailable("no libffi8")
    (tmp_path / "ext.c").write_text("void ffi_call(void); void PyInit_ext(void) { ffi_call(); }")
    run(
        tool("gcc"),
        "-shared",
        "-fPIC",
        "-Wl,--no-as-needed",
        "ext.c",
        library,
        "-o",
        "ext.so",
        cwd=tmp_path,
    )
    files = {"pkg/ext.so": (tmp_path / "ext.so").read_bytes()}
    plain = pack(tmp_path, "pkg", files, f"cp{PYTHON}-cp{PYTHON}-linux_{host_linux.arch}")
    patchelf = write(tmp_path / "bin", {"patchelf": PATCHELF.format(tool("patchelf"))})
    (patchelf / "patchelf").chmod(0o755)
    repair = (sys.executable, "-m", "auditwheel", "repair", "-w", "dest/bundled", plain)
    run(*repair, env={"PATH": f"{patchelf}:/usr/bin"})

    assert "pass --output-dir DIR to add them" in cli("licenses", "dest/bundled").stdout
    assert cli("licenses", "dest/bundled", "--output-dir", "dest").exit_code == 0

    [copy] = Path("dest").glob("*.whl")
    assert "Anthony Green" in texts_in(copy)["bundled-libraries/libffi/copyright"]
    assert "missing-license" not in {f.rule for f in symscope.check(copy, licenses=True).findings}


# Debian 12's patchelf does this job, but is older than auditwheel asks for.
PATCHELF = '#!/bin/sh\n[ "$1" = --version ] && echo patchelf 0.17.2 || exec {} "$@"\n'


def crate(name, license="MIT", **more):
    entry = {"bom-ref": name, "name": name, "version": "1.0.0", "purl": f"pkg:cargo/{name}@1.0.0"}
    return entry | {"licenses": [{"expression": license}]} | more


def test_a_crate_gets_its_licence_and_text_from_cargos_registry(linux, tmp_path, monkeypatch):
    folder = "registry/src/index.crates.io-1949cf8c6b5b557f/fmt-1.0.9"
    manifest = '[package]\nname = "fmt"\nlicense = "BSD-3-Clause/Apache-2.0"\n'
    write(tmp_path / "cargo" / folder, {"Cargo.toml": manifest, "LICENSE-BSD": THEIRS})
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", f'char at[] = "/c/{folder}/src/lib.rs";'))

    report = symscope.licenses(wheel, output_dir="out")

    assert [(c.name, c.license) for c in report.components] == [
        ("fmt", "BSD-3-Clause OR Apache-2.0")
    ]
    assert texts_in(report.written[0]) == {"rust-crates/fmt-1.0.9/LICENSE-BSD": THEIRS}
    assert (report.findings, report.unchecked) == ((), ())


def test_macros_and_crates_for_other_systems_are_not_embedded(linux):
    needs = {
        "pkg": ["serde", "path+file:///core", "paste"],
        "path+file:///core": ["itoa", "windows-sys", "wasi"],
        "serde": ["serde_derive"],
        "serde_derive": ["syn", "heck", "itoa"],
    }
    names = ("serde", "serde_derive", "syn", "heck", "itoa", "paste", "windows-sys", "wasi")
    sbom = {
        "metadata": {"component": crate("pkg")},
        "components": [*map(crate, names), crate("core", **{"bom-ref": "path+file:///core"})],
        "dependencies": [{"ref": name, "dependsOn": own} for name, own in needs.items()],
    }
    files = {f"{INFO}/sboms/rust.json": json.dumps(sbom)}

    report = symscope.licenses(linux.wheel("pkg", linux.extension("pkg.ext"), files=files))

    assert [component.name for component in report.components] == ["itoa", "serde"]
