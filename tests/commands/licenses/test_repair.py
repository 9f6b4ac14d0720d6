import base64
import csv
import hashlib
import json
import sys
import zipfile
from pathlib import Path

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packaging.metadata import Metadata

import symscope
from tests.commands.licenses.conftest import BSD, FROB
from tests.support.builders import PYTHON
from tests.support.results import cli, verdicts
from tests.support.tools import run, tool
from tests.support.wheels import pack

INFO = "pkg-1.0.dist-info"
THEIRS = BSD.format("The Frob Project")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def is_valid(sbom):
    return JsonStrictValidator(SchemaVersion.V1_6).validate_str(sbom) is None


@pytest.fixture
def source(tmp_path):
    return write(
        tmp_path / "src", {"LICENSE": BSD.format("Us"), "third-party/frob-2.7/LICENSE": THEIRS}
    )


@pytest.fixture
def old_style(host_linux, tmp_path):
    """As setuptools wrote wheels before licence files had a folder."""
    ext = host_linux.extension("pkg.ext", FROB)
    tag = f"cp{PYTHON}-cp{PYTHON}-linux_{host_linux.arch}"
    plain = pack(
        tmp_path / "plain",
        "pkg",
        {ext.member: ext.content, f"{INFO}/LICENSE": BSD.format("Us")},
        tag,
    )
    wheel = tmp_path / plain.name
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(wheel, "w") as new:
        for member in old.infolist():
            more = b"License-File: LICENSE\nDescription-Content-Type: text/plain\n\nAbout it.\n"
            new.writestr(member, old.read(member) + more * member.filename.endswith("METADATA"))
    return wheel


def test_the_entries_for_pyproject_are_printed(frob_wheel, source):
    text = cli("licenses", frob_wheel(), "--source", source).stdout

    assert '    "third-party/frob-2.7/LICENSE",' in text
    assert text.count("not legal advice") == 1


def test_sources_are_suggested_only_to_who_gave_none(frob_wheel, tmp_path):
    wheel, empty = frob_wheel(), write(tmp_path / "src", {"README": ""})

    assert "--source DIR finds them" in cli("licenses", wheel).stdout
    assert "the sources hold no text" in cli("licenses", wheel, "--source", empty).stdout


def test_own_components_are_found_from_a_subfolder(frob_wheel, monkeypatch):
    wheel = frob_wheel()
    from_top = symscope.licenses(wheel).components
    Path("dist").mkdir()
    monkeypatch.chdir("dist")

    assert from_top[0].purl == "pkg:generic/frob"
    assert symscope.licenses(wheel).components == from_top


def test_the_printed_sbom_passes_the_official_schema(frob_wheel):
    sbom = cli("licenses", frob_wheel(), "--format=cyclonedx").stdout

    assert is_valid(sbom)
    assert json.loads(sbom)["components"][0]["purl"] == "pkg:generic/frob@2.7.1"


def test_the_repaired_wheel_is_whole_valid_and_reproducible(old_style, source, tmp_path):
    before = old_style.read_bytes()

    report = symscope.licenses(old_style, source=source, output_dir=tmp_path / "out")

    (repaired,) = report.written
    assert (report.findings, symscope.licenses(repaired).findings, old_style.read_bytes()) == (
        (),
        (),
        before,
    )
    with zipfile.ZipFile(repaired) as archive:
        assert archive.read(f"{INFO}/licenses/third-party/frob-2.7/LICENSE").decode() == THEIRS
        assert is_valid(archive.read(f"{INFO}/sboms/symscope.cdx.json").decode())
        metadata = Metadata.from_email(archive.read(f"{INFO}/METADATA"))
        assert (metadata.license_files, metadata.description) == (
            ["LICENSE", "third-party/frob-2.7/LICENSE"],
            "About it.\n",
        )
        assert all(
            f"{INFO}/licenses/{name}" in archive.namelist() for name in metadata.license_files
        )
        rows = list(csv.reader(archive.read(f"{INFO}/RECORD").decode().splitlines()))
        assert sorted(row[0] for row in rows) == sorted(archive.namelist())
        for name, digest, _ in rows[:-1]:
            own = base64.urlsafe_b64encode(hashlib.sha256(archive.read(name)).digest())
            assert digest == f"sha256={own.decode().rstrip('=')}"
    (again,) = symscope.licenses(old_style, source=source, output_dir=tmp_path / "again").written
    assert Path(again).read_bytes() == Path(repaired).read_bytes()


def test_the_repaired_wheel_installs_with_pip_and_uv_and_passes_twine(old_style, source, tmp_path):
    (wheel,) = symscope.licenses(old_style, source=source, output_dir=tmp_path / "out").written

    run(sys.executable, "-m", "twine", "check", "--strict", wheel)
    for installer in (
        ["pip", "install"],
        ["uv", "pip", "install", "--no-cache", "--python", sys.executable],
    ):
        site = tmp_path / installer[0]
        run(sys.executable, "-m", *installer, "--no-index", "--target", site, wheel)
        run(sys.executable, "-c", "import pkg.ext", cwd=site)
        assert (site / INFO / "licenses/third-party/frob-2.7/LICENSE").exists()


def test_no_text_is_invented(frob_wheel, tmp_path):
    report = symscope.licenses(frob_wheel(), output_dir=tmp_path / "out")

    assert verdicts(report) == [("warning", "missing-license")]
    assert not any("licenses/" in name for name in zipfile.ZipFile(report.written[0]).namelist())


def test_the_input_is_never_overwritten(frob_wheel):
    wheel = frob_wheel()

    with pytest.raises(symscope.Error, match="would overwrite"):
        symscope.licenses(wheel, output_dir=wheel.parent)


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_build_shows_the_vendored_folders_that_were_really_compiled_in(tmp_path, generator):
    tool("ninja")
    mit = "Copyright 2021 Someone\nPermission is hereby granted, free of charge, to any person.\n"
    mit += "The software is provided as is, without warranty.\n"
    files = {
        f"vendor/{name}/LICENSE": mit + name
        for name in ("header only", "linked", "spare", "tested")
    }
    files |= {
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.21)
            project(demo C)
            set(CMAKE_POSITION_INDEPENDENT_CODE ON)
            add_library(vendored STATIC vendor/linked/code.c vendor/spare/more.c)
            add_library(ext MODULE ext.c)
            target_link_libraries(ext vendored)
            add_executable(selftest vendor/tested/main.c)""",
        "ext.c": '#include "vendor/header only/h.h"\n'
        "int linked(void); int f(void) { return H + linked(); }",
        "vendor/header only/h.h": "#define H 1",
        "vendor/linked/code.c": "int linked(void) { return 1; }",
        "vendor/spare/more.c": "int spare(void) { return 1; }",
        "vendor/tested/main.c": "int main(void) { return 0; }",
    }
    build = tmp_path / "build"
    run(tool("cmake"), "-S", write(tmp_path / "src", files), "-B", build, "-G", generator)
    run(tool("cmake"), "--build", build)
    wheel = pack(
        tmp_path,
        "pkg",
        {"pkg/libext.so": (build / "libext.so").read_bytes()},
        "py3-none-linux_x86_64",
    )

    report = symscope.licenses(wheel, build_dir=build)

    assert [(c.name, c.license, c.files, c.source_files) for c in report.components] == [
        (name, "MIT", ("pkg/libext.so",), (f"vendor/{name}/LICENSE",))
        for name in ("header only", "linked")
    ]
    assert verdicts(report) == [("warning", "missing-license")]
    assert symscope.licenses(wheel, build_dir=build, output_dir=tmp_path / "out").findings == ()
