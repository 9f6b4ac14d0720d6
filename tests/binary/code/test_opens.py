import sys

import pytest

import symscope
from tests.binary.code.programs import findings, module
from tests.support import builders
from tests.support.results import verdicts
from tests.support.tools import run
from tests.support.wheels import unpack

OPEN = r"""
#ifdef _WIN32
__declspec(dllimport) void *LoadLibraryW(const unsigned short *);
__declspec(dllimport) __attribute__((noreturn)) void ExitProcess(int);
#define OPEN(name) LoadLibraryW(L##name)
#define DIE() ExitProcess(1)
#else
void *dlopen(const char *, int); __attribute__((noreturn)) void abort(void);
#define OPEN(name) dlopen(name, 2)
#define DIE() abort()
#endif
static void *volatile handle;
"""
# Each with what is said when the library is nowhere.
CALLS = {
    "needed at load": ('AT_LOAD(if (!OPEN("libpart.x")) DIE())', [("error", "missing-library")]),
    "probed at load": ('AT_LOAD(handle = OPEN("libpart.x"))', []),
    "needed later": (
        'EXPORT void use(void) { if (!OPEN("libpart.x")) DIE(); }',
        [("warning", "missing-part")],
    ),
    "probed later": ('EXPORT int has(void) { return OPEN("libpart.x") ? 7 : 3; }', []),
}


def opener(system, source, *flags):
    needs = []
    if isinstance(system, builders.Windows):
        stubs = "EXPORT void LoadLibraryW(void) {} EXPORT void ExitProcess(void) {}"
        needs = [system.library("kernel32.dll", stubs)]
    return module(system, OPEN + source, *flags, needs=needs)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("case", CALLS)
def test_what_follows_a_failure_decides(system, case, level):
    source, expected = CALLS[case]

    assert verdicts(symscope.check(system.wheel("pkg", opener(system, source, level)))) == expected


def really_imports(folder, wheel, module="pkg.ext"):
    site = unpack(folder / "site", wheel)
    return (
        run(sys.executable, "-S", "-c", f"import {module}", cwd=site, check=False).returncode == 0
    )


@pytest.mark.parametrize("rpath", ["$ORIGIN", None])
@pytest.mark.parametrize("flags", [[], ["-fno-plt"], ["-fcf-protection", "-Wl,-z,ibtplt"]])
def test_the_callers_run_path_is_searched(host_linux, tmp_path, rpath, flags):
    source = """APART void need(const char *name) { if (!dlopen(name, 2)) DIE(); }
    EXPORT void other(const char *name) { need(name); }
    AT_LOAD(need("libpart.so"))"""
    built = module(host_linux, OPEN + source, "-O2", "-s", *flags, rpath=rpath)
    wheel = host_linux.wheel("pkg", built, host_linux.library("pkg/libpart.so"))

    assert really_imports(tmp_path, wheel) is bool(rpath)
    assert verdicts(symscope.check(wheel)) == ([] if rpath else [("error", "missing-library")])


def test_a_global_load_from_c_serves_later_imports(host_linux, tmp_path):
    source = OPEN + 'AT_LOAD(handle = dlopen("libpart.so", 0x102))'
    wheel = host_linux.wheel(
        "pkg",
        module(host_linux, source, name="pkg.first", rpath="$ORIGIN"),
        host_linux.extension("pkg.ext", "CALLS(shared)"),
        host_linux.library("pkg/libpart.so", "int shared(void) { return 1; }"),
        files={"pkg/__init__.py": "from . import first"},
    )

    assert really_imports(tmp_path, wheel)
    assert verdicts(symscope.check(wheel)) == []


@pytest.mark.parametrize(
    ("failure", "works"),
    [
        ("return 0;", False),
        ('PyErr_SetString(PyExc_ImportError, "no"); return 0;', False),
        ("", True),
    ],
)
def test_an_entry_point_that_gives_up(host_linux, tmp_path, failure, works):
    entry = builders.MODULE.replace("NAME", "ext").replace(
        "{ return", f'{{ if (!OPEN("libpart.so")) {{ {failure} }} return'
    )
    source = OPEN + "void PyErr_SetString(void *, char *); extern void *PyExc_ImportError;" + entry
    built = host_linux.library(f"pkg/ext{host_linux.module_suffix}", source, flags=["-O2"])
    wheel = host_linux.wheel("pkg", built)

    assert really_imports(tmp_path, wheel) is works
    assert verdicts(symscope.check(wheel)) == ([] if works else [("error", "missing-library")])


def test_another_name_may_be_tried_next(linux):
    source = 'AT_LOAD(if (!OPEN("libpart.so.2") && !OPEN("libz.so.1")) DIE())'

    assert verdicts(symscope.check(linux.wheel("pkg", opener(linux, source, "-O2")))) == []


def test_a_bare_word_names_no_library(linux):
    source = 'EXPORT void use(void) { if (!OPEN("nullptr")) DIE(); }'

    assert verdicts(symscope.check(linux.wheel("pkg", opener(linux, source, "-O2")))) == []


def test_a_front_library_needs_the_parts_that_it_complains_of(linux):
    source = """int puts(const char *);
    EXPORT void *a(void) { void *h = OPEN("libnet_ops.so.8"); if (!h) puts("no"); return h; }
    EXPORT void *b(void) { void *h = OPEN("libtracer.so"); if (!h) puts("no"); return h; }
    EXPORT void *c(void) { return OPEN("libnet_extras.so.8"); }"""
    front = linux.library("pkg/libnet-0123abcd.so.8", OPEN + source, rpath="$ORIGIN")
    built = [front, linux.extension("pkg.ext", needs=[front], rpath="$ORIGIN")]

    (found,) = findings("missing-part", linux.wheel("pkg", *built))
    assert (found.severity, found.libraries) == ("warning", ("libnet_ops.so.8",))
    whole = linux.wheel("pkg", *built, linux.library("pkg/libnet_ops.so.8"))
    assert findings("missing-part", whole) == []
