"""The real command line, in a child process."""

import subprocess
import sys

import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or limits")


def command(*arguments, before=""):
    start = f"{before}\nfrom symscope.cli import main\nmain()"
    return [sys.executable, "-B", "-c", start, *map(str, arguments)]


def child(*arguments, before="", stdout=subprocess.PIPE, **limits):
    """`limits` are resource limits, as in FSIZE=100. No traceback may show."""
    if limits:
        before += "\nimport resource" + "".join(
            f"\nresource.setrlimit(resource.RLIMIT_{name}, ({most}, {most}))"
            for name, most in limits.items()
        )
    line = command(*arguments, before=before)
    done = subprocess.run(line, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=60)
    assert "Traceback" not in done.stderr, done.stderr
    assert "Exception ignored" not in done.stderr
    return done
