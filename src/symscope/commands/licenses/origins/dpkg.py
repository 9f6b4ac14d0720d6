"""Debian's and Ubuntu's packages."""

import re
from collections.abc import Iterator
from pathlib import Path

from symscope.commands.licenses.origins.package import Package, is_wanted, read_database, read_texts
from symscope.commands.licenses.texts import APPENDED, COMMON_LICENSES

_CITED = re.compile(rf"{COMMON_LICENSES}/([\w+-]+(?:[.]\d+)*)".encode())


def owners(root: Path, names: frozenset[str]) -> Iterator[tuple[Path, Package]]:
    database = root / "var/lib/dpkg"
    for stanza in read_database(database / "status").split("\n\n"):
        fields = dict(re.findall(r"(?m)^(Package|Version|Source|Architecture): (\S+)", stanza))
        if not {"Package", "Version"} <= fields.keys():
            continue
        name = fields["Package"]
        lists = (f"{name}.list", f"{name}:{fields.get('Architecture')}.list")
        files = "".join(read_database(database / "info" / one) for one in lists).splitlines()
        for file in files:
            if is_wanted(file, names):
                yield root / file.lstrip("/"), _package(root, name, fields)


def _package(root: Path, name: str, fields: dict[str, str]) -> Package:
    version = fields["Version"]
    release = re.sub(r"^\d+:|[-+~].*|[.](dfsg|ds).*", "", version)
    texts = read_texts([root / "usr/share/doc" / name / "copyright"], root)
    whole = {file: _with_cited_texts(root, text) for file, text in texts.items()}
    project, common = fields.get("Source", name), root / COMMON_LICENSES.lstrip("/")
    return Package("dpkg", name, version, project, release, None, whole, common)


def _with_cited_texts(root: Path, notice: bytes) -> bytes:
    """A copyright file only points to the long licences, and the pointer is no use in a wheel."""
    folder = root / COMMON_LICENSES.lstrip("/")
    cited = sorted({(folder / name.decode()).resolve() for name in _CITED.findall(notice)})
    return notice + b"".join(
        f"\n\n{APPENDED} {COMMON_LICENSES}/{name}:\n\n".encode() + text
        for name, text in read_texts(cited, root).items()
    )
