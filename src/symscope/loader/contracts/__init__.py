"""What an extension module expects beyond its symbols, once the loader has let it in.

All that is known of one framework is in its own file.
"""

from collections.abc import Iterator
from functools import cache

from symscope.binary.model import Format
from symscope.loader.contracts import cffi, cython, numpy
from symscope.loader.model import Breach, BrokenContract, Fault, Library, Loaded, NoEntryPoint
from symscope.loader.world import World

_IMPORTS = (cffi.imports_of, numpy.imports_of)
_BREACHES = (numpy.breaches_of, cython.breaches_of)


class Contracts:
    def __init__(self, world: World) -> None:
        self._world = world
        self._imports = cache(self._find_imports)
        self._breaches = cache(self._find_breaches)

    def imports_of(self, module: Loaded) -> list[str]:
        """The Python modules that its initialisation imports."""
        return self._imports(module.library)

    def faults_of(self, module: Loaded, name: str | None) -> Iterator[Fault]:
        if name and not _has_entry_point(module, name):
            yield NoEntryPoint(module, name)
            return
        # A package may keep its use of a framework in a library that the module starts.
        for member in module.closure():
            if member.library.owner is module.library.owner:
                breaches = self._breaches(member.library, member is module)
                yield from (BrokenContract(member, breach) for breach in breaches)

    def _find_imports(self, library: Library) -> list[str]:
        return [name for find in _IMPORTS for name in find(self._world, library)]

    def _find_breaches(self, library: Library, is_module: bool) -> list[Breach]:
        return [breach for find in _BREACHES for breach in find(self._world, library, is_module)]


def entry_point_of(module: str) -> str:
    """As `Image.entry_points` has it."""
    name = module.rpartition(".")[2]
    return name if name.isascii() else name.encode("punycode").decode().replace("-", "_")


def _has_entry_point(module: Loaded, name: str) -> bool:
    """`dlsym` also searches what a file depends on; `GetProcAddress` does not."""
    wanted = entry_point_of(name)
    if wanted in module.image.entry_points:
        return True
    others = () if module.image.format is Format.PE else module.closure()
    return any(wanted in x.image.entry_points or x.library.is_placeholder for x in others)
