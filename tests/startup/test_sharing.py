"""A second process reads an environment's Python, and changes no result."""

import os
import select
import sys
import time
from itertools import islice

import pytest

import symscope
from symscope import remembered
from symscope.inputs.install import Install
from symscope.startup import sharing
from symscope.startup.evaluator.modules import Evaluator
from symscope.startup.helper import Helper, can_fork
from symscope.startup.startup import Startup
from tests.support.wheels import unpack

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks"),
    pytest.mark.filterwarnings("ignore:.*is multi-threaded"),
]
FILES = {
    "pkg/__init__.py": "from . import preload",
    "pkg/preload.py": "import ctypes\nfrom .places import CORE\nctypes.CDLL(CORE)",
    # No step names this one, so whoever replays them has no cause to look at it.
    "pkg/places.py": "import os\nCORE = os.path.dirname(__file__) + '/lib/libcore.so'",
}


@pytest.fixture
def site(linux, tmp_path):
    """Its module loads only thanks to a helper that `__init__` imports."""
    core = linux.library("pkg/lib/libcore.so")
    wheel = linux.wheel("pkg", core, linux.extension("pkg.ext", needs=[core]), files=FILES)
    return unpack(tmp_path / "site", wheel)


@pytest.fixture
def read_here(monkeypatch):
    """The distributions that this process read for itself. The child gets to finish first."""
    names, loading_modules, start = [], Startup.loading_modules, Helper.__init__

    def noted(startup, distribution):
        names.append(distribution.name)
        return loading_modules(startup, distribution)

    def start_and_wait(helper, *arguments):
        start(helper, *arguments)
        hang_up = select.poll()
        hang_up.register(helper._lengths, select.POLLHUP)
        hang_up.poll()

    monkeypatch.setattr(sharing, "_FEWEST_FILES", 0)
    monkeypatch.setattr(sharing, "can_fork", lambda: True)
    monkeypatch.setattr(Startup, "loading_modules", noted)
    monkeypatch.setattr(Helper, "__init__", start_and_wait)
    return names


def rules(site):
    return [finding.rule for finding in symscope.check(site).findings if finding.severity != "note"]


def test_the_childs_steps_are_replayed(site, read_here):
    assert (rules(site), read_here) == ([], [])


def test_one_distribution_can_be_shared(site, read_here, monkeypatch):
    work, evaluated, run = sharing.Sharing._work, [], Evaluator.run

    def noted(evaluator, program):
        evaluated.append(evaluator.module)
        return run(evaluator, program)

    monkeypatch.setattr(sharing.Sharing, "_work", lambda own, tasks: work(own, islice(tasks, 1)))
    monkeypatch.setattr(Evaluator, "run", noted)

    assert (rules(site), read_here, evaluated) == ([], ["pkg"], [])


def test_an_edit_to_a_file_that_only_the_child_read_is_seen(site, read_here, monkeypatch):
    monkeypatch.setattr(remembered, "_SETTLED_AFTER", -1)
    assert rules(site) == []

    (site / "pkg/places.py").write_text("CORE = 'libm.so.6'")

    assert (rules(site), read_here) == (["missing-library"], [])


def test_a_fresh_file_that_only_the_child_read_is_not_trusted(site, read_here, monkeypatch):
    """On a file system with coarse times, it could change again and keep its stamp."""
    monkeypatch.setattr(remembered, "_SETTLED_AFTER", -60)
    os.utime(site / "pkg/places.py", (time.time() + 3600,) * 2)
    stored = []
    monkeypatch.setattr(remembered.cached, "store", lambda _, content: stored.append(content))

    assert (rules(site), read_here) == ([], [])
    assert not any(b'"findings"' in content for content in stored)

    os.utime(site / "pkg/places.py")
    assert rules(site) == []
    assert any(b'"findings"' in content for content in stored)


@pytest.mark.parametrize(
    "glance",
    [lambda _: [], lambda _: 1 / 0, lambda _: os.kill(os.getpid(), 9)],
    ids=["guesses wrong", "raises", "is killed"],
)
def test_a_child_that_fails_is_done_without(site, read_here, monkeypatch, capfd, glance):
    monkeypatch.setattr(Install, "modules_at_a_glance", glance)

    assert (rules(site), read_here) == ([], ["pkg"])
    assert capfd.readouterr() == ("", "")


def test_a_refused_fork_is_done_without(site, read_here, monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)

    assert (rules(site), read_here) == ([], ["pkg"])


def test_closing_ends_a_busy_child():
    def work(tasks):
        yield os.getpid()
        time.sleep(600)

    helper = Helper(1, work)
    child = helper.receive()
    helper.close()

    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


def test_a_process_with_threads_does_not_fork(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    for threads, expected in ((["1"], True), (["1", "2"], False)):
        monkeypatch.setattr(os, "listdir", lambda _, threads=threads: threads)

        assert can_fork() is expected
