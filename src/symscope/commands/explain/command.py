"""The public `explain` function."""

import os
from collections.abc import Iterator
from typing import Unpack, cast

from symscope.commands.explain import events, versions
from symscope.commands.explain.builds import HEADINGS, Build, BuildReader
from symscope.commands.explain.causes import Cause, judge, merged
from symscope.commands.explain.failures import Failure, settle
from symscope.commands.explain.machine import machine_flags
from symscope.commands.explain.matching import patterns_by_phrase
from symscope.commands.explain.results import Diagnosis, FailedBuild, LogLine, VersionChange
from symscope.commands.explain.scanning import Scanner
from symscope.commands.explain.streams import streams_of
from symscope.commands.explain.wording import Confirmation, finding_of, leaf_of, line_of
from symscope.components.suppliers import supplying_project
from symscope.errors import DownloadError, InputError
from symscope.files.overwrites import reads
from symscope.findings.records import Remedy, Unchecked
from symscope.findings.wording import printable
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import (
    MachineOptions,
    Options,
    Target,
    Targets,
    machine_selection,
    selection_of,
    strings,
)
from symscope.platforms.machine import Machine, host_platform, parse_platform, parse_python


@closing_wheels()
def explain(
    log: Target,
    *,
    with_: Targets = (),
    good: Target | None = None,
    online: bool = False,
    **options: Unpack[MachineOptions],
) -> Diagnosis:
    """The cause of a failed log. `log` and `good` are paths, or `-` for standard input.

    `online` lets it ask the index for releases that have a wheel, and so does naming an index.
    """
    if good is not None and os.fspath(good) == "-" == os.fspath(log):
        raise InputError("only one of the two logs can be standard input")
    reads(*strings(with_), *filter(None, [good]))
    failed = _Logs(os.fspath(log))
    causes = merged(failed.causes)
    confirmations, open_items = _confirmations(causes, strings(with_), options)
    may_ask = online or any(map(options.get, ("index_url", "extra_index_urls", "find_links")))
    offers = _offers(failed.failures, options, open_items) if may_ask else {}
    findings = tuple(
        finding_of(cause, failed.versions, confirmations.get(cause), offers.get(cause.build))
        for cause in causes
    )
    compared = None
    changes: tuple[VersionChange, ...] = ()
    if good is not None:
        passed = _Logs(os.fspath(good))
        open_items += passed.unchecked
        gaps = list(_without_versions({os.fspath(good): passed, os.fspath(log): failed}))
        open_items, compared = open_items + gaps, not gaps
        subjects = [subject for finding in findings for subject in finding.subjects]
        suspects = _suspects(causes, list(confirmations.values()))
        changes = versions.changes(
            passed.versions, failed.versions, subjects, failed.surroundings, suspects
        )
    return Diagnosis(
        findings=findings,
        unchecked=(*failed.unchecked, *open_items, *_unrecognised(failed.first_error)),
        first_error=failed.first_error,
        harmless=tuple(failed.harmless),
        changes=changes,
        lines=failed.lines,
        builds=tuple(
            FailedBuild(
                package=build.project and printable(build.project),
                version=build.version and printable(build.version),
                python=build.python,
                step=build.step,
                error=line_of(log, error),
                remedies=tuple(offers.get(build, ())),
            )
            for log, build, error, _ in failed.failures
        ),
        compared=compared,
    )


class _Logs:
    """One log, or all of a zip or a folder."""

    def __init__(self, target: str) -> None:
        self.causes: list[Cause] = []
        self.failures: list[Failure] = []
        self.versions = versions.Versions()
        self.first_error: LogLine | None = None
        self.harmless: list[LogLine] = []
        self.unchecked: list[Unchecked] = []
        self.surroundings = ""  # of the first cause or error
        self.lines = 0
        self.lacks_versions = False  # whether a limit kept some from being read
        for name, chunks in streams_of(target):
            self._read(name, chunks)
        if not self.lines:
            raise InputError(
                "\n".join(item.message for item in self.unchecked) or f"{target}: it is empty"
            )

    def _read(self, name: str, chunks: Iterator[bytes]) -> None:
        reader, builds = events.Reader(), BuildReader()
        scanner = Scanner(events.triggers() | self.versions.triggers() | builds.triggers())
        found = []
        for excerpt in scanner.excerpts(chunks):
            self.versions.read(excerpt)
            builds.read(excerpt)
            if event := reader.event_at(excerpt):
                found.append(event)
        verdict = judge(name, found)
        self.failures += settle(name, builds.builds, verdict)
        self.lines += scanner.lines
        self.causes += verdict.causes
        self.harmless += (line_of(name, event.line) for event in verdict.harmless)
        if verdict.unexplained and not self.first_error:
            self.first_error = line_of(name, verdict.unexplained.line)
        first = verdict.causes[0].first if verdict.causes else verdict.unexplained
        self.surroundings = self.surroundings or (first.surroundings if first else "")
        if scanner.unreadable:
            where = f" after line {scanner.lines:,}" if scanner.lines else ""
            self._leave_open(
                "unreadable", name, f"{scanner.unreadable}{where}", "give the whole log"
            )
        # A repeat can only matter as the cause that the lines which were read did not give.
        is_clean = not (verdict.causes or verdict.unexplained) and bool(verdict.harmless)
        skipped = (scanner.repeated if is_clean else {}) | scanner.passed_over
        if lines := [line for phrase, line in skipped.items() if phrase in patterns_by_phrase()]:
            reason = f"from line {min(lines):,} on, it has too many lines like errors to read all"
            self._leave_open("crowded", name, reason, "give only the step that failed")
        elif builds.builds and (
            builds.is_full or {*HEADINGS} & (scanner.repeated | skipped).keys()
        ):
            reason = "it has too many failed builds to tell them all"
            self._leave_open("crowded", name, reason, "give only the step that failed")
        phrases = {trigger.phrase for trigger in self.versions.triggers()}
        self.lacks_versions |= self.versions.is_full or not phrases.isdisjoint(scanner.passed_over)

    def _leave_open(self, kind: str, name: str, reason: str, fix: str) -> None:
        self.unchecked.append(_open_item(kind, name, f"{name}: {reason}", fix))


