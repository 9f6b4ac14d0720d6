"""The kinds of failure in kinds/, and the other signs in signs.toml."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from symscope.commands.explain.templates import Template, templates

_HERE = Path(__file__).parent


@dataclass(frozen=True, eq=False)
class Condition:
    """What must hold besides a pattern's words."""

    where: Mapping[str, str] = field(default_factory=dict)
    near: tuple[Template, ...] = ()
    unless: tuple[Template, ...] = ()

    def admits(self, fields: Mapping[str, str]) -> bool:
        return all(re.search(wanted, fields.get(name, "")) for name, wanted in self.where.items())


@dataclass(frozen=True, eq=False)
class Sense:
    """A regular expression for the innermost error of a failed build that no pattern explains."""

    pattern: re.Pattern[str]
    fields: Mapping[str, str]
    is_anywhere: bool  # whether any line of the build's output will do


@dataclass(frozen=True, eq=False)
class Telling:
    """How a kind is told, where its condition holds."""

    condition: Condition
    headlines: tuple[str, ...]
    cause: str
    fixes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Kind:
    """A kind of failure. docs/explain.md explains the fields."""

    name: str
    stage: str
    tellings: tuple[Telling, ...]  # its special cases, and then the general one
    senses: tuple[Sense, ...]
    subjects: tuple[str, ...]
    context: tuple[Template, ...]
    explains: tuple[str, ...]
    refinements: tuple[tuple[tuple[str, ...], Condition], ...]
    inspect: str | None
    rules: tuple[str, ...]
    samples: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Pattern:
    kind: Kind
    template: Template
    condition: Condition
    fields: Mapping[str, str]
    is_warning: bool  # it counts only if a kind that it explains follows
    is_symptom: bool  # it counts though it is printed as a warning, and though the work goes on


@dataclass(frozen=True)
class Knowledge:
    kinds: Mapping[str, Kind]
    patterns: tuple[Pattern, ...]
    signs: Mapping[str, tuple[Template, ...]]
    versions: tuple[tuple[Template, Mapping[str, str]], ...]


@cache
def knowledge() -> Knowledge:
    files = sorted((_HERE / "kinds").glob("*.toml"))
    entries = {name: entry for file in files for name, entry in _read(file).items()}
    kinds = {name: _kind(name, entry) for name, entry in entries.items()}
    signs = _read(_HERE / "signs.toml")
    versions = [
        (template, entry.get("set", {}))
        for entry in map(_as_table, signs.pop("versions"))
        for template in templates(entry["text"])
    ]
    return Knowledge(
        kinds,
        tuple(p for name, entry in entries.items() for p in _patterns(kinds[name], entry)),
        {name: templates(texts) for name, texts in signs.items()},
        tuple(versions),
    )


def _read(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text("utf-8"))


def _as_table(entry: str | dict[str, Any]) -> dict[str, Any]:
    return {"text": entry} if isinstance(entry, str) else entry


def _condition(entry: Mapping[str, Any]) -> Condition:
    near, unless = (templates(entry.get(key, ())) for key in ("near", "unless"))
    return Condition(entry.get("where", {}), near, unless)


def _kind(name: str, entry: Mapping[str, Any]) -> Kind:
    cases: list[Mapping[str, Any]] = [*entry.get("cases", ()), {}]
    return Kind(
        name=name,
        stage=entry["stage"],
        tellings=tuple(_telling({**entry, **case}) for case in cases),
        senses=tuple(
            Sense(re.compile(one["text"]), one.get("set", {}), one.get("anywhere", False))
            for one in map(_as_table, entry.get("senses", ()))
        ),
        subjects=tuple(entry.get("subjects", ())),
        context=templates(entry.get("context", ())),
        explains=tuple(entry.get("explains", ())),
        refinements=tuple((tuple(r["kinds"]), _condition(r)) for r in entry.get("refines", ())),
        inspect=entry.get("inspect"),
        rules=tuple(entry.get("rules", ())),
        samples=tuple(entry.get("samples", ())),
    )


def _telling(entry: Mapping[str, Any]) -> Telling:
    cause = " ".join(entry["cause"].split())
    return Telling(_condition(entry), tuple(entry["headlines"]), cause, tuple(entry["fixes"]))


def _patterns(kind: Kind, entry: Mapping[str, Any]) -> Iterator[Pattern]:
    for table in map(_as_table, entry.get("patterns", ())):
        condition, fields = _condition(table), table.get("set", {})
        flags = table.get("warning", False), table.get("symptom", False)
        for template in templates(table["text"]):
            yield Pattern(kind, template, condition, fields, *flags)
