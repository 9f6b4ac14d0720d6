import json
import subprocess
import sys
from contextvars import Context
from pathlib import Path

import pytest

import symscope
from tests.commands.port.conftest import RISCV, X86, add_source, blocked, cells, native
from tests.support.results import cli

ALL = ("3.10", "3.11", "3.12", "3.13", "3.14", "3.14t")
POSSIBLE, OTHERS = ALL[2:5], (*ALL[:2], ALL[5])


def as_folder(server, form):
    """Options for the same files, without the server."""
    for page, files in server.projects.items():
        for file in files:
            folder = Path("index", page.split("/")[2] if form == "folder" else "")
            folder.mkdir(parents=True, exist_ok=True)
            (folder / file["filename"]).write_bytes(server.files[f"/files/{file['filename']}"][1])
    server.projects.clear()
    return {"index_url": "index"} if form == "folder" else {"find_links": "index", "no_index": True}


@pytest.mark.parametrize("form", ["json", "html", "no ranges", "folder", "links"])
def test_the_riscv_port_of_executorch(incident, server, port, form):
    server.html, server.ranges = form == "html", form != "no ranges"
    options = as_folder(server, form) if form in ("folder", "links") else {}

    report = port(incident, test=True, **options)

    assert (report.considered, report.pythons) == (ALL, POSSIBLE)
    assert blocked(report) == {
        "cmake": ALL,
        "pillow": ("3.14t",),
        "pytorch-tokenizers": OTHERS,
        "torch": OTHERS,
        "torchvision": ALL,
    }
    cmake, *_, vision = report.blockers
    assert cmake.reason.endswith("must be built from source; 4.1.0 has a wheel")
    assert cmake.system_packages["dnf"] == ("openssl-devel",)
    assert (vision.roles, vision.needed_by) == (("test",), ("executorch",))
    assert cells(report, "torchao")["3.12"] == ("0.18.0", "pure")
    assert cells(report, "pillow")["3.14"] == ("12.0", "native")
    assert tuple(cells(report, "coremltools")) == ALL[:4]
    assert report.build_order[-1] == "executorch"
    assert report.build_order.index("torch") < report.build_order.index("torchvision")
    assert bool(server.downloads()) == (form == "no ranges")


def test_a_published_subject_is_a_blocker_that_rules_no_python_out(incident, port):
    report = port("executorch==1.4.1")

    assert (report.pythons, report.installable) == (POSSIBLE, ())
    assert blocked(report)["executorch"] == ALL
    assert "no source on the indexes" in report.unchecked[0].message


def test_the_text_shows_the_matrix_and_the_status_is_one(incident, server):
    result = cli("port", "./executorch", "--platform", RISCV, "-i", server.url)

    rows = {
        line.split()[0]: line.split()[2:7] for line in result.stdout.split("\n\n")[0].split("\n")
    }
    assert rows["torch"] == ["none", "none", "native", "native", "native"]
    assert "falls back to its pure wheel" in result.stdout
    assert "Possible today: Python 3.12, 3.13 and 3.14." in result.stdout
    assert result.exit_code == 1


def test_the_walk_goes_on_through_blockers_and_their_builds(server, port):
    server.add("app-1.0", requires=["outer"])
    add_source(server, "outer-1.0", build=["tool", "maturin"], needs=["inner"])
    add_source(server, "tool-1.0")
    native(server, "inner-1.0", X86)
    server.add("maturin-1.0", f"py3-none-{RISCV}")

    report = port("app", python="3.12")

    assert report.build_order == ("inner", "tool", "outer")
    assert [b.needed_by for b in report.blockers] == [("outer",), ("app",), ("outer",)]
    assert report.blockers[1].system_packages["apk"] == ("cargo",)
    assert report.pythons == ()  # of inner there is neither a wheel nor a source


def test_a_pure_source_is_no_blocker(server, port):
    server.add("app-1.0", requires=["plain"])
    add_source(server, "plain-1.0", code="plain.py")

    report = port("app", python="3.12")

    assert (report.blockers, report.pythons, report.installable) == ((), ("3.12",), ())


def test_yanked_files_requires_python_and_pre_releases_are_respected(server, port):
    server.add("lib-1.0")
    server.add("lib-2.0", python=">=3.13")
    server.add("lib-3.0", yanked=True)
    server.add("lib-4.0rc1")

    found = cells(port("lib", python=["3.12", "3.13"]), "lib")

    assert found == {"3.12": ("1.0", "pure"), "3.13": ("2.0", "pure")}
    assert cells(port("lib==3.0", python="3.12"), "lib") == {"3.12": ("3.0", "pure")}


