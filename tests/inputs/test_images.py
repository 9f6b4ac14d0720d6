"""An image or a root folder is checked with its own libraries, settings and Pythons."""

import gzip
import sys
import tarfile
from pathlib import Path

import pytest

import symscope
from symscope.inputs.install import limits
from tests.inputs.places import packages
from tests.support.builders import Linux
from tests.support.images import (
    BASE,
    LIBRARY,
    SITE,
    Link,
    docker_archive,
    folder,
    installed,
    oci_files,
    tar,
)
from tests.support.results import cli, verdicts
from tests.support.wheels import pack

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LACKS = [("error", "missing-library")]
FROB = "usr/lib/libfrob.so.1"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    linux = Linux(tmp_path_factory.mktemp("image"))
    library = linux.library("libfrob.so.1", "int frob(void) { return 1; }")
    return linux.wheel("pkg", linux.extension("pkg.ext", "CALLS(frob)", needs=[library])), library


@pytest.fixture
def app(built):
    return BASE | installed(built[0])


@pytest.fixture
def frob(built):
    return built[1].content


def saved(name, content):
    Path(name).write_bytes(content)
    return name


FORMS = {
    "folder": lambda files: folder("root", files),
    "docker save": lambda files: docker_archive("app.tar", files),
    "gzipped": lambda files: saved("app", gzip.compress(docker_archive("a", files).read_bytes())),
    "docker export": lambda files: saved("app.tar", tar(files)),
    "OCI folder": lambda files: folder("oci", oci_files(files)),
    "OCI with zstd": lambda files: saved("app.tar", tar(oci_files(files, compress=zstd.compress))),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("has_library", [False, True])
def test_each_form_is_read_with_its_own_libraries(form, has_library, app, frob):
    linked = {FROB: Link("/opt/libfrob.so.1.2"), "opt/libfrob.so.1.2": frob}
    target = FORMS[form](app | (linked if has_library else {}))

    report = symscope.check(target)

    assert verdicts(report) == ([] if has_library else LACKS)
    assert [(a.packages, a.environment) for a in report.analysed] == [
        (("pkg 1.0",), f"{target}:/usr/local")
    ]


@pytest.mark.parametrize(
    ("upper", "expected"),
    [
        ({"usr/lib/other": ""}, []),
        ({"usr/lib/.wh.libfrob.so.1": ""}, LACKS),
        ({"usr/.wh.lib": ""}, LACKS),
        ({"usr/lib/.wh..wh..opq": ""}, LACKS),
        ({FROB: Link("/kept"), "usr/lib/.wh..wh..opq": ""}, []),
        ({FROB: Link("kept", tarfile.LNKTYPE), "usr/lib/.wh.libfrob.so.1": ""}, []),
        ({"usr/lib": None}, []),
        ({"usr/lib": Link("/nowhere")}, LACKS),
        ({"lib/.wh.libfrob.so.1": ""}, LACKS),
    ],
)
def test_an_upper_layer_changes_the_lower(upper, expected, app, frob):
    lower = app | {FROB: frob, "kept": frob, "lib": Link("usr/lib")}

    assert verdicts(symscope.check(docker_archive("app.tar", lower, upper))) == expected


def test_only_the_images_library_path_counts(app, frob, built, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/opt/lib")
    files = app | {"opt/lib/libfrob.so.1": frob}

    assert verdicts(symscope.check(docker_archive("a.tar", files))) == LACKS
    assert not verdicts(
        symscope.check(docker_archive("b.tar", files, Env=["LD_LIBRARY_PATH=/opt/lib"]))
    )


@pytest.mark.parametrize("form", ["folder", "docker save"])
def test_no_link_or_pth_file_leads_to_the_host(form, app, built, tmp_path):
    outside = folder(tmp_path / "outside", {"secret/__init__.py": "", "secret/a.so": "damaged"})
    hostile = {FROB: Link(str(built[1].path)), f"{SITE}/a.pth": str(outside)}
    hostile[f"{SITE}/secret"] = Link(str(outside / "secret"))

    assert verdicts(symscope.check(FORMS[form](app | hostile))) == LACKS


@pytest.fixture
def two_pythons(app, tmp_path):
    other = pack(tmp_path, "other", {"other.py": ""}, "py3-none-manylinux_2_28_x86_64")
    return (
        app
        | installed(other, site=f"app/.venv/lib/{LIBRARY}/site-packages")
        | {
            "usr/local/bin/python3": "",
            "app/.venv/pyvenv.cfg": "home = /usr/local/bin",
            "app/.venv/bin/python3": Link("/usr/local/bin/python3"),
        }
    )


def test_every_python_is_checked_unless_one_is_meant(two_pythons):
    image = docker_archive("app.tar", two_pythons)

    assert packages(symscope.check(image)) == [("pkg 1.0",), ("other 1.0",)]
    assert packages(symscope.check(image, python="/app/.venv/bin/python3")) == [("other 1.0",)]
    assert packages(symscope.check(image, imports="other")) == [("other 1.0",)]
    assert "has only" in cli("check", image, "--python", "3.7").stderr


@pytest.mark.parametrize(
    ("config", "prefix"),
    [
        ({}, "/usr/local"),
        ({"Env": ["PATH=/app/.venv/bin:/usr/local/bin"]}, "/app/.venv"),
        ({"Cmd": ["/app/.venv/bin/python3", "main.py"]}, "/app/.venv"),
    ],
)
def test_a_wheel_goes_into_the_python_that_the_image_runs(config, prefix, two_pythons, built):
    report = symscope.check(built[0], with_=docker_archive("app.tar", two_pythons, **config))

    assert (verdicts(report), report.analysed[0].environment) == (LACKS, f"app.tar:{prefix}")


@pytest.mark.parametrize(
    ("site", "config"),
    [
        ("deps", {"Env": ["PYTHONPATH=/deps"]}),
        (f"root/.local/lib/{LIBRARY}/site-packages", {}),
        (f"home/app/.local/lib/{LIBRARY}/site-packages", {"User": "app"}),
    ],
)
def test_packages_outside_the_prefix_are_found(site, config, built):
    users = {"etc/passwd": "app:x:1000:1000::/home/app:/bin/sh", "usr/local/bin/python3": ""}
    image = docker_archive("app.tar", BASE | users | installed(built[0], site=site), **config)

    assert verdicts(symscope.check(image)) == LACKS


def test_a_rebuilt_image_is_not_answered_from_the_cache(app, frob, monkeypatch):
    monkeypatch.setattr("symscope.inputs.install.remembered._SETTLED_AFTER", -1)

    assert verdicts(symscope.check(docker_archive("app.tar", app))) == LACKS
    assert not verdicts(symscope.check(docker_archive("app.tar", app, {FROB: frob})))


def without_a_layer(files):
    largest = max((name for name in files if "blobs" in name), key=lambda name: len(files[name]))
    return tar({name: content for name, content in files.items() if name != largest})


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda app: tar(app)[:-12000], "not a readable tar archive"),
        (lambda app: tar(app)[:1024] + b"x" * 512 + tar(app)[1536:], "header is broken"),
        (lambda app: gzip.compress(tar(app))[:-9], "cannot be decompressed"),
        (lambda app: tar(oci_files(app | {"../../escape": ""})), "leads outside"),
        (lambda app: tar(oci_files(app | {"a": Link("a"), "a/b": ""})), "have no end"),
        (lambda app: tar(oci_files(app | {"a/" * 60 + "b": ""})), "folders deep"),
        (lambda app: tar(oci_files(app | {"zeros": bytes(4 << 20)})), "times its size"),
        (lambda app: without_a_layer(oci_files(app)), "it lacks blobs/"),
        (lambda app: tar({"manifest.json": "[{}]"}), "malformed"),
        (lambda app: tar({"pkg-1.0/setup.py": ""}), "source distribution"),
        (lambda app: tar({"usr/a": "", "etc/b": ""}), "holds no Python"),
        (lambda app: b"", "not a readable tar archive"),
    ],
)
def test_a_bad_archive_is_refused_with_its_name_and_the_cause(make, cause, app, monkeypatch):
    monkeypatch.setattr(limits, "RATIO_APPLIES_ABOVE", 1 << 20)

    result = cli("check", saved("app.tar", make(app)))

    assert (result.exit_code, "app.tar" in result.stderr) == (2, True)
    assert cause in result.stderr
    assert [path.name for path in Path().iterdir() if path.name != "cache"] == ["app.tar"]


def test_a_damaged_image_does_not_stop_the_rest(app):
    report = symscope.check([saved("bad.tar", b"x" * 600), docker_archive("app.tar", app)])

    assert sorted(verdicts(report)) == [*LACKS, ("error", "unreadable-file")]


def test_a_virtual_environment_that_was_copied_without_its_python_is_broken(two_pythons):
    lost = {"app/.venv/bin/python": Link("python3"), "usr/local/bin/.wh.python3": ""}

    report = symscope.check(docker_archive("app.tar", two_pythons, lost), python="/app/.venv")

    assert verdicts(report) == [("error", "broken-install")]


@pytest.mark.parametrize("has_library", [False, True])
def test_a_python_that_lacks_its_own_library_is_an_error(has_library, built, frob, linux):
    python = linux.library("python3", "int main;", needs=[built[1]]).content
    files = BASE | {"usr/local/bin/python3": python} | ({FROB: frob} if has_library else {})

    report = symscope.check(docker_archive("app.tar", files))

    assert [f.libraries for f in report.findings] == ([] if has_library else [("libfrob.so.1",)])
