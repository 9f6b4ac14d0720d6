"""The public `port` function."""

from collections.abc import Iterable
from contextlib import closing

from symscope.commands.port.assessment import Assessment
from symscope.commands.port.offers import Offers
from symscope.commands.port.pythons import machines_for, pythons_named
from symscope.commands.port.results import PortReport
from symscope.commands.port.subjects import parse_requirement, subjects_of
from symscope.errors import InputError
from symscope.index.client import Index
from symscope.index.progress import Progress, listener
from symscope.index.settings import IndexOptions
from symscope.inputs.keywords import Targets, strings
from symscope.platforms.machine import parse_platform


def port(
    targets: Targets = (),
    *,
    platform: str,
    python: str | Iterable[str] = (),
    test: bool = False,
    test_requires: str | Iterable[str] = (),
    requirements: Targets = (),
    index_url: str | None = None,
    extra_index_urls: str | Iterable[str] = (),
    find_links: Targets = (),
    no_index: bool = False,
) -> PortReport:
    """Every obstacle to building and installing the targets on a platform. Nothing is run."""
    target, *others = parse_platform(platform)
    if others:
        raise InputError(f"{platform} is two platforms: port to arm64 and to x86_64 in turn")
    asked = pythons_named(strings(python))
    subjects = subjects_of(strings(targets), strings(requirements))
    given = IndexOptions(index_url, strings(extra_index_urls), strings(find_links), no_index)
    options = subjects.index.merged(given)
    for_tests = [parse_requirement(text) for text in strings(test_requires)]
    with (
        Index(options, listener.get(Progress())) as index,
        closing(Offers(index, subjects.constraints, subjects.locked)) as offers,
    ):
        index.prefetch(wanted.name for wanted in subjects.named if not wanted.url)
        machines = machines_for(offers, subjects, target, asked)
        return Assessment(offers, subjects, machines, test, for_tests).report(options, bool(asked))
