"""What a link's inputs cannot settle."""

from collections.abc import Iterator, Sequence

from symscope.findings.records import Unchecked
from symscope.findings.wording import listing, printable, samples
from symscope.rules.link import undefined
from symscope.rules.link.scene import Scene


def unchecked(scene: Scene) -> Iterator[Unchecked]:
    link = scene.link
    open_names = set(map(undefined.bare, undefined.causes(scene).unchecked))
    absent = [absent for absent in link.line.absent if not absent.error]
    if files := [one.name for one in absent if not one.is_system]:
        message = f"{scene.title} is checked only in part, for want of {listing(files)}"
        fix = "build or install it; `ninja -k 0` and `make -k` build all that they can"
        yield _item("absent", message, fix, files)
    elif open_names and not undefined.has_unknown_inputs(link):
        files = [one.name for one in absent]
        libraries = listing(files) or "the toolchain's libraries"
        message = f"{libraries} may define {samples(link.names, open_names)} for {scene.title}"
        fix = "check on a machine that has the SDK, and name it with LIB or -isysroot"
        yield _item("system", message, fix, files)
    if files := [unit.name for unit in link.table.units if unit.object.is_lto]:
        message = (
            f"the references of LTO code were not followed, and only an archive's index tells "
            f"what it defines: {listing(files, 2)}"
        )
        yield _item("lto", message, "check a build without -flto or /GL", files)
    if files := link.command.uncompiled:
        message = f"the command also compiles {listing(files)}, whose symbols are unknown"
        yield _item("sources", message, "compile first, and check the link alone", files)


def _item(key: str, message: str, fix: str, files: Sequence[str]) -> Unchecked:
    return Unchecked(
        id=f"link:{key}", message=printable(message), fix=fix, files=tuple(files), libraries=()
    )
