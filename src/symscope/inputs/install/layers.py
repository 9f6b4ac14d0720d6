"""The file system that an image's layers make, by the OCI image specification's layer.md."""

import posixpath
from collections.abc import Iterable, Sequence

from symscope.inputs.install.archives import DamagedArchive, Member, Span
from symscope.inputs.install.tree import Tree

# A file named `.wh.NAME` deletes NAME of the layers below, and this one all of its folder's.
_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
_MOST_LINKS = 40
_DEEPEST = 64

# A folder's entries: a folder, a file, or a symbolic link's target.
_Folder = dict[str, "_Folder | Span | str"]


class Layers:
    def __init__(self, layers: Iterable[Sequence[Member]]) -> None:
        self._top: _Folder = {}
        for layer in layers:
            # Wherever they stand in their layer, whiteouts touch only the layers below.
            for member in sorted(layer, key=lambda member: not _is_whiteout(member)):
                if member.name != ".":
                    self._apply(member)

    def tree(self) -> Tree:
        tree = Tree()
        pending = [("", self._top)]
        for above, folder in pending:
            for name, entry in folder.items():
                path = f"{above}/{name}"
                if isinstance(entry, dict):
                    tree.lay_folder(path)
                    pending.append((path, entry))
                elif isinstance(entry, str):
                    tree.lay_link(path, entry)
                else:
                    tree.lay(path, entry)
        return tree

    def _apply(self, member: Member) -> None:
        above, name = posixpath.split(member.name)
        folder = self._folder(above)
        if name == _OPAQUE:
            folder.clear()
        elif name.startswith(_WHITEOUT):
            folder.pop(name.removeprefix(_WHITEOUT), None)
        elif member.is_folder:
            if not isinstance(folder.get(name), dict):
                folder[name] = {}
        elif entry := member.file or member.link or self._linked(member):
            folder[name] = entry
        else:  # a device, a pipe or a sparse file, none of which Python loads
            folder.pop(name, None)

    def _linked(self, member: Member) -> Span | str | None:
        above, name = posixpath.split(member.same_as)
        entry = self._folder(above).get(name)
        return None if isinstance(entry, dict) else entry

    def _folder(self, path: str) -> _Folder:
        """The folder at a path, made if need be. Links lead no higher than the root."""
        chain, names, links = [self._top], path.split("/")[::-1], 0
        while names:
            name = names.pop()
            entry = chain[-1].get(name)
            if name == "..":
                chain = chain[:-1] or chain
            elif isinstance(entry, str):
                links += 1
                chain = chain[:1] if entry.startswith("/") else chain
                names += entry.split("/")[::-1]
            elif name not in ("", "."):
                if not isinstance(entry, dict):
                    entry = chain[-1][name] = {}
                chain.append(entry)
            if links > _MOST_LINKS or len(chain) > _DEEPEST:
                raise DamagedArchive(f"the links on the way to {path} have no end")
        return chain[-1]


def _is_whiteout(member: Member) -> bool:
    return member.name.rpartition("/")[2].startswith(_WHITEOUT)
