"""Giving a package's components the licence texts of their origins."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from symscope.commands.licenses import spdx
from symscope.commands.licenses.declared import BUNDLED_TEXTS, CRATE_TEXTS
from symscope.commands.licenses.inventory import Embedded
from symscope.commands.licenses.notices import Notice, covering
from symscope.commands.licenses.origins import cargo
from symscope.commands.licenses.origins.package import Package, read_texts
from symscope.commands.licenses.texts import Text, is_impersonal

# PEP 639 allows no other characters in the names of licence files.
_UNSAFE = re.compile(r"[^A-Za-z0-9_.+-]+|[.]{2,}")


def add_crates(embedded: Iterable[Embedded]) -> None:
    for found in embedded:
        if (found.component.purl or "").startswith("pkg:cargo/"):
            crates = filter(None, (cargo.crate(found.component.name, v) for v in found.versions))
            for crate in crates:
                found.origins[crate.version] = crate
                found.origin_texts |= _named(CRATE_TEXTS, f"{crate.name}-{crate.version}", [crate])
                license = found.component.license or spdx.valid(crate.license)
                found.component = replace(found.component, license=license)


def add_bundled(embedded: Sequence[Embedded]) -> None:
    """A library gets its packages' texts. One that is compiled into it may be covered by them."""
    holders = [found for found in embedded if found.origins and not found.is_package]
    for found in holders:
        found.origin_texts = _named(BUNDLED_TEXTS, found.component.name, found.origins.values())
        found.origin_texts |= _uncited_texts(found)
    by_file = {file: holder.origin_texts for holder in holders for file in holder.origins}
    for found in (found for found in embedded if not found.origins):
        for texts in filter(None, map(by_file.get, found.files)):
            notices = [Notice(f"/{name}", Text(text)) for name, text in texts.items()]
            if not found.origin_texts and covering(found.component, notices):
                found.origin_texts = texts


def _uncited_texts(found: Embedded) -> dict[str, bytes]:
    """The library's own licence, where its copyright file cites another version of it."""
    folder = next(iter(found.origins.values())).common_texts
    texts = [Text(text) for text in found.origin_texts.values()]
    expression = found.component.license or ""
    if not (folder and texts) or spdx.is_satisfied(
        expression, lambda one: any(t.holds(one) for t in texts)
    ):
        return {}
    wanted = [one for one in spdx.licenses_in(expression) if is_impersonal(one)]
    files = (
        f for f in sorted(folder.glob("*-*")) if any(w.startswith(_as_id(f.name)) for w in wanted)
    )
    place = f"{BUNDLED_TEXTS}/{_UNSAFE.sub('-', found.component.name)}"
    return {f"{place}/{name}": text for name, text in read_texts(files, folder).items()}


def _as_id(file_name: str) -> str:
    return file_name.lower() + ".0" * ("." not in file_name)


def _named(kind: str, label: str, packages: Iterable[Package]) -> dict[str, bytes]:
    """Each distinct text once. The packages of one project mostly have the same."""
    texts: dict[str, bytes] = {}
    folder = f"{kind}/{_UNSAFE.sub('-', label)}"
    for package in packages:
        for name, text in package.texts.items():
            choices = (f"{folder}/{_UNSAFE.sub('-', n)}" for n in (name, f"{name}.{package.name}"))
            if text not in texts.values():
                texts[next((c for c in choices if c not in texts), f"{folder}/{len(texts)}")] = text
    return texts
