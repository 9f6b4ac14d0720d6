import os
from pathlib import Path

import pytest

import symscope
from tests.inputs.places import missing
from tests.support.results import cli

# Small files are not cached.
LARGE = "const char padding[100000] = {1}; CALLS(%s)"


@pytest.fixture
def cache():
    return Path(os.environ["SYMSCOPE_CACHE_DIR"])


@pytest.fixture
def large(linux):
    return linux.wheel("pkg", linux.extension("pkg.ext", LARGE % "absent"))


def test_a_second_run_reads_no_binary(large, monkeypatch):
    first = symscope.check(large)
    monkeypatch.delattr("symscope.binary.elf.read_images")

    assert symscope.check(large) == first


@pytest.mark.parametrize("in_wheel", [False, True])
def test_a_rebuilt_file_of_the_same_size_and_time_is_read_again(linux, tmp_path, in_wheel):
    for symbol in ("first", "again"):
        ext = linux.extension("ext", LARGE % symbol)
        path = linux.wheel("pkg", ext) if in_wheel else tmp_path / ext.member
        if not in_wheel:
            path.write_bytes(ext.content)
        os.utime(path, (0, 0))

        assert missing(path) == [symbol]


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda _: bytes(4),
        lambda b: b[:99],
        lambda b: b.replace(b"absent", b"absurd"),
    ],
)
def test_a_damaged_entry_changes_nothing(large, cache, damage):
    first = symscope.check(large)
    tables, code, result = (cache / "facts").iterdir()
    for entry in (tables, code, result):
        entry.write_bytes(damage(entry.read_bytes()))

    assert symscope.check(large) == first


def test_an_unwritable_cache_changes_nothing(large, cache):
    cache.write_text("a file where the folder should be")

    assert missing(large) == ["absent"]


def test_no_cache_neither_reads_nor_writes(large, cache, monkeypatch):
    assert cli("check", "--no-cache", large).exit_code == 1
    assert not cache.exists()

    symscope.check(large)
    monkeypatch.delattr("symscope.cache.entries.load")
    assert missing(large, cache=False) == ["absent"]
