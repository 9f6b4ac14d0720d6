"""What an environment's records say, against what is there and what imports."""

import json
from pathlib import Path

import pytest

import symscope
from tests.inputs.places import VERSION, write
from tests.support.builders import MODULE, PYTHON
from tests.support.environments import RealEnvironment, commands
from tests.support.results import cli, only, verdicts
from tests.support.wheels import pack, unpack

CORE = "EXPORT int core(void) { return 1; }"
IMPORTS_EXT = {"pkg/__init__.py": "from . import ext"}


@pytest.fixture
def native(host_linux):
    def wheel(name="pkg", init="from . import ext", source="", files=None, **options):
        files = {"pkg/__init__.py": init, **(files or {})}
        return host_linux.wheel(
            name, host_linux.extension("pkg.ext", source), files=files, **options
        )

    return wheel


@pytest.mark.parametrize("builder", ["linux", "macos", "windows"])
def test_a_renamed_module_has_no_entry_point(builder, linux, macos, windows):
    build = {"linux": linux, "macos": macos, "windows": windows}[builder]
    renamed = {f"pkg/new{build.module_suffix}": build.extension("pkg.old").content}
    wheel = build.wheel("pkg", files=renamed | {"pkg/__init__.py": "from . import new"})

    finding = only(symscope.check(wheel), "missing-entry-point")

    assert (finding.severity, finding.symbols, finding.imports) == (
        "error",
        ("PyInit_new",),
        ("pkg",),
    )


def test_a_module_without_an_entry_point_is_an_error_though_nothing_imports_it(linux):
    hidden = MODULE.replace("EXPORT", "HIDDEN").replace("NAME", "ext")
    wheel = linux.wheel("pkg", linux.library(f"pkg/ext{linux.module_suffix}", hidden))

    assert verdicts(symscope.check(wheel)) == [("error", "missing-entry-point")]


def test_a_library_for_ctypes_needs_no_entry_point(linux):
    files = {"pkg/__init__.py": "import ctypes; ctypes.CDLL(__path__[0] + '/_raw.abi3.so')"}
    wheel = linux.wheel("pkg", linux.library("pkg/_raw.abi3.so", CORE), files=files)

    assert verdicts(symscope.check(wheel)) == []


@pytest.mark.parametrize(
    ("gone", "expected"),
    [("ext.*", "error"), ("glue.py", "error"), ("extra.py", "warning"), ("tests/*.py", None)],
)
def test_a_deleted_file_counts_as_far_as_an_import_needs_it(native, gone, expected):
    files = dict.fromkeys(("pkg/glue.py", "pkg/extra.py", "pkg/tests/test_it.py"), "")
    env = RealEnvironment("env", native(init="from . import ext, glue", files=files))
    next(env.site.glob(f"pkg/{gone}")).unlink()

    report = symscope.check(env)

    assert bool(env.error_of("import pkg")) == (expected == "error")
    assert verdicts(report) == ([(expected, "broken-install")] if expected else [])
    for finding in report.findings if expected else ():
        if finding.rule == "broken-install":
            assert commands(finding) == [
                "uv pip install --python env/bin/python --force-reinstall --no-deps pkg==1.0"
            ]


def test_a_deleted_library_is_cured_by_reinstalling(host_linux):
    core = host_linux.library("pkg.libs/libcore.so", CORE)
    ext = host_linux.extension("pkg.ext", "CALLS(core)", needs=[core], rpath="$ORIGIN/../pkg.libs")
    env = RealEnvironment("env", host_linux.wheel("pkg", ext, core), installer="pip")
    (env.site / core.member).unlink()

    report = symscope.check(env)

    assert verdicts(report) == [("error", "missing-library")]
    assert commands(report.findings[0]) == [
        "pip --python env/bin/python install --force-reinstall --no-deps pkg==1.0"
    ]


def test_a_replaced_binary(native, host_linux):
    env = RealEnvironment("env", native())
    other = host_linux.extension("pkg.ext", "EXPORT char padding[9000] = {1};")
    (env.site / other.member).write_bytes(other.content)

    assert only(symscope.check(env), "broken-install").id == "broken-install:pkg:replaced"


def test_two_packages_that_own_one_module(native):
    larger = native("a-full", source="HIDDEN char padding[9000] = {1};")
    env = RealEnvironment("env", native("z-headless"), larger)

    finding = only(symscope.check(env), "broken-install")

    assert finding.severity == "warning"
    assert commands(finding)[0].startswith(
        "uv pip uninstall --python env/bin/python z-headless && "
    )
    assert commands(finding)[0].endswith("a-full==1.0")


def test_a_release_that_was_laid_over_another(native):
    newer = native(version="2.0", source="HIDDEN char padding[9000] = {1};")
    report = symscope.check(RealEnvironment("env", native(), newer))

    assert only(report, "broken-install").id == "broken-install:pkg:two-releases"
    assert report.analysed[0].packages == ("pkg 2.0",)


