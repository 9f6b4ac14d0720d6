"""Sorting the names that a link leaves undefined by their cause, so that each has one finding."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from symscope.binary.coff.object import IMPORT_PREFIX
from symscope.binary.linkable import Linkage, ObjectFile
from symscope.binary.model import Format
from symscope.inputs.install.files import DiskFile
from symscope.linker import system
from symscope.linker.build_tree import Definer
from symscope.linker.files import SharedLibrary, StaticLibrary
from symscope.linker.line import Input
from symscope.linker.link import Link
from symscope.linker.liveness import liveness
from symscope.linker.resolvers.table import is_taken_whole
from symscope.platforms.python_api import API_NAME
from symscope.rules.link.scene import Scene


@dataclass
class Causes:
    # Defined in a library on the line that can't supply it in the way that the code needs.
    not_importable: dict[Input, set[bytes]] = field(default_factory=lambda: defaultdict(set))
    # In an archive on the line that the linker had already passed.
    too_early: dict[Input, set[bytes]] = field(default_factory=lambda: defaultdict(set))
    # In a shared library that --as-needed dropped.
    dropped: dict[Input, set[bytes]] = field(default_factory=lambda: defaultdict(set))
    # Declared dllimport, and in a static library.
    static: dict[Input, set[bytes]] = field(default_factory=lambda: defaultdict(set))
    not_exported: dict[Input | None, dict[bytes, Definer]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    elsewhere: dict[bytes, Definer] = field(default_factory=dict)
    nowhere: set[bytes] = field(default_factory=set)
    unchecked: set[bytes] = field(default_factory=set)
    # False if the linker may drop the code that has the references.
    are_live: bool = True


def bare(name: bytes) -> bytes:
    return name.removeprefix(IMPORT_PREFIX)


@lru_cache(maxsize=1)
def causes(scene: Scene) -> Causes:
    link, found = scene.link, Causes()
    names = _live_and_ours(link, found)
    rest = [name for name in names if not _is_explained_by_line(link, name, found)]
    # Whatever is not built yet, or is not compiled yet, may define anything.
    if has_unknown_inputs(link):
        found.unchecked.update(name for name in rest if not _may_stay_undefined(link, name))
        return found
    has_own_libraries = any(map(_is_own_library, link.inputs))
    sought = {bare(n) for n in rest if has_own_libraries or not _may_stay_undefined(link, n)}
    definers = scene.tree.definers(
        {n for n in sought if not API_NAME.match(link.names.plain_name(n))}, link.line.arch
    )
    for name in rest:
        _classify(scene, name, definers.get(bare(name), []), found)
    return found


def _live_and_ours(link: Link, found: Causes) -> list[bytes]:
    names = list(link.unresolved)
    for source in (
        *link.line.foreign,
        *link.line.ignored,
    ):  # its architecture or format is the cause
        names = [name for name in names if name not in names_in(source)]
    if names and link.command.drops_unused_code:
        live = liveness(link)
        found.are_live = live is not None
        names = [name for name in names if live is None or name in live.names]
    return names


def is_missed(link: Link, source: Input) -> bool:
    """Whether the output lacks something for want of an input that the linker passes over."""
    if isinstance(source.content, ObjectFile) or is_taken_whole(source, link.line):
        return True
    names = names_in(source)
    live = liveness(link)
    return any(name in names and (not live or name in live.names) for name in link.unresolved)


def names_in(source: Input) -> Collection[bytes]:
    content = source.content
    if isinstance(content, ObjectFile):
        return content.defined
    return content.definers if isinstance(content, StaticLibrary) else content.image.exports


def _is_own_library(source: Input) -> bool:
    """A shared library or an import library, and not the system's."""
    if source.is_system or isinstance(source.content, ObjectFile):
        return False
    return isinstance(source.content, SharedLibrary) or (
        source.machine[0] is Format.PE
        and any(name.startswith((IMPORT_PREFIX, b"__IMPORT_")) for name in names_in(source))
    )


def _is_explained_by_line(link: Link, name: bytes, found: Causes) -> bool:
    for source in link.inputs:
        names = names_in(source)
        if isinstance(source.content, StaticLibrary):
            if name in names and (source, source.content.definers[name]) not in link.taken:
                found.too_early[source].add(name)
            elif IMPORT_PREFIX + name in names:
                found.not_importable[source].add(name)
            elif name not in names and bare(name) in names:
                found.static[source].add(name)
            else:
                continue
            return True
    for source in link.inputs:
        if isinstance(source.content, SharedLibrary) and name in source.content.image.exports:
            is_hidden = name in link.table.hidden_references
            (found.not_importable if is_hidden else found.dropped)[source].add(name)
            return True
    return False


def has_unknown_inputs(link: Link) -> bool:
    return bool(
        link.command.uncompiled
        or any(not absent.is_system for absent in link.line.absent)
        or any(unit.object.is_lto and not unit.object.defined for unit in link.table.units)
    )


def _may_stay_undefined(link: Link, name: bytes) -> bool:
    is_allowed = link.allows_undefined or name in link.command.may_be_undefined
    return is_allowed and name not in link.table.hidden_references and name not in link.required


def _classify(scene: Scene, name: bytes, definers: list[Definer], found: Causes) -> None:
    link = scene.link
    linked = {id(unit.object) for unit in link.table.units}
    definers = [d for d in definers if id(d.object) not in linked and not d.object.dll]
    for definer in definers:
        if library := _library_made_from(scene, definer, bare(name)):
            found.not_exported[library][name] = definer
            return
    if _may_stay_undefined(link, name):
        return
    unexported = [d for d in definers if bare(name) not in d.object.directives.exports]
    has_system = link.line.absent or (link.format is Format.PE and link.line.runtimes)
    if name.startswith(IMPORT_PREFIX) and unexported and any(map(_is_own_library, link.inputs)):
        found.not_exported[None][name] = unexported[0]
    elif has_system and not definers and system.may_be_systems(link.names.plain_name(bare(name))):
        found.unchecked.add(name)
    elif definers:
        found.elsewhere[name] = definers[0]
    else:
        found.nowhere.add(name)


def _library_made_from(scene: Scene, definer: Definer, name: bytes) -> Input | None:
    """The shared library on the line that holds an object."""
    own = {n for n, linkage in definer.object.defined.items() if not linkage & Linkage.VAGUE}
    for source in filter(_is_own_library, scene.link.inputs):
        exports = names_in(source)
        if maker := scene.tree.maker_of(source.path):
            if maker.reads(definer.path):
                return source
        elif any(n in exports for n in own) or _has_local_symbol(source, name):
            return source
    return None


def _has_local_symbol(source: Input, name: bytes) -> bool:
    """A library that isn't stripped still has the names of its hidden symbols."""
    content = source.content
    if isinstance(content, SharedLibrary) and name not in content.image.referenced:
        with suppress(OSError), DiskFile(str(source.path)).mapped() as data:
            return data.find(b"\0" + name + b"\0") >= 0
    return False
