"""Each failed build, with its cause: one that a pattern found, one inferred, or only its error."""

from typing import NamedTuple

from packaging.utils import canonicalize_name

from symscope.commands.explain.builds import Build
from symscope.commands.explain.causes import Cause, Verdict
from symscope.commands.explain.events import Event, Role
from symscope.commands.explain.inference import inferred
from symscope.commands.explain.innermost import innermost
from symscope.commands.explain.lines import Line

_SURROUNDING_LINES = 40


class Failure(NamedTuple):
    log: str
    build: Build
    error: Line
    is_explained: bool


def settle(log: str, builds: list[Build], verdict: Verdict) -> list[Failure]:
    """Give each build of a log one cause, and amend the verdict to agree."""
    if not (verdict.causes or verdict.unexplained):
        return []  # the work went on
    failures = [_failure(log, build, verdict) for build in builds]
    verdict.causes.sort(key=lambda cause: cause.first.line.number)
    if failures:
        # An error just before a build's output is the installer's word for that failure.
        others = [e for e in verdict.loose if e.role is Role.ERROR and not _is_of_one(e, builds)]
        errors = [Event(Role.ERROR, one.error) for one in failures if not one.is_explained]
        verdict.unexplained = min([*errors, *others], key=lambda e: e.line.number, default=None)
    return failures


def _is_of_one(event: Event, builds: list[Build]) -> bool:
    number = event.line.number
    is_near = any(b.heading.number - 3 <= number <= (b.last or number) + 12 for b in builds)
    return is_near or any(build.holds(event.line) for build in builds)


def _failure(log: str, build: Build, verdict: Verdict) -> Failure:
    message = innermost(build.output)
    own = [cause for cause in verdict.causes if build.holds(cause.first.line)]
    if not own and (event := inferred(message, build.output)) and event.kind:
        event.surroundings = "\n".join(line.text for line in build.output[-_SURROUNDING_LINES:])
        own = [Cause(log, event.kind, [event])]
        verdict.causes += own
    for cause in own:
        cause.build = build
    # Before 22.0, pip discards a release that fails to build, and then finds none.
    for later in [c for c in verdict.causes if c.kind.name == "no-matching-wheel" and not c.build]:
        if canonicalize_name(later.fields.get("package", "")) == build.project:
            verdict.causes.remove(later)
    # A build that was not configured goes on to fail in other ways.
    for later in own[1:] if own and own[0].kind.stage == "configure" else ():
        own[0].follow_on += [*later.faults, *later.follow_on]
        verdict.causes.remove(later)
    error = own[0].first.line if own else message[0] if message else build.heading
    return Failure(log, build, error, bool(own))
