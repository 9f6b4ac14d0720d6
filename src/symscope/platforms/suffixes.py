"""The file name endings under which a Python finds extension modules."""

from symscope.platforms.machine import Machine, System

_TRIPLET_PROCESSORS = {
    "x86": "i386",
    "arm64": "aarch64",
    "ppc64": "powerpc64",
    "ppc64le": "powerpc64le",
}


def extension_suffixes(machine: Machine) -> tuple[str, ...]:
    """In the order in which the import system tries them."""
    python, platform = machine.python, machine.platform
    version = "{}{}".format(*python.version)
    is_pypy = python.implementation == "pp"
    if platform.system is System.WINDOWS:
        tag = platform.accepted_tags()[0]
        if is_pypy:
            return (f".pypy{version}-pp73-{tag}.pyd",)
        return (f".cp{version}{'t' if python.free_threaded else ''}-{tag}.pyd", ".pyd")
    if is_pypy:
        return tuple(f".pypy{version}-pp73-{triplet}.so" for triplet in _triplets(machine))
    own = [f".cpython-{python.abi[2:]}-{triplet}.so" for triplet in _triplets(machine)]
    if not python.has_abi3t:
        # Free-threaded builds could not use abi3 files, but looked for them until 3.15.
        return (*own, ".abi3.so", ".so")
    platforms = [*(f"-{triplet}" for triplet in _triplets(machine)), ""]
    abis = ["abi3t"] if python.free_threaded else ["abi3", "abi3t"]
    return (*own, *(f".{abi}{platform}.so" for abi in abis for platform in platforms), ".so")


def _triplets(machine: Machine) -> list[str]:
    platform = machine.platform
    if platform.system is System.MACOS:
        return ["darwin"]
    processor = _TRIPLET_PROCESSORS.get(platform.arch, platform.arch)
    calling = "eabihf" if platform.arch == "arm" else ""
    # Older Pythons call themselves `gnu` on musl too, and distributions patched that unevenly.
    libraries = ["musl", "gnu"] if platform.system is System.MUSL else ["gnu"]
    return [f"{processor}-linux-{library}{calling}" for library in libraries]
