"""Names that the wheel looks up while it runs stay exported."""

import importlib.util
import marshal
import sys

import pytest

import symscope
from tests.commands.fix import pools
from tests.support.tools import run
from tests.support.wheels import unpack

LIBRARY = "int z_a(void) { return 1; } int z_b(void) { return 2; } int unused(void) { return 3; }"
OPEN = "import ctypes, os; lib = ctypes.CDLL(os.path.dirname(__file__) + '/libv.so')\n"
BIND = OPEN + "def bind(name): return getattr(lib, name)"
ALL = {"z_a", "z_b", "unused"}


def compiled(source):
    return importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(compile(source, "", "exec"))


def hiding_all(builder, files, *more):
    wheel = builder.wheel("pkg", builder.library("pkg/libv.so", LIBRARY), *more, files=files)
    report = symscope.fix(wheel, hide="*", output_dir="out")
    (edit,) = (edit for edit in report.edits if edit.file == "pkg/libv.so")
    return set(edit.kept), report


@pytest.mark.parametrize(
    ("opening", "use", "kept"),
    [
        (OPEN, "lib.z_a", {"z_a"}),
        (OPEN, "lib['z_a']", {"z_a"}),
        (OPEN, "ctypes.c_int.in_dll(lib, 'z_a')", {"z_a"}),
        (OPEN, "[getattr(lib, f'z_{x}') for x in 'ab']", {"z_a", "z_b"}),
        (OPEN, "[lib['z' + x] for x in ('_a', '_b')]", {"z_a", "z_b"}),
        (OPEN, "getattr(lib, '_'.join('za'))", ALL),
        (OPEN, "other = lib; other['a_z'[::-1]]", ALL),
        (OPEN, "ctypes.CFUNCTYPE(None)(('Z_A'.lower(), lib))", ALL),
        (OPEN, "eval('lib.' + 'Z_A'.lower())", ALL),
        (BIND, "bind('z_a')", ALL),
        (BIND.replace("lib = ctypes.CDLL", "load = ctypes.CDLL; lib = load"), "bind('z_a')", ALL),
    ],
)
def test_python_still_finds_what_it_asks_for(host_linux, opening, use, kept):
    files = {"pkg/opening.py": opening, "pkg/__init__.py": f"from .opening import *\n{use}"}

    found, report = hiding_all(host_linux, files)

    assert found == kept
    run(sys.executable, "-c", "import pkg", cwd=unpack("site", *report.written))


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ({"pkg/api.h": "int z_a(void);", "pkg/a.py": "ffi.cdef(header)"}, {"z_a"}),
        ({"pkg/api.h": "int z_a(void);"}, set()),
        ({"pkg/names.json": '["z_b"]'}, {"z_b"}),
        ({"pkg/a.py": "from other import find; find('z_%s' % x)"}, {"z_a", "z_b"}),
        ({"pkg/a.pyc": compiled("from other import handle; handle.z_a(); more()")}, {"z_a"}),
        ({"pkg/a.pyc": compiled(BIND)}, ALL),
        ({"pkg/a.py": OPEN, "pkg/b.pyc": compiled("getattr(lib, x)")}, ALL),
        ({"pkg/a.py": OPEN + "syntax of a later Python"}, ALL),
        ({"pkg/a.py": "def load(): return ffi.dlopen(path)"}, ALL),
        ({"pkg/a.py": "import ctypes; ctypes.CDLL(path, ctypes.RTLD_GLOBAL)"}, set()),
        ({"pkg/a.py": "import ctypes; getattr(ctypes.CDLL('libc.so.6'), x)"}, set()),
    ],
)
def test_what_a_file_may_ask_for(linux, files, kept):
    assert hiding_all(linux, files)[0] == kept


@pytest.mark.parametrize(("string", "kept"), [("z_a", {"z_a"}), ("z_%s", {"z_a", "z_b"})])
def test_another_binary_may_ask_with_dlsym(linux, string, kept):
    source = f'void *dlsym(void *, const char *); void *f(void) {{ return dlsym(0, "{string}"); }}'

    assert hiding_all(linux, {}, linux.extension("pkg.ext", source))[0] == kept


def test_the_report_names_the_line_that_leaves_doubt(linux):
    (item,) = hiding_all(linux, {"pkg/a.py": BIND})[1].unchecked

    assert item.message == "3 exports kept, as pkg/a.py:2 may look up any of them"


def test_a_split_is_cured_though_every_name_stays(host_linux):
    files = {"second/more.py": "import ctypes\ndef find(path, x): return ctypes.CDLL(path)[x]"}
    ext = host_linux.extension("second.ext", pools.NEW + pools.USER)
    wheel, rival = host_linux.wheel("second", ext, files=files), pools.rival(host_linux)

    report = symscope.fix(wheel, with_=rival, output_dir="out")

    assert (report.edits[0].hidden, report.edits[0].pinned) == ((), ("pool_create",))
    site = unpack("site", *report.written, rival)
    assert run(sys.executable, "-c", pools.ASK, cwd=site).stdout == "8\n"
