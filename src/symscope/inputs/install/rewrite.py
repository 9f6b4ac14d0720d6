"""Writing a changed copy of a wheel: whole or not at all, and the same bytes every time."""

import base64
import copy
import csv
import hashlib
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from symscope.errors import InputError
from symscope.files.atomic import drafts_for
from symscope.files.overwrites import reads, writes
from symscope.inputs.install.files import READ_ERRORS, zip_errors

# A signature of the old RECORD would not hold for the new one.
_REWRITTEN = ("RECORD", "RECORD.jws", "RECORD.p7s")
_UNIX, _PLAIN_FILE = 3, 0o100644


def destination(wheel: Path, folder: Path) -> Path:
    result = folder / wheel.name
    reads(wheel)
    writes(result, f"the copy of {wheel}")
    return result


@contextmanager
def drafting(result: Path) -> Iterator[Path]:
    """A path to write to, which becomes `result` if all goes well."""
    try:
        result.parent.mkdir(parents=True, exist_ok=True)
        with drafts_for(result.parent) as scratch:
            yield scratch / result.name
    except READ_ERRORS as error:
        raise InputError(f"{result} could not be written: {error}") from error


def metadata_of(archive: ZipFile) -> ZipInfo:
    members = archive.infolist()
    return next(m for m in members if re.fullmatch(r"[^/]+\.dist-info/METADATA", m.filename))


def rewrite(old: ZipFile, path: Path, contents: Mapping[str, bytes]) -> None:
    """`contents` replaces or adds members. One that is replaced keeps its place, date and mode."""
    metadata = metadata_of(old)
    info_folder = metadata.filename.removesuffix("METADATA")
    skipped = {info_folder + name for name in _REWRITTEN}
    members = {m.filename: m for m in old.infolist() if not (m.is_dir() or m.filename in skipped)}

    def entry(name: str) -> ZipInfo:
        member = ZipInfo(name, metadata.date_time)
        member.compress_type, member.create_system = ZIP_DEFLATED, _UNIX
        member.external_attr = _PLAIN_FILE << 16
        return member

    members |= {name: entry(name) for name in sorted(contents.keys() - members.keys())}
    rows = []
    with zip_errors(), ZipFile(path, "w", ZIP_DEFLATED) as new:
        for name, member in members.items():
            with io.BytesIO(contents[name]) if name in contents else old.open(member) as source:
                rows.append(_add(new, copy.copy(member), source))
        record = io.StringIO()
        last = (f"{info_folder}RECORD", "", "")
        csv.writer(record, lineterminator="\n").writerows([*rows, last])
        new.writestr(entry(last[0]), record.getvalue())


def _add(archive: ZipFile, member: ZipInfo, source: IO[bytes]) -> tuple[str, str, int]:
    """Returns the member's line of RECORD."""
    digest, size = hashlib.sha256(), 0
    member.extra = b""  # it may hold the old archive's offsets
    with archive.open(member, "w") as target:
        while chunk := source.read(1 << 20):
            digest.update(chunk)
            size += target.write(chunk)
    return (
        member.filename,
        f"sha256={base64.urlsafe_b64encode(digest.digest()).rstrip(b'=').decode()}",
        size,
    )
