"""One library's renamed copy, in memory, read back and verified."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from symscope.binary.elf.object import group_flags
from symscope.binary.linkable import Archive
from symscope.binary.model import Format, text
from symscope.binary.read_linkable import read_linkables
from symscope.commands.rename import coff
from symscope.commands.rename.libraries import Library, Unit, library_from
from symscope.commands.rename.objcopy import redefine
from symscope.commands.rename.packing import Entry, darwin_archive, gnu_archive, universal_file
from symscope.commands.rename.plan import NamePlan
from symscope.commands.rename.spelling import Decoration
from symscope.errors import Error

_LARGEST_ARCHIVE = 0xF000_0000  # its index has 32-bit offsets


class _Job(NamedTuple):
    unit: Unit
    data: bytes  # with the edits that objcopy can't make
    changes: dict[bytes, bytes]

    def renamed(self, names: Sequence[bytes]) -> list[bytes]:
        return [self.changes.get(name, name) for name in names]


def renamed_copy(library: Library, plan: NamePlan, objcopy: str) -> bytes:
    if sum(len(unit.data) for unit in library.units) > _LARGEST_ARCHIVE:
        raise Error(f"{library.path}: too large to rename; split it into several archives")
    slices = [[_job(unit, plan) for unit in units] for units in library.slices]
    try:
        archives = [_archive(jobs, objcopy) for jobs in slices]
        head = library.universal_head
        content = universal_file(head, archives) if head else archives[0]
        _verify(content, slices, Path(library.path.name))
    except Error as error:
        is_llvm = "llvm" in Path(objcopy).name
        advice = "" if is_llvm else "; llvm-objcopy knows more formats and architectures"
        raise Error(f"{library.path}: nothing was written: {error}{advice}") from None
    return content


def _job(unit: Unit, plan: NamePlan) -> _Job:
    changes = plan.changes(unit)
    if unit.facts.format is not Format.PE:
        return _Job(unit, unit.data, changes)
    rename = partial(plan.new_name, decoration=unit.decoration)
    try:
        data, sections = coff.edited(unit.data, rename, unit.decoration is Decoration.X86_WINDOWS)
    except Error as error:
        raise Error(f"{unit.label}: {error}") from None
    return _Job(unit, data, changes | sections)


def _archive(jobs: Sequence[_Job], objcopy: str) -> bytes:
    contents = [job.data for job in jobs]
    # One run for each way of spelling names, which outside a mixed archive is one run.
    for decoration in Decoration:
        chosen = [
            n
            for n, job in enumerate(jobs)
            if job.unit.decoration is decoration and (job.changes or job.data != job.unit.data)
        ]
        if chosen:
            changes = {old: new for n in chosen for old, new in jobs[n].changes.items()}
            results = redefine(objcopy, [contents[n] for n in chosen], changes)
            for n, data in zip(chosen, results, strict=True):
                contents[n] = _with_comdat_flags(data, jobs[n].unit)
    entries = [
        Entry(job.unit.name, data, job.renamed(job.unit.naming.defined))
        for job, data in zip(jobs, contents, strict=True)
    ]
    is_darwin = any(job.unit.facts.format is Format.MACHO for job in jobs)
    return darwin_archive(entries) if is_darwin else gnu_archive(entries)


def _with_comdat_flags(data: bytes, original: Unit) -> bytes:
    """llvm-objcopy clears the flag of a group whose signature is local, as a constructor's is."""
    if not original.naming.groups:
        return data
    restored = bytearray(data)
    for old, new in zip(group_flags(original.data), group_flags(data), strict=False):
        restored[new] = original.data[old]
    return bytes(restored)


def _verify(content: bytes, slices: Sequence[Sequence[_Job]], name: Path) -> None:
    written = library_from(content, name).slices
    indexes = [one.index for one in read_linkables(content).values() if isinstance(one, Archive)]
    if list(map(len, written)) != list(map(len, slices)):
        raise Error("the copy has other members than the original")
    for jobs, units, index in zip(slices, written, indexes, strict=True):
        for job, unit in zip(jobs, units, strict=True):
            if fault := _fault(job, unit):
                raise Error(f"after objcopy, {unit.name} has {fault}")
        defined = {(name, at) for at, unit in enumerate(units) for name in unit.naming.defined}
        if set(index or ()) != defined:
            raise Error("the copy's index doesn't match its members")


def _fault(job: _Job, unit: Unit) -> str | None:
    old, new = job.unit, unit
    for before, after in (
        (old.naming.defined, new.naming.defined),
        (old.naming.undefined, new.naming.undefined),
        ([name for name, _ in old.naming.groups], [name for name, _ in new.naming.groups]),
    ):
        expected = set(job.renamed(before))
        if missing := expected.difference(after):
            return f"no symbol {text(min(missing))}"
        if left := set(after) - expected:
            return f"the unexpected symbol {text(min(left))}"
    if (old.facts.format, old.facts.arch) != (new.facts.format, new.facts.arch):
        return "another format or architecture"
    for name, linkage in old.facts.defined.items():
        if new.facts.defined.get(job.changes.get(name, name), linkage) != linkage:
            return f"another linkage for {text(name)}"
    if old.facts.format is Format.PE:
        if missing := set(coff.section_names(job.data)).difference(new.naming.sections):
            return f"no section {text(min(missing))}"
        if coff.directives(job.data) != coff.directives(new.data):
            return "other linker directives"
    return None
