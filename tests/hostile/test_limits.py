import copy
import os
import struct
import sys
import zipfile
from pathlib import Path

import pytest

import symscope
from symscope.inputs.install import limits
from symscope.inputs.install.wheel import Wheel
from tests.support.children import child, posix_only
from tests.support.results import cli
from tests.support.wheels import pack, unpack

pytestmark = posix_only
CAPS = {"CPU": 10} | ({"AS": 500 << 20} if sys.platform == "linux" else {})


def claiming(sizes, padding=0):
    """A wheel whose directory states these sizes."""
    path = pack(".", "pkg", {})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("padding", bytes(padding))
        for name, size in sizes.items():
            archive.writestr(name, b"\x7fELF")
            archive.getinfo(name).file_size = size
    return path


def overlapping():
    path = pack(".", "pkg", {})
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.so", bytes(1 << 20))
        archive.filelist += [copy.copy(archive.getinfo("a.so")) for _ in range(100)]
    return path


def understated(method):
    path = pack(".", "pkg", {})
    with zipfile.ZipFile(path, "a", method) as archive:
        archive.writestr("a.so", bytes(8 << 20))
        archive.getinfo("a.so").file_size = 100
    return path


def crowded(members, stated):
    entry = b"PK\x01\x02" + bytes(24) + b"\x01" + bytes(17) + b"a"
    end = struct.pack("<4s4H2LH", b"PK\x05\x06", 0, 0, stated, stated, 47 * members, 0, 0)
    path = Path("pkg-1.0-py3-none-any.whl")
    path.write_bytes(entry * members + end)
    return path


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: claiming({"a.so": 9 << 30}), "member a.so unpacks to 9,663,676,416 bytes"),
        (lambda: claiming({f"{n}.so": 7 << 30 for n in range(5)}), "limit of 34,359,738,368"),
        (lambda: claiming({"a.so": 1 << 30}), "times its size"),
        (lambda: claiming({"x.dist-info/METADATA": 17 << 20}), "METADATA unpacks to"),
        (lambda: claiming({"x.pth": 17 << 20}), "x.pth unpacks to"),
        (lambda: claiming({"x.dist-info/RECORD": 200 << 20}), "RECORD unpacks to"),
        (lambda: claiming({"a/" * 100 + "b.so": 4}), "100 folders deep"),
        (lambda: claiming({"a" * 5000: 4}), "5,000 characters"),
        (lambda: crowded(limits.MOST_MEMBERS + 1, 1), "250,001 members"),
        (lambda: crowded(800_000, 1), "list of members"),
        (overlapping, "overlaps another"),
        (lambda: understated(zipfile.ZIP_BZIP2), "larger than it says"),
        (lambda: understated(zipfile.ZIP_LZMA), "larger than it says"),
    ],
)
def test_a_wheel_past_a_limit_is_refused_under_caps(make, cause):
    done = child("check", make(), **CAPS)

    assert done.returncode == 2
    assert cause in done.stderr


def test_what_the_largest_real_wheels_have_is_allowed():
    sizes = {"libtorch_cuda.so": 2 << 30, "pkg/model.pth": 100 << 20}
    sizes |= {f"pkg/include/{number}.h": 4 for number in range(70_000)}

    Wheel.at(claiming(sizes, padding=24 << 20)).verify()


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_honest_members_of_other_methods_are_allowed(method):
    path = pack(".", "pkg", {})
    with zipfile.ZipFile(path, "a", method) as archive:
        archive.writestr("data", bytes(3 << 20))
        archive.writestr("empty", b"")

    assert symscope.check(path).findings == ()


@pytest.mark.parametrize("command", [["check"], ["run"], ["fix", "--output-dir=out"]])
@pytest.mark.parametrize(
    "name",
    ["../x", "a/../../x", "..\\x", "{}/x", "C:/x", "pkg-1.0.data/data/../../../x", "a/../.."],
)
def test_no_name_leads_outside(tmp_path, command, name):
    result = cli(*command, pack(".", "pkg", {name.format(tmp_path): ""}))

    assert result.exit_code == 2
    assert "leads outside" in result.stderr


def test_run_unpacks_a_link_as_a_file(tmp_path, host_linux):
    wheel = host_linux.wheel("pkg", host_linux.extension("pkg.ext"))
    (outside := tmp_path / "outside").mkdir()
    with zipfile.ZipFile(wheel, "a") as archive:
        link = zipfile.ZipInfo("pkg/link")
        link.create_system, link.external_attr = 3, 0o120777 << 16
        archive.writestr(link, str(outside))
        archive.writestr("pkg/link/planted", "")

    assert cli("run", wheel).exit_code == 2
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize("command", ["check", "tree", "exports", "licenses"])
def test_no_path_in_a_binary_or_link_opens_a_pipe(tmp_path, linux, command):
    os.mkfifo(pipe := tmp_path / "libpipe.so")  # opening it would block
    names = ["libpipe.so", str(pipe), "liblink.so"]
    needs = [linux.library("lib.so", name=name) for name in names]
    ext = linux.extension("pkg.ext", needs=needs, rpath=f"$ORIGIN:{tmp_path}")
    site = unpack(tmp_path / "site", linux.wheel("pkg", ext))
    for name in ("pkg/liblink.so", "pkg/__init__.py", "x.pth", "pkg-1.0.dist-info/RECORD"):
        (site / name).unlink(missing_ok=True)
        (site / name).symlink_to(pipe)

    assert child(command, site).returncode in (0, 1)


def test_a_pipe_among_wheels_is_not_opened():
    pack("house", "pkg", {})
    os.mkfifo("house/pipe-1.0-py3-none-any.whl")

    assert "no regular file" in child("check", "house").stdout
    assert "not a regular file" in child("check", "--each", "house").stderr
