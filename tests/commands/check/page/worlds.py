"""Small installs for the page to show."""

PRELOAD = """
import ctypes, os
ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libpool.so"), ctypes.RTLD_GLOBAL)
"""


def defines(*names):
    return "".join(f"int {name}(void) {{ return 1; }}\n" for name in names)


def calls(*names):
    return "".join(f"CALLS({name})\n" for name in names)


def split(linux, source="", prefixes=("pool",), **options):
    """Of each of second's libraries, three references go to first's copy, and two stay."""
    old = [f"{prefix}_{verb}" for prefix in prefixes for verb in ("create", "destroy", "run")]
    new = [*old, *(f"{prefix}_{verb}" for prefix in prefixes for verb in ("tile", "resize"))]
    library = linux.library("first/libpool.so", defines(*old))
    ext = linux.extension("second.ext", defines(*new) + calls(*new) + source, **options)
    return [
        linux.wheel("first", library, files={"first/__init__.py": PRELOAD}),
        linux.wheel("second", ext),
    ]


def exporting(linux, *names):
    """A wheel that exports these names, as they are."""
    source = "".join(
        f'int f{n}(void) __asm__("{name}"); int f{n}(void) {{ return 0; }}\n'
        for n, name in enumerate(names)
    )
    return linux.wheel("names", linux.extension("names.ext", source))
