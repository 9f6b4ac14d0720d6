import os
import shutil

import pytest
from packaging.requirements import Requirement

from symscope.errors import DownloadError
from tests.support.children import child, posix_only

NAME = "demo-1.0-py3-none-any.whl"


def cached_files(tmp_path):
    return [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize("html", [False, True])
def test_the_total_size_comes_first(server, index, progress, html):
    server.html = html
    sizes = [server.add(f"demo-{major}.0", padding=major)["size"] for major in (1, 2)]

    paths = index.download(index.wheels("demo"))

    assert [path.stat().st_size for path in paths] == sizes
    assert progress.events[0] == ("plan", 2, sum(sizes))
    assert [event for event in progress.events if event[1] == NAME] == [
        ("start", NAME, sizes[0]),
        ("advance", NAME, sizes[0]),
        ("finish", NAME),
    ]


def test_a_cached_wheel_is_not_fetched_again_even_with_a_new_time(server, index, progress):
    server.add("demo-1.0")
    [path] = index.download(index.wheels("demo"))
    progress.events.clear()

    assert index.download(index.wheels("demo")) == [path]
    os.utime(path, (1e9, 1e9))
    assert index.download(index.wheels("demo") * 2) == [path, path]
    assert (server.downloads(), progress.events) == ([NAME], [])


def test_a_damaged_cached_wheel_is_fetched_again(server, index):
    server.add("demo-1.0")
    [path] = index.download(index.wheels("demo"))
    content = path.read_bytes()
    path.write_bytes(bytes(len(content)))
    os.utime(path, (1e9, 1e9))

    assert index.download(index.wheels("demo"))[0].read_bytes() == content


def test_a_wrong_hash_leaves_nothing(server, index, tmp_path):
    server.add("demo-1.0")["hashes"]["sha256"] = "00"

    with pytest.raises(DownloadError, match="wrong hash: expected sha256:00"):
        index.download(index.wheels("demo"))
    assert cached_files(tmp_path) == []


def test_a_cut_download_leaves_nothing(server, index, tmp_path):
    server.add("demo-1.0")
    server.faults[f"/files/{NAME}"] = ["cut"] * 6

    with pytest.raises(DownloadError, match="cannot fetch"):
        index.download(index.wheels("demo"))
    assert cached_files(tmp_path) == []


def test_a_cut_download_starts_over(server, index):
    size = server.add("demo-1.0")["size"]
    server.faults[f"/files/{NAME}"] = ["cut"]

    assert index.download(index.wheels("demo"))[0].stat().st_size == size


def test_a_login_page_is_no_wheel(server, index, linux):
    server.files[f"/{NAME}"] = ("text/html", b"<p>Sign in</p>")
    wheel = index.find(Requirement(f"demo @ http://{server.host}/{NAME}"), linux)

    with pytest.raises(DownloadError, match="not a whole wheel"):
        index.download([wheel])


def test_a_local_wheel_stays_in_place_and_is_held_to_its_hashes(build_wheel, index, linux):
    path = build_wheel("demo-1.0")
    requirement = Requirement(f"demo @ {path.as_uri()}")

    assert index.download([index.find(requirement, linux)]) == [path]
    with pytest.raises(DownloadError, match="wrong hash"):
        index.download([index.find(requirement, linux, ["sha256:00"])])


def test_an_unwritable_cache_is_done_without(server, index, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's way")
    size = server.add("demo-1.0")["size"]

    [path] = index.download(index.wheels("demo"))

    assert (path.name, path.stat().st_size) == (NAME, size)
    assert index.download(index.wheels("demo")) == [path]
    assert server.downloads() == [NAME]


def test_a_file_in_a_cached_wheels_place_is_done_without(server, index, linux, tmp_path):
    server.add("demo-1.0")
    wheel = index.find(Requirement("demo"), linux)
    folder = index.download([wheel])[0].parent
    shutil.rmtree(folder)
    folder.touch()

    assert index.download([wheel])[0].is_file()


def test_using_a_cached_wheel_marks_it_as_used(server, index, linux):
    server.add("demo-1.0")
    wheel = index.find(Requirement("demo"), linux)
    folder = index.download([wheel])[0].parent
    os.utime(folder, (0, 0))

    index.download([wheel])

    assert folder.stat().st_mtime > 0


@posix_only
def test_a_full_disk_leaves_no_part_of_a_download(server, tmp_path):
    server.add("demo-1.0", padding=100_000)

    done = child("check", "demo", "--index-url", server.url, FSIZE=50_000)

    assert done.returncode == 2
    assert "cannot save" in done.stderr
    assert list((tmp_path / "cache/wheels").iterdir()) == []


@pytest.mark.parametrize(
    ("old", "new", "fetches"),
    [
        ({}, {}, 3),
        ({"ETag": '"1"'}, {"ETag": '"2"'}, 2),
        ({"ETag": 'W/"1"'}, {"ETag": 'W/"1"'}, 3),
        # The newer file may have the older time.
        (*({"Last-Modified": f"Mon, 01 Jan 2024 00:00:0{n} GMT"} for n in (2, 1)), 2),
    ],
)
def test_a_wheel_without_a_hash_is_revalidated(server, open_index, linux, old, new, fetches):
    def publish(needs, headers):
        server.projects.clear()
        server.add("demo-1.0", requires=[needs])["hashes"] = {}
        server.headers = headers

    def fetch():
        index = open_index()
        wheel = index.find(Requirement("demo"), linux)
        (need,) = index.requirements(wheel)
        return need.name, index.download([wheel])[0].read_bytes()

    publish("old", old)
    assert fetch() == fetch()
    publish("new", new)

    assert fetch() == ("new", server.files["/files/demo-1.0-py3-none-any.whl"][1])
    assert len(server.downloads()) == fetches

    server.files.clear()
    with pytest.raises(DownloadError, match="404"):
        fetch()
