import pytest
from packaging.requirements import Requirement

from symscope.errors import DownloadError

INSIDE = b"Metadata-Version: 2.1\nName: demo\nVersion: 1.0"


def test_the_metadata_file_is_enough(server, index):
    server.add("demo-1.0", metadata=b"Name: beside")

    assert index.metadata(*index.wheels("demo")) == b"Name: beside"


@pytest.mark.parametrize("content", [None, b"corrupt"])
def test_an_absent_or_corrupt_metadata_file_is_passed_over(server, index, content):
    file = server.add("demo-1.0", metadata=b"Name: beside")
    server.files[f"/files/{file['filename']}.metadata"] = ("text/plain", content)

    assert index.metadata(*index.wheels("demo")) == INSIDE


@pytest.mark.parametrize("html", [False, True])
def test_ranges_spare_the_download(server, index, html):
    server.html = html
    server.add("demo-1.0", padding=1_000_000)

    assert index.metadata(*index.wheels("demo")) == INSIDE
    assert server.downloads() == []


def test_without_ranges_the_wheel_is_downloaded(server, index):
    server.ranges = False
    file = server.add("demo-1.0")

    assert index.metadata(*index.wheels("demo")) == INSIDE
    assert server.downloads() == [file["filename"]]


def test_a_cached_wheel_needs_no_request(server, index):
    server.add("demo-1.0", metadata=b"Name: beside")
    index.download(index.wheels("demo"))
    server.requests.clear()

    assert index.metadata(*index.wheels("demo")) == INSIDE
    assert server.requests == []


def test_a_damaged_local_wheel_is_named(build_wheel, open_index):
    path = build_wheel("demo-1.0")
    path.write_bytes(b"no archive")
    index = open_index(no_index=True, find_links=(str(path.parent),))

    with pytest.raises(DownloadError, match=r"cannot read .*demo-1\.0"):
        index.metadata(*index.wheels("demo"))


def test_oversized_metadata_is_refused(server, index, linux):
    server.add("demo-1.0", requires=["x" * (17 << 20)])

    with pytest.raises(DownloadError, match="METADATA is over 16 MiB"):
        index.metadata(index.find(Requirement("demo"), linux))
