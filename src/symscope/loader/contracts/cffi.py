"""A module that cffi compiled is only a table, which `_cffi_backend` brings to life."""

from symscope.binary.constants_used import Constants
from symscope.binary.source import Buffer
from symscope.loader.model import Library
from symscope.loader.world import World

BACKEND = "_cffi_backend"
_STARTER = b"_init_cffi_1_0_external_module"
# What its entry point calls.
_CALLED = (b"PyLong_FromVoidPtr", b"PyImport_ImportModule")


def is_cffi_module(content: Buffer) -> bool:
    """A kind of fact."""
    return Constants(content).has(_STARTER)


def imports_of(world: World, module: Library) -> list[str]:
    image, install = module.image, world.install
    is_built_in = install.machine.python.implementation == "pp"
    if not (module.binary and install.is_environment) or is_built_in:
        return []
    is_alike = all(image.raw_name(name) in image.referenced for name in _CALLED)
    return [BACKEND] if is_alike and install.ask(module.binary, is_cffi_module) else []
