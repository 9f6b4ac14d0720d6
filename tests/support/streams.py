"""Deflate streams outside any zip, and runs over them that need no threads."""

import random
import zlib
from zipfile import ZipInfo

from symscope.inputs.inflation import Inflation
from symscope.inputs.stream import Stream

_PHRASES = 3000


def like_code(size, seed=0):
    """Phrases that recur at every distance, and give way to new ones.

    Their alphabet is small, or zlib would not give the blocks codes of their own.
    """
    chance, content = random.Random(seed), bytearray()

    def phrase():
        return bytes(chance.choices(range(40), k=chance.randint(4, 20)))

    phrases = [phrase() for _ in range(_PHRASES)]
    while len(content) < size:
        content += b"".join(chance.choices(phrases, k=20))
        phrases[chance.randrange(_PHRASES)] = phrase()
    return bytes(content[:size])


def deflated(content, level=6, memory=4):
    """Less `memory` makes shorter blocks."""
    encoder = zlib.compressobj(level, zlib.DEFLATED, -zlib.MAX_WBITS, memory)
    return encoder.compress(content) + encoder.flush()


def inflation_of(path, compressed, content, keeps=False):
    """`content` is only what the stream is said to hold."""
    path.write_bytes(b"lead" + bytes(26) + b"\1\0\2\0abc" + compressed + b"the next member")
    info = ZipInfo()
    info.header_offset, info.compress_size = 4, len(compressed)
    info.file_size, info.CRC = len(content), zlib.crc32(content)
    return Inflation(Stream(str(path), info, keeps))


def with_others_ahead(inflation, meanwhile=None):
    """The first run stands still after one piece, while this thread does what others would."""
    run = inflation.stream.run

    def interrupted(origin):
        for piece in run(origin):
            yield piece
            if not piece.number:
                (meanwhile or inflation.work)()

    inflation.stream.run = interrupted
    return inflation
