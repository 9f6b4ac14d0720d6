"""Finding the largest set of cures whose result can be proved."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import ZipFile

from symscope.binary.model import Format
from symscope.binary.patterns import SymbolPattern
from symscope.binary.source import MalformedBinary
from symscope.commands.fix import aims, elf, macho, proof
from symscope.commands.fix.lookups import Lookups
from symscope.commands.fix.needs import Needs
from symscope.commands.fix.state import State
from symscope.findings.edits import Edit, Edits, UnsafeEdit, combined
from symscope.inputs.install.files import READ_ERRORS, WheelMember
from symscope.inputs.install.rewrite import rewrite
from symscope.inputs.install.wheel import UnreadableWheel
from symscope.inputs.targets import Selection
from symscope.platforms.machine import System

# A finding's id, or None for the request to hide.
Aim = str | None


@dataclass(frozen=True)
class Draft:
    state: State
    edits: Edits = field(default_factory=dict)
    changes: Mapping[str, Sequence[str]] = field(default_factory=dict)


class Search:
    def __init__(
        self, before: State, selection: Selection, keep: Sequence[SymbolPattern], scratch: Path
    ) -> None:
        self._before, self._selection, self._keep, self._scratch = before, selection, keep, scratch
        self._lookups = Lookups(before.wheel)
        self.needs = Needs(before, keep, self._lookups)
        self.refusals: dict[Aim, str] = {}

    def best(self, requested: Edits) -> Draft:
        wanted: dict[Aim, Edits] = {None: requested} if requested else {}
        wanted.update(aims.cures(self._before, self.needs).items())
        best = Draft(self._before)
        if len(wanted) > 1 and isinstance(whole := self._attempt(wanted), Draft):
            return whole
        # One cure that fails must not cost the others.
        accepted: dict[Aim, Edits] = {}
        for aim, edits in wanted.items():
            result = self._attempt({**accepted, aim: edits})
            if isinstance(result, Draft):
                accepted[aim], best = result.edits, result
            else:
                self.refusals[aim] = result
        return best

    def _attempt(self, wanted: Mapping[Aim, Edits]) -> Draft | str:
        """A proved draft, or the reason why there is none."""
        edits, targets = combined(wanted.values()), set(filter(None, wanted))
        try:
            while True:
                draft = self._draft(edits)
                more = combined([edits, *self._uncovered(draft.state, targets)])
                if more == edits:
                    return proof.objection(self._before, draft.state, edits, targets) or draft
                edits = more
        except UnsafeEdit as error:
            return str(error)

    def _uncovered(self, state: State, targets: Collection[str]) -> list[Edits]:
        """A cure may lay bare the next fault, as when the library now found lacks a run path."""
        open_ = {
            name
            for name, finding in state.findings.items()
            if name in targets or proof.is_new(finding, self._before)
        }
        cures = aims.cures(state, Needs(state, self._keep, self._lookups)) if open_ else {}
        return [edits for name, edits in cures.items() if name in open_]

    def _draft(self, edits: Edits) -> Draft:
        wheel = self._before.wheel
        path = Path(tempfile.mkdtemp(dir=self._scratch), wheel.name)
        contents, changes = {}, {}
        try:
            for file, edit in edits.items():
                member, content, changes[file] = self._edited(file, edit)
                contents[member] = content
            with ZipFile(wheel) as archive:
                rewrite(archive, path, contents)
        except READ_ERRORS as error:
            raise UnreadableWheel(wheel, f"it could not be copied ({error})") from error
        return Draft(State(path, self._selection), edits, changes)

    def _edited(self, file: str, edit: Edit) -> tuple[str, bytes, list[str]]:
        uses = [(a, library) for a, name, library in self._before.libraries() if name == file]
        binary, form = uses[0][1].binary, uses[0][1].image.format
        assert binary
        assert isinstance(binary.file, WheelMember)
        member, content = binary.file.info.filename, binary.file.read()
        try:
            if form is Format.ELF:
                is_musl = any(a.install.machine.platform.system is System.MUSL for a, _ in uses)
                return member, *elf.apply(content, edit, is_musl)
            if form is Format.MACHO:
                return member, *macho.apply(content, edit, binary.leaf)
        except (UnsafeEdit, MalformedBinary) as error:
            raise UnsafeEdit(f"{file}: {error}") from error
        raise UnsafeEdit(f"{file}: a DLL is not edited: link it with the .def file of --emit")
