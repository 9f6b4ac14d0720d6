"""The packages of Fedora, AlmaLinux and their kin, and so of the manylinux images."""

import os
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from symscope.commands.licenses.origins.package import LICENSE_FILE, Package, is_wanted, read_texts

# The database has had three formats, so rpm itself is asked: a line for each installed file.
_QUERY = (
    r"[%{=NAME}\t%{=VERSION}\t%{=RELEASE}\t%{=SOURCERPM}\t%{=LICENSE}"
    r"\t%{FILEFLAGS:fflags}\t%{FILENAMES}\n]"
)
_DATABASES = ("var/lib/rpm", "usr/lib/sysimage/rpm")


def owners(root: Path, names: frozenset[str]) -> Iterator[tuple[Path, Package]]:
    rows = _installed_files(root)
    texts, texts_by_source = defaultdict(list), defaultdict(list)
    for name, _, _, source, _, flags, file in rows:
        # Before rpm 4.11 marked licences, they were among the documents.
        if "l" in flags or ("d" in flags and LICENSE_FILE.match(file.rpartition("/")[2])):
            texts[name].append(root / file.lstrip("/"))
            texts_by_source[source].append(root / file.lstrip("/"))
    for name, version, revision, source, license, _, file in rows:
        if is_wanted(file, names):
            # Of the packages that one source gives, often only one has the text.
            own = read_texts(texts[name], root) or read_texts(texts_by_source[source], root)
            project, full = source.rsplit("-", 2)[0], f"{version}-{revision}"
            package = Package("rpm", name, full, project, version, license, own)
            yield root / file.lstrip("/"), package


def _installed_files(root: Path) -> list[list[str]]:
    database = next((name for name in _DATABASES if any((root / name).glob("*"))), None)
    if not database or not (rpm := shutil.which("rpm")):
        return []
    command = [rpm, "--dbpath", str(root.absolute() / database), "-qa", "--queryformat", _QUERY]
    output = os.fsdecode(subprocess.run(command, capture_output=True, check=False).stdout)
    return [row for line in output.splitlines() if len(row := line.split("\t")) == 7]
