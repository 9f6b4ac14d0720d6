"""From a target's binaries to a snapshot. `diff` sees nothing else, so a stored one is as good."""

import re
from collections.abc import Iterator

from symscope.binary.model import Format, Image, Kind, Trait, text
from symscope.binary.names import is_bundled, library_stem
from symscope.binary.read_contents import strings
from symscope.commands.exports.results import Inventory, Library, Package, Snapshot
from symscope.commands.exports.snapshot_file import VERSION
from symscope.components.releases import release_of
from symscope.findings.records import Analysed, Unchecked
from symscope.findings.wording import package, printable, release
from symscope.inputs.install.model import Binary, Install
from symscope.inputs.targets import Selection
from symscope.pipeline import Pipeline
from symscope.platforms.symbol_versions import first_release_with
from symscope.rules.load import unreadable_file

UNREADABLE = unreadable_file.RULE.name

_NUMBERED_VERSION = re.compile(r"(.+)_(\d+(?:\.\d+)*)")


class TargetBinaries:
    """A target's own binaries, an install at a time, and an account of those not read."""

    def __init__(self, selection: Selection) -> None:
        self._pipeline = Pipeline(selection)
        self._gaps: list[Unchecked] = []
        self._read: set[str] = set()
        self._foreign: dict[str, Image] = {}

    def __iter__(self) -> Iterator[tuple[Install, dict[Binary, Image]]]:
        for install in self._pipeline.installs(reads_code=False):
            yield install, dict(self._images(install))

    def _images(self, install: Install) -> Iterator[tuple[Binary, Image]]:
        binaries = dict.fromkeys(install.with_test_programs.values())
        for binary in filter(install.is_subject, binaries):
            name, is_sample = install.layout.display(binary.path), install.is_test_data(binary)
            if image := install.image_of(binary):
                self._read.add(name)
                yield binary, image
            elif binary.error and is_sample:
                self._gaps.append(
                    not_read("unreadable-sample", name, binary.error, is_damage=False)
                )
            elif binary.error:
                self._gaps.append(
                    not_read(f"{UNREADABLE}:{package(binary.owner)}", name, binary.error)
                )
            elif not is_sample:
                # Launchers for other systems are common, and export nothing.
                libraries = [i for i in binary.images if i.kind in (Kind.LIBRARY, Kind.BUNDLE)]
                self._foreign |= dict.fromkeys([name], libraries[0]) if libraries else {}
        for path, cause in install.layout.unreadable_folders.items():
            self._gaps.append(not_read(UNREADABLE, install.layout.display(path), cause))

    def unchecked(self) -> tuple[Unchecked, ...]:
        foreign = [
            Unchecked(
                id=f"other-machine:{library_stem(name)}",
                message=printable(f"{name} was left out: it is {image.format} for {image.arch}"),
                fix="give that file as a target by itself",
                files=(name,),
                libraries=(),
            )
            for name, image in self._foreign.items()
            if name not in self._read
        ]
        return self._pipeline.unchecked([*self._gaps, *foreign])


def not_read(kind: str, file: str, cause: str, is_damage: bool = True) -> Unchecked:
    return Unchecked(
        id=f"{kind}:{library_stem(file)}",
        message=printable(f"{file} cannot be read: {cause}"),
        fix="build or download it again",
        files=(file,),
        is_damage=is_damage,
        libraries=(),
    )


def is_unreadable(item: Unchecked) -> bool:
    return item.is_damage


def summary(inventory: Inventory) -> Analysed:
    return Analysed(
        platform=inventory.platform,
        python=inventory.python,
        packages=tuple(f"{package.name} {package.version}" for package in inventory.packages),
        binaries=len(inventory.libraries),
    )


def take_snapshot(selection: Selection) -> Snapshot:
    reading = TargetBinaries(selection)
    inventories = tuple(_inventory(install, images) for install, images in reading)
    gaps = reading.unchecked()
    damaged = tuple(item.id for item in gaps if item.is_damage)
    return Snapshot(
        snapshot_version=VERSION, inventories=inventories, unchecked=gaps, unreadable=damaged
    )


def _inventory(install: Install, images: dict[Binary, Image]) -> Inventory:
    platform = install.machine.platform.without_release()
    owners = {binary.owner for binary in images}
    packages = [
        Package(name=name, version=owner.version, platform=str(claim) if claim else None)
        for name, owner in sorted(install.layout.distributions.items())
        if owner.version and (owner in owners or not owner.companion)
        for claim in [owner.claim_on(platform)]
    ]
    libraries = [describe(install, binary, image) for binary, image in images.items()]
    return Inventory(
        platform=str(platform),
        python=str(install.machine.python),
        packages=tuple(packages),
        libraries=tuple(sorted(libraries, key=lambda library: library.file)),
    )


def describe(install: Install, binary: Binary, image: Image) -> Library:
    rows = sorted(
        (text(raw), raw, traits)
        for raw, traits in image.exports.items()
        if not traits & Trait.ADDRESS_ONLY
    )

    def having(trait: int) -> tuple[str, ...]:
        return tuple(name for name, _, traits in rows if traits & trait)

    return Library(
        file=install.layout.display(binary.path),
        package=binary.owner.name if binary.owner and binary.owner.version else None,
        kind=image.kind.value,
        name=image.name,
        needs=tuple(sorted({need.name for need in image.needs})),
        reexports=tuple(sorted({need.name for need in image.needs if need.reexported})),
        floor=_floor(image),
        exports=tuple(name for name, _, _ in rows),
        weak=having(Trait.WEAK),
        unique=having(Trait.UNIQUE),
        protected=having(Trait.PROTECTED),
        thread_local=having(Trait.TLS),
        data={name: image.data_sizes.get(raw) for name, raw, traits in rows if traits & Trait.DATA},
        versions={
            name: tuple(sorted(("@" if v.hidden else "@@") + (v.name or "") for v in versions))
            for name, raw, _ in rows
            if (versions := image.versions.get(raw))
        },
        forwards={
            name: f"{forward.library}!{text(forward.name)}"
            for name, raw, _ in rows
            if (forward := image.forwards.get(raw))
        },
        release=_release(install, binary),
    )


def _release(install: Install, binary: Binary) -> str | None:
    if not is_bundled(binary.path):
        return None
    return release_of(binary.leaf, lambda: install.ask(binary, strings) or b"")


def _floor(image: Image) -> dict[str, str]:
    if image.format is Format.MACHO:
        return {image.os: release(image.minimum_os)} if image.os and image.minimum_os else {}
    needed = [
        (match[1], tuple(map(int, match[2].split("."))))
        for need in image.version_needs
        if not need.optional and first_release_with(need.version, image.arch)
        if (match := _NUMBERED_VERSION.fullmatch(need.version))
    ]
    return {family: release(number) for family, number in sorted(needed)}
