"""NumPy's C API: what a binary was compiled against, and which releases offer that."""

import re
from typing import NamedTuple

from packaging.utils import canonicalize_name

from symscope.binary.constants_used import Constants
from symscope.binary.source import Buffer
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import Install
from symscope.loader.model import Breach, Library
from symscope.loader.world import World
from symscope.platforms.machine import Release

BUILT_FOR_1, NEEDS_NEWER = "built-for-numpy-1", "needs-newer-numpy"
NUMPY_2 = (2, 0)
# The first release with each version of the C API, from numpyconfig.h.
_FIRST_WITH_API = {
    0xC: (1, 14),
    0xD: (1, 16),
    0xE: (1, 20),
    0xF: (1, 22),
    0x10: (1, 23),
    0x11: (1, 25),
}
# The first that has wheels for each Python. Later Pythons have only NumPy 2.
_FIRST_FOR_PYTHON = {
    (3, 8): (1, 17),
    (3, 9): (1, 19),
    (3, 10): (1, 21),
    (3, 11): (1, 23),
    (3, 12): (1, 26),
}

# The messages of `import_array`.
_ABI_CHECK = b"module compiled against ABI version"
_OLD_API_CHECK = b"module compiled against API version"
_NEW_API_CHECK = b"module was compiled against NumPy C-API version"
_RAISES = b"core.multiarray failed to import"
_NAMED_RELEASE = re.compile(rb"\(NumPy (\d+)\.(\d+)\)")
# Cython compares the size of each type that it imports, with or without `import_array`.
_CYTHON_TYPES = (b"flatiter\0", b"broadcast\0", b"size changed, may indicate binary incompat")
# From NumPy 1's `.pxd`, and from Cython's own copy of it.
_OLD_DECLARATIONS = (b"numpy.core.umath failed to import", b"ndarray is not C contiguous")
# Whatever looks up the C API calls one of these.
_LOOK_UPS = (b"PyCapsule_GetPointer", b"PyImport_ImportModule")


class Build(NamedTuple):
    is_for_1: bool  # it knows nothing of NumPy 2
    checks: bool  # NumPy's own test of the versions is compiled in; pybind11 and Rust have none
    raises: bool  # a failed test raises ImportError, so a library passes it on to its module
    sizes_types: bool  # it is Cython's, and raises ValueError before any test of NumPy's
    oldest: Release | None  # if it names one


def _build_facts(content: Buffer) -> tuple[bool, bool, bool, bool, Release | None] | None:
    """A kind of fact: the fields of a `Build`."""
    constants = Constants(content)
    if not constants.has(b"numpy"):
        return None
    sizes_types = all(map(constants.has, _CYTHON_TYPES))
    # A later Cython compresses those messages, and so only `import_array` would tell.
    is_old_cython = sizes_types and any(map(constants.has, _OLD_DECLARATIONS))
    checks = is_old_cython or constants.has(_ABI_CHECK)
    if not (checks or constants.has(b"_ARRAY_API")):
        return None
    # pybind11 puts that name together at run time.
    knows_2 = constants.has(b"numpy._core") or constants.has(b"NumpyVersion")
    named = constants.find(_NEW_API_CHECK)
    release = _NAMED_RELEASE.search(constants.string_at(named)) if named else None
    oldest = (int(release[1]), int(release[2])) if release else None
    return not knows_2, checks, constants.has(_RAISES), sizes_types, oldest


def _api_release(content: Buffer) -> Release | None:
    """A kind of fact. Before NumPy 2, only a constant beside the message gives the version."""
    constants = Constants(content)
    message = constants.find(_OLD_API_CHECK)
    use = next((u for u in constants.uses() if u.offset == message), None) if message else None
    numbers = constants.small_numbers_near(use) if use else ()
    return next(filter(None, map(_FIRST_WITH_API.get, numbers)), None)


def build_of(install: Install, library: Library) -> Build | None:
    image, owner = library.image, library.owner
    if not (library.binary and owner) or owner.name == "numpy":
        return None
    is_about = install.is_environment or "numpy" in install.layout.distributions
    if not (is_about or _names_numpy(owner)):
        return None
    if not any(image.raw_name(name) in image.referenced for name in _LOOK_UPS):
        return None
    facts = install.ask(library.binary, _build_facts)
    if facts is None:
        return None
    # A package for which NumPy is only an extra imports it at first use.
    build, is_optional = Build(*facts), "numpy" not in owner.dependencies(install.machine)
    is_late = is_optional and not build.sizes_types and _names_numpy(owner)
    return build._replace(checks=False) if is_late else build


def _names_numpy(owner: Distribution) -> bool:
    return any(canonicalize_name(r.name) == "numpy" for r in owner.requirements)


def oldest_release(install: Install, library: Library, build: Build) -> Release | None:
    """The first NumPy whose C API is new enough."""
    if build.oldest or not (build.checks and library.binary):
        return build.oldest
    return install.ask(library.binary, _api_release)


def installed_release(install: Install) -> Release | None:
    numpy = install.layout.distributions.get("numpy")
    found = re.match(r"(\d{1,4})\.(\d{1,4})", numpy.version) if numpy else None
    return (int(found[1]), int(found[2])) if found else None


def first_release_for(install: Install) -> Release:
    python = install.machine.python.version
    return _FIRST_FOR_PYTHON.get(python, NUMPY_2 if python > max(_FIRST_FOR_PYTHON) else (1, 0))


def imports_of(world: World, module: Library) -> list[str]:
    build = build_of(world.install, module) if world.install.is_environment else None
    return ["numpy"] if build and build.checks and build.raises else []


def breaches_of(world: World, library: Library, is_module: bool) -> list[Breach]:
    install = world.install
    installed = installed_release(install)
    build = build_of(install, library) if installed else None
    if not (installed and build and build.checks and (is_module or build.raises)):
        return []
    numpy = install.layout.distributions["numpy"]
    if build.is_for_1 and installed >= NUMPY_2:
        return [Breach(BUILT_FOR_1, numpy, is_import_error=not build.sizes_types)]
    may_be_too_old = build.oldest or installed < max(_FIRST_WITH_API.values())
    oldest = oldest_release(install, library, build) if may_be_too_old else None
    if oldest and installed < oldest:
        return [Breach(NEEDS_NEWER, numpy, (".".join(map(str, oldest)),))]
    return []
