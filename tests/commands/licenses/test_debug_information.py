"""What the lists of source files for debuggers show."""

import pytest

import symscope
from symscope.binary.read_contents import read_contents
from tests.support.builders import HostLinux, Linux, MacOS


def inlining(path):
    """Nothing of this header is left but its name in the line table."""
    return (
        f'#line 1 "{path}"\nstatic inline __attribute__((always_inline)) int twice(int x)'
        ' { return 2 * x; }\n#line 1 "ext.c"\nEXPORT int f(int x) { return twice(x); }\n'
    )


def names(builder, source, flags):
    wheel = builder.wheel("pkg", builder.extension("pkg.ext", source, flags=flags))
    return [component.name for component in symscope.licenses(wheel).components]


@pytest.mark.parametrize("flags", ["-gdwarf-2", "-gdwarf-4", "-gdwarf-5", "-g -gdwarf64", "-g -gz"])
@pytest.mark.parametrize("make", [Linux, HostLinux, lambda folder: Linux(folder, "ppc64")])
def test_every_form_of_line_table_is_read(tmp_path, make, flags):
    built = make(tmp_path).library("a.so", inlining("/deep/folder/a.h"), flags=flags.split())

    assert b"/deep/folder/a.h" in read_contents(built.content).source_files


def test_a_debug_map_gives_each_source_with_its_folder(tmp_path):
    built = MacOS(tmp_path).library("a.dylib", "EXPORT int f(void) { return 1; }", flags=["-g"])

    assert bytes(built.path.with_name("source.c")) in read_contents(built.content).source_files


@pytest.mark.parametrize(
    ("path", "flag", "found"),
    [
        ("src/picojson.h", "-g", ["picojson"]),
        ("src/picojson.h", "-s", []),
        ("/usr/include/fmt/core.h", "-g", ["fmt"]),
        ("src/date.h", "-g", []),
        ("/usr/include/sqlite3.h", "-g", []),
        ("src/sqlite3.c", "-g", []),
        ("vendor/wibble/a.c", "-g", ["wibble"]),
        ("vendor/../src/a.c", "-g", []),
    ],
)
def test_a_source_file_names_a_library(linux, path, flag, found):
    assert names(linux, inlining(path), [flag]) == found


def test_a_damaged_line_table_hides_nothing_else(linux):
    built = linux.library("a.so", inlining("a.h"), flags=["-gdwarf-4"])
    standard_opcodes = bytes.fromhex("0d000101010100000001000001")
    assert standard_opcodes in built.content
    damaged = built.content.replace(standard_opcodes, b"\xff" * len(standard_opcodes))

    contents = read_contents(damaged)

    assert b"f" in contents.defined
    assert b"a.h" not in contents.source_files
    assert "debug information" in min(contents.unread)