@pytest.mark.parametrize("target", ["gone/python", "python3.9"])
def test_an_interpreter_that_is_gone_or_another(native, tmp_path, target):
    env = RealEnvironment("env", native())
    write(tmp_path, {"python3.9": ""})
    (env.prefix / "bin/python").unlink()
    (env.prefix / "bin/python").symlink_to(tmp_path / target)

    assert verdicts(symscope.check(env)) == [("error", "broken-install")]


def conda_record(env, name, *files):
    files = [f"lib/python{VERSION}/site-packages/{file}" for file in files]
    write(env.prefix, {f"conda-meta/{name}-0.json": json.dumps({"files": files})})


def test_pip_over_conda(native):
    env = RealEnvironment("env", native(version="2.0"), installer="pip")
    conda_record(env, "py-pkg-1.0", "pkg-1.0.dist-info/METADATA")

    (command,) = commands(only(symscope.check(env), "broken-install"))

    assert command.endswith("&& conda install -p ./env --force-reinstall py-pkg=1.0")


@pytest.mark.parametrize(("init", "severity"), [("", "warning"), ("import pkg.flight", "error")])
def test_a_module_whose_library_conda_packages_apart(host_linux, init, severity):
    apart = host_linux.library("libflight.so.1", CORE)
    flight = host_linux.extension("pkg.flight", "CALLS(core)", needs=[apart])
    launcher = {"pkg/__init__.py": init, "pkg/left_out.py": ""}
    env = RealEnvironment("env", host_linux.wheel("pkg", flight, files=launcher), installer="conda")
    (env.site / "pkg/left_out.py").unlink()
    conda_record(env, "pkg-core-1.0", "pkg-1.0.dist-info/METADATA", flight.member)

    assert verdicts(symscope.check(env)) == [(severity, "missing-library")]


def test_a_wheel_with_a_run_path_cannot_use_condas_library(host_linux):
    library = host_linux.library("libportaudio.so.2", CORE)
    flags = ["-Wl,--enable-new-dtags"]
    ext = host_linux.extension("pkg.ext", needs=[library], rpath="$ORIGIN", flags=flags)
    env = RealEnvironment("env", host_linux.wheel("pkg", ext), installer="pip")
    write(env.prefix, {"lib/libportaudio.so.2": library.content})
    record = json.dumps({"files": ["lib/libportaudio.so.2"]})
    write(env.prefix, {"conda-meta/portaudio-19.7-0.json": record})

    advice = only(symscope.check(env), "missing-library").fix

    assert "portaudio" in advice
    assert "conda" not in advice


def test_another_systems_launchers_are_data(windows, native):
    env = RealEnvironment("env", native())
    program = windows.library("cli.exe", CORE).content
    write(env.site, {"tools/cli.exe": program, "tools-1.0.egg-info/PKG-INFO": "Name: tools"})

    assert verdicts(symscope.check(env)) == []


@pytest.mark.parametrize(
    ("init", "installed", "expected"),
    [
        ("import dep", None, "error"),
        ("", None, "warning"),
        ("import dep", "1.0", "warning"),
        ("import dep.later", "1.0", "error"),
        ("import dep", "2.0", None),
    ],
)
def test_unmet_requirements(native, init, installed, expected):
    env = RealEnvironment("env", native(init=init, requires=["dep>=2", "absent; extra == 'x'"]))
    if installed:
        env.install(pack("wheels", "dep", {"dep/__init__.py": ""}, version=installed))

    report = symscope.check(env)

    assert bool(env.error_of("import pkg")) == (expected == "error")
    assert verdicts(report) == ([(expected, "unmet-requirement")] if expected else [])


@pytest.mark.parametrize(
    "init",
    [
        "try:\n import audioop\nexcept ImportError:\n import fallback",
        "import aifc\ndef later():\n sys.path.append('.')",
    ],
)
def test_a_module_that_python_dropped(init):
    site = write(Path("env"), {"pyvenv.cfg": "version = 3.13.1"}) / "lib/python3.13/site-packages"
    files = {"pure/__init__.py": "from . import inner", "pure/inner.py": init, "stubs/aifc.pyi": ""}
    unpack(site, pack("wheels", "pure", files))

    assert ("error", "missing-module") in verdicts(symscope.check("env"))


@pytest.mark.parametrize(("test", "fails"), [(">= (3, 99)", True), (">= (3, 0)", False)])
def test_a_backport_that_is_absent(test, fails):
    source = f"import sys\nif sys.version_info {test}:\n import os\nelse:\n import backport"
    files = {"pure/__init__.py": "from . import inner", "pure/inner.py": source}
    env = RealEnvironment("env", pack("wheels", "pure", files, requires=["backport"]))

    assert bool(env.error_of("import pure")) == fails
    assert verdicts(symscope.check(env)) == [("error", "unmet-requirement")] * fails


