import json
import os
import subprocess
import sys

import pytest

import symscope
from symscope.commands import patches as patching
from symscope.commands.port.sources import obstacles
from symscope.rules.link import LINK_RULES
from symscope.rules.load.checks import CHECK_RULES
from tests.support.results import cli
from tests.support.wheels import pack


@pytest.fixture
def wheel(linux):
    """One library is found, one is missing, and one weak reference stays null."""
    core = linux.library(
        "pkg/lib/libcore.so", "namespace core { int open(int) { return 1; } }", cxx=True
    )
    gone = linux.library("libgone.so")
    source = """
    namespace core { int open(int); } WEAK int hook();
    HIDDEN int use() { return core::open(hook()); }
    """
    good = linux.extension("pkg.good", source, needs=[core], rpath="$ORIGIN/lib", cxx=True)
    bad = linux.extension("pkg.bad", needs=[gone], rpath="$ORIGIN/lib")
    return linux.wheel("pkg", core, good, bad)


@pytest.mark.parametrize(("flags", "status"), [([], 1), (["--fail-on", "never"], 0)])
def test_exit_status_follows_the_findings(wheel, flags, status):
    assert cli("check", wheel, *flags).exit_code == status


def test_warnings_fail_only_on_request(macos):
    wheel = macos.wheel("pkg", macos.extension("pkg.ext", minimum="14.0"))

    assert (cli("check", wheel).exit_code, cli("check", wheel, "--fail-on=warning").exit_code) == (
        0,
        1,
    )


def test_a_target_without_native_code_passes_and_says_so(tmp_path):
    result = cli("check", pack(tmp_path, "pure", {"pure.py": ""}))

    assert (result.exit_code, result.stdout) == (
        0,
        "Nothing to check: no native code in pure 1.0.\n",
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "gone-1.0-py3-none-any.whl"], "no such file"),
        (["check", ".", "--platform", "beos"], "unknown platform 'beos'"),
        (["check"], "no environment is activated"),
        (["rules", "split"], "no rule is named 'split'"),
    ],
)
def test_bad_input_is_status_two_with_its_cause(arguments, cause):
    result = cli(*arguments)

    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_an_unknown_import_is_refused(wheel):
    with pytest.raises(symscope.Error, match=r"pkg\.typo: no such module"):
        symscope.check(wheel, imports="pkg.typo")


def test_json_has_the_promised_keys_and_the_same_bytes_in_every_run(wheel):
    def once(seed, *arguments):
        command = [sys.executable, "-m", "symscope", *arguments, wheel, "--format=json"]
        return subprocess.run(
            command, capture_output=True, env=os.environ | {"PYTHONHASHSEED": seed}
        ).stdout

    for arguments in (["check"], ["why", "*"], ["tree"]):
        assert once("1", *arguments) == once("2", *arguments)
    report = json.loads(once("1", "check"))
    assert (report["schema"], report["unchecked"]) == (1, [])
    assert {"id", "rule", "severity", "message", "files", "symbols", "fix"} <= report["findings"][
        0
    ].keys()


def test_output_goes_to_a_file(wheel, tmp_path):
    result = cli("check", wheel, "--output", tmp_path / "report.txt")

    assert result.stdout == ""
    assert (
        (tmp_path / "report.txt").read_text().startswith("error[missing-library]: pkg cannot find")
    )


def test_notes_show_only_with_verbose(linux):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", rpath="/build"))

    assert "note[" not in cli("check", wheel).stdout
    assert "note[build-path]" in cli("check", wheel, "-v").stdout


@pytest.mark.parametrize("command", [["check"], ["tree"], ["why", "lib*.so"]])
def test_control_characters_in_a_name_reach_no_terminal(linux, command):
    hostile = linux.library("libgone.so", name="lib\x1b]0;owned\x07\nerror.so")

    result = cli(*command, linux.wheel("pkg", linux.extension("pkg.ext", needs=[hostile])))

    assert r"lib\x1b]0;owned\x07\nerror.so" in result.stdout
    assert "\x07" not in result.stdout


@pytest.mark.parametrize(
    "pattern",
    ["_ZN4core4openEi", "core::open", "core::open(int)", "core::*", "*open*", "core::open(*"],
)
def test_why_takes_raw_names_demangled_names_and_globs(wheel, pattern):
    (binding,) = json.loads(cli("why", pattern, wheel, "--format=json").stdout)["bindings"]

    assert (binding["symbol"], binding["to"], binding["outcome"]) == (
        "_ZN4core4openEi",
        "pkg/lib/libcore.so",
        "bound",
    )
    assert binding["from"].startswith("pkg/good.")


def test_why_makes_mach_os_underscore_optional(macos):
    wheel = macos.wheel("pkg", macos.extension("pkg.ext"))

    for name in ("PyModuleDef_Init", "_PyModuleDef_Init"):
        assert [(b.symbol, b.to) for b in symscope.why(name, wheel).bindings] == [
            ("_PyModuleDef_Init", "python")
        ]


def test_why_shows_a_weak_reference_as_null(wheel):
    assert [(b.to, b.outcome) for b in symscope.why("hook", wheel).bindings] == [
        (None, "weak-null")
    ]


def test_why_says_who_loads_a_library(wheel):
    (dependency,) = symscope.why("libcore.so", wheel).dependencies

    assert (dependency.file, dependency.reason) == ("pkg/lib/libcore.so", "runpath $ORIGIN/lib")
    assert dependency.from_.startswith("pkg/good.")


def test_why_says_when_nothing_matches(wheel):
    assert "Nothing exports, imports or loads nope" in cli("why", "nope", wheel).stdout


def test_tree_shows_how_each_library_was_found_or_every_place_tried(wheel):
    text = cli("tree", wheel).stdout

    assert "└── libcore.so → pkg/lib/libcore.so  [runpath $ORIGIN/lib]" in text
    assert "└── libgone.so  [not found]" in text
    assert "tried pkg/lib/libgone.so (runpath $ORIGIN/lib): no such file" in text


def test_rules_lists_and_explains_every_rule():
    listed = json.loads(cli("rules", "--format=json").stdout)["rules"]

    assert {rule["name"] for rule in listed} == {
        "missing-license",
        *(rule.name for rule in (*CHECK_RULES, *LINK_RULES, *obstacles.RULES, *patching.RULES)),
    }
    assert "RTLD_GLOBAL" in cli("rules", "interposed-library").stdout


def test_results_are_frozen_and_options_are_checked(wheel):
    with pytest.raises(AttributeError):
        symscope.check(wheel).findings[0].severity = "note"
    with pytest.raises(TypeError, match="platfrom"):
        symscope.check(wheel, platfrom="win_amd64")
