"""The TOML that users and strangers write, and which file holds a project's settings."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from symscope.errors import InputError
from symscope.files.overwrites import reads

# tomllib's memory grows with the square of the number of a key's parts.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^[ \t]*+\[*+|[{{,])(?:{_KEY_PART}\.){{100}}", re.MULTILINE)
_HUGE_NUMBER = re.compile(r"0[xob]\w{1000}")  # `str` would refuse it

SettingsChoice = str | os.PathLike[str] | bool | None


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError, also for what would take tomllib beyond its means."""
    if _DEEP_KEY.search(text) or _HUGE_NUMBER.search(text):
        raise ValueError("it has an absurdly long key or number")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def settings_file(given: SettingsChoice) -> Path | None:
    """The given one, none for False, else the nearest pyproject.toml from the current folder up."""
    if given is False:
        return None
    if given is not None and given is not True:
        return Path(given)
    above = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    path = next(filter(Path.is_file, above), None)
    reads(*filter(None, [path]))
    # Another tool's damaged settings are none of our business.
    return path if path and b"symscope" in path.read_bytes().replace(b"\0", b"") else None


def settings_in(path: Path) -> Any:
    """`[tool.symscope]`, not yet checked. None if the file has none."""
    reads(path)
    try:
        tools = parse_toml(path.read_text("utf-8-sig")).get("tool")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    return tools.get("symscope") if isinstance(tools, dict) else None
