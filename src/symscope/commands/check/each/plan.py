"""From the targets to one job a wheel, each with a key that changes when its answer may."""

import glob
import os
import posixpath
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from itertools import chain, count
from pathlib import Path

from symscope.commands.check.each.job import Job, digest
from symscope.commands.check.each.listed import ListedRequirement
from symscope.commands.check.each.local_wheels import LocalWheel
from symscope.commands.check.each.results import WheelReport
from symscope.credentials import redacted
from symscope.errors import InputError
from symscope.files.overwrites import reads
from symscope.index.requirements_file import read_requirements
from symscope.inputs.install.installed import walk
from symscope.inputs.install.tree import host_path, tree_path
from symscope.inputs.keywords import Options, Targets, selection_of
from symscope.inputs.targets import Selection, sort_targets
from symscope.platforms.machine import parse_platform
from symscope.platforms.processors import parse_processor


class JobPlan:
    """The jobs of a run. A fault that would fail every wheel alike is raised at once."""

    def __init__(self, targets: Targets, licenses: bool, options: Options, timeout: float) -> None:
        selection = selection_of(targets, options)
        if selection.platform:
            parse_platform(selection.platform)
        if selection.cpu:
            parse_processor(selection.cpu)
        if selection.sysroot and not os.path.isdir(selection.sysroot):
            raise InputError(f"--sysroot {selection.sysroot}: no such folder")
        if unreadable := sort_targets(Selection(companions=selection.companions)).unreadable:
            raise unreadable[0]
        self._subjects: dict[str, Path | ListedRequirement | str] = {}
        for name, subject in dict.fromkeys(_subjects(selection)):
            # Two entries may differ only in their hashes, or in a URL's query, which is not shown.
            names = chain([name], (f"{name} ({number})" for number in count(2)))
            self._subjects[next(n for n in names if n not in self._subjects)] = subject
        reads(*(subject for subject in self._subjects.values() if isinstance(subject, Path)))
        if not self._subjects:
            raise InputError("--each needs wheels, a folder of them, requirements or -r FILE")
        self._licenses, self._timeout = licenses, timeout
        self._companions = tuple(c for name in selection.companions for c in _companions(name))
        imports = options.get("imports", ())
        # Workers may stand in another folder.
        self._options = Options(
            imports=(imports,) if isinstance(imports, str) else tuple(imports),
            deps=selection.deps,
            platform=selection.platform,
            cpu=selection.cpu,
            python=selection.python and _absolute(selection.python),
            sysroot=selection.sysroot and _absolute(selection.sysroot),
            index_url=selection.index.index_url and _absolute(selection.index.index_url),
            extra_index_urls=tuple(map(_absolute, selection.index.extra_index_urls)),
            find_links=tuple(map(_absolute, selection.index.find_links)),
            no_index=selection.index.no_index,
        )
        self._setting = digest(
            version("symscope"),
            licenses,
            self._options,
            [(c.name, c.digest) if isinstance(c, LocalWheel) else c for c in self._companions],
            selection.sysroot and _stamps(selection.sysroot),
        )
        self._options["cache"] = selection.cache

    def __iter__(self) -> Iterator[Job | WheelReport]:
        """Each wheel is hashed only when its turn comes, so that results begin at once."""
        for name, subject in self._subjects.items():
            job = Job(
                name, "", name, self._companions, self._licenses, self._options, self._timeout
            )
            try:
                item = _local_wheel(name) if isinstance(subject, Path) else subject
            except InputError as error:
                yield job.failure(error)
                continue
            key = digest(self._setting, item.digest if isinstance(item, LocalWheel) else item)
            yield replace(job, subject=item, key=key)


def _subjects(selection: Selection) -> Iterator[tuple[str, Path | ListedRequirement | str]]:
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
            yield (
                redacted(text),
                ListedRequirement(text, tuple(sorted(entry.hashes)), constraints, index),
            )


def _matches(target: str) -> list[Path]:
    """The paths that a target or a glob names, since Windows' shells don't expand globs."""
    return [*map(Path, [target] if os.path.lexists(target) else sorted(glob.glob(target)))]


def _wheels_at(path: Path) -> list[Path]:
    if not path.is_dir():
        if path.suffix != ".whl":
            hint = f". If it lists requirements, pass -r {shlex.quote(str(path))}"
            hint = hint if path.suffix == ".txt" else ""
            raise InputError(f"{path}: --each takes wheels, folders of them and requirements{hint}")
        return [path]
    if wheels := [file for file in _files_in(path) if file.suffix == ".whl"]:
        return wheels
    raise InputError(f"{path}: there is no wheel in this folder, or below it")


def _files_in(folder: Path) -> list[Path]:
    top = tree_path(folder)
    unreadable: dict[str, str] = {}
    files = sorted(folder / posixpath.relpath(file, top) for file in walk(top, unreadable))
    for path, cause in unreadable.items():
        raise InputError(f"{host_path(path)}: {cause}")
    return files


def _local_wheel(name: str) -> LocalWheel:
    if not os.path.isfile(name):
        raise InputError(f"{name}: not a regular file")
    try:
        return LocalWheel.of(name)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None


def _companions(target: str) -> Iterator[LocalWheel | str]:
    paths = _matches(target)
    if not paths:
        yield target
    for path in paths:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        if files and all(file.suffix == ".whl" for file in files):
            yield from (_local_wheel(str(file)) for file in files)
        else:
            yield os.path.abspath(path)


def _stamps(sysroot: str) -> list[object]:
    """What changes when any file or link of a sysroot does."""
    stamps: list[object] = []
    for folder, inner, names in os.walk(sysroot):
        inner[:] = sorted(set(inner) - ({"dev", "proc", "sys"} if folder == sysroot else set()))
        for path in (os.path.join(folder, name) for name in (*inner, *sorted(names))):
            with suppress(OSError):
                status = os.lstat(path)
                stamps.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return stamps


def _absolute(place: str) -> str:
    return os.path.abspath(place) if os.path.exists(place) else place
