"""A case is one string of bytes. Where a parser reads several files, marker lines divide it."""

import re

_EDGES = [
    b"\0\0\0\0",
    b"\xff\xff\xff\x7f",
    b"\xff" * 8,
    *(bytes([b]) for b in b"\0\x80\xff\n\"'($\\"),
]
_MARKER = re.compile(rb"\n?%%% ([\w.+-]{1,60}(?:/[\w.+-]{1,60}){0,5})\n")


def bundle(files):
    return b"".join(
        b"\n%%%%%% %s\n%s" % (name.encode(), text.encode() if isinstance(text, str) else text)
        for name, text in files.items()
    )


def unbundle(case):
    """The files by name. No name leaves its folder, or is also another's folder."""
    parts = _MARKER.split(case)
    files = {name.decode(): text for name, text in zip(parts[1::2], parts[2::2], strict=True)}
    return {
        name: text
        for name, text in files.items()
        if all(part.strip(".") for part in name.split("/"))
        and not any(other.startswith(f"{name}/") for other in files)
    }


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def stretched(case, chance, size):
    """With a short piece repeated: mutation alone seldom finds deep nesting or quadratic work."""
    pieces = re.findall(rb"\w+|.", case, re.DOTALL) or [b"\0"]
    at = chance.randrange(len(pieces))
    piece = b"".join(pieces[at : at + chance.choice((1, 1, 1, 2, 2, 3, 5, 12))])
    return b"".join([*pieces[:at], piece * (size // len(piece)), *pieces[at:]])


def mutated(case, chance):
    copy = bytearray(case or b"\0")
    # Most of a small binary is padding, so aim at the bytes that mean something.
    for _ in range(chance.randint(1, 4)):
        places = chance.choices(range(len(copy)), k=30)
        at, other = next((at for at in places if copy[at]), places[0]), places[-1]
        new = chance.choice([*_EDGES, chance.randbytes(1), copy[other : other + 12]])
        copy[at : at + chance.choice((0, 1, len(new), len(new)))] = new
    return bytes(copy)