def test_one_command_meets_the_requirements_that_agree(host_linux):
    asked = {"one": "dep>=2.1,<4", "two": "dep~=2.0", "three": "dep>=2.3"}
    wheels = [
        host_linux.wheel(name, host_linux.extension(f"{name}.ext"), requires=[requirement])
        for name, requirement in asked.items()
    ]
    env = RealEnvironment("env", *wheels, pack("wheels", "dep", {"dep/__init__.py": ""}))

    (command,) = {f.remedies[0].command for f in symscope.check(env).findings}

    assert command.endswith(" 'dep>=2.3,<4,~=2.0'")


@pytest.mark.parametrize(("folder", "is_module"), [("carried", False), ("pkg", True)])
def test_a_freezers_copy_of_a_standard_module_is_no_import(linux, folder, is_module):
    built = linux.extension(f"{folder}._ssl", "CALLS(absent)")
    tag = f"cp{PYTHON}-cp{PYTHON}-{linux.platform_tag}"
    wheel = pack("dist", "pkg", {built.member: built.content}, tag)

    assert (("error", "missing-symbol") in verdicts(symscope.check(wheel))) == is_module


@pytest.mark.parametrize(
    "init",
    [
        "import absent",
        "from . import absent",
        "import pkg.absent",
        "try:\n import absent\nexcept ImportError:\n raise SystemExit('install absent')",
        "try:\n import absent\nexcept ImportError:\n pass",
        "import sys\nsys.modules['absent'] = sys\nimport absent",
        "import sys\nsys.modules[__name__ + '.absent'] = sys\nimport pkg.absent",
        "import sys\nsys.path.append(__path__[0] + '/vendor')\nfrom . import uses",
        "absent = 1\nfrom . import absent",
        "import os\nif os.getpid() < 0:\n import absent",
        "from . import uses",
    ],
)
def test_a_missing_module_is_an_error_just_when_the_import_fails(native, init):
    files = {"pkg/vendor/bundled.py": "", "pkg/uses.py": "import bundled"}
    env = RealEnvironment("env", native(init=init, files=files))

    expected = [("error", "missing-module")] if env.error_of("import pkg") else []

    assert verdicts(symscope.check(env)) == expected


@pytest.mark.parametrize(("folder", "is_main"), [("space/other", True), ("space/a/stray", False)])
def test_only_the_shallowest_packages_of_a_namespace_must_import(folder, is_main):
    files = {"space/core/__init__.py": "", f"{folder}/__init__.py": "from .absent import x"}
    wheel = pack("dist", "space", files)

    assert verdicts(symscope.check(wheel)) == [("error", "missing-module")] * is_main


def test_a_scripts_import_that_no_wheel_supplies_is_unchecked(native, tmp_path):
    script = write(tmp_path, {"s.py": "import pkg, absent"}) / "s.py"

    (item,) = symscope.check(script, with_=native()).unchecked

    assert item.libraries == ("absent",)


def test_a_guarded_library_whose_operator_is_named_later(host_linux):
    gone = host_linux.library("libgone.so", CORE)
    source = 'CALLS(core) EXPORT const char *op(void) { return "pkg::nms(Tensor x)"; }'
    ops = host_linux.library("pkg/_C.so", source, needs=[gone])
    load = "import ctypes\ntry:\n ctypes.CDLL(__path__[0] + '/_C.so')\nexcept OSError:\n pass\n"

    def severity(operator):
        meta = f"from fake import register\n@register('{operator}')\ndef meta(): pass"
        files = {"pkg/__init__.py": load + "from . import meta", "pkg/meta.py": meta}
        return verdicts(symscope.check(host_linux.wheel("pkg", ops, files=files)))

    assert severity("pkg::nms") == [("error", "missing-library")]
    assert severity("pkg::in_python") == [("warning", "missing-library")]


def test_the_owners_report_leads_with_imports_and_tells_a_cause_once(host_linux):
    audio = host_linux.library("libopenslide.so.7", CORE)
    wheels = [
        host_linux.wheel(
            name,
            host_linux.extension(f"{name}.ext", "CALLS(core)", needs=[audio]),
            files={f"{name}/__init__.py": "from . import ext"},
        )
        for name in ("one", "two")
    ]
    user = pack("wheels", "user", {"user.py": "import two"}, requires=["two"])
    env = RealEnvironment("env", *wheels, user)

    text = cli("check", env.prefix).stdout

    assert text.splitlines()[1] == "  one, two and user [missing-library]"
    assert text.count("error[") == text.count("  maintainer: ") == 1
    assert text.index("  fix: ") < text.index("  maintainer: ")
    assert "Broken: one, two and user." in text


@pytest.mark.parametrize("line", ["import _editable_unknown", "/gone/src"])
def test_an_editable_install_that_cannot_be_followed_is_unchecked(host_linux, line):
    files = {"__editable__.pkg.pth": line, "_editable_unknown.py": "pass"}

    report = symscope.check(RealEnvironment("env", pack("wheels", "pkg", files)))

    assert [item.id for item in report.unchecked] == ["editable:pkg"]
