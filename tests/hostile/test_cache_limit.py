import json
import os
import time
from pathlib import Path

import pytest

from symscope.cache import limit as cache_limit
from tests.support.children import posix_only
from tests.support.results import cli


def entry(name, days, size=1000):
    path = Path(os.environ["SYMSCOPE_CACHE_DIR"], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(size))
    for each in (path, path.parent) if name.count("/") > 1 else (path,):
        os.utime(each, (time.time() - days * 86400,) * 2)
    return path


def test_the_least_recently_used_go_first(monkeypatch):
    monkeypatch.setenv("SYMSCOPE_CACHE_SIZE", "2.5kB")
    paths = [
        entry(f"wheels/{'a' * 20}/x.whl", 4),
        entry(f"facts/{'b' * 40}", 3),
        entry(f"wheels/{'c' * 20}/x.whl", 2),
        entry(f"facts/{'d' * 40}", 1),
        entry("wheels/partial-abcd1234/x.whl", 1, size=1),
    ]

    cli("rules")

    assert [path.exists() for path in paths] == [False, False, True, True, False]


def test_what_a_run_uses_stays_whatever_the_limit(linux, monkeypatch):
    wheel = linux.wheel("pkg", linux.extension("pkg.ext", "const char pad[100000] = {1};"))
    cli("check", wheel)
    used = list(Path("cache/facts").iterdir())
    for path in used:
        os.utime(path, (0, 0))
    unused = entry(f"facts/{'a' * 40}", 1)
    monkeypatch.setenv("SYMSCOPE_CACHE_SIZE", "0")

    cli("check", wheel)

    assert any(path.exists() for path in used)
    assert not unused.exists()


def test_an_unchanged_cache_is_not_listed_again(monkeypatch):
    entry(f"facts/{'a' * 40}", 1)
    cli("rules")
    monkeypatch.delattr(cache_limit, "entries")

    assert cli("rules").exit_code == 0


def test_a_bad_limit_is_named(monkeypatch):
    monkeypatch.setenv("SYMSCOPE_CACHE_SIZE", "plenty")

    assert "SYMSCOPE_CACHE_SIZE=plenty" in cli("rules").stderr


@posix_only
def test_clear_deletes_only_what_is_ours(tmp_path):
    ours = [entry(f"facts/{'a' * 40}", 0), entry(f"wheels/{'a' * 20}/x.whl", 0)]
    names = ["notes", "facts/notes", "wheels/mine/x.whl", f"wheels/{'a' * 20}/notes"]
    others = [entry(name, 9) for name in names] + [entry("wheels/partial-abcd1234/x.whl", 0, 0)]
    (linked := tmp_path / "x.whl").touch()
    Path("cache/wheels", "b" * 20).symlink_to(tmp_path)
    shown = json.loads(cli("cache", "--format=json").stdout)

    assert (shown["facts"], shown["wheels"], shown["size"]) == (1, 1, 2000)
    assert cli("cache", "clear").exit_code == 0
    assert not any(path.exists() for path in ours)
    assert all(path.exists() for path in [*others, linked])


@pytest.mark.parametrize("action", ["show", "clear"])
def test_a_file_in_the_caches_place(action):
    Path("cache").write_text("mine")

    assert cli("cache", action).exit_code == 0
    assert Path("cache").read_text() == "mine"
