"""Reading an environment's Python code on a second core, while the first reads its binaries."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from symscope.inputs.distribution import Distribution
from symscope.inputs.install import Install
from symscope.inputs.observations import Stamped
from symscope.startup.helper import Helper, can_fork
from symscope.startup.startup import Startup
from symscope.startup.steps import Step

# With fewer files, the child's start costs what it saves.
_FEWEST_FILES = 1000


class _Task(NamedTuple):
    distribution: Distribution
    # The search reads most of its files, and needs little of what following its extensions finds.
    is_search: bool


class _Report(NamedTuple):
    """What the child has learnt since its last one."""

    extensions: frozenset[str]  # its guess, on which the rest depends
    task: int
    loading_modules: list[str]
    steps: dict[str, tuple[Step, ...]]
    unreadable: dict[str, str]
    seen: Stamped | None  # only if the result will be cached


class Sharing:
    """Changes no result: whatever the child doesn't deliver is worked out here."""

    def __init__(self, install: Install, is_wanted: bool) -> None:
        self.install = install
        self._helper: Helper[_Report] | None = None
        self._delivered: dict[_Task, list[str]] = {}
        layout = install.layout
        everyone = layout.distributions.values()
        holders = self._holders = set(map(layout.owners.get, install.named_as_libraries))
        # In the order in which their imports are replayed. Pure ones are left to whoever is idle.
        ordered = sorted(
            (d for d in everyone if not d.companion), key=lambda d: (d not in holders, d.name)
        )
        self._tasks = [_Task(d, is_search) for d in ordered for is_search in (False, True)]
        self._numbers = {task: number for number, task in enumerate(self._tasks)}
        is_worth_it = holders and self._tasks and len(layout.owners) >= _FEWEST_FILES
        # Two processes would share an open wheel's position.
        if is_wanted and not layout.has_wheels and is_worth_it and can_fork():
            with suppress(OSError):
                self._helper = Helper(len(self._tasks), self._work)

    @property
    def has_helper(self) -> bool:
        return self._helper is not None

    def close(self) -> None:
        if self._helper:
            self._helper.close()
            self._helper = None

    def _work(self, tasks: Iterator[int]) -> Iterator[_Report]:
        extensions = frozenset(self.install.modules_at_a_glance())
        startup = Startup(self.install.layout, extensions)
        steps_sent = stamps_sent = 0
        for number in tasks:
            loading = _perform(self._tasks[number], startup)
            steps = dict(islice(startup.known_steps.items(), steps_sent, None))
            steps_sent, seen = len(startup.known_steps), None
            if self.install.reader.cache_folder:
                stamps, newest_change = self.install.layout.tree.seen.stamped()
                seen = Stamped(dict(islice(stamps.items(), stamps_sent, None)), newest_change)
                stamps_sent = len(stamps)
            yield _Report(extensions, number, loading, steps, dict(startup.unreadable), seen)

    def loading_modules(self, startup: Startup, distribution: Distribution) -> list[str]:
        """As `startup` gives them."""
        following, search = _Task(distribution, False), _Task(distribution, True)
        if self._helper and search in self._numbers:
            childs = [t for t in (following, search) if not self._helper.claim(self._numbers[t])]
            if search not in childs:
                startup.mentioning_loads(distribution)
            for task in childs:
                self._wait_for(task, startup)
        if search not in self._delivered:
            self._delivered[search] = startup.loading_modules(distribution)
        return self._delivered[search]

    def _wait_for(self, task: _Task, startup: Startup) -> None:
        """Rather than sit idle, this takes a later one."""
        while (helper := self._helper) and task not in self._delivered:
            spare = () if helper.has_news() else self._spare_tasks(helper, task.distribution)
            if (number := next(filter(helper.claim, spare), None)) is None:
                self._adopt(helper.receive(), startup)
            else:
                self._delivered[self._tasks[number]] = _perform(self._tasks[number], startup)

    def _spare_tasks(self, helper: Helper[_Report], awaited: Distribution) -> list[int]:
        """Native distributions first, from the end, so that pure ones are left for the child.

        The child is reading what the awaited distribution depends on, which would be done twice.
        """
        covered = awaited.dependencies(self.install.machine)
        free = [(n, task.distribution) for n, task in enumerate(self._tasks) if helper.is_free(n)]
        native = [n for n, d in free if d in self._holders and d.name not in covered]
        pure = [n for n, d in free if d not in self._holders]
        native.sort(key=lambda number: (self._tasks[number].is_search, -number))
        return [*native, *pure[::-1]]

    def _adopt(self, report: _Report | None, startup: Startup) -> None:
        if report is None or report.extensions != startup.extensions:
            self.close()
            return
        self._delivered[self._tasks[report.task]] = report.loading_modules
        startup.known_steps.update(report.steps)
        startup.unreadable.update(report.unreadable)
        if report.seen:
            self.install.layout.tree.seen.add(report.seen)


def _perform(task: _Task, startup: Startup) -> list[str]:
    if task.is_search:
        return startup.follow_loading_modules(task.distribution)
    startup.follow_extensions(task.distribution)
    return []
