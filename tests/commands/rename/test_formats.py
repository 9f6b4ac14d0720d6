"""Every place where an object or an archive spells a name."""

import re

import pytest

from symscope.commands.rename.mangled import with_prefix

F = "int f(void) { return 1; }"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("_ZN3geo4areaEv", "_ZN5p_geo4areaEv"),
        ("_ZN3geo13geometry_sizeEv", "_ZN5p_geo13geometry_sizeEv"),
        ("_ZN3geo3geoC2Ev", "_ZN5p_geo5p_geoC2Ev"),
        ("_ZNSt6vectorIN3geo1PESaIS1_EED2Ev", "_ZNSt6vectorIN5p_geo1PESaIS1_EED2Ev"),
        ("_ZThn8_N3geo1P1fEv", "_ZThn8_N5p_geo1P1fEv"),
        ("_ZN5other3geoEv", "_ZN5other3geoEv"),
        ("_Z7to_3geoi", "_Z7to_3geoi"),
        ("?area@geo@@YAHUP@1@@Z", "?area@p_geo@@YAHUP@1@@Z"),
        ("??0geo@@QEAA@XZ", "??0p_geo@@QEAA@XZ"),
        ("??_7geo@@6B@", "??_7p_geo@@6B@"),
        ("?f@@YAXPEAVgeo@@@Z", "?f@@YAXPEAVp_geo@@@Z"),
        ("?UVgeo@other@@YAXXZ", "?UVgeo@other@@YAXXZ"),
        ("_TI1?AUFault@geo@@", "_TI1?AUFault@p_geo@@"),
    ],
)
def test_an_identifier_in_a_mangled_name(old, new):
    assert with_prefix(old.encode(), {b"geo"}, b"p_") == new.encode()


@pytest.mark.parametrize(
    "target", ["i686-pc-windows-msvc", "x86_64-pc-windows-msvc", "arm64-apple-macos12"]
)
def test_cxx_names_are_those_that_the_definition_gives(shop, target):
    source = """
        namespace geo {
        struct Shape { virtual int area(); virtual ~Shape() {} };
        template <class T> int twice(T &t) { return 2 * t.area(); }
        int Shape::area() { return 1; }
        int use() { Shape shape; return twice(shape); }
        }"""
    shop.archive("lib.a", f"clang --target={target}", source, suffix="cc")
    shop.archive("rebuilt.a", f"clang --target={target} -Dgeo=p_geo", source, suffix="cc")
    shop.rename("lib.a")

    assert shop.symbols("out/lib.a", "") == shop.symbols("rebuilt.a", "")


@pytest.mark.parametrize("target", ["i686-pc-windows-msvc", "i686-w64-mingw32"])
def test_decorations_and_exports_of_32_bit_windows(shop, target):
    source = """
        __declspec(dllexport) int plain(void) { return 1; }
        __declspec(dllexport) int __stdcall standard(int a) { return a; }
        __declspec(dllexport) int __fastcall fast(int a) { return a; }
        __declspec(dllexport) int value = 1;"""
    shop.archive("lib.a", f"clang --target={target}", source)
    result = shop.rename("lib.a")
    shop.archive("rebuilt.a", f"clang --target={target} -include {result.header}", source)

    def directives(name):
        return shop.run(f"llvm-readobj --coff-directives {name}").partition("Directive(s)")[2]

    assert shop.symbols("out/lib.a") == {"_p_plain", "_p_standard@4", "@p_fast@4", "_p_value"}
    assert "p_standard" in directives("out/lib.a")
    assert directives("out/lib.a") == directives("rebuilt.a")


def test_msvc_directives_follow_the_symbols(shop):
    source = """
        #pragma comment(linker, "/include:anchor /alternatename:hook=fallback")
        int hook(void), anchor = 1;
        int fallback(void) { return 1; }
        __declspec(dllexport) int api(void) { return hook(); }"""
    shop.archive("lib.a", "clang --target=x86_64-pc-windows-msvc", source)
    shop.rename("lib.a")
    shop.run("lld-link /dll /noentry /wholearchive:out/lib.a /out:x.dll")

    assert "Name: p_api\n" in shop.run("llvm-readobj --coff-exports x.dll")
    assert "/alternatename:p_hook=p_fallback" in shop.run(
        "llvm-readobj --coff-directives out/lib.a"
    )


def test_a_comdat_group_with_a_signature_of_its_own(shop):
    source = '.section .data.x,"awG",@progbits,signature,comdat\n.globl x\nx: .long 1\n'
    shop.archive("lib.a", "clang --target=x86_64-linux-gnu", source, suffix="s")
    shop.rename("lib.a")

    assert re.search(r"COMDAT .*\[p_signature\]", shop.run("llvm-readelf -g out/lib.a"))


def test_symbol_versions_stay(shop):
    shop.archive("lib.a", "gcc", F + '__asm__(".symver f,g@@V2"); __asm__(".symver f,g@V1");')

    assert shop.rename("lib.a").symbols == {"f": "p_f", "g@@V2": "p_g@@V2", "g@V1": "p_g@V1"}


def test_each_slice_of_a_universal_archive(shop):
    for arch in ("arm64", "x86_64"):
        shop.archive(f"{arch}.a", f"clang --target={arch}-apple-macos12", f"{F} int {arch} = 1;")
    shop.run("llvm-lipo -create arm64.a x86_64.a -output lib.a")
    shop.rename("lib.a")

    for arch in ("arm64", "x86_64"):
        linker = f"ld64.lld -arch {arch} -platform_version macos 12 12 -dylib"
        shop.run(f"{linker} -u _p_f out/lib.a -o {arch}.dylib")
        assert shop.symbols(f"{arch}.dylib") == {"_p_f", f"_p_{arch}"}


@pytest.mark.parametrize("ar", ["ar rcsT", "ar rcS"], ids=["thin", "no index"])
def test_the_copy_is_whole_and_indexed(shop, ar):
    shop.archive("lib.a", "gcc", F, ar=ar)
    member = shop.folder / "lib_member_number_0.o"
    before = member.read_bytes()
    shop.rename("lib.a")

    assert member.read_bytes() == before
    member.unlink()
    assert f"p_f in {member.name}" in shop.run("llvm-nm --print-armap out/lib.a")


def test_runtime_and_template_symbols_keep_their_names(shop):
    source = """
        template <class T> T twice(T t) { return t + t; }
        extern "C" { int outside(); int f() { return twice(outside()); } void free(void *) {} }"""
    shop.archive("lib.a", "g++ -w", source, suffix="cc")
    result = shop.rename("lib.a")

    assert result.symbols == {"f": "p_f"}
    assert result.kept == ("_Z5twiceIiET_S0_", "free")
    assert "outside" in shop.symbols("out/lib.a", "--undefined-only")
    assert "still clash: free" in result.notes[0]
    assert "inline code of twice" in result.notes[1]
