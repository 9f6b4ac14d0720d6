"""Lines that Apple's classic linker and ld64.lld accept or refuse, each given to both."""

import pytest

from symscope.linker.dialects.apple import GNU_OPTIONS
from tests.support import conda
from tests.support.builders import SYSTEM_STUB
from tests.support.results import only, verdicts
from tests.support.tools import run

USES = "int f(void); int use(void) { return f(); }"
F = "int f(void) { return 1; }"
LOOKUP = "-undefined dynamic_lookup"


def line(linker, words, arch="arm64"):
    kind = "" if "-bundle" in words or "-execute" in words else "-dylib"
    return f"{linker} -arch {arch} -platform_version macos 12.0 12.0 {kind} {words} libSystem.tbd"


@pytest.fixture
def bench(bench):
    bench.system = "macos"
    bench.write("libSystem.tbd", SYSTEM_STUB)
    return bench


def judged(bench, words, arch="arm64"):
    """The verdicts for ld64, once each linker has failed exactly where an error is predicted."""
    for linker in ("ld64.lld", "ld64"):
        found = verdicts(bench.predict(line(linker, words, arch)))
        has_error = any(severity == "error" for severity, _ in found)
        assert bench.links(line(linker, words, arch)) != has_error, (linker, found)
    return found


@pytest.mark.parametrize(
    ("making", "if_needed", "if_not"),
    [
        ("llvm-ar --format=darwin rcs x f.o", None, None),
        ("llvm-ar --format=gnu rcs x f.o", "error", "warning"),
        ("llvm-ar rcsT x f.o", "error", "warning"),
        ("llvm-ar --format=darwin rcS x f.o", "error", "error"),
        ("llvm-ar --format=darwin rcs x f.o libSystem.tbd", "error", "error"),
        (line("ld64", "-bundle f.o -o x"), "error", "error"),
        (line("ld64", "-execute -e _f f.o -o x"), "error", "error"),
    ],
)
def test_files_that_are_refused(bench, making, if_needed, if_not):
    for name, source in {"f.o": F, "user.o": USES, "other.o": "int other;"}.items():
        bench.object(name, source)
    bench.run(making)

    for user, severity in (("user.o", if_needed), ("other.o", if_not)):
        assert judged(bench, f"{user} x") == [(severity, "refused-input")] * bool(severity)


def test_an_ignored_archive_leaves_its_names_to_fail_at_load(bench):
    bench.object("user.o", USES)
    bench.object("f.o", F)
    bench.run("llvm-ar --format=gnu rcs libf.a f.o")
    command = line("ld64", f"user.o libf.a {LOOKUP}")

    assert "until the load fails" in only(bench.predict(command), "refused-input").why
    bench.run(command)
    assert "_f" in bench.run("llvm-nm -u a.out").stdout.split()


def test_the_new_linker_refuses_even_a_gnu_archive_that_is_not_needed(bench):
    bench.object("f.o", F)
    bench.run("llvm-ar --format=gnu rcs libf.a f.o")

    assert verdicts(bench.predict("cc -dynamiclib f.o libf.a")) == [("error", "refused-input")]
    assert verdicts(bench.predict("cc -dynamiclib f.o libf.a -Wl,-ld_classic")) == [
        ("warning", "refused-input")
    ]


def test_gnu_ld_needs_an_index_too(bench):
    bench.system = "linux"
    bench.object("f.o", F)
    bench.run("llvm-ar rcS libf.a f.o")

    assert verdicts(bench.predict("ld -shared libf.a")) == [("error", "refused-input")]
    assert not bench.links("ld -shared libf.a")
    for works in ("ld -shared --whole-archive libf.a", "ld.lld -shared libf.a"):
        assert bench.links(works)
        assert verdicts(bench.predict(works)) == []


def test_a_bundle_may_take_symbols_from_its_host(bench):
    bench.object("f.o", F)
    bench.object("user.o", USES)
    bench.run(line("ld64", "-execute -e _f f.o -o host"))

    assert judged(bench, "-bundle user.o -bundle_loader host") == []


def test_a_program_needs_its_entry(bench):
    bench.object("f.o", F)

    assert judged(bench, "-execute f.o") == [("error", "undefined-symbol")]
    assert judged(bench, "-execute -e _f f.o") == []


@pytest.mark.parametrize(
    ("system", "words", "severity"),
    [
        ("ios", "other.o f.o", "error"),
        ("ios", "user.o libf.a", "error"),
        ("ios", "other.o libf.a", "error"),
        ("intel", "user.o libf.a", "error"),
        ("intel", "other.o libf.a", "warning"),
    ],
)
def test_code_for_another_machine(bench, system, words, severity):
    bench.object("user.o", USES)
    bench.object("other.o", "int other;")
    bench.object("f.o", F, system=system)
    bench.run("llvm-ar rcs libf.a f.o")

    assert judged(bench, words) == [(severity, "wrong-architecture")]