def test_requires_python_counts_where_only_the_metadata_states_it(server, port):
    server.add("lib-1.0")
    server.add("lib-2.0", python=">=3.13")["requires-python"] = None

    assert cells(port("lib", python="3.12"), "lib") == {"3.12": ("1.0", "pure")}


def test_a_free_threaded_python_takes_no_abi3_wheel(server, port):
    server.add("lib-1.0", f"cp310-abi3-{RISCV}")

    assert port("lib", python="3.14,3.14t").installable == ("3.14",)


def test_an_old_placeholder_hides_no_blocker(server, port):
    server.add("lib-0.0.1")
    native(server, "lib-2.0", X86)

    report = port("lib", python="3.12")

    assert report.blockers[0].reason.endswith("0.0.1 has a wheel")


def test_an_older_parent_may_install_from_wheels_alone(server, port):
    server.add("app-1.0")
    server.add("app-2.0", requires=["lib"])
    native(server, "lib-1.0", X86)

    report = port("app", python="3.12")

    assert (blocked(report), report.installable) == ({"lib": ("3.12",)}, ("3.12",))


def test_ranges_are_resolved_together_and_a_conflict_is_a_blocker(server, port):
    server.add("a-1.0", requires=["lib<2"])
    server.add("b-1.0", requires=["lib>=2"])
    for release in ("lib-1.0", "lib-2.0"):
        server.add(release)

    assert cells(port("lib", "a", python="3.12"), "lib") == {"3.12": ("1.0", "pure")}
    assert "no release suits a <2 and b >=2" in port("a", "b", python="3.12").blockers[0].reason


LOCKS = {
    "requirements.txt": "app==1.0\nlib==1.0\nwin; os_name == 'nt'\n",
    "pylock.toml": 'lock-version = "1.0"\npackages = [{name = "app", version = "1.0"},'
    '{name = "lib", version = "1.0"}, {name = "win", version = "1", marker = "os_name == \'nt\'"}]',
    "uv.lock": 'package = [{name = "app", version = "1.0", dependencies = [{name = "lib"}]},'
    '{name = "lib", version = "1.0"}, {name = "me", source = {virtual = "."}, dependencies = ['
    '{name = "app"}, {name = "win", marker = "os_name == \'nt\'"}]}, '
    '{name = "win", version = "1"}]',
    "poetry.lock": 'package = [{name = "app", version = "1.0", dependencies = {lib = "*"}},'
    '{name = "lib", version = "1.0"}]',
    "Pipfile.lock": json.dumps({"default": {n: {"version": "==1.0"} for n in ("app", "lib")}}),
}


@pytest.mark.parametrize("name", LOCKS)
def test_a_file_holds_its_packages_to_their_versions(server, port, name):
    server.add("app-1.0", requires=["lib"])
    native(server, "lib-1.0", X86)
    native(server, "lib-2.0", RISCV)
    Path(name).write_text(LOCKS[name])

    report = port(name, python="3.12")

    assert (blocked(report), report.pythons) == ({"lib": ("3.12",)}, ())
    assert report.blockers[0].reason.endswith("2.0 has a wheel")


def test_dynamic_dependencies_come_from_a_published_wheel_or_are_unknown(server, port):
    (folder := Path("dyn")).mkdir()
    (folder / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\n[project]\nname = "dyn"\ndynamic = ["dependencies"]\n'
    )
    (folder / "setup.py").write_text("open('ran', 'w')\nsetup(install_requires=compute())")

    assert "no wheel is published" in port(folder, python="3.12").unchecked[0].message
    native(server, "dyn-1.0", X86, requires=["absent"])
    assert port(folder, python="3.12").blockers[0].reason == "no index has it"
    assert not list(Path().rglob("ran"))


