import pytest

from tests.commands.explain.conftest import causes, saved
from tests.support.results import cli

CRASHES = [
    "Segmentation fault (core dumped)",
    "zsh: segmentation fault  python app.py",
    "Aborted",
    "run.sh: line 3:  4242 Aborted                 python app.py",
    "Fatal Python error: Aborted",
    "Windows fatal exception: access violation",
    "Process finished with exit code -1073741819 (0xC0000005)",
    "Process finished with exit code 139 (interrupted by signal 11:SIGSEGV)",
    "Command '['python', 'app.py']' died with <Signals.SIGSEGV: 11>.",
    "app-1 exited with code 139",
    "worker 'gw0' crashed while running 'tests/test_a.py::test_b'",
    "[WARNING] Worker with pid 12 was terminated due to signal SIGSEGV",
    "Exception Type:        EXC_BAD_ACCESS (SIGSEGV)",
    "free(): invalid pointer",
    "./configure: line 90: 311 Segmentation fault      ./conftest",
]
ILLEGAL = [
    "Illegal instruction (core dumped)",
    "Illegal instruction: 4",
    "zsh: illegal hardware instruction  python app.py",
    "Windows fatal exception: code 0xc000001d",
    "OSError: [WinError -1073741795] Windows Error 0xc000001d",
    "Exception code: 0xc000001d",
    "Command '['python']' died with <Signals.SIGILL: 4>.",
    "Program received signal SIGILL, Illegal instruction.",
    "app-1 exited with code 132",
    "Error: Process completed with exit code 132.",
    "ImportError: /app/_x.so: CPU ISA level is lower than required",
]


@pytest.mark.parametrize("after", ["", "Successfully installed pkg-1.0\n"])
@pytest.mark.parametrize("line", CRASHES + ILLEGAL[:-1])
def test_a_log_with_a_crash_never_has_no_failure(line, after):
    output = cli("explain", saved(f"starting\n{line}\n{after}")).output

    assert "No failure found" not in output
    assert line.split()[-1] in output


@pytest.mark.parametrize("line", ILLEGAL)
def test_the_spellings_of_an_illegal_instruction(explain, line):
    assert causes(explain(f"starting\n{line}\n")) == [("illegal-instruction", 2)]


@pytest.mark.parametrize(
    "line",
    [
        "installing a handler for SIGSEGV",
        "exit code 0",
        "error code 1320",
        "tests/test_sigill.py .",
    ],
)
def test_words_that_are_no_crash(line):
    assert "No failure found" in cli("explain", saved(f"starting\n{line}\n")).output
