"""From the log to the binaries: a cause's suspicion, checked against what `--with` names."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from symscope.binary.model import Image, text
from symscope.binary.names import is_bundled, library_stem
from symscope.binary.patterns import SymbolPattern
from symscope.binary.read_contents import read_contents
from symscope.binary.source import MalformedBinary
from symscope.commands.explain.causes import Cause
from symscope.commands.explain.names import Name
from symscope.commands.explain.wording import Confirmation, leaf_of, names_in, words_of
from symscope.commands.link.command import link
from symscope.commands.why import answers
from symscope.components.catalogue import component_of
from symscope.errors import NothingToCheck
from symscope.findings.merging import merged_findings
from symscope.findings.records import Finding
from symscope.findings.wording import count, listing, release
from symscope.inputs.install.files import READ_ERRORS
from symscope.inputs.install.model import Binary
from symscope.inputs.targets import Selection, sort_targets
from symscope.linker.build_tree import BuildTree
from symscope.linker.files import Files
from symscope.loader.analysis import Analysis
from symscope.pipeline import findings_in
from symscope.rules.load import unchecked

_MOST_FINDINGS = 3
_LEAST_KIN = 5
_BUILD_FILES = ("build.ninja", "CMakeCache.txt")


class _Export(NamedTuple):
    file: str
    package: str | None
    raw: str


def is_build_tree(target: str) -> bool:
    return any(Path(target, name).is_file() for name in _BUILD_FILES)


def is_unlinked(target: str) -> bool:
    """Whether a target is only searched for objects and archives, and not loaded."""
    if os.path.isdir(target) and not is_build_tree(target):
        try:
            sort_targets(Selection((target,)))
        except NothingToCheck:
            return True
    return is_build_tree(target)


class Binaries:
    def __init__(self, analyses: list[Analysis], folders: list[str]) -> None:
        self._analyses = analyses
        self._folders = folders

    def confirm(self, cause: Cause) -> Confirmation | None:
        if not cause.kind.inspect:
            return None
        found = Confirmation([], [], [], {}, [])
        names = names_in(cause)
        if cause.kind.inspect in ("exporters", "definitions") and names:
            self._add_definitions(found, cause, names)
        elif cause.kind.inspect == "bindings":
            self._add_bindings(found, cause, names)
        elif cause.kind.inspect == "library":
            self._add_library(found, cause)
        # `check` knows only that the name is missing, and here the log tells why.
        is_settled = found.fixes or "python_symbol" in cause.fields
        related = self._related_findings(cause, names)
        for finding in related[:_MOST_FINDINGS]:
            found.evidence.append(f"the binaries show {finding.rule}: {finding.headline}")
            found.evidence.extend(finding.evidence)
            remedies = () if is_settled and cause.kind.stage == "load" else finding.remedies
            found.fixes.extend(remedy for remedy in remedies if remedy not in found.fixes)
            found.files.extend(finding.files[:2])
            if finding.rule == "missing-library":
                found.libraries.extend(finding.libraries)
        if more := related[_MOST_FINDINGS:]:
            found.evidence.append(f"`symscope check` or `link` shows {len(more):,} more like these")
        if not found.evidence:
            found.evidence.append("the binaries that were given show nothing of this")
        return found

    def _each_binary(self) -> Iterator[tuple[str, Binary, Image]]:
        for install in (analysis.install for analysis in self._analyses):
            for binary in dict.fromkeys(install.binaries.values()):
                if image := install.image_of(binary):
                    yield install.layout.display(binary.path), binary, image

    def _exports_named(self, name: Name) -> list[_Export]:
        """The exports with this qualified name, whatever their parameters."""
        pattern = SymbolPattern(re.sub(r"[*?[]", r"[\g<0>]", name.qualified))
        return [
            _Export(file, binary.owner.name if binary.owner else None, text(raw))
            for file, binary, image in self._each_binary()
            for raw in pattern.select(image, image.exports)
        ]

    def _add_definitions(self, found: Confirmation, cause: Cause, names: list[Name]) -> None:
        name = names[0]
        alike = self._exports_named(name)
        exact = [export for export in alike if _is_same(Name(export.raw), name)]
        for export in {export.file: export for export in exact or alike}.values():
            other = Name(export.raw)
            if exact:
                found.evidence.append(f"{export.file} exports it")
            elif name.string_abi and other.string_abi not in (None, name.string_abi):
                found.evidence.append(f"{export.file} has it with the {other.string_abi} ABI")
            else:
                found.evidence.append(f"{export.file} has another version: {other.readable[:300]}")
            found.files.append(export.file)
            if export.package:
                found.suspects[export.package] = f"it exports {name.qualified}"
        objects = self._objects_defining(name)
        if objects:
            found.evidence.append(f"it is defined in {listing(objects)}")
        if exact and cause.kind.inspect == "exporters":
            archive = leaf_of(objects[0]) if objects else "the archive that defines it"
            found.fixes.append(f"put {archive} on the link line, ahead of {leaf_of(exact[0].file)}")
        if not alike and not objects:
            found.evidence.append("none of the binaries that were given exports it")
            self._add_other_release(found, cause, name)

    def _add_other_release(self, found: Confirmation, cause: Cause, name: Name) -> None:
        """A library with many names of the same prefix is the right one, in the wrong version."""
        prefix = re.match(r"_?[A-Za-z]\w*?(_|::)", name.qualified)
        if not prefix or cause.kind.stage != "load" or "python_symbol" in cause.fields:
            return
        pattern = SymbolPattern(f"{prefix[0]}*")
        for file, binary, image in self._each_binary():
            kin = len(pattern.select(image, image.exports))
            if kin >= _LEAST_KIN and not _concerns((file,), cause):
                found.evidence.append(
                    f"{file} has {kin:,} other {prefix[0]} names: it is another version"
                )
                found.files.append(file)
                if is_bundled(file):
                    found.fixes.append(
                        f"bundle the {library_stem(file)} whose headers the module was compiled "
                        "against: put its folder first on the repair tool's search path"
                    )
                elif binary.owner:
                    found.suspects[binary.owner.name] = f"its {binary.leaf} lacks {name.qualified}"
                return

    def _objects_defining(self, name: Name) -> list[str]:
        spellings = {name.raw.encode(), b"_" + name.raw.encode()}
        trees = (BuildTree(Path(folder), Files()) for folder in self._folders)
        return [
            definer.name
            for tree in trees
            for definers in tree.definers(spellings, None).values()
            for definer in definers
        ]

    def _add_bindings(self, found: Confirmation, cause: Cause, names: list[Name]) -> None:
        library = words_of(cause)["component"]
        watched = [name.qualified for name in names] + [f"{library}_initialize"]
        reached: dict[tuple[str, str], set[str]] = defaultdict(set)
        for analysis in self._analyses:
            for binding in answers.bindings(analysis, _OfLibrary(library)):
                reached[binding.from_, binding.to or "nothing"].add(binding.symbol)
        for (caller, copy), symbols in sorted(reached.items()):
            shown = [name for name in watched if symbols & {name, f"_{name}"}]
            among = f", among them {listing(shown)}" if shown else ""
            where = "its own copy" if caller == copy else copy
            found.evidence.append(
                f"{caller} reaches {where} for {count(len(symbols), 'symbol')}{among}"
            )
            found.files.extend([caller, copy][: 1 + (copy != "nothing")])
        for file in self._private_copies(watched[0], {caller for caller, _ in reached}):
            found.evidence.append(f"{file} has a copy of its own, which its calls reach directly")
            found.files.append(file)

    def _private_copies(self, function: str, but: set[str]) -> Iterator[str]:
        for file, binary, _ in self._each_binary():
            with suppress(MalformedBinary, *READ_ERRORS), binary.file.mapped() as content:
                wanted = function.encode()
                if file not in but and content.find(wanted) >= 0:
                    yield from [file] if wanted in read_contents(content).defined else []

    def _add_library(self, found: Confirmation, cause: Cause) -> None:
        wanted = words_of(cause).get("library", "")
        stem = library_stem(wanted).lower().removeprefix("lib")
        for file, binary, _ in self._each_binary() if wanted else ():
            if library_stem(binary.leaf).lower().removeprefix("lib") == stem:
                is_same = wanted.lower() in (binary.leaf.lower(), stem)
                found.evidence.append(f"it is {file}" if is_same else f"there is only {file}")
                found.files.append(file)
                if binary.owner and is_same and cause.kind.stage == "repair":
                    found.fixes.append(
                        f"pass `--exclude {shlex.quote(wanted)}` to the repair command, "
                        f"and depend on {binary.owner.name}"
                    )
        # A driver or a dependency may be expected to supply it; the log says that none did.
        for analysis in self._analyses if not wanted else ():
            for item in unchecked.unchecked(analysis):
                if item.libraries and _concerns(item.files, cause):
                    found.libraries.extend(item.libraries)
                    found.evidence.append(f"perhaps {listing(item.libraries)}: {item.message}")

    @cached_property
    def _findings(self) -> tuple[Finding, ...]:
        return merged_findings(f for analysis in self._analyses for f in findings_in(analysis))

    @cached_property
    def _link_findings(self) -> list[Finding]:
        found = []
        for tree in filter(is_build_tree, self._folders):
            with suppress(NothingToCheck):
                found += [f for f in link(tree).findings if f.severity != "note"]
        return found

    def _related_findings(self, cause: Cause, names: list[Name]) -> list[Finding]:
        wanted = {spelling for name in names for spelling in name.spellings}
        found = [f for f in self._findings if f.rule in cause.kind.rules]
        if cause.kind.stage == "link":
            found += self._link_findings
        about = [f for f in found if any(Name(s).qualified in wanted for s in f.symbols)]
        words = [leaf_of(cause.fields.get(k, "")) for k in ("library", "version", "component")]
        about = about or [f for f in found if _is_about(f, list(filter(None, words)))]
        if about or names or any(words):
            return about
        return [f for f in found if _concerns(f.files, cause)] or [
            f for f in found if f.severity == "error"
        ]


def _is_about(finding: Finding, words: list[str]) -> bool:
    """Whether a library, a file or a symbol version of the finding has one of these in its name."""
    versions = [f"{family}_{release(number)}" for family, number in finding.floors]
    names = [*finding.libraries, *finding.files, *versions]
    return any(word in name for word in words for name in names)


class _OfLibrary(SymbolPattern):
    def select(self, image: Image, names: Iterable[bytes]) -> list[bytes]:
        return [n for n in names if component_of(image.plain_name(n)).name == self._pattern]


def _is_same(one: Name, other: Name) -> bool:
    """Whether two names are one symbol, despite demanglers' spacing and Mach-O's underscore."""
    spelt = (name.readable.replace(" ", "").lstrip("_") for name in (one, other))
    return len(set(spelt)) == 1


def _concerns(files: tuple[str, ...], cause: Cause) -> bool:
    fields = cause.fields
    stem = library_stem(leaf_of(fields.get("file") or fields.get("module", "")))
    return any(
        library_stem(file) == stem if stem else file.startswith(fields.get("importer", ""))
        for file in files
    )
