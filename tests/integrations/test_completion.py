import os
import select
import subprocess
from pathlib import Path

import pytest

from tests.support.tools import run, tool


@pytest.mark.parametrize(("shell", "words"), [("zsh", "#compdef"), ("fish", "complete ")])
def test_there_is_a_script_for(shell, words):
    done = run("symscope", env=os.environ | {"_SYMSCOPE_COMPLETE": f"{shell}_source"})

    assert words in done.stdout


@pytest.fixture
def completed(recipe):
    """What a line becomes when Tab is pressed in a real bash."""
    bash = tool("bash")
    Path("bashrc").write_text(
        recipe("bash_source").splitlines()[0]
        + "\nbind -x '\"\\C-t\": echo \"<<$READLINE_LINE>>\"'\nPS1='ready '\n"
    )
    terminal, end = os.openpty()
    shell = subprocess.Popen(
        [bash, "--rcfile", "bashrc", "-i"],
        **dict.fromkeys(("stdin", "stdout", "stderr"), end),
        env=os.environ | {"TERM": "xterm", "INPUTRC": os.devnull, "HISTFILE": os.devnull},
        start_new_session=True,
    )

    def read_until(mark):
        seen = b""
        while mark not in seen:
            assert select.select([terminal], [], [], 30)[0], seen
            seen += os.read(terminal, 4096)
        return seen.decode()

    def press_tab(line):
        read_until(b"ready ")
        os.write(terminal, f"{line}\t\x14".encode())
        return read_until(b">>").partition("<<")[2].partition(">>")[0].strip()

    yield press_tab
    shell.kill()
    shell.wait()
    os.close(end)
    os.close(terminal)


@pytest.mark.parametrize(
    ("typed", "whole"),
    [
        ("symscope lic", "symscope licenses"),
        ("symscope check --format sa", "symscope check --format sarif"),
    ],
)
def test_bash_completes_commands_and_choices(completed, typed, whole):
    assert completed(typed) == whole


@pytest.mark.parametrize("start", ["check", "check x --with", "explain"])
def test_bash_completes_a_target_as_a_file(completed, start):
    Path("demo.whl").touch()

    assert completed(f"symscope {start} dem") == f"symscope {start} demo.whl"
