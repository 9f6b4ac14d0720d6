"""The public `licenses` function."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextvars import Context
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Unpack

from symscope.binary.linkable import STATIC_SUFFIXES
from symscope.commands.licenses import missing_license, repair, sbom
from symscope.commands.licenses.origins.search import roots_to_search
from symscope.commands.licenses.results import Component as Embedded
from symscope.commands.licenses.results import LicenseReport
from symscope.commands.licenses.sources import Sources
from symscope.commands.licenses.survey import Survey, survey_of_archive, surveys
from symscope.components.entries import Component, known_libraries, users_libraries
from symscope.components.identify import Identifier
from symscope.errors import InputError
from symscope.files.overwrites import guarding_files, reads
from symscope.files.toml_files import SettingsChoice, settings_file
from symscope.findings.merging import merged_findings, merged_unchecked
from symscope.findings.records import Analysed, Finding, Unchecked
from symscope.findings.wording import listing, printable
from symscope.inputs.install.model import Install
from symscope.inputs.install.rewrite import destination
from symscope.inputs.install.wheel import closing_wheels
from symscope.inputs.keywords import Options, Target, Targets, selection_of, strings
from symscope.inputs.targets import Selection
from symscope.pipeline import Pipeline
from symscope.rules import input_gaps
from symscope.rules.load import unreadable_file

_ONLY_WHEELS = "--output-dir writes copies of wheels, so give only wheels"


@guarding_files()
def licenses(
    targets: Targets = (),
    *,
    source: Target | None = None,
    build_dir: Target | None = None,
    output_dir: Target | None = None,
    sysroots: Targets = (),
    config: SettingsChoice = None,
    **options: Unpack[Options],
) -> LicenseReport:
    """The libraries that the targets embed, and the licence texts that they lack."""
    identifier = _identifier(config)
    sources = Sources(
        Path(source) if source else None,
        Path(build_dir) if build_dir else None,
        roots_to_search(strings(sysroots)),
    )
    archives = [t for t in strings(targets) if t.endswith(STATIC_SUFFIXES) and os.path.isfile(t)]
    others = [target for target in strings(targets) if target not in archives]
    reads(*archives)
    selection = selection_of(others, options) if others or not archives else None
    if not output_dir:
        return _report(_read(selection, archives, identifier, sources), sources)
    if archives or not selection:
        raise InputError(_ONLY_WHEELS)
    before = _read(selection, (), identifier, sources, Path(output_dir))
    if not before.surveys or not all(survey.owner.wheel for survey in before.surveys):
        raise InputError(_ONLY_WHEELS)
    written = tuple(str(_repair(survey, sources, Path(output_dir))) for survey in before.surveys)
    # The copies are judged afresh, and outside this run's guard, for which they are outputs.
    copies = replace(selection, targets=written, requirement_files=())
    after = Context().run(_read, copies, (), identifier, sources)
    after.findings.extend(before.findings)
    after.unchecked.extend(before.unchecked)
    return replace(_report(after, sources), written=written)


class _Reading(NamedTuple):
    surveys: list[Survey]
    findings: list[Finding]  # of inputs that are damaged
    unchecked: list[Unchecked]  # inputs that were left out
    analysed: list[Analysed]


@closing_wheels()
def _read(
    selection: Selection | None,
    archives: Sequence[str],
    identifier: Identifier,
    sources: Sources,
    output_dir: Path | None = None,
) -> _Reading:
    found = [survey_of_archive(Path(archive), identifier, sources) for archive in archives]
    reading = _Reading([], [], [], [])
    if selection:
        pipeline = Pipeline(selection)
        for wheel in pipeline.inputs.targets.wheels:
            if output_dir and not wheel.companion:
                destination(wheel.path, output_dir)  # refuses a clash before the work
        for install in pipeline.installs(reads_code=False):
            found += surveys(install, identifier, sources)
            reading.findings.extend(_damaged_binaries(install))
        gaps = input_gaps.report(pipeline.inputs)
        reading.findings.extend(gaps.findings)
        reading.unchecked.extend(gaps.unchecked)
        reading.analysed.extend(pipeline.analysed)
    # A universal wheel is analysed for each of its machines, and has one list.
    reading.surveys.extend(
        {survey.owner.wheel or survey.owner: survey for survey in found}.values()
    )
    return reading


def _report(reading: _Reading, sources: Sources) -> LicenseReport:
    found = reading.surveys
    return LicenseReport(
        components=tuple(dict.fromkeys(c for survey in found for c in survey.components)),
        findings=merged_findings([*reading.findings, *_findings_of(found, bool(sources.roots))]),
        unchecked=merged_unchecked([*reading.unchecked, *_unchecked_of(found)]),
        analysed=tuple(reading.analysed),
        written=(),
    )


def _identifier(config: SettingsChoice) -> Identifier:
    """The user's entries come first, and replace ours of the same name."""
    path = settings_file(config)
    return _identifier_with(users_libraries(path) if path else ())


