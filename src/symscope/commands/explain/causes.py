"""From a log's events to its causes: what did harm, and what merely followed."""

from collections import defaultdict
from dataclasses import dataclass, field

from symscope.binary.names import library_stem
from symscope.commands.explain.builds import Build
from symscope.commands.explain.events import Event, Role
from symscope.commands.explain.knowledge import Kind

_MARKS = (Role.FAILURE, Role.SUCCESS)
# A cause explains a fault of another kind only this many lines away.
_NEAR = 200


@dataclass(eq=False)
class Cause:
    log: str
    kind: Kind
    faults: list[Event]
    follow_on: list[Event] = field(default_factory=list)
    other_logs: list[str] = field(default_factory=list)
    build: Build | None = None  # the build that failed of it

    @property
    def first(self) -> Event:
        return self.faults[0]

    @property
    def fields(self) -> dict[str, str]:
        return self.first.fields

    @property
    def identity(self) -> tuple[str, str]:
        """The kind and subject of the cause, which are the same in each job of a matrix."""
        name = next((name for name in self.kind.subjects if name in self.fields), "")
        value = self.fields.get(name, "")
        is_file = name in ("library", "file")
        plain = library_stem(value.replace("\\", "/")).removeprefix("lib") if is_file else value
        return self.kind.name, plain.lstrip("_")


@dataclass
class Verdict:
    causes: list[Cause] = field(default_factory=list)
    unexplained: Event | None = None  # the first real error that no cause accounts for
    harmless: list[Event] = field(default_factory=list)
    loose: list[Event] = field(default_factory=list)  # all that did harm, and that has no cause


def judge(log: str, events: list[Event]) -> Verdict:
    lanes = defaultdict(list)
    for event in events:
        lanes[event.line.lane].append(event)
    verdict = Verdict()
    loose = verdict.loose
    for own in lanes.values():
        episodes = _episodes(own)
        harmful = _harmful(episodes)
        kept = {event for episode in harmful for event in episode}
        telling = (e for e in own if (e.kind or e.outlasts_success) and not e.needs_follow_on)
        verdict.harmless += [event for event in telling if event not in kept]
        causes: list[Cause] = []
        for episode in harmful:
            loose += _add_episode(log, episode, causes)
        verdict.causes += causes
    verdict.causes.sort(key=lambda cause: cause.first.line.number)
    # Without an error of its own, a failure is that of a cause in another lane.
    loose[:] = [event for event in loose if not (event.is_handled and verdict.causes)]
    errors = [e for e in loose if e.role is Role.ERROR] or ([] if verdict.causes else loose)
    verdict.unexplained = min(errors, key=lambda event: event.line.number, default=None)
    return verdict


def _episodes(events: list[Event]) -> list[list[Event]]:
    """Split events into runs, each of which ends where a tool succeeded or gave up."""
    episodes: list[list[Event]] = [[]]
    for event in events:
        if not event.is_harmless:
            episodes[-1].append(event)
        if event.role in _MARKS:
            episodes.append([])
    return [episode for episode in episodes if episode]


def _harmful(episodes: list[list[Event]]) -> list[list[Event]]:
    found: list[list[Event]] = []
    survived: list[Event] = []
    has_reason = False
    for episode in episodes:
        tells = any(e.role in (Role.FAULT, Role.ERROR) and not e.needs_follow_on for e in episode)
        if episode[-1].role is Role.SUCCESS:
            lasting = [event for event in episode if event.outlasts_success]
            found += [lasting] if lasting else []
            episode = [event for event in episode if not event.outlasts_success]
            survived, has_reason = episode[:-1] if tells else survived, False
            continue
        # A failure with no error since the last success: that success was a parallel job's.
        if not tells and not has_reason and episode[-1].role is Role.FAILURE:
            episode = survived + episode
        found.append(episode)
        survived, has_reason = [], has_reason or tells
    return found


def _add_episode(log: str, episode: list[Event], causes: list[Cause]) -> list[Event]:
    """Add an episode's causes to `causes`, and return the events that come before any cause."""
    own = _causes_in(log, episode)
    used = {event for cause in own for event in (*cause.faults, *cause.follow_on)}
    starts = {cause.first: cause for cause in own}
    # Once a tool has given up, only the tools above it have more to say of the same cause.
    last = causes[-1] if causes else None
    has_own_error = any(event.role is Role.ERROR for event in episode)
    is_far = last and episode[0].line.number - _last_line(last) > _NEAR
    current = None if has_own_error and is_far else last
    loose: list[Event] = []
    for event in episode:
        current = starts.get(event, current)
        if event not in used and not event.needs_follow_on:
            (current.follow_on if current else loose).append(event)
    causes += own
    # Tools that wrap a message print their own heading first.
    return [e for e in loose if not own or own[0].first.line.number - e.line.number > 6]


def _last_line(cause: Cause) -> int:
    return max(event.line.number for event in (cause.faults[-1], *cause.follow_on[-1:]))


def _causes_in(log: str, episode: list[Event]) -> list[Cause]:
    by_kind: dict[Kind, Cause] = {}
    for event in episode:
        if event.kind:
            by_kind.setdefault(event.kind, Cause(log, event.kind, [])).faults.append(event)
    causes = list(by_kind.values())
    confirmed = {c for c in causes if not all(fault.needs_follow_on for fault in c.faults)}
    for cause in list(causes):
        for other in list(causes) if cause in causes else ():
            distance = min(abs(f.line.number - other.first.line.number) for f in cause.faults)
            if other.kind.name in cause.kind.explains and other in confirmed and distance < _NEAR:
                cause.follow_on += [*other.faults, *other.follow_on]
                causes.remove(other)
                confirmed.add(cause)
    return [_refined(cause) for cause in causes if cause in confirmed]


def _refined(cause: Cause) -> Cause:
    """Give a cause a more specific kind, if every one of its faults fits that kind."""
    for kind in cause.first.refinements:
        if all(kind in fault.refinements for fault in cause.faults):
            cause.kind = kind
            for fault in cause.faults:
                fault.fields = fault.refinements[kind]
            break
    return cause


def merged(causes: list[Cause]) -> list[Cause]:
    """Merge the causes that several jobs or attempts have in common."""
    found: dict[tuple[str, str], Cause] = {}
    for cause in causes:
        first = found.setdefault(cause.identity, cause)
        if first is not cause and first.log == cause.log:
            first.faults += cause.faults
            first.follow_on += cause.follow_on
        elif first is not cause and cause.log not in first.other_logs:
            first.other_logs.append(cause.log)
    return list(found.values())
