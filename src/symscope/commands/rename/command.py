"""The public `rename` function."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from symscope.binary.model import text
from symscope.commands.rename.header import header_name, header_text, macro_names
from symscope.commands.rename.libraries import Library, read_library
from symscope.commands.rename.notes import notes_on
from symscope.commands.rename.objcopy import find_objcopy
from symscope.commands.rename.plan import NamePlan
from symscope.commands.rename.results import RenamedArchive, Renaming
from symscope.commands.rename.rewriting import renamed_copy
from symscope.commands.rename.spelling import is_identifier, is_mangled
from symscope.errors import Error, InputError
from symscope.files.atomic import drafts_for
from symscope.files.overwrites import guarding_files, reads, writes
from symscope.inputs.keywords import Target, Targets, strings


@guarding_files()
def rename(
    archives: Targets,
    *,
    prefix: str,
    output_dir: Target,
    header_only: bool = False,
    objcopy: Target | None = None,
) -> Renaming:
    """Write copies of static libraries with `prefix` before their names, and a header for them.

    Runs objcopy, unless `header_only`. Writes nothing unless every copy verifies.
    """
    if not prefix.isascii() or not is_identifier(prefix.encode()) or is_mangled(prefix.encode()):
        raise InputError(f"the prefix {prefix!r} can't start a C name; use one like mylib_")
    paths = strings(archives)
    if not paths:
        raise InputError("give at least one archive")
    libraries = [read_library(Path(path)) for path in paths]
    _refuse_lto(libraries, header_only)
    folder, header = Path(output_dir), header_name(prefix)
    copied = [] if header_only else libraries
    reads(*(source for library in libraries for source in library.sources))
    outputs = [(header, "the header")]
    outputs += [(lib.path.name, f"the copy of {lib.path}") for lib in copied]
    for name, role in outputs:
        if os.path.isdir(folder / name):
            raise InputError(f"{folder / name}: a folder is in the way")
        writes(folder / name, role)
    plan = NamePlan(libraries, prefix.encode())
    if not plan.c_names and not plan.cxx_scopes:
        raise InputError(f"{', '.join(map(str, paths))}: there is no symbol to rename")
    files = {}
    if copied:
        program = find_objcopy(None if objcopy is None else os.fspath(objcopy))
        files = {library.path.name: renamed_copy(library, plan, program) for library in copied}
    result = _result(libraries, plan, folder, header_only)
    _write_all(folder, {**files, header: header_text(plan).encode()})
    return result


def _write_all(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files into a folder. None appears until all of them are on the disk."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with drafts_for(folder) as scratch:
            for name, content in files.items():
                (scratch / name).write_bytes(content)
    except OSError as error:
        raise Error(f"{folder}: can't write there: {error.strerror}") from None


def _refuse_lto(libraries: Sequence[Library], header_only: bool) -> None:
    for library in libraries:
        lto = [unit for unit in library.units if unit.is_lto]
        if lto and not header_only:
            raise InputError(
                f"{lto[0].label}: it was compiled for link-time optimisation (LTO), and objcopy "
                "can't rename that code; rebuild without -flto or /GL, or with the header of "
                "--header-only"
            )
        if lto and not any(unit.facts.defined for unit in lto):
            raise InputError(
                f"{library.path}: its index lacks the names of its LTO objects; "
                "run gcc-ranlib or llvm-ranlib on it"
            )


def _result(
    libraries: Sequence[Library], plan: NamePlan, folder: Path, header_only: bool
) -> Renaming:
    prefix = text(plan.prefix)
    archives, names = [], {}
    for library in libraries:
        own = {
            text(name): text(plan.new_name(name, unit.decoration))
            for unit in library.units
            for name in unit.naming.defined
        }
        names.update(own)
        archives.append(
            RenamedArchive(
                input=library.path.as_posix(),
                output=None if header_only else (folder / library.path.name).as_posix(),
                renamed=sum(old != new for old, new in own.items()),
            )
        )
    return Renaming(
        prefix=prefix,
        header=(folder / header_name(prefix)).as_posix(),
        archives=tuple(archives),
        symbols=({old: new for old, new in sorted(names.items()) if old != new}),
        kept=tuple(sorted(old for old, new in names.items() if old == new)),
        definitions=tuple(f"{name}={prefix}{name}" for name in macro_names(plan.cxx_scopes)),
        notes=tuple(notes_on([unit for library in libraries for unit in library.units], plan)),
    )
