"""From the targets to one job a wheel, each with a key that changes when its answer may."""

import glob
import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from symscope.batch.job import Job
from symscope.batch.listed import Listed
from symscope.batch.parcels import Parcel
from symscope.batch.results import WheelReport
from symscope.credentials import redacted
from symscope.errors import InputError
from symscope.index.requirements_file import read_requirements
from symscope.inputs.installed import walk
from symscope.inputs.keywords import Options, Targets, selection_of
from symscope.inputs.targets import Selection, sort_targets
from symscope.inputs.tree import host_path, tree_path
from symscope.overwrites import reads
from symscope.platforms.machine import parse_platform


class Plan:
    """Faults that would fail every wheel alike are raised at once."""

    def __init__(self, targets: Targets, licenses: bool, options: Options) -> None:
        selection = selection_of(targets, options)
        if selection.platform:
            parse_platform(selection.platform)
        if selection.sysroot and not os.path.isdir(selection.sysroot):
            raise InputError(f"--sysroot {selection.sysroot}: no such folder")
        if unreadable := sort_targets(Selection(companions=selection.companions)).unreadable:
            raise unreadable[0]
        self._subjects = dict(_subjects(selection))
        reads(*(subject for subject in self._subjects.values() if isinstance(subject, Path)))
        if not self._subjects:
            raise InputError("--each needs wheels, a folder of them, requirements or -r FILE")
        self._licenses = licenses
        self._companions = tuple(c for name in selection.companions for c in _companions(name))
        imports = options.get("imports", ())
        # Workers may stand in another folder.
        self._options = Options(
            imports=(imports,) if isinstance(imports, str) else tuple(imports),
            deps=selection.deps,
            platform=selection.platform,
            python=selection.python and _absolute(selection.python),
            sysroot=selection.sysroot and _absolute(selection.sysroot),
            index_url=selection.index.index_url and _absolute(selection.index.index_url),
            extra_index_urls=tuple(map(_absolute, selection.index.extra_index_urls)),
            find_links=tuple(map(_absolute, selection.index.find_links)),
            no_index=selection.index.no_index,
        )
        states = [*map(_state, self._companions)]
        self._setting = _digest(version("symscope"), licenses, self._options, states)
        self._options["cache"] = selection.cache

    def __iter__(self) -> Iterator[Job | WheelReport]:
        """Each wheel is hashed only when its turn comes, so that results begin at once."""
        for name, subject in self._subjects.items():
            job = Job(name, "", name, self._companions, self._licenses, self._options)
            try:
                item = _parcel(name) if isinstance(subject, Path) else subject
            except InputError as error:
                yield job.failure(error)
                continue
            key = _digest(self._setting, item.digest if isinstance(item, Parcel) else item)
            yield replace(job, subject=item, key=key)


def _subjects(selection: Selection) -> Iterator[tuple[str, Path | Listed | str]]:
    for target in selection.targets:
        if paths := _matches(target):
            yield from ((str(wheel), wheel) for path in paths for wheel in _wheels_at(path))
        else:
            yield redacted(target), target
    # As in pip, the options of one file hold for the entries of all.
    files = [read_requirements(Path(name)) for name in selection.requirement_files]
    constraints = tuple(str(constraint) for file in files for constraint in file.constraints)
    for file in files:
        index = file.options
        for other in files:
            index = other.options.merged(index)
        index = replace(index, find_links=tuple(map(_absolute, index.find_links)))
        yield from ((str(wheel), wheel) for path in file.paths for wheel in _wheels_at(path))
        for entry in file.requirements:
            text = str(entry.requirement)
            yield redacted(text), Listed(text, tuple(sorted(entry.hashes)), constraints, index)


def _matches(target: str) -> list[Path]:
    """Windows' shells leave patterns to the program."""
    return [*map(Path, [target] if os.path.lexists(target) else sorted(glob.glob(target)))]


def _wheels_at(path: Path) -> list[Path]:
    if not path.is_dir():
        if path.suffix != ".whl":
            hint = f". If it lists requirements, pass -r {path}" * (path.suffix == ".txt")
            raise InputError(f"{path}: --each takes wheels, folders of them and requirements{hint}")
        return [path]
    if wheels := sorted(path.glob("*.whl")):
        return wheels
    raise InputError(f"{path}: there is no wheel in this folder")


def _parcel(name: str) -> Parcel:
    if not os.path.isfile(name):
        raise InputError(f"{name}: not a regular file")
    try:
        return Parcel.of(name)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None


def _companions(target: str) -> Iterator[Parcel | str]:
    paths = _matches(target)
    if not paths:
        yield target
    for path in paths:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        if files and all(file.suffix == ".whl" for file in files):
            yield from (_parcel(str(file)) for file in files)
        else:
            yield os.path.abspath(path)


def _state(companion: Parcel | str) -> str:
    if isinstance(companion, Parcel):
        return companion.digest
    is_folder = os.path.isdir(companion)
    stamps = []
    for path in map(host_path, walk(tree_path(companion), {})) if is_folder else [companion]:
        with suppress(OSError):
            status = os.stat(path)
            stamps.append((path, status.st_size, status.st_mtime_ns))
    return _digest(companion, stamps)


def _absolute(place: str) -> str:
    return os.path.abspath(place) if os.path.exists(place) else place


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
