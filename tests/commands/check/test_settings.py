import json
from pathlib import Path

import pytest

import symscope
from tests.commands.check.conftest import configure
from tests.support.results import cli, verdicts

IGNORE = '[[tool.symscope.ignore]]\n{}\nreason = "the driver brings it"\n'


def test_a_severity_decides_the_status_and_a_flag_beats_the_file(broken):
    wheel = broken()
    configure('severity.missing-library = "warning"')
    assert verdicts(symscope.check(wheel)) == [("warning", "missing-library")]
    assert [cli("check", wheel, *flags).exit_code for flags in ([], ["--no-config"])] == [0, 1]

    configure('fail-on = "warning"\nseverity.missing-library = "warning"')
    assert [cli("check", wheel, *f).exit_code for f in ([], ["--fail-on=error"])] == [1, 0]


@pytest.mark.parametrize(
    "which", ['rule = "missing-library"', 'id = "missing-library:pkg:libgone"', 'id = "*:pkg:*"']
)
def test_an_ignore_is_counted_with_its_reason(broken, which):
    configure(IGNORE.format(which))

    result = cli("check", broken(), "-v")

    assert result.exit_code == 0
    assert "missing-library:pkg:libgone (the driver brings it)" in result.stdout
    assert "1 finding accepted by the settings." in result.stdout


def test_an_ignore_that_matches_nothing_is_stale(healthy):
    configure(IGNORE.format('rule = "missing-library"') + IGNORE.format('rule = "patch-conflict"'))

    assert symscope.check(healthy).stale == (
        symscope.Stale(id="missing-library:*", source="ignore"),
    )


def test_other_commands_follow_the_settings():
    Path("a.patch").write_text("--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n")
    assert cli("patches", "a.patch").exit_code == 1

    configure(IGNORE.format('rule = "upstream-status"'))
    result = cli("patches", "a.patch")

    assert (result.exit_code, result.stderr) == (0, "symscope: the settings ignore 1 finding\n")


def test_companions_are_found_beside_the_file_from_a_folder_below(linux, monkeypatch):
    core = linux.library("lender/libcore.so", "EXPORT int f(void) { return 1; }")
    module = linux.extension("pkg.ext", "CALLS(f)", needs=[core], rpath="$ORIGIN/../lender")
    wheel, lender = linux.wheel("pkg", module, requires=["lender"]), linux.wheel("lender", core)
    lender.rename(lender.name)
    configure(f'strict = true\nwith = ["{lender.name}"]')
    Path("below").mkdir()
    monkeypatch.chdir("below")

    assert [cli("check", wheel, *f).exit_code for f in ([], ["--no-config", "--strict"])] == [0, 1]


def test_import_orders_add_no_repeats_and_an_absent_module_is_unchecked(linux):
    def bundling(name, source):
        library = linux.library(f"{name}/libcore.so", source)
        module = linux.extension(
            f"{name}.ext", "CALLS(new_f)" * (name == "c"), needs=[library], rpath="$ORIGIN"
        )
        return linux.wheel(
            name, library, module, files={f"{name}/__init__.py": "from . import ext"}
        )

    wheels = [bundling("a", ""), bundling("c", "EXPORT int new_f(void) { return 1; }")]
    configure('import-orders = [["a", "c"], ["absent", "c"]]')

    report = symscope.check(wheels)

    assert [severity for severity, _ in verdicts(report)] == ["error"]
    assert report.unchecked[0].message == "the order absent, c needs absent"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fail_on = 'error'", "did you mean 'fail-on'?"),
        ("import-order = []", "did you mean 'import-orders'?"),
        ("severity.split-libary = 'note'", "did you mean 'split-library'?"),
        ("severity.split-library = 'warn'", "did you mean 'warning'?"),
        ("ignore = [{rule = 'build-path'}]", "the ignore of build-path:* needs a reason"),
        ("ignore = [{id = 'x', reson = 'y'}]", "did you mean 'reason'?"),
        ("ignore = ['build-path']", "an ignore must be a table"),
        ("import-orders = ['a', 'b']", "a list of lists"),
        ("with = 'torch'", "with must be a list of strings"),
        ("strict = 'yes'", "true or false"),
        ("strict = ", "line 2"),
    ],
)
def test_a_fault_in_the_settings_is_named(text, cause):
    configure(text + "\n")

    result = cli("check", "absent.whl")

    assert result.exit_code == 2
    assert "pyproject.toml: " in result.stderr
    assert cause in result.stderr


def test_a_damaged_file_that_is_not_about_symscope_is_left_alone(healthy):
    Path("pyproject.toml").write_text("[project\n")

    assert json.loads(cli("check", healthy, "--format=json").stdout)["findings"] == []


def test_an_import_order_is_tried_though_nothing_else_would_load_it(linux):
    plug_in = linux.library("pkg/plugin.so", "CALLS(absent)")
    files = {"pkg/tests/ext.py": "import ctypes, pkg; ctypes.CDLL(pkg.__path__[0] + '/plugin.so')"}
    wheel = linux.wheel("pkg", linux.extension("pkg.main"), plug_in, files=files)
    assert verdicts(symscope.check(wheel)) == []

    configure('import-orders = [["pkg", "pkg.tests.ext"]]')

    assert verdicts(symscope.check(wheel)) == [("error", "missing-symbol")]