@lru_cache(1)
def _identifier_with(own: tuple[Component, ...]) -> Identifier:
    return Identifier([*own, *known_libraries()])


def findings_for(install: Install, config: SettingsChoice) -> tuple[list[Finding], list[Unchecked]]:
    """What `check --licenses` adds."""
    found = list(surveys(install, _identifier(config), Sources(None, None)))
    return list(_findings_of(found)), list(_unchecked_of(found))


def components_in(installs: Iterable[Install], config: SettingsChoice) -> tuple[Embedded, ...]:
    """What the page lists. A universal wheel is in several installs, and has one list."""
    identifier, sources = _identifier(config), Sources(None, None)
    found = (survey for install in installs for survey in surveys(install, identifier, sources))
    distinct = {survey.owner.wheel or survey.owner: survey for survey in found}
    return tuple(dict.fromkeys(c for survey in distinct.values() for c in survey.components))


def _findings_of(found: Iterable[Survey], has_sources: bool = False) -> Iterator[Finding]:
    for survey in found:
        yield from missing_license.check(survey.components, has_sources)
        yield from (unreadable_file.for_file(*item) for item in survey.unreadable.items())


def _damaged_binaries(install: Install) -> Iterator[Finding]:
    for binary in install.binaries.values():
        if binary.error and install.is_subject(binary) and not install.is_test_data(binary):
            yield unreadable_file.for_file(install.layout.display(binary.path), binary.error)


def _unchecked_of(found: Iterable[Survey]) -> Iterator[Unchecked]:
    for survey in found:
        unknown = [c for c in survey.components if not c.license and not c.license_file]
        if unknown:
            names = [component.name for component in unknown]
            yield Unchecked(
                id=f"unknown-license:{survey.owner.name}",
                message=printable(
                    f"{survey.owner.name} embeds {listing(names)}, under unknown terms"
                ),
                fix="give their licences in [[tool.symscope.components]], or in the wheel's SBOM",
                files=tuple(dict.fromkeys(file for c in unknown for file in c.files)),
                libraries=tuple(names),
            )
        if survey.unread:
            parts = [f"{file} ({what})" for file, what in sorted(survey.unread.items())]
            yield Unchecked(
                id=f"unread-for-licenses:{survey.owner.name}",
                message=printable(f"{survey.owner.name} was not searched whole: {listing(parts)}"),
                fix="look in these for further libraries and licence texts",
                files=tuple(sorted(survey.unread)),
                libraries=(),
            )


def _repair(survey: Survey, sources: Sources, folder: Path) -> Path:
    """Writes a copy of the wheel with the texts that it lacks, and returns its path."""
    assert survey.owner.wheel is not None
    texts: dict[str, bytes] = {}
    for embedded, component in zip(survey.embedded, survey.components, strict=True):
        if component.license_file is None:
            texts |= embedded.origin_texts
            named = {sources.relative(path): path for path in embedded.source_texts}
            # Any other name could not stand on a line of METADATA.
            texts |= {name: path.read_bytes() for name, path in named.items() if name.isprintable()}
    document = sbom.cyclonedx(survey.components, [str(survey.owner)])
    return repair.write_repaired(survey.owner.wheel, texts, document, folder)
