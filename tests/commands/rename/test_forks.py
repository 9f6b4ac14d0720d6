"""Two incompatible forks in one program: each must run its own code on its own data."""

import re
from pathlib import Path

import pytest

from tests.support.tools import tool, unavailable

MINGW = "x86_64-w64-mingw32-gcc"
MSVC = "clang --target=x86_64-pc-windows-msvc"

# The forks disagree on the layout of `state`, and the second archive reaches it from outside.
CORE = """
struct state { int pad[FORK]; int total; } state = {{0}, FORK * 100};
int calls;
TLS int depth = FORK;
__attribute__((weak)) int step(void) { return FORK; }
int advance(void) { return state.total += step(); }
"""
FRONT = """
extern struct state { int pad[FORK]; int total; } state;
extern TLS int depth;
int calls, advance(void);
int work(void) { advance(); calls += FORK; return state.total * 100 + calls * 10 + depth; }
"""
C_USER = "int work(void); int USE(void) { work(); return work(); }"
PRINTS = """
#include <stdio.h>
int one(void), two(void);
int main(void) { int a = one(); printf("%d %d", a, two()); }
"""
C_RESULT = "10221 20442"

CXX_HEADER = """
#include <vector>
namespace geo {
struct Fault { int pad[FORK]; int code; };
struct Shape { Shape() : size(FORK) {} virtual ~Shape() {} virtual int area(); int size; };
inline int &counter() { static int value = FORK * 10; return value; }
inline void fail(int code) { Fault fault = {}; fault.code = code; throw fault; }
int geometry(std::vector<Fault> &faults);
}
"""
CXX_LIBRARY = """
int geo::Shape::area() { return size * size; }
int geo::geometry(std::vector<Fault> &faults) {
    std::vector<int> numbers(3);
    faults.resize(2);
    faults[1].code = ++counter() * 10 + Shape().area();
    fail(faults[1].code);
    return 0;
}
"""
CXX_USER = """
extern "C" int USE() {
    std::vector<geo::Fault> faults;
    try { geo::geometry(faults); } catch (geo::Fault &f) { return f.code * 100 + geo::counter(); }
    return 0;
}
"""
CXX_RESULT = "11111 21421"


def c_forks(shop, compiler, tls="__thread", **options):
    """Renames both forks, and returns what to link."""
    inputs = []
    for number, name in enumerate(("one", "two"), 1):
        build = f"{compiler} -fcommon -DFORK={number} -DTLS={tls}"
        shop.archive(f"core{number}.a", build, CORE)
        shop.archive(f"front{number}.a", build, FRONT)
        archives = f"front{number}.a", f"core{number}.a"
        result = shop.rename(*archives, prefix=f"{name}_", **options)
        user = f"{compiler} -DUSE={name} -include {result.header}"
        inputs += [shop.compile(user, f"{name}.c", C_USER), *(f"out/{a}" for a in archives)]
    return " ".join(inputs)


def cxx_forks(shop, compiler, **options):
    inputs = []
    for number, name in enumerate(("one", "two"), 1):
        build = f"{compiler} -DFORK={number}"
        shop.archive(f"geo{number}.a", build, CXX_HEADER + CXX_LIBRARY, suffix="cc")
        result = shop.rename(f"geo{number}.a", prefix=f"{name}_", **options)
        assert result.definitions == (f"geo={name}_geo",)
        user = f"{build} -DUSE={name} -D{result.definitions[0]}"
        inputs += [shop.compile(user, f"{name}.cc", CXX_HEADER + CXX_USER), f"out/geo{number}.a"]
    return " ".join(inputs)


@pytest.mark.parametrize("objcopy", ["llvm-objcopy", "objcopy"])
def test_c_forks_on_linux(shop, objcopy):
    inputs = c_forks(shop, "gcc", objcopy=tool(objcopy))
    shop.run(f"gcc {shop.compile('gcc', 'main.c', PRINTS)} {inputs} -o program")

    assert shop.output_of("program") == C_RESULT


