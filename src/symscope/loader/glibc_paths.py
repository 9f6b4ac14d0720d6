"""Where a real glibc system keeps its libraries: ld.so.cache, then the default folders."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from symscope.binary.source import MalformedBinary, Source
from symscope.inputs.install.tree import Tree
from symscope.loader.model import SearchedPath, Via
from symscope.loader.world import World

_CACHE_MAGIC = b"glibc-ld.so.cache1.1"
_BIG_ENDIAN = 3
_TRIPLETS = {
    "x86": "i386-linux-gnu",
    "arm": "arm-linux-gnueabihf",
    "ppc64le": "powerpc64le-linux-gnu",
    "ppc64": "powerpc64-linux-gnu",
}


def system_places(world: World, name: str, skips_defaults: bool) -> Iterator[SearchedPath]:
    platform = world.platform
    triplet = _TRIPLETS.get(platform.arch, f"{platform.processor}-linux-gnu")
    # The defaults are built into ld.so. These are those of the Debian and Red Hat families.
    defaults = [
        folder
        for lib in (f"lib/{triplet}", "lib64", "lib64/lp64d", "lib")
        for folder in (f"/{lib}", f"/usr/{lib}")
        if world.tree.is_dir(folder)
    ]
    for path in cached_paths(world.tree).get(name, ()):
        if not (skips_defaults and path.startswith(tuple(defaults))):
            yield SearchedPath(path, Via.CACHE)
    if not skips_defaults:
        yield from (SearchedPath(f"{folder}/{name}", Via.DEFAULT) for folder in defaults)


@lru_cache(maxsize=1)
def cached_paths(tree: Tree) -> dict[str, list[str]]:
    paths = defaultdict(list)
    # ld.so, too, carries on without a cache that it can't use.
    with suppress(OSError, MalformedBinary):
        file = tree.file("/etc/ld.so.cache")
        content = file.read() if file else b""
        if (start := content.find(_CACHE_MAGIC)) >= 0:
            what = "ld.so.cache"
            table = Source(content, start=start)
            table = table.with_order(">" if table.integer("B", 28, what) == _BIG_ENDIAN else "<")
            entries = table.records("4xII4xQ", 48, table.integer("I", 20, what), what)
            for key, value, for_some_processors in entries:
                if not for_some_processors:
                    name, path = table.string(key, what), table.string(value, what)
                    paths[os.fsdecode(name)].append(os.fsdecode(path))
    return paths
