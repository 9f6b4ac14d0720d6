import hashlib
from pathlib import Path

import pytest

import symscope
from tests.inputs.places import VERSION, faulty, missing, packages, venv, write
from tests.support.results import cli, reaches
from tests.support.wheels import pack

LINUX = "manylinux_2_28_x86_64"


def lock(*wheels):
    text = 'lock-version = "1.0"\ncreated-by = "test"\n'
    for wheel in wheels:
        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        text += f'[[packages]]\nname = "{wheel.name.partition("-")[0]}"\nversion = "1.0"\n'
        text += f'wheels = [{{ path = "{wheel}", hashes = {{ sha256 = "{digest}" }} }}]\n'
    return write(Path(), {"pylock.toml": text}) / "pylock.toml"


def test_a_requirement_is_downloaded_for_the_platform(wheel, windows):
    links = [wheel.parent, faulty(windows, version="2.0").parent]

    assert packages(symscope.check("pkg", find_links=links, platform=LINUX)) == [("pkg 1.0",)]
    assert packages(symscope.check("pkg", find_links=links, platform="win_amd64")) == [("pkg 2.0",)]
    with pytest.raises(symscope.Error, match="pkg"):
        symscope.check("pkg", find_links=links, platform=LINUX, python="3.8")


def test_an_installed_package_answers_a_requirement_that_it_satisfies(wheel, other, linux):
    venv(Path(".venv"), wheel, other)
    links = linux.wheel("pkg", linux.extension("pkg.ext"), version="2.0").parent

    assert missing("PKG>=1") == ["pkg_absent"]
    assert "pkg 1.0 as installed in .venv, not downloaded" in cli("check", "pkg").stdout
    assert symscope.check("other", with_="pkg").analysed[0].stand_ins == ("other 1.0", "pkg 1.0")
    assert missing("pkg>=2", find_links=links, platform=LINUX) == []


@pytest.mark.parametrize("how", ["flag", "option in the file", "hash", "constraint"])
def test_no_installed_package_stands_in_for_a_named_file(wheel, linux, monkeypatch, how):
    venv(Path(".venv"), linux.wheel("pkg", linux.extension("pkg.ext"), version="1.0.0"))
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    Path("c.txt").write_text("pkg===1.0")
    lines = {
        "option in the file": f"--find-links {wheel.parent.as_posix()}\npkg",
        "hash": f"pkg==1.0 --hash=sha256:{digest}",
        "constraint": "-c c.txt\npkg",
    }
    Path("r.txt").write_text(lines.get(how, "pkg"))
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheel.parent))

    assert missing(requirements="r.txt", no_index=how == "flag") == ["pkg_absent"]


def test_the_installed_package_is_not_used_for_another_machine(wheel, windows):
    venv(Path(".venv"), wheel)
    links = windows.wheel("pkg", windows.extension("pkg.ext")).parent

    assert missing("pkg==1.0", find_links=links, platform="win_amd64") == []
    assert missing(faulty(windows, "win"), with_="pkg==1.0", find_links=links) == ["win_absent"]


@pytest.mark.parametrize("deps", [False, True])
def test_two_versions_are_analysed_apart_though_one_is_installed(wheel, linux, deps):
    venv(Path(".venv"), wheel)
    links = [wheel.parent, linux.wheel("pkg", version="2.0").parent]

    report = symscope.check(["pkg==1.0", "pkg==2.0"], find_links=links, platform=LINUX, deps=deps)

    assert packages(report) == [("pkg 1.0",), ("pkg 2.0",)]


def test_a_requirements_file(wheel, other):
    text = f"--find-links {wheel.parent}\npkg==1.0\n{other}\nnone; sys_platform == 'win32'\n"
    write(Path(), {"r.txt": text})

    assert missing(requirements="r.txt", platform=LINUX) == ["other_absent", "pkg_absent"]


def test_deps_are_resolved_for_the_target_platform(tmp_path, windows):
    core = windows.library("pkg/core.dll", "EXPORT int core(void) { return 1; }")
    ext = windows.extension("pkg.ext", "CALLS(core)", needs=[core])
    requires = ["dep; sys_platform == 'win32'", "none; sys_platform != 'win32'"]
    wheel = windows.wheel("pkg", ext, requires=requires)
    pack(tmp_path / "links", "dep", {core.member: core.content}, "py3-none-win_amd64")
    options = {"deps": True, "find_links": [tmp_path / "links", wheel.parent]}

    assert reaches("core", wheel, ext) == "unchecked"
    assert reaches("core", wheel, ext, **options) == core.member
    assert reaches("core", "pkg", ext, platform="win_amd64", **options) == core.member
    assert symscope.check(wheel, **options).unchecked == ()


def test_a_lock(wheel, windows):
    path = lock(wheel, faulty(windows, "win"))

    report = symscope.check(path, platform=LINUX, python=VERSION)

    assert packages(report) == [("pkg 1.0",)]
    assert "win" in report.unchecked[0].message
    assert missing(path, platform="win_amd64") == ["win_absent"]


def test_a_lock_with_the_wrong_hash_is_refused(linux):
    wheel = linux.wheel("pkg")
    path = lock(wheel)
    linux.wheel("pkg", files={"changed.py": ""})

    with pytest.raises(symscope.Error, match=wheel.name):
        symscope.check(path, platform=LINUX)
