"""Wheels of which only the members that an analysis needs are fetched, by range requests."""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from symscope.errors import DownloadError
from symscope.index.client import Index
from symscope.index.partial_file import BLOCK, PartialFile
from symscope.index.progress import Progress
from symscope.index.remote_wheel import RemoteWheel
from symscope.inputs.install import limits
from symscope.inputs.install.files import READ_ERRORS, zip_errors
from symscope.inputs.install.model import may_be_native
from symscope.inputs.install.wheel import UnreadableWheel, Wheel

# A whole wheel is verified and serves `check` too, so parts are taken only where they save much.
_SMALLEST = 4 * BLOCK
_LARGEST_SHARE = 0.8
_AT_ONCE = 4
_READ_WHOLE = re.compile(r"\.(so(\.\d+)*|dylib|dll|pyd|py|pth)$|\.dist-info/[^/]+$", re.IGNORECASE)
# Room for a member's header, and for the first bytes that tell whether it is a binary.
_START = 8 << 10


@dataclass(frozen=True)
class PartialWheel(Wheel):
    """`path` is where the whole would be cached. Any other member is fetched when it is read."""

    file: PartialFile = field(kw_only=True, repr=False)

    @cached_property
    def archive(self) -> ZipFile:
        try:
            with zip_errors():
                reader = limits.WheelFile(self.file, buffer_size=_START)
                archive = ZipFile(reader)
                reader.is_opening = False
                if any(m.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for m in archive.filelist):
                    raise OSError("only a whole wheel can show that its stated sizes are true")
                limits.check_members(archive, self.path, self.file.size)
                return archive
        except READ_ERRORS as error:
            raise UnreadableWheel(self.path, str(error)) from error

    @property
    def stamp(self) -> str:
        return min(self.file.wheel.hashes)


def open_wheels(
    index: Index, wanted: Mapping[RemoteWheel, bool], progress: Progress
) -> list[Wheel]:
    """In the order given. `wanted` says of each whether it is a companion."""
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        partial = pool.map(lambda w: _in_parts(index, w, wanted[w], progress), wanted)
        opened: dict[RemoteWheel, Wheel | None] = dict(zip(wanted, partial, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)
    rest = [remote for remote, wheel in opened.items() if wheel is None]
    for remote, path in zip(rest, index.download(rest), strict=True):
        opened[remote] = Wheel.at(path, wanted[remote])
    wheels = list(filter(None, opened.values()))
    for wheel in wheels:
        wheel.verify()
    return wheels


def _in_parts(
    index: Index, remote: RemoteWheel, companion: bool, progress: Progress
) -> Wheel | None:
    """None if it is better fetched whole. After any trouble, that also tells what is wrong."""
    if (file := index.partial_file(remote, _SMALLEST)) is None:
        return None
    path = file.folder / remote.filename
    wheel = PartialWheel(path, remote.name, str(remote.version), remote.tags, companion, file=file)
    try:
        needed = file.blocks_of(map(_needed_span, wheel.archive.infolist()))
        if len(needed) * BLOCK <= _LARGEST_SHARE * file.size:
            if missing := file.missing(needed):
                file.prefetch(missing, progress)
            wheel.verify()
            return wheel
    except (UnreadableWheel, DownloadError):
        pass
    file.forget()
    return None


def _needed_span(member: ZipInfo) -> tuple[int, int]:
    start, name = member.header_offset, member.filename
    if _READ_WHOLE.search(name):
        return start, start + member.compress_size + len(name) + 128
    return start, start + _START * (may_be_native(name) and not member.is_dir())
