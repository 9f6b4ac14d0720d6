"""A crash's native stack, from running it once more under gdb."""

import os
import re
import shutil
import time
from pathlib import Path

from symscope.commands.run.child import run_child, started
from symscope.commands.run.launcher import Launcher

_MOST_FRAMES = 25
# gdb must load no script that comes with the inspected files, and fetch nothing.
_QUIET = ("-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off")
_SHOW = ("-ex", "set print frame-arguments none", "-ex", f"backtrace {_MOST_FRAMES}")
_FRAME = re.compile(r"#\d+ +(?:0x[0-9a-f]+ in )?(.*)")


def native_backtrace(
    launcher: Launcher,
    command: list[str],
    variables: dict[str, str],
    library_folders: list[str],
    scratch: Path,
    timeout: float,
) -> list[str]:
    """The frames of the crash. Empty without gdb, or if the command doesn't crash again."""
    gdb = shutil.which("gdb-multiarch" if launcher.qemu else "gdb")
    if gdb is None:
        return []
    log = scratch / "gdb.log"
    if not launcher.qemu:
        debug = [gdb, *_QUIET, "-ex", "run", *_SHOW, "--args", *command]
        lines = run_child(debug, os.environ | variables, log, timeout).output
    else:
        socket = scratch / "gdb.socket"
        socket.unlink(missing_ok=True)
        # Folders are named by the inputs, and a line break would start a gdb command.
        folders = ":".join(folder for folder in library_folders if folder.isprintable())
        steps = (
            f"set sysroot {launcher.sysroot or '/'}",
            f"set solib-search-path {folders}",
            f"target remote {socket}",
            "continue",
        )
        debug = [gdb, *_QUIET, *(word for step in steps for word in ("-ex", step)), *_SHOW]
        with started(
            *launcher.wrap(command, variables, "-g", str(socket)), scratch / "qemu.log"
        ) as qemu:
            deadline = time.monotonic() + timeout
            while not socket.exists() and qemu.poll() is None and time.monotonic() < deadline:
                time.sleep(0.02)
            lines = run_child([*debug, command[0]], os.environ, log, timeout).output
    return [frame[1] for line in lines if (frame := _FRAME.match(line))]
