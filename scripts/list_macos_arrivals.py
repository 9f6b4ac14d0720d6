"""Rewrite the list of the macOS release that brought each name of libc++ and libSystem.

    python scripts/list_macos_arrivals.py SDK/usr/include CHANGELOG.TXT availability.h...

- SDK/usr/include holds Apple's C headers, whose attributes Clang reads. Zig (ziglang on PyPI) ships
  a copy as lib/libc/include/any-darwin-any.
- libcxx/lib/abi/CHANGELOG.TXT of github.com/llvm/llvm-project says which LLVM added each name.
- libcxx/include/__configuration/availability.h says which macOS has which LLVM. It forgets old
  releases, so give LLVM 19's and then the newest.

A name of an LLVM that no known macOS has is listed under the release after the last known one.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from symscope.platforms import data

LIST = Path(__file__).parent.parent / "src/symscope/platforms/data/symbols/macos_arrivals.txt"
OLDEST = (10, 9)  # of the tags in use
HEADERS = """stdio stdlib string strings unistd time math pthread signal spawn fcntl dirent dlfcn
wchar execinfo sys/stat sys/uio sys/mman sys/attr sys/clonefile sys/random sys/socket malloc/malloc
os/lock dispatch/dispatch mach/mach mach/mach_time mach-o/dyld""".split()
# The compiler calls this by itself, so no header declares it.
UNDECLARED = {"____chkstk_darwin": (10, 14)}
# Thread-local variables have used these since 10.7, long before a header declared them.
DECLARED_LATE = ("__tlv_atexit", "__tlv_bootstrap")
# LLVM's header says 12.3, but Apple's SDK 14 uses these names in what it builds for 12.0.
EARLIER_IN_SDK = {12: (12, 0)}

Release = tuple[int, int]


def c_names(include: Path) -> Iterator[tuple[str, Release]]:
    present = [header for header in HEADERS if (include / f"{header}.h").exists()]
    options = "--target=x86_64-apple-macos26 -nostdlibinc -fsyntax-only -Xclang -ast-dump -x c -"
    dump = subprocess.check_output(
        [os.getenv("CC", "clang"), "-isystem", include, *options.split()],
        input="".join(f"#include <{header}.h>\n" for header in present),
        text=True,
    )
    exported = data.symbol_list("libSystem")
    for declaration in re.split(r"\n[|`]-", dump):
        name = re.match(r"(?:Function|Var)Decl [^']* (\w+) '", declaration)
        label = re.search(r'AsmLabelAttr [^"]*"([^"]+)"', declaration)
        since = re.search(r"AvailabilityAttr .* macos (\d+)[._](\d+)", declaration)
        if name and since and (symbol := label[1] if label else f"_{name[1]}").encode() in exported:
            yield symbol, (int(since[1]), int(since[2]))


def macos_of_llvm(headers: list[str]) -> dict[int, Release]:
    found = {}
    for text in (Path(header).read_text() for header in headers):
        for llvm, block in re.findall(r"// LLVM (\d+)\n(.*?)\n\n", text, re.DOTALL):
            if least := re.search(r"MAC_OS_X_VERSION_MIN_REQUIRED__ < (\d\d)(\d\d)", block):
                found[int(llvm)] = int(least[1]), int(least[2])
            elif same := re.search(r"_LLVM_\d+ _LIBCPP_INTRODUCED_IN_LLVM_(\d+)", block):
                found[int(llvm)] = found[int(same[1])]
    return found | EARLIER_IN_SDK


def cxx_names(changelog: str, macos_of: dict[int, Release]) -> Iterator[tuple[str, Release]]:
    def spelt(name: str) -> str:
        return name if name.startswith(("__Z", "___")) else f"_{name}"

    # A name that was also removed only moved, or came back.
    removed = set(map(spelt, re.findall(r"Symbol (?:removed|moved): (\S+)", changelog)))
    major, minor = max(macos_of.values())
    _, *parts = re.split(r"\nVersion (\d+)\.0\n", changelog)
    for llvm, entries in zip(map(int, parts[::2]), parts[1::2], strict=True):
        release = (major, minor + 1) if llvm > max(macos_of) else macos_of.get(llvm)
        for name in map(spelt, re.findall(r"Symbol added: (\S+)", entries)):
            if release and name not in removed:
                yield name.replace("St6__ndk1", "St3__1"), release  # one entry has Android's


if __name__ == "__main__":
    include, changelog, *availability = sys.argv[1:]
    names = dict(cxx_names(Path(changelog).read_text(), macos_of_llvm(availability)))
    names |= dict(c_names(Path(include))) | UNDECLARED
    rows = sorted(
        (at, name) for name, at in names.items() if at > OLDEST and name not in DECLARED_LATE
    )
    LIST.write_text("".join(f"{name} {major}.{minor}\n" for (major, minor), name in rows))
