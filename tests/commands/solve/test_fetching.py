"""Only the members that matter are fetched, where the server sends parts."""

import random

import pytest

import symscope
from symscope.cache import limit
from symscope.cache.location import cache_dir

WEIGHTS = random.Random(0).randbytes(3 << 20)


@pytest.fixture
def heavy(releases):
    releases.core("2.0", "new")
    releases.user("1.0", "old")
    return releases.core("1.0", "old", padding=WEIGHTS)


def solved():
    return symscope.solve("user==1.0").requirements == ("user==1.0", "core==1.0")


def bytes_sent(server, wheel):
    requests = [
        span for method, path, span in server.requests if wheel.name in path and method == "GET"
    ]
    server.requests.clear()
    ends = (
        map(int, span.removeprefix("bytes=").split("-")) if span else (1, len(WEIGHTS))
        for span in requests
    )
    return sum(last - first + 1 for first, last in ends)


def test_parts_are_fetched_once_and_the_cache_knows_them(heavy, server):
    assert solved()
    assert 0 < bytes_sent(server, heavy) < len(WEIGHTS) / 3
    assert solved()
    assert bytes_sent(server, heavy) <= 256 << 10  # its metadata

    limit.clear()
    assert not list(cache_dir().glob("wheels/*"))


def test_a_damaged_block_is_fetched_again(heavy):
    assert solved()
    blocks = list(cache_dir().glob("wheels/*/*.block"))
    for block in blocks:
        block.write_bytes(block.read_bytes()[:-1])

    assert blocks
    assert solved()


def test_without_ranges_the_whole_wheel_is_fetched(heavy, server):
    server.ranges = False

    assert solved()
    assert server.downloads().count(heavy.name) == 1


def test_a_binary_under_any_name_is_fetched_when_it_is_read(releases, compiled, server):
    library = compiled[0]("core", ("old",)).content
    files = {"core/libcore.so": library, "core/tool": library + WEIGHTS}
    wheel = releases.publish("core", "1.0", files)
    releases.user("1.0", "old")

    assert symscope.solve(["user", "core"]).works
    assert wheel.name not in server.downloads()
    assert bytes_sent(server, wheel) > len(WEIGHTS)
