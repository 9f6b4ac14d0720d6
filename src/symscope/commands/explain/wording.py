"""A cause as a finding."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from symscope.binary.names import library_stem
from symscope.commands.explain.causes import Cause
from symscope.commands.explain.lines import Line
from symscope.commands.explain.machine import machine_flags, python_in
from symscope.commands.explain.names import Name
from symscope.commands.explain.remedies import install_commands, remedies_of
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


def line_of(log: str, line: Line) -> LogLine:
    text = line.text.strip()
    text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
    return LogLine(log=log, line=line.number, text=printable(text))


def finding_of(
    cause: Cause, versions: Versions, confirmed: Confirmation | None, offered: list[Remedy] | None
) -> LogFinding:
    """`offered` is what the index has in place of the release that failed, if it was asked."""
    kind, words, names = cause.kind, words_of(cause), names_in(cause)
    telling = next(one for one in kind.tellings if one.condition.admits(words))
    evidence = [
        *_evidence(cause, words, names, versions),
        *(confirmed.evidence if confirmed else ()),
    ]
    later = sorted([*cause.faults[1:], *cause.follow_on], key=lambda event: event.line.number)
    here = line_of(cause.log, cause.first.line)
    files = [*(confirmed.files if confirmed else ()), *(cause.fields.get(key) for key in _FILES)]
    culprits = [*confirmed.libraries, *confirmed.files] if confirmed else []
    own = remedies_of(cause, _fill_in(telling.fixes, words), words)
    # The binaries make a link's advice exact. After a build, theirs may be for one side only.
    exact = confirmed.fixes if confirmed else []
    remedies = [Remedy(text=printable(fix)) if isinstance(fix, str) else fix for fix in exact]
    remedies += [] if exact and kind.stage in ("link", "repair") else own
    # A wheel spares the build, whatever stopped it.
    offered = offered or []
    remedies = [*offered, *remedies] if any(r.command for r in offered) else [*remedies, *offered]
    return LogFinding(
        id=":".join(filter(None, cause.identity)),
        rule=kind.name,
        severity="error",
        headline=printable(next(_fill_in(telling.headlines, words))),
        evidence=tuple(map(printable, evidence)),
        locations=(Location(file=cause.log, line=here.line),),
        why=telling.cause,
        remedies=tuple(remedies),
        files=tuple(dict.fromkeys(filter(None, files))),
        symbols=tuple(name.printed for name in names),
        log=cause.log,
        line=here.line,
        text=here.text,
        subjects=tuple(dict.fromkeys([*_subjects(cause, words), *culprits])),
        follow_on=tuple(line_of(cause.log, event.line) for event in later),
        command=None if confirmed else _command(cause, words, names),
    )


def words_of(cause: Cause) -> dict[str, str]:
    """The values for the `{fields}` in the sentences of a cause's kind."""
    words = {k: leaf_of(v) if k in _FILES else v for k, v in cause.fields.items()}
    build = cause.build
    python = (build and build.python) or python_in(cause.first.surroundings)
    known = {
        "python": python,
        "project": build and build.project,
        "release": build and build.release,
    }
    words |= {key: value for key, value in known.items() if value}
    if culprit := words.get("release") or words.get("importer"):
        words["culprit"] = culprit
    if build:
        words["built"] = "release" if build.version else "folder"
    if "symbol" in words:
        name = Name(words["symbol"])
        words["symbol"] = name.qualified[:200]
        if name.library:
            words.setdefault("component", name.library.name)
        elif owner := system_packages.library_called(name.raw.lstrip("_").partition("_")[0]):
            words.setdefault("component", owner)
    if "string_abi" in words:
        words["other_abi_flag"] = "0" if words["string_abi"] == "new" else "1"
    if library := words.get("library"):
        words["quoted_library"] = shlex.quote(library)
        words["link_flag"] = f"-l{library_stem(library).removeprefix('lib')}"
        if supplier := suppliers.supplying_project(library) or suppliers.outside_supplier(library):
            words["supplier"] = supplier
    if commands := install_commands(words, cause.first.surroundings, cause.kind.stage == "load"):
        words["install"] = commands
    else:
        words["unlisted"] = ""  # for the advice that stands in for a command
    return words


def _fill_in(sentences: Iterable[str], words: Mapping[str, str]) -> Iterator[str]:
    """Fill in each sentence's `{fields}`, and drop a sentence that names an unknown field."""
    for sentence in sentences:
        with suppress(KeyError):
            yield sentence.format_map(words)


def _subjects(cause: Cause, words: Mapping[str, str]) -> Iterator[str]:
    for key in (*cause.kind.subjects, *_ALWAYS_SUBJECTS):
        for value in dict.fromkeys(f.fields[key] for f in cause.faults if key in f.fields):
            if key == "symbol":
                name = Name(value)
                yield from (name.qualified, name.printed)
            elif value != "LINK":
                yield leaf_of(value) if key in _FILES else value
                if key == "library" and f"-l{value}" in cause.first.line.text:
                    yield f"-l{value}"
    yield from (
        words[key]
        for key in ("project", *cause.kind.subjects)
        if key in words.keys() - cause.fields.keys()
    )


def _evidence(
    cause: Cause, words: Mapping[str, str], names: list[Name], versions: Versions
) -> Iterator[str]:
    headlines = next(one for one in cause.kind.tellings if one.condition.admits(words)).headlines
    if build := cause.build:
        yield story_of(build.release, build.python, build.step)
    if names and cause.kind.stage != "run":
        yield from names[0].lessons()
    others = [name.qualified[:80] for name in names[1:] if name.qualified != names[0].qualified]
    if others:
        yield f"likewise {listing(others)}"
    if "file" in words and "other" in words and cause.kind.stage == "link":
        yield f"in {words['file']} and in {words['other']}"
    if (
        "importer" in words
        and not build
        and not any("{importer}" in line or "{culprit}" in line for line in headlines)
    ):
        yield f"it was reached through {words['importer']}"
    if cause.kind.stage == "compile" and (version := versions.of(words.get("package", ""))):
        yield f"the log installs {words['package']} {version}"
    if cause.other_logs:
        yield f"also in {count(len(cause.other_logs), 'other log')}: {listing(cause.other_logs)}"


def story_of(release: str | None, python: str | None, step: str | None) -> str:
    """Such as `yarl 1.8.2 failed on Python 3.12, while building its wheel`."""
    where = f" on Python {python}" * bool(python)
    return f"{release or 'the build'} failed{where}" + f", while {step}" * bool(step)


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