def test_gnu_lds_options_are_refused(bench):
    bench.object("f.o", F)
    options = [f"-{name}=x" for name in GNU_OPTIONS] + ["--as-needed", "-soname x", "-rpath=x"]

    for option in options:
        assert judged(bench, f"f.o {option}") == [("error", "refused-input")], option
    advice = only(bench.predict("cc -dynamiclib f.o -Wl,--gc-sections"), "refused-input").fix
    assert "-Wl,-dead_strip in place of --gc-sections" in advice


GONE = 'extern "C" int gone();'
DEAD_CODE = {
    "HIDDEN int dead() { return gone(); }": False,
    "int exported() { return gone(); }": True,
    "HIDDEN __attribute__((used)) int kept() { return gone(); }": True,
    "__attribute__((constructor)) static void start() { gone(); }": True,
    "static int a() { return gone(); } static void *t[] = {(void *)a};"
    "HIDDEN void *dead() { return t; } int live() { return 1; }": False,
    "static int a() { return gone(); } static void *t[] = {0, (void *)a};"
    "void *live() { return &t[1]; }": True,
    "struct E { virtual void key(); }; void free_it(); HIDDEN void dead() "
    "{ try { free_it(); } catch (E &) {} } void free_it() {}": False,
    "struct E { virtual void key(); }; void (*call)(); void live() "
    "{ try { call(); } catch (E &) {} }": True,
    "inline int unused() { return gone(); } HIDDEN int dead() { return unused(); }": True,
}


@pytest.mark.parametrize(("system", "arch"), [("macos", "arm64"), ("intel", "x86_64")])
@pytest.mark.parametrize(("source", "is_live"), DEAD_CODE.items())
def test_dead_strip_forgives_an_undefined_name_in_dead_code(bench, system, arch, source, is_live):
    bench.object("m.o", GONE + source, system=system, cxx=True)
    runtime = ["___gxx_personality_v0", "___cxa_begin_catch", "___cxa_end_catch", "__Unwind_Resume"]
    words = "m.o " + " ".join(f"-U {name}" for name in runtime)

    assert judged(bench, words, arch) == [("error", "undefined-symbol")]
    assert judged(bench, f"{words} -dead_strip", arch) == [("error", "undefined-symbol")] * is_live


def test_apples_linker_strips_nothing_from_an_object_that_is_not_divided(bench):
    bench.write("m.s", "_dead: bl _gone")
    bench.run("llvm-mc -triple=arm64-apple-macos12 -filetype=obj m.s -o m.o")

    assert judged(bench, "m.o -dead_strip") == [("error", "undefined-symbol")]


@pytest.mark.parametrize(
    ("words", "severity"),
    [
        ("a.o b.o", "error"),
        ("a.o b.o -dead_strip", "warning"),
        ("a.o b.o user.o -dead_strip", "error"),
        ("a.o user.o -u _g libb.a -dead_strip", "warning"),
    ],
)
def test_dead_strip_forgives_some_duplicates(bench, words, severity):
    bench.object("a.o", "HIDDEN " + F)
    bench.object("b.o", f"HIDDEN {F} int g;")
    bench.object("user.o", USES)
    bench.run("llvm-ar rcs libb.a b.o")

    assert judged(bench, words) == [(severity, "duplicate-symbol")]


def test_a_direct_reference_to_an_import_points_at_the_images_header(bench):
    bench.object("m.o", "HIDDEN int f(void); void *address(void) { return f; }", system="intel")
    bench.object("f.o", F, system="intel")
    bench.run(line("ld64", "f.o -o libf.dylib", "x86_64"))
    bound, looked_up = (line("ld64", f"m.o {more}", "x86_64") for more in ("libf.dylib", LOOKUP))

    assert "own header" in only(bench.predict(bound), "direct-reference-to-import").why
    assert bench.run(bound).stderr.count("_f") == 0
    code = run(conda.apple("otool"), "-tv", bench.folder / "a.out").stdout.splitlines()
    at = next(number for number, text in enumerate(code) if "leaq" in text)
    assert f"-{int(code[at + 1].split()[0], 16):#x}(%rip)" in code[at]

    assert "illegal text reloc" in only(bench.predict(looked_up), "direct-reference-to-import").why
    assert "illegal text reloc" in bench.run(looked_up, check=False).stderr


def test_a_direct_reference_in_dead_code_does_no_harm(bench):
    bench.object("m.o", "HIDDEN int f(void); HIDDEN void *address(void) { return f; }")

    assert judged(bench, f"m.o {LOOKUP} -dead_strip") == []


def test_a_dylib_satisfies_a_forced_name(bench):
    bench.object("m.o", "int other;")
    bench.shared("libf.dylib", F)

    assert judged(bench, "m.o -u _f libf.dylib") == []


def test_a_pattern_on_the_line_hides_and_so_strips(bench):
    bench.object("m.o", USES)

    assert judged(bench, "m.o -dead_strip -unexported_symbol _us*") == []
