"""Splitting command lines and response files into words."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from symscope.errors import InputError
from symscope.files.overwrites import reads

_DEEPEST = 16
_MOST_FILES = 2000  # as in GCC
_POSIX_PART = re.compile(
    r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)|([^\s'"\\]+)|(\s+)|(.)""", re.DOTALL
)
_WINDOWS_PART = re.compile(r'(\\*)"|(\s+)|([^\s"\\]+|\\+)')


def split_posix(line: str) -> list[str]:
    """Split a line as a shell or GCC does, without expansion. shlex is too slow for a long link."""
    if not any(special in line for special in "'\"\\"):
        return line.split()
    words: list[str | None] = [None]
    for single, double, escaped, plain, space, stray in _POSIX_PART.findall(line):
        if space or escaped == "\n":
            words.append(None)
        else:
            unescaped = re.sub(r'\\(["\\$`])', r"\1", double)
            words[-1] = (words[-1] or "") + single + unescaped + escaped + plain + stray
    return [word for word in words if word is not None]


def split_windows(line: str) -> list[str]:
    """Split a line as Windows does: backslashes are plain, except before a quote."""
    words: list[str | None] = [None]
    is_quoted = False
    for match in _WINDOWS_PART.finditer(line):
        backslashes, space, plain = match.groups()
        if space and not is_quoted:
            words.append(None)
            continue
        part = space or plain or "\\" * (len(backslashes) // 2) + '"' * (len(backslashes) % 2)
        is_quoted ^= backslashes is not None and len(backslashes) % 2 == 0
        words[-1] = (words[-1] or "") + part
    return [word for word in words if word is not None]


def read_text(path: Path) -> str:
    reads(path)
    """A build's own text file. Visual Studio writes them in UTF-16."""
    try:
        content = path.read_bytes() if os.path.isfile(path) else None
        if content is None:
            raise InputError(f"{path}: no such file")
        text = content.decode(json.detect_encoding(content), "surrogateescape")
        if "\0" in text:  # no path or name may hold one
            raise InputError(f"{path}: it is not text")
        return text
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from None


def expand(words: Iterable[str], folder: Path, is_windows: bool) -> Iterator[str]:
    """Replace each `@file` by the words in that file."""
    return _expand(words, folder, is_windows, 0, count())


def _expand(
    words: Iterable[str], folder: Path, is_windows: bool, depth: int, opened: Iterator[int]
) -> Iterator[str]:
    for word in words:
        if not word.startswith("@") or word.startswith(
            ("@rpath", "@loader_path", "@executable_path")
        ):
            yield word
            continue
        path = folder / (word[1:].replace("\\", "/") if is_windows else word[1:])
        if depth > _DEEPEST or next(opened) > _MOST_FILES:
            raise InputError(f"{path}: response files include one another without end")
        split = split_windows if is_windows else split_posix
        yield from _expand(split(read_text(path)), folder, is_windows, depth + 1, opened)