@pytest.mark.parametrize("fault", [401, 403, 429, 500, 503, "stall"])
@pytest.mark.parametrize("path", ["/simple/lib/", "/files/lib-1.0.tar.gz"])
def test_an_index_that_fails_is_an_error_without_credentials(server, monkeypatch, fault, path):
    monkeypatch.setenv("PIP_RETRIES", "1")
    monkeypatch.setenv("PIP_TIMEOUT", "0.3" if fault == "stall" else "20")
    server.add("app-1.0", requires=["lib"])
    add_source(server, "lib-1.0")
    server.faults[path] = [fault] * 9

    url = f"http://me:hunter2@{server.host}/simple"
    result = cli("port", "app", "--platform", RISCV, "-i", url)

    assert (result.exit_code, result.stdout) == (2, "")
    assert ("no answer" if fault == "stall" else str(fault)) in result.stderr
    assert "hunter2" not in result.stderr


def test_a_passing_failure_is_retried_and_a_404_is_an_absent_project(server, port):
    server.add("app-1.0", requires=["lib"])
    server.faults["/simple/app/"] = [429, 503]

    assert port("app", python="3.12").blockers[0].reason == "no index has it"


@pytest.mark.parametrize("form", ["text", "json", "cibuildwheel", "cibuildwheel-env"])
def test_no_format_shows_credentials(incident, server, form):
    server.login = "me:hunter2"
    url = f"http://{server.login}@{server.host}/simple"

    result = cli("port", "./executorch", "--platform", RISCV, "-i", url, "--format", form, "-v")

    assert "openssl-devel" in result.stdout
    assert "hunter2" not in result.output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nonesuch"], "no project named nonesuch"),
        (["absent.txt"], "absent.txt: no such file"),
        (["a b"], "is not a requirement"),
        (["a", "--python", "three"], "give a version such as"),
        (["a", "--extra-index-url", "absent"], "is not a URL or a folder"),
        ([], "nothing to port"),
    ],
)
def test_a_bad_request_names_its_cause(server, arguments, cause):
    result = cli("port", *arguments, "--platform", RISCV, "-i", server.url)

    assert (result.exit_code, cause in result.stderr) == (2, True)


@pytest.mark.parametrize("target", ["executorch==1.4.1", "torch", "torchao", "cmake<4", "cmake"])
def test_uv_gives_the_same_verdict(incident, server, port, target):
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--only-binary", ":all:"]
    command += ["--python-platform", "riscv64-unknown-linux", "--default-index", server.url]
    command += ["--no-config", "--no-cache", "--python", sys.executable, "--python-version"]
    pythons = ("3.11", "3.12")
    server.ranges = False

    runs = (
        subprocess.run([*command, p], input=target.encode(), capture_output=True) for p in pythons
    )

    solved = tuple(python for python, run in zip(pythons, runs, strict=True) if not run.returncode)
    assert port(target, python=pythons).installable == solved


def test_the_public_function_prints_nothing(incident, port, capsys):
    # Without the listener that the commands of other tests left in this context.
    assert isinstance(Context().run(port, incident), symscope.PortReport)
    assert capsys.readouterr() == ("", "")


def test_a_lock_loses_no_package_to_a_cycle_or_a_url(server, port):
    native(server, "hen-1.0", X86, requires=["egg"])
    server.add("egg-1.0", requires=["hen"])
    Path("poetry.lock").write_text(
        '[[package]]\nname = "egg"\nversion = "1.0"\ndependencies = {hen = "*"}\n'
        '[[package]]\nname = "hen"\nversion = "1.0"\ndependencies = {egg = "*"}\n'
        '[[package]]\nname = "fox"\nversion = "1.0"\nsource = {type = "url", url = "file:///fox"}\n'
    )

    report = port("poetry.lock", python="3.12")

    assert (list(blocked(report)), [item.id for item in report.unchecked]) == (
        ["hen"],
        ["port:fox"],
    )


def test_a_conflict_says_when_the_search_stopped_early(server, port):
    for version in range(1, 30):
        server.add(f"many-{version}", requires=["base==2" if version > 1 else "base"])
    server.add("base-1")
    server.add("base-2")

    report = port("base==1", "many", python="3.12")

    assert list(blocked(report)) == ["base"]
    assert "stopped after 20 releases" in report.unchecked[-1].message


def test_a_folder_without_a_project_is_refused(port, tmp_path):
    with pytest.raises(symscope.InputError, match="no pyproject"):
        port(tmp_path)


def test_the_plan_audits_with_the_same_index_options(server, port):
    server.add("pure-1.0")

    report = port("pure", **as_folder(server, "links"))

    assert report.plan.options["audit-command"].endswith("--find-links index --no-index")
