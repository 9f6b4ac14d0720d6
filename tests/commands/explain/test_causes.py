"""Which error is the cause, and which did no harm."""

import pytest

from tests.commands.explain.conftest import causes, sample, saved
from tests.support.results import cli

UNDEFINED = "a.c:(.text+0x1): undefined reference to `{}'\n"
RELAY = "collect2: error: ld returned 1 exit status\n"
GAVE_UP = "make: *** [Makefile:1: all] Error 1\n"
TYPO = "a.c:5:10: error: 'n_row' undeclared\n"
NOT_FOUND = "libfoo.so.1: cannot open shared object file: No such file or directory\n"


def test_follow_on_errors_are_folded_under_the_cause(explain):
    (finding,) = explain(sample("undefined-reference-zlib")).findings

    assert [line.line for line in finding.follow_on] == [11, 12, 13, 14, 15, 16]
    assert finding.symbols == ("deflateInit2_", "deflate", "deflateEnd")
    assert "it belongs to zlib" in finding.message


@pytest.mark.parametrize(
    "harmless",
    [
        "conftest.c:(.text+0x1): undefined reference to `shl_load'\n" + RELAY,
        UNDEFINED.format("timer_create") + RELAY + "building 'pkg.ext' extension\n",
        f"image.py:13: UserWarning: Failed to load image extension: {NOT_FOUND}",
        f"W tensorflow/dso_loader.cc:64] Could not load dynamic library; dlerror: {NOT_FOUND}",
        "CMake Warning at a.cmake:1 (message):\n  Unsupported processor riscv64\n",
        '+ grep -v "undefined reference to `x\'" log\n',
        "ld: skipping incompatible /usr/lib/libm.so when searching for -lm\n",
    ],
    ids=["probe", "survived", "warning", "glog", "cmake", "echo", "no sequel"],
)
def test_what_did_no_harm_is_not_blamed_for_a_later_error(explain, harmless):
    diagnosis = explain(harmless + TYPO + GAVE_UP)

    assert (diagnosis.findings, diagnosis.first_error.text) == ((), TYPO.strip())


def test_a_parallel_success_does_not_excuse_the_only_error(explain):
    log = UNDEFINED.format("f") + "Successfully installed six-1.16.0\n" + GAVE_UP

    assert causes(explain(log)) == [("undefined-reference", 1)]


def test_a_warning_that_explains_the_error_is_the_cause(explain):
    log = "ld: skipping incompatible ./libfoo.a when searching for -lfoo\nld: cannot find -lfoo\n"

    assert causes(explain(log)) == [("wrong-architecture", 1)]


def test_two_causes_are_two_findings_in_order(explain):
    log = UNDEFINED.format("f") + GAVE_UP + f"ImportError: {NOT_FOUND}"

    assert causes(explain(log)) == [("undefined-reference", 1), ("library-not-found-at-load", 3)]


def test_an_earlier_unknown_error_is_shown_beside_a_cause(explain):
    diagnosis = explain(TYPO + "compiling\n" * 9 + UNDEFINED.format("f") + GAVE_UP)

    assert (causes(diagnosis), diagnosis.first_error.line) == ([("undefined-reference", 11)], 1)


def test_an_unknown_error_fails_only_a_strict_run():
    log = saved(sample("typo-compile-error"))

    assert (
        "No cause was recognised. The first error is at build.log:7" in cli("explain", log).stdout
    )
    assert [cli("explain", log, *flags).exit_code for flags in ([], ["--strict"])] == [0, 1]


@pytest.mark.parametrize(
    ("symbols", "kind", "flag"),
    [
        (["lib::load(std::string const&)"], "cxx11-abi-mismatch", "ABI=1"),
        (["_ZN3lib4loadERKSs"], "cxx11-abi-mismatch", "ABI=1"),
        (["lib::name[abi:cxx11]()"], "cxx11-abi-mismatch", "ABI=0"),
        (["lib::name[abi:cxx11]()", "lib::size()"], "undefined-reference", "add the file"),
        (["std::__cxx11::basic_string<char>::size()"], "undefined-reference", "add the file"),
    ],
)
def test_the_string_abi_is_blamed_only_if_every_name_has_a_string(explain, symbols, kind, flag):
    (finding,) = explain("".join(map(UNDEFINED.format, symbols))).findings

    assert finding.rule == kind
    assert flag in finding.fix


def test_a_mangled_name_is_shown_demangled(explain):
    log = "ImportError: /v/site-packages/p/_C.so: undefined symbol: _ZN3c104cuda9SetDeviceEi\n"

    (finding,) = explain(log).findings

    assert "the symbol is c10::cuda::SetDevice(int)\nit belongs to PyTorch" in finding.message
    assert finding.subjects[:2] == ("c10::cuda::SetDevice", "_ZN3c104cuda9SetDeviceEi")


def test_a_crash_within_one_copy_of_a_library_gets_no_diagnosis(explain):
    frames = "#0  0x1 in pthreadpool_destroy () from {}\n#1  0x2 in pthreadpool_run () from /a.so\n"
    crash = 'Thread 1 "python" received signal SIGSEGV, Segmentation fault.\n'

    assert causes(explain(crash + frames.format("/b.so"))) == [("split-library-crash", 1)]
    assert causes(explain(crash + frames.format("/a.so"))) == []


def test_changed_versions_come_likeliest_first(explain):
    setup = (
        "Successfully installed attrs-{0}.0 frob-{0}.0 six-1.16.0 torch-2.{0}.0\n"
        "-- The CXX compiler identification is AppleClang 1{0}.0\n"
    )
    good = saved(setup.format(5) + "Successfully installed later-1.0\n", "good.log")

    changes = explain(setup.format(6) + sample("adrp-xnnpack-wheel"), good=good).changes

    assert [change.name for change in changes] == ["torch", "compiler", "frob", "attrs"]
    assert (changes[0].old, changes[0].new) == ("2.5.0", "2.6.0")


@pytest.mark.parametrize(
    "form",
    [
        "Installed 2 packages in 3ms\n - frob==0.1\n + frob=={}\n + six==1.0\n",
        "Package    Version\n---------- -------\nfrob       {}\n",
        "# packages in environment at /e:\n#\n# Name  Version\nfrob  {}  h1_0  conda-forge\n",
        "Requirement already satisfied: frob>=1 in /v/lib (from pkg) ({})\n",
        "  Downloading frob-{}-cp311-cp311-win_amd64.whl (1 kB)\n",
        "Setting up frob:amd64 ({}) ...\n",
        '-- Found Frob: /usr/lib/libfrob.so (found version "{}")\n',
        "+ pip freeze\nfrob=={}\n",
    ],
    ids=["uv", "pip list", "conda", "satisfied", "download", "apt", "cmake", "freeze"],
)
def test_versions_are_read_from_each_tool(explain, form):
    (change,) = explain(form.format("2.0"), good=saved(form.format("1.0"), "good.log")).changes

    assert (change.name, change.old, change.new) == ("frob", "1.0", "2.0")


def test_a_passing_log_without_versions_is_no_proof_that_none_changed(explain):
    diagnosis = explain("Successfully installed a-1\n", good=saved("fine\n", "good.log"))

    assert diagnosis.unchecked[0].message == "good.log mentions no versions"