@pytest.mark.parametrize("objcopy", ["llvm-objcopy", "objcopy"])
def test_cxx_forks_on_linux(shop, objcopy):
    inputs = cxx_forks(shop, "g++", objcopy=tool(objcopy))
    shop.run(f"g++ {shop.compile('gcc', 'main.c', PRINTS)} {inputs} -o program")

    assert shop.output_of("program") == CXX_RESULT
    assert "_ZNSt6vectorIiSaIiEED2Ev" in shop.symbols("out/geo1.a")


@pytest.mark.parametrize("objcopy", ["llvm-objcopy", "x86_64-w64-mingw32-objcopy"])
def test_c_forks_of_mingw_under_wine(shop, wine, objcopy):
    inputs = c_forks(shop, MINGW, objcopy=tool(objcopy))
    shop.run(f"{MINGW} {shop.compile(MINGW, 'main.c', PRINTS)} {inputs} -static -o program.exe")

    assert wine(shop.folder / "program.exe") == (0, C_RESULT)
    assert ".refptr.one_state" in shop.symbols("out/front1.a")
    assert ".rdata$.refptr.one_state" in shop.run("llvm-objdump -h out/front1.a")


def test_cxx_forks_of_mingw_unwind_under_wine(shop, wine):
    compiler = "x86_64-w64-mingw32-g++"
    inputs = cxx_forks(shop, compiler)
    shop.run(f"{compiler} {shop.compile(MINGW, 'main.c', PRINTS)} {inputs} -static -o program.exe")

    assert wine(shop.folder / "program.exe") == (0, CXX_RESULT)


def test_c_forks_of_msvc_under_wine(shop, wine):
    inputs = c_forks(shop, MSVC, tls="")
    source = (
        "int one(void), two(void); int start(void) { return one() == 10221 && two() == 20442; }"
    )
    main = shop.compile(MSVC, "main.c", source)
    shop.run(f"lld-link /entry:start /subsystem:console {main} {inputs} /out:program.exe")

    assert wine(shop.folder / "program.exe") == (1, "")


def test_c_forks_for_macos_refer_only_to_their_own(shop):
    inputs = c_forks(shop, "clang --target=arm64-apple-macos12", tls="")
    shop.run(f"ld64.lld -arch arm64 -platform_version macos 12 12 -dylib {inputs} -o both.dylib")
    code = shop.run("llvm-objdump --macho -d both.dylib")

    names = ("state", "calls", "depth", "step", "advance", "work")
    own = {f"_{fork}_{name}" for fork in ("one", "two") for name in names}
    assert shop.symbols("both.dylib") == own | {"_one", "_two"}
    for fork in ("one", "two"):
        body = re.search(rf"^_{fork}_work:\n(.*?)\tret", code, re.S | re.M)[1]
        assert re.findall(r"bl\t(\w+)", body) == [f"_{fork}_advance"]
        wanted = shop.symbols(f"out/front{1 + (fork == 'two')}.a", "--undefined-only")
        assert wanted == {f"_{fork}_{name}" for name in ("state", "depth", "advance")}


@pytest.mark.parametrize(
    ("flags", "extra"), [("", ""), ("-Dv_RENAME_BY_PRAGMA", "if (n > 99) gzgetc(gzopen(in, in));")]
)
def test_the_systems_zlib(shop, flags, extra):
    archive = Path(shop.run("gcc -print-file-name=libz.a").strip())
    if not archive.is_file():
        unavailable("zlib1g-dev is missing")
    source = f"""
        #include <stdio.h>
        #include <zlib.h>
        int main(void) {{
            char in[] = "there and back", packed[99], out[99];
            uLongf n = 99, m = 99;
            compress((Bytef *)packed, &n, (Bytef *)in, sizeof in);
            uncompress((Bytef *)out, &m, (Bytef *)packed, n);
            {extra}
            printf("%s", out);
        }}"""
    result = shop.rename(archive, prefix="v_")
    main = shop.compile(f"gcc -Werror {flags} -include {result.header}", "main.c", source)
    shop.run(f"gcc {main} out/libz.a -o program")

    assert shop.output_of("program") == "there and back"
    assert shop.symbols("out/libz.a") == {f"v_{name}" for name in shop.symbols(archive)}