def _open_item(kind: str, log: str, message: str, fix: str) -> Unchecked:
    return Unchecked(
        id=f"{kind}:{log}", message=printable(message), fix=fix, files=(log,), libraries=()
    )


def _unrecognised(error: LogLine | None) -> Iterator[Unchecked]:
    if error:
        message = f"the error at line {error.line:,} is of no kind that symscope knows"
        yield _open_item("unrecognised", error.log, message, "")


def _without_versions(logs: dict[str, _Logs]) -> Iterator[Unchecked]:
    for name, log in logs.items():
        if not log.versions.found:
            fix = "give the whole job's log, or run `pip list` in it"
            yield _open_item("no-versions", name, f"{name} mentions no versions", fix)
        elif log.lacks_versions:
            message = f"{name} mentions too many versions to compare them all"
            yield _open_item("no-versions", name, message, "give only the job that failed")


def _offers(
    failures: list[Failure], options: MachineOptions, open_items: list[Unchecked]
) -> dict[Build | None, list[Remedy]]:
    """What the index has in place of each release that failed to build."""
    from symscope.commands.explain.releases import release_remedies  # slow to import
    from symscope.index.client import Index
    from symscope.index.progress import Progress

    found: dict[Build | None, list[Remedy]] = {}
    with Index(machine_selection(options).index, Progress()) as index:
        for log, build, _, _ in (failure for failure in failures if failure.build.version):
            seen = machine_flags("\n".join(line.text for line in build.output))
            platform = options.get("platform") or seen.get("platform")
            python = parse_python(os.fspath(options.get("python") or build.python or ""))
            if not python:
                message = f"{log} does not show which Python built {build.release}"
                open_items.append(_open_item("no-python", log, message, "pass --python X.Y"))
                continue
            machine = Machine(parse_platform(platform)[0] if platform else host_platform(), python)
            try:
                found[build] = release_remedies(index, build, machine)
            except DownloadError as error:
                open_items.append(_open_item("index", log, str(error), "try again"))
    return found


def _confirmations(
    causes: list[Cause], targets: tuple[str, ...], options: MachineOptions
) -> tuple[dict[Cause, Confirmation], list[Unchecked]]:
    if not targets:
        return {}, []
    from symscope.commands.explain.binaries import (
        Binaries,
        is_unlinked,  # these are slow to import
    )
    from symscope.pipeline import Pipeline
    from symscope.rules import input_gaps
    from symscope.rules.load import unreadable_file

    chosen = cast(Options, {key: value for key, value in options.items() if value is not None})
    # A requirement is meant for the machine that wrote the log, which may not be this one.
    if causes and not any(map(os.path.exists, targets)):
        chosen = cast(Options, machine_flags(causes[0].first.surroundings) | chosen)
    installed = [target for target in targets if not is_unlinked(target)]
    pipeline = Pipeline(selection_of(installed, chosen)) if installed else None
    analyses = list(pipeline.analyses()) if pipeline else []
    folders = [t for t in targets if os.path.isdir(t) and not os.path.isfile(f"{t}/pyvenv.cfg")]
    binaries = Binaries(analyses, folders)
    found = {cause: confirmed for cause in causes if (confirmed := binaries.confirm(cause))}
    damaged = [finding for analysis in analyses for finding in unreadable_file.check(analysis)]
    return found, [*pipeline.unchecked(map(input_gaps.as_unchecked, damaged))] if pipeline else []


def _suspects(causes: list[Cause], confirmations: list[Confirmation]) -> dict[str, str]:
    found = {name: why for confirmed in confirmations for name, why in confirmed.suspects.items()}
    for cause in causes:
        library = leaf_of(cause.fields.get("library", ""))
        if project := supplying_project(library):
            found.setdefault(project, f"it supplies {library}")
        if importer := cause.fields.get("importer"):
            found.setdefault(importer.lower().replace("_", "-"), "the failure is in its import")
    return found
