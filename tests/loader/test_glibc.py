"""What the generated graphs don't reach. Where the host can, the real loader is asked too."""

import os
import shutil

import pytest

from symscope.commands.run import glibc_trace as trace
from symscope.loader.model import MissingLibrary, MissingSymbols, MissingVersion, Via
from tests.judges.elf_judge import Glibc
from tests.loader.loading import Site, defines, fault_kinds
from tests.support.builders import Built
from tests.support.tools import run, tool


def versioned(linux, version, source=None):
    script = linux.folder / f"{version}.map"
    script.write_text(f"{version} {{ global: *; }};")
    flags = [f"-Wl,--version-script={script}"]
    return linux.library("libcore.so", defines("f") if source is None else source, flags=flags)


def really_loads(site, built, flags="n"):
    real, _ = Glibc(site.folder.parent).try_opens(site.folder, [(site.path(built.member), flags)])
    return real[0].succeeded


@pytest.mark.parametrize(("name", "symbol"), [("libm.so.6", "cbrt"), ("libz.so.1", "zlibVersion")])
def test_a_promised_library_needs_no_file(linux, name, symbol):
    stub = linux.library(name, defines(symbol), flags=["-fno-builtin"])
    user = linux.library("user.so", f"CALLS({symbol})", needs=[stub], flags=["-fno-builtin"])
    site = Site(linux, user)

    assert not site.open(user).faults
    assert site.reaches(user, symbol) == name


def test_a_library_that_the_tag_does_not_promise_is_missing(linux):
    user = linux.library("user.so", needs=[linux.library("libbz2.so.1.0")])

    assert fault_kinds(Site(linux, user).open(user)) == [MissingLibrary]


def test_a_bundled_copy_comes_before_a_promised_library(linux):
    own = linux.library("libz.so.1")
    user = linux.library("user.so", needs=[own], rpath="$ORIGIN")
    site = Site(linux, own, user)

    assert site.files(site.open(user)) == [user.member, own.member]


@pytest.mark.parametrize(("tags", "winner"), [("disable", "own"), ("enable", "other")])
def test_the_library_path_lies_between_rpath_and_runpath(linux, tags, winner):
    own, other = (linux.library(f"{folder}/libcore.so") for folder in ("own", "other"))
    user = linux.library(
        "user.so", needs=[own], rpath="$ORIGIN/own", flags=[f"-Wl,--{tags}-new-dtags"]
    )
    site = Site(linux, own, other, user, library_path=["other"])

    assert site.files(site.open(user))[-1] == f"{winner}/libcore.so"


@pytest.fixture
def system(host_linux, tmp_path):
    """A root with a library in a default folder, and one that only its cache knows."""
    root = tmp_path / "system"
    for member in ("opt/libcached.so.1", "usr/lib/libdefault.so.1"):
        (root / member).parent.mkdir(parents=True)
        shutil.copy(host_linux.library(member).path, root / member)
    (root / "etc").mkdir()
    (root / "etc/ld.so.conf").write_text("/opt\n")
    run(shutil.which("ldconfig", path="/sbin:/usr/sbin") or tool("ldconfig"), "-r", root)
    return root


def test_the_cache_finds_what_no_default_folder_holds(host_linux, system):
    site = Site(host_linux, host_linux.library("unused.so"), sysroot=str(system))

    assert site.open("libcached.so.1").root.place[:2] == ("/opt/libcached.so.1", Via.CACHE)


def test_a_damaged_cache_leaves_the_default_folders(host_linux, system):
    cache = system / "etc/ld.so.cache"
    cache.write_bytes(cache.read_bytes()[:60])
    site = Site(host_linux, host_linux.library("unused.so"), sysroot=str(system))

    assert site.open("libdefault.so.1").root.place.via is Via.DEFAULT
    assert site.open("libcached.so.1").fails


def test_nodefaultlib_leaves_only_cached_files_outside_the_default_folders(host_linux, system):
    needs = [host_linux.library(name) for name in ("libcached.so.1", "libdefault.so.1")]
    user = host_linux.library("user.so", needs=needs, flags=["-nostdlib", "-Wl,-z,nodefaultlib"])

    load = Site(host_linux, user, sysroot=str(system)).open(user)

    assert [bool(edge.place) for edge in load.root.target.edges] == [True, False]


def test_a_needed_version_must_be_defined(host_linux):
    user = host_linux.library(
        "user.so", "CALLS(f)", needs=[versioned(host_linux, "V2")], rpath="$ORIGIN"
    )
    site = Site(host_linux, versioned(host_linux, "V1"), user)

    (fault,) = site.open(user).faults

    assert (type(fault), fault.need.version) == (MissingVersion, "V2")
    assert not really_loads(site, user)


@pytest.mark.parametrize("has_table", [True, False])
def test_a_library_that_lost_its_versions_serves_only_if_it_needs_some(host_linux, has_table):
    user = host_linux.library(
        "user.so", "CALLS(f)", needs=[versioned(host_linux, "V1")], rpath="$ORIGIN"
    )
    core = host_linux.library("libcore.so", defines("f"), flags=[] if has_table else ["-nostdlib"])
    site = Site(host_linux, core, user)

    assert fault_kinds(site.open(user)) == ([] if has_table else [MissingVersion])
    assert really_loads(site, user) == has_table


@pytest.mark.parametrize(
    ("source", "binding", "loads"),
    [
        ("CALLS(f)", "lazy", True),
        ("CALLS(f)", "now", False),
        ("int f(); void *p = f;", "lazy", False),
    ],
)
def test_lazy_binding_puts_off_only_calls(host_linux, source, binding, loads):
    user = host_linux.library("user.so", source, flags=[f"-Wl,-z,{binding}"])
    site = Site(host_linux, user)
    load = site.open(user, lazy=True)

    assert fault_kinds(load) == [MissingSymbols]
    assert (not load.fails) == really_loads(site, user, "l") == loads


def test_a_library_marked_nodlopen_is_refused(host_linux):
    user = host_linux.library("user.so", flags=["-Wl,-z,nodlopen"])
    site = Site(host_linux, user)

    assert site.open(user).fails
    assert not really_loads(site, user)


def test_a_program_holds_the_copy_of_data_and_the_address_of_a_function(host_linux, tmp_path):
    source = (
        "int value = 1; void *pointers[] = {&value};" + defines("f", "g") + "void *p = f; CALLS(g)"
    )
    core = host_linux.library("libcore.so", source)
    main = (
        "extern int value; int f(), g(); int main() { void *volatile p = f; p = g; return !value; }"
    )
    flags = ("-fno-pic", "-no-pie", "-Wl,-rpath,$ORIGIN", "-o", tmp_path / "program")
    run(tool("gcc"), "-xc", "-", "-xnone", core.path, *flags, input=main)
    program = Built("program", tmp_path / "program")
    site = Site(host_linux, core, program, program=program)
    os.chmod(site.path("program"), 0o755)
    output = run(site.path("program"), env={"LD_DEBUG": "bindings", "LD_BIND_NOW": "1"}).stderr
    real = {
        (os.path.basename(found.asker), found.name.decode()): os.path.basename(found.target)
        for found in trace.read_trace(output.encode().splitlines())
        if isinstance(found, trace.Bound)
    }

    for asker, name, target in [
        (program, "value", core),
        (core, "value", program),
        (core, "f", program),
        (core, "g", core),
    ]:
        assert site.reaches(asker, name) == real[asker.member, name] == target.member
