"""A cause as a finding."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from symscope.binary.names import library_stem
from symscope.commands.explain.causes import Cause
from symscope.commands.explain.events import Event
from symscope.commands.explain.machine import machine_flags
from symscope.commands.explain.names import Name
from symscope.commands.explain.results import LogFinding, LogLine
from symscope.commands.explain.versions import Versions
from symscope.components import suppliers, system_packages
from symscope.findings.records import Location, Remedy
from symscope.findings.wording import count, listing, printable

_FILES = ("library", "file", "other")
_ALWAYS_SUBJECTS = ("library", "file", "module", "package", "importer", "version", "tool")
_LONGEST_TEXT = 600


class Confirmation(NamedTuple):
    """What the binaries of `--with` add to a cause that was found in a log."""

    evidence: list[str]
    fixes: list[Remedy | str]
    files: list[str]
    suspects: dict[str, str]
    libraries: list[str]  # that the log left nameless


def leaf_of(path: str) -> str:
    """The file name in a path as a log prints it, without an archive's `(member)`."""
    return re.split(r"[/\\]", re.sub(r"(\[\w+\])*(\([^()]*\)|:\(.*)?$", "", path))[-1].strip("'\"")


def names_in(cause: Cause) -> list[Name]:
    printed = dict.fromkeys(f.fields["symbol"] for f in cause.faults if "symbol" in f.fields)
    return list({name.printed: name for name in map(Name, printed)}.values())


def line_of(log: str, event: Event) -> LogLine:
    text = event.line.text.strip()
    text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
    return LogLine(log=log, line=event.line.number, text=printable(text))


def finding_of(cause: Cause, versions: Versions, confirmed: Confirmation | None) -> LogFinding:
    kind, words, names = cause.kind, words_of(cause), names_in(cause)
    evidence = [
        *_evidence(cause, words, names, versions),
        *(confirmed.evidence if confirmed else ()),
    ]
    later = sorted([*cause.faults[1:], *cause.follow_on], key=lambda event: event.line.number)
    here = line_of(cause.log, cause.first)
    files = [*(confirmed.files if confirmed else ()), *(cause.fields.get(key) for key in _FILES)]
    culprits = [*confirmed.libraries, *confirmed.files] if confirmed else []
    fixes = confirmed.fixes if confirmed and confirmed.fixes else _fill_in(kind.fixes, words)
    return LogFinding(
        id=":".join(filter(None, cause.identity)),
        rule=kind.name,
        severity="error",
        headline=printable(next(_fill_in(kind.headlines, words))),
        evidence=tuple(map(printable, evidence)),
        locations=(Location(file=cause.log, line=here.line),),
        why=kind.cause,
        remedies=tuple(Remedy(text=printable(f)) if isinstance(f, str) else f for f in fixes),
        files=tuple(dict.fromkeys(filter(None, files))),
        symbols=tuple(name.printed for name in names),
        log=cause.log,
        line=here.line,
        text=here.text,
        subjects=tuple(dict.fromkeys([*_subjects(cause), *culprits])),
        follow_on=tuple(line_of(cause.log, event) for event in later),
        command=None if confirmed else _command(cause, words, names),
    )


def words_of(cause: Cause) -> dict[str, str]:
    """The values for the `{fields}` in the sentences of a cause's kind."""
    words = {k: leaf_of(v) if k in _FILES else v for k, v in cause.fields.items()}
    if "symbol" in words:
        name = Name(words["symbol"])
        words["symbol"] = name.qualified[:200]
        if name.library:
            words.setdefault("component", name.library.name)
    if "string_abi" in words:
        words["other_abi_flag"] = "0" if words["string_abi"] == "new" else "1"
    if library := words.get("library"):
        words["quoted_library"] = shlex.quote(library)
        words["link_flag"] = f"-l{library_stem(library).removeprefix('lib')}"
        if supplier := suppliers.supplying_project(library) or suppliers.outside_supplier(library):
            words["supplier"] = supplier
    wanted = next((words[key] for key in ("library", "header", "tool") if key in words), "")
    is_linux = not re.search(r"[.](dylib|dll|lib)\b|/Users/|:\\|MSVC", cause.first.surroundings)
    if is_linux and (known := system_packages.library_called(wanted)):
        commands = (system_packages.install_command([known], m) for m in system_packages.MANAGERS)
        words["install"] = listing((f"`{command}`" for command in commands), joint="or")
    return words


def _fill_in(sentences: Iterable[str], words: Mapping[str, str]) -> Iterator[str]:
    """Fill in each sentence's `{fields}`, and drop a sentence that names an unknown field."""
    for sentence in sentences:
        with suppress(KeyError):
            yield sentence.format_map(words)


def _subjects(cause: Cause) -> Iterator[str]:
    for key in (*cause.kind.subjects, *_ALWAYS_SUBJECTS):
        for value in dict.fromkeys(f.fields[key] for f in cause.faults if key in f.fields):
            if key == "symbol":
                name = Name(value)
                yield from (name.qualified, name.printed)
            elif value != "LINK":
                yield leaf_of(value) if key in _FILES else value
                if key == "library" and f"-l{value}" in cause.first.line.text:
                    yield f"-l{value}"


def _evidence(
    cause: Cause, words: Mapping[str, str], names: list[Name], versions: Versions
) -> Iterator[str]:
    if names and cause.kind.stage != "run":
        yield from names[0].lessons()
    others = [name.qualified[:80] for name in names[1:] if name.qualified != names[0].qualified]
    if others:
        yield f"likewise {listing(others)}"
    if "file" in words and "other" in words and cause.kind.stage == "link":
        yield f"in {words['file']} and in {words['other']}"
    if "importer" in words and not any("{importer}" in line for line in cause.kind.headlines):
        yield f"it was reached through {words['importer']}"
    if cause.kind.stage == "compile" and (version := versions.of(words.get("package", ""))):
        yield f"the log installs {words['package']} {version}"
    if cause.other_logs:
        yield f"also in {count(len(cause.other_logs), 'other log')}: {listing(cause.other_logs)}"


def _command(cause: Cause, words: Mapping[str, str], names: list[Name]) -> str | None:
    kind, flags = cause.kind, machine_flags(cause.first.surroundings)
    if kind.name == "no-matching-wheel" and "requirement" in words:
        requirement = shlex.quote(words["requirement"].lstrip("-"))
        python = f" --python {flags['python']}" if "python" in flags else ""
        platform = flags.get("platform", "TAG")
        return printable(f"symscope port {requirement} --platform {platform}{python}")
    if kind.inspect in ("exporters", "bindings") and names:
        pattern = f"{words['component']}_*" if kind.inspect == "bindings" else names[0].raw
        return printable(f"symscope why {shlex.quote(pattern.lstrip('-'))} TARGET...")
    if kind.stage == "link" and kind.inspect:
        return "symscope link BUILD_DIR"
    return (
        f"symscope check {'WHEEL --deps' if kind.stage == 'repair' else 'ENVIRONMENT'}"
        if kind.inspect
        else None
    )
