"""Second opinions on edited Mach-O files, which share no code with symscope."""

import hashlib
import struct

import lief

from tests.support.tools import run, tool


def objdump(path, *flags):
    done = run(tool("llvm-objdump"), "--macho", *flags, path)
    assert done.stderr == ""
    return done.stdout


def exports(path):
    """Of each slice."""
    fat = lief.MachO.parse(str(path))
    tables = [part.dyld_exports_trie or part.dyld_info for part in fat]
    return [{export.symbol.name for export in table.exports} for table in tables]


def assert_signed(path):
    fat, content = lief.MachO.parse(str(path)), path.read_bytes()
    for part in fat:
        if part.header.cpu_type != lief.MachO.Header.CPU_TYPE.ARM64:
            continue
        start, size = part.code_signature.data_offset, part.code_signature.data_size
        data = content[part.fat_offset :][: start + size]
        linkedit = part.get_segment("__LINKEDIT")
        assert linkedit.file_offset + linkedit.file_size == start + size == len(data)
        assert linkedit.virtual_size >= linkedit.file_size
        magic, length, count, slot, offset = struct.unpack_from(">5I", data, start)
        assert (magic, length, count, slot) == (0xFADE0CC0, size, 1, 0)
        directory = data[start + offset :]
        magic, length, _, flags, at, _, _, pages, limit = struct.unpack_from(">9I", directory)
        assert (magic, length, flags & 2, limit) == (0xFADE0C02, len(directory), 2, start)
        page = 1 << directory[39]
        chunks = [data[n : min(n + page, limit)] for n in range(0, limit, page)]
        assert len(chunks) == pages
        assert directory[at:] == b"".join(hashlib.sha256(chunk).digest() for chunk in chunks)
