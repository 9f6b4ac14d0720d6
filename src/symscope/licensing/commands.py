"""The public `licenses` function."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Unpack

from symscope.binary.linkable import STATIC_SUFFIXES
from symscope.components.entries import Component, known_libraries, users_libraries
from symscope.components.identify import Identifier
from symscope.errors import InputError
from symscope.inputs.gather import Inputs
from symscope.inputs.install import Install
from symscope.inputs.keywords import Options, Target, Targets, selection_of, strings
from symscope.inputs.rewrite import destination
from symscope.inputs.wheel import closing_wheels
from symscope.licensing import missing_license, repair, sbom
from symscope.licensing.results import LicenseReport
from symscope.licensing.sources import Sources
from symscope.licensing.survey import Survey, survey_of_archive, surveys
from symscope.overwrites import guarding_files, reads
from symscope.results import Analysed, Finding, Unchecked
from symscope.rules import unchecked, unreadable_file
from symscope.rules.merging import merged_findings, merged_unchecked
from symscope.rules.summary import summary_of
from symscope.rules.wording import listing, printable
from symscope.toml_files import SettingsChoice, settings_file


@guarding_files()
@closing_wheels()
def licenses(
    targets: Targets = (),
    *,
    source: Target | None = None,
    build_dir: Target | None = None,
    output_dir: Target | None = None,
    config: SettingsChoice = None,
    **options: Unpack[Options],
) -> LicenseReport:
    """The libraries that the targets embed, and the licence texts that they lack."""
    identifier = _identifier(config)
    sources = Sources(Path(source) if source else None, Path(build_dir) if build_dir else None)
    archives = [t for t in strings(targets) if t.endswith(STATIC_SUFFIXES) and os.path.isfile(t)]
    others = [target for target in strings(targets) if target not in archives]
    reads(*archives)
    found = [survey_of_archive(Path(archive), identifier, sources) for archive in archives]
    findings: list[Finding] = []
    open_items: list[Unchecked] = []
    analysed: list[Analysed] = []
    if others or not archives:
        inputs = Inputs(selection_of(others, options))
        for wheel in inputs.targets.wheels if output_dir else ():
            if not wheel.companion:
                destination(wheel.path, Path(output_dir or ""))  # refuses a clash before the work
        for install in inputs:
            found += surveys(install, identifier, sources)
            findings += _damaged_binaries(install)
            analysed.append(summary_of(install))
        inputs.refuse_if_nothing_was_read(bool(analysed or archives))
        findings += map(unreadable_file.for_wheel, inputs.targets.unreadable)
        open_items += [unchecked.left_out(*item) for item in inputs.left_out.items()]
    # A universal wheel is analysed for each of its machines, and has one list.
    found = list({survey.owner.wheel or survey.owner: survey for survey in found}.values())
    written: list[str] = []
    if output_dir:
        if not found or not all(survey.owner.wheel for survey in found):
            raise InputError("--output-dir writes copies of wheels, so give only wheels")
        found, written = _repaired(found, sources, Path(output_dir))
    return LicenseReport(
        components=tuple(dict.fromkeys(c for survey in found for c in survey.components)),
        findings=merged_findings([*findings, *_findings_of(found, bool(sources.roots))]),
        unchecked=merged_unchecked([*open_items, *_unknown_licenses(found)]),
        analysed=tuple(analysed),
        written=tuple(written),
    )


def _identifier(config: SettingsChoice) -> Identifier:
    """The user's entries come first, and replace ours of the same name."""
    path = settings_file(config)
    return _identifier_with(users_libraries(path) if path else ())


@lru_cache(1)
def _identifier_with(own: tuple[Component, ...]) -> Identifier:
    return Identifier([*own, *known_libraries()])


def findings_for(install: Install, config: SettingsChoice) -> Iterator[Finding]:
    """What `check --licenses` adds."""
    return _findings_of(surveys(install, _identifier(config), Sources(None, None)))


def _findings_of(found: Iterable[Survey], has_sources: bool = False) -> Iterator[Finding]:
    for survey in found:
        yield from missing_license.check(survey.components, has_sources)
        yield from (unreadable_file.for_file(*item) for item in survey.unreadable.items())


def _damaged_binaries(install: Install) -> Iterator[Finding]:
    for binary in install.binaries.values():
        if binary.error and install.is_subject(binary) and not install.is_test_data(binary):
            yield unreadable_file.for_file(install.layout.display(binary.path), binary.error)


def _unknown_licenses(found: Iterable[Survey]) -> Iterator[Unchecked]:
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


def _repaired(
    found: list[Survey], sources: Sources, folder: Path
) -> tuple[list[Survey], list[str]]:
    """The surveys as they stand for the copies, and the copies' paths."""
    after, written = [], []
    for survey in found:
        assert survey.owner.wheel is not None
        info = "{}-{}.dist-info".format(*survey.owner.wheel.name.split("-")[:2])
        texts: dict[str, bytes] = {}
        components = []
        for embedded, component in zip(survey.embedded, survey.components, strict=True):
            own = {sources.relative(path): path for path in embedded.source_texts}
            # Such a name could not stand on a line of METADATA.
            own = {name: path for name, path in own.items() if name.isprintable()}
            if own and component.license_file is None:
                texts |= {name: path.read_bytes() for name, path in own.items()}
                component = replace(component, license_file=f"{info}/licenses/{next(iter(own))}")
            components.append(component)
        document = sbom.cyclonedx(components, [str(survey.owner)])
        written.append(str(repair.write_repaired(survey.owner.wheel, texts, document, folder)))
        after.append(survey._replace(components=components))
    return after, written
