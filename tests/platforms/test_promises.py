import json
from importlib.metadata import PackageNotFoundError, distribution

import pytest

from symscope.platforms import data
from symscope.platforms.machine import Python, System, parse_platform
from symscope.platforms.promises import is_in_system32, linux_library, macos_library, windows_dlls
from symscope.platforms.python_api import exported_and_absent
from symscope.platforms.symbol_versions import is_promised, newest_release
from tests.support.tools import unavailable

ARCHITECTURES = "i686 x86_64 aarch64 armv7l ppc64 ppc64le s390x riscv64 loongarch64".split()


def policies(family):
    """auditwheel's policies, by release."""
    try:
        path = distribution("auditwheel").locate_file(f"auditwheel/policy/{family}-policy.json")
    except PackageNotFoundError:
        unavailable("the Python package auditwheel is missing")
    listed = [policy for policy in json.loads(path.read_bytes()) if policy["name"] != "linux"]
    return {tuple(map(int, policy["name"].split("_")[1:])): policy for policy in listed}


@pytest.mark.parametrize(
    ("family", "system"), [("manylinux", System.GLIBC), ("musllinux", System.MUSL)]
)
def test_libraries_are_auditwheels(family, system):
    theirs = {name for policy in policies(family).values() for name in policy["lib_whitelist"]}
    # auditwheel exempts the dynamic loader in its code instead.
    ours = {name for name in data.table("linux")[system] if not name.startswith("ld")}

    assert ours == theirs
    assert all(linux_library(system, name) for name in ours)


@pytest.mark.parametrize("processor", ARCHITECTURES)
def test_symbol_versions_are_auditwheels(processor):
    (platform,) = parse_platform(f"linux_{processor}")
    allowed = {
        release: {f"{family}_{number}" for family in families for number in families[family]}
        for release, policy in policies("manylinux").items()
        if (families := policy["symbol_versions"].get(processor))
    }
    known = set().union(*allowed.values())

    assert known
    for release, theirs in allowed.items():
        assert {v for v in known if is_promised(v, platform.arch, release)} == theirs, release


def test_no_policy_or_architecture_is_left_out():
    listed = policies("manylinux")

    assert newest_release() == max(listed)
    assert {arch for p in listed.values() for arch in p["symbol_versions"]} == set(ARCHITECTURES)


@pytest.mark.parametrize(
    ("version", "release", "promised"),
    [
        ("GLIBC_2.34", (2, 33), False),
        ("GLIBC_2.33", (2, 33), True),
        ("GLIBCXX_3.4.99", None, False),
        ("GLIBCXX_3.4.30", None, True),
        ("OPENSSL_3.0.0", (2, 17), True),
    ],
)
def test_beyond_the_policies(version, release, promised):
    assert is_promised(version, "x86_64", release) is promised


def test_macos_trusts_a_named_system_path_but_not_a_searched_one():
    assert macos_library("/usr/lib/libomp.dylib", named_directly=True)
    assert not macos_library("/usr/lib/libomp.dylib", named_directly=False)
    assert macos_library("/usr/lib/libz.1.dylib", named_directly=False)
    assert not macos_library("/usr/local/lib/libz.1.dylib", named_directly=True)


def test_windows_groups():
    assert "kernel32.dll" in windows_dlls("known")
    assert is_in_system32("winspool.drv", "x86_64")
    assert is_in_system32("d3d8.dll", "x86")
    assert not is_in_system32("d3d8.dll", "x86_64")
    assert "msvcp140.dll" in windows_dlls("redistributable")


def test_the_c_api_by_version():
    assert b"PyList_GetItemRef" in exported_and_absent(Python((3, 13)))[0]
    assert b"PyList_GetItemRef" in exported_and_absent(Python((3, 12)))[1]
