"""Reading the manual's code blocks."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    """The language and text of each."""
    return _BLOCK.findall(page.read_text(encoding="utf-8"))


def commands(script):
    """The arguments of each call of symscope in some lines of shell."""
    for line in script.replace("\\\n", " ").splitlines():
        line = line.removeprefix("python scripts/dev.py ")
        for part in re.split(r" (?:\||&&) ", line):
            if part.startswith("symscope "):
                yield shlex.split(re.split(" >>? ", part)[0], comments=True)[1:]
