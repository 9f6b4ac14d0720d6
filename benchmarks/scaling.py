"""`check` with ten times the libraries, failing modules, symbols or packages."""

import subprocess
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import CHECK, Table, in_turns
from tests.support.wheels import pack

TAG = "cp311-abi3-manylinux_2_28_x86_64"
# Copies differ only in these digits, so that one compilation serves for all.
NUMBER = "00000"


def template(folder: Path, symbols: int) -> tuple[bytes, bytes]:
    """A library, and a module that uses all of it."""
    names = [f"n{NUMBER}_f{index}" for index in range(symbols)]
    entry = f".globl PyInit_m{NUMBER}\nPyInit_m{NUMBER}: ret\n.data\n"
    library, module = f"lib{NUMBER}.so", "module.so"
    for output, source, flags in (
        (
            library,
            "".join(f".globl {n}\n.type {n},%function\n{n}: ret\n" for n in names),
            [f"-Wl,-soname,{library}"],
        ),
        (module, entry + "".join(f".quad {n}\n" for n in names), [library, "-Wl,-rpath,$ORIGIN"]),
    ):
        command = ["gcc", "-shared", "-Wl,-z,noexecstack", "-xassembler", "-", "-xnone", *flags]
        subprocess.run([*command, "-o", output], input=source, text=True, cwd=folder, check=True)
    return (folder / library).read_bytes(), (folder / module).read_bytes()


def wheels(
    folder: Path, packages: int, libraries: int, symbols: int, fails: bool = False
) -> list[Path]:
    folder.mkdir()
    pair, made = template(folder, symbols), []
    for package in range(packages):
        files = {f"p{package}/__init__.py": b""}
        for number in (f"{package * libraries + own:05}" for own in range(libraries)):
            library, module = (part.replace(NUMBER.encode(), number.encode()) for part in pair)
            files[f"p{package}/m{number}.abi3.so"] = module
            files[f"p{package}/__init__.py"] += f"from . import m{number}\n".encode()
            if not fails:
                files[f"p{package}/lib{number}.so"] = library
        made.append(pack(folder, f"p{package}", files, TAG))
    return made


SIZES: dict[str, tuple[int, Callable[[int], tuple[int, ...]]]] = {
    "libraries": (100, lambda count: (1, count, 50)),
    "failing modules": (100, lambda count: (1, count, 50, True)),
    "symbols": (30_000, lambda count: (1, 1, count)),
    "packages": (50, lambda count: (count, 1, 50)),
}


def measure(table: Table, options: Namespace, scratch: Path) -> None:
    for what, (few, shape) in SIZES.items():
        sets = (wheels(scratch / f"{what}{count}", *shape(count)) for count in (few, 10 * few))
        commands = [(*CHECK, "--no-cache", "--python=3.11", *own) for own in sets]
        small, large = in_turns(min(options.rounds, 3), *commands)
        table.time(f"{few:,} {what}", small)
        table.time(f"{10 * few:,} {what}", large)
        table.at_most("times the time", large.seconds / small.seconds, 12)
        table.at_most("times the memory", large.megabytes / small.megabytes, 12)
