"""Rewrite the list of the DLLs in Windows' system folder.

    python scripts/list_windows_dlls.py delvewheel/dll_lists

github.com/adang1345/delvewheel lists the system folder of a fresh installation of each Windows. A
DLL counts if Windows 10 and 11 both have it, or on Arm, where 10 is rare, if 11 has. One that only
some processors have is followed by those.
"""

import sys
from pathlib import Path

LIST = Path(__file__).parent.parent / "src/symscope/platforms/data/symbols/system32.txt"
FOLDERS = {
    "x86_64": ("10/System32", "11/System32"),
    "x86": ("10/SysWOW64", "11/SysWOW64"),
    "arm64": ("11-arm64/System32-arm64",),
}


def names_in(lists: Path, folders: tuple[str, ...]) -> set[str]:
    texts = ((lists / f"{folder}.txt").read_text().lower() for folder in folders)
    return set.intersection(*(set(text.splitlines()) for text in texts))


if __name__ == "__main__":
    by_arch = {arch: names_in(Path(sys.argv[1]), folders) for arch, folders in FOLDERS.items()}
    lines = []
    for name in sorted(set().union(*by_arch.values())):
        having = [arch for arch, names in by_arch.items() if name in names]
        if " " not in name:
            lines.append(" ".join([name, *having]) if len(having) < len(by_arch) else name)
    LIST.write_text("".join(f"{line}\n" for line in lines))
