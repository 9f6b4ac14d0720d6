"""Libraries that a binary names by a convention, so that the catalogue needn't list each one."""

import re
from collections.abc import Iterator

from symscope.binary.contents import Contents
from symscope.binary.model import text
from symscope.components.entries import name_key

_GRAMMAR = re.compile(rb"tree_sitter_(?!\w*external_scanner)[a-z][a-z0-9_]*")
_FFMPEG_OPTION = re.compile(rb" --enable-(lib[a-z][\w-]+)(?![\w=-])")
_FFMPEG_FUNCTION = re.compile(rb"av(codec|format|filter|util)?_")


def members(contents: Contents, strings: bytes) -> Iterator[tuple[str, str]]:
    """Each library's name, and how we know."""
    for symbol in map(text, sorted(filter(_GRAMMAR.fullmatch, contents.defined))):
        yield symbol.replace("_", "-"), f"the grammar's symbol {symbol}"
    if _holds_all_of_ffmpeg(contents, strings):
        needed = [name_key(need) for need in contents.needs]
        for name in map(text, sorted(set(_FFMPEG_OPTION.findall(strings)))):
            if not any(name_key(name)[:4] in need for need in needed):
                yield name, f"FFmpeg was configured with --enable-{name}, and nothing imports it"


def _holds_all_of_ffmpeg(contents: Contents, strings: bytes) -> bool:
    """Each of FFmpeg's shared libraries quotes the options of the whole build."""
    parts = (b"libavcodec license: ", b"libavformat license: ", b"Lavc", b"Lavf")
    has_parts = b" --enable-lib" in strings and sum(part in strings for part in parts) >= 2
    return has_parts and not any(map(_FFMPEG_FUNCTION.match, contents.imported))
