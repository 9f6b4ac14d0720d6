import struct

import pytest

from symscope.binary.elf.constants import DT_SYMTAB, PT_DYNAMIC, PT_LOAD
from symscope.binary.elf.dynamic import Dynamic
from symscope.binary.elf.header import ElfFile
from symscope.binary.model import Kind, Need, Trait, Use
from symscope.binary.read import read_images
from symscope.binary.source import Source
from tests.binary.llvm import agreed, images_of
from tests.support.builders import Linux
from tests.support.tools import run, tool

SOURCE = """
int counter = 1; const int table[4] = {1};
static int own; int *const pointers[] = {&own, &own, &counter};
__attribute__((tls_model("initial-exec"))) __thread int slot;
WEAK int soft(void) { return slot + counter; }
HIDDEN int secret(void) { return 1; }
__attribute__((visibility("protected"))) int guarded(void) { return secret(); }
WEAK extern int maybe; int *maybe_address(void) { return &maybe; }
CALLS(outside)
"""
ARCHITECTURES = {
    "i686": "x86",
    "x86_64": "x86_64",
    "armv7l": "arm",
    "aarch64": "arm64",
    "aarch64_be": "arm64_be",
    "riscv64": "riscv64",
    "powerpc": "ppc",
    "ppc64le": "ppc64le",
    "s390x": "s390x",
}


def referenced(image, **fields):
    groups = [r for r in image.references if all(getattr(r, k) == v for k, v in fields.items())]
    return {name for group in groups for name in group.names}


def compile_c(tmp_path, *flags, source="int main(void) { return 0; }", compiler="gcc"):
    run(tool(compiler), "-xc", "-", "-o", tmp_path / "out", *flags, input=source)
    return tmp_path / "out"


@pytest.mark.parametrize("arch", ARCHITECTURES)
@pytest.mark.parametrize("style", ["gnu", "sysv,-z,pack-relative-relocs"])
def test_symbols_and_relocations(tmp_path, arch, style):
    if arch == "s390x":  # lld writes 4-byte SysV hash words where s390x's glibc reads 8
        style = style.replace("sysv", "both")
    flags = [f"-Wl,--hash-style={style}", *(["-mtp=cp15"] if arch == "armv7l" else [])]
    built = Linux(tmp_path, arch).library("libx.so", SOURCE, rpath="$ORIGIN:/opt", flags=flags)

    (image,) = agreed(built.path)

    assert (image.arch, image.kind, image.name) == (ARCHITECTURES[arch], Kind.LIBRARY, "libx.so")
    assert image.runpaths == ("$ORIGIN", "/opt")
    assert image.exports == {
        b"counter": Trait.DATA | Trait.MUTABLE,
        b"table": Trait.DATA,
        b"pointers": Trait.DATA,
        b"slot": Trait.DATA | Trait.MUTABLE | Trait.TLS,
        b"soft": Trait.WEAK,
        b"guarded": Trait.PROTECTED,
        b"maybe_address": 0,
    }
    assert image.data_sizes[b"table"] == 16
    assert image.referenced == {b"counter", b"slot", b"maybe", b"outside"}
    assert referenced(image, use=Use.CALL) == {b"outside"}
    assert referenced(image, use=Use.STATIC_TLS) == {b"slot"}
    assert referenced(image, weak=True) == {b"maybe"}
    assert image.tls_size == 4


@pytest.mark.parametrize("arch", ["i686", "powerpc", "x86_64", "aarch64_be"])
def test_a_table_of_ordinary_symbols(tmp_path, arch):
    """With no odd function in it, a table is read in a quicker way."""
    source = SOURCE.replace('__attribute__((visibility("protected")))', "")
    path = Linux(tmp_path, arch).library("libx.so", source, flags=["-Wl,--hash-style=gnu"]).path

    (image,) = agreed(path)

    assert (image.exports[b"soft"], image.exports[b"guarded"]) == (Trait.WEAK, 0)
    assert image.exports[b"counter"] == Trait.DATA | Trait.MUTABLE
    assert image.data_sizes.keys() == {b"counter", b"table", b"pointers", b"slot"}
    listing = run(tool("llvm-readelf"), "--dyn-relocations", path).stdout
    rows = [line.split() for line in listing.splitlines() if " R_" in line]
    assert list(image.relocation_order()) == [row[4].encode() for row in rows if len(row) > 4]


@pytest.mark.parametrize(
    ("place", "value", "traits", "is_looked_up"),
    [
        (4, b"\2", None, False),
        (5, b"\2", None, False),
        (6, bytes(2), Trait.ADDRESS_ONLY, True),
        (8, bytes(8), None, True),
    ],
    ids=["local", "hidden", "undefined", "at zero"],
)
def test_one_odd_function_among_ordinary_ones(tmp_path, place, value, traits, is_looked_up):
    source = "int odd(void) { return 1; } int usual(void) { return odd(); }"
    flags = ("-shared", "-fPIC", "-Wl,--hash-style=gnu")
    content = bytearray(compile_c(tmp_path, *flags, source=source).read_bytes())
    file = ElfFile(Source(bytes(content)))
    table = Dynamic(file, file.segment(PT_DYNAMIC)).offset(DT_SYMTAB, "the symbols")
    start = table + 24 * read_images(bytes(content))[0].symbol_names.index(b"odd") + place
    content[start : start + len(value)] = value

    (image,) = read_images(bytes(content))

    assert (image.exports.get(b"odd"), image.exports[b"usual"]) == (traits, 0)
    assert (b"odd" in image.referenced) is is_looked_up


def test_a_library_that_exports_nothing_still_has_references(linux):
    (image,) = agreed(linux.library("libx.so", "CALLS(outside)").path)

    assert (image.exports, image.referenced) == ({}, {b"outside"})


def test_versions(linux, tmp_path):
    (tmp_path / "map").write_text("V1 { global: f; }; V2 { global: f; local: *; } V1;")
    source = """int old(void) { return 1; } int new(void) { return 2; }
        __asm__(".symver old, f@V1"); __asm__(".symver new, f@@V2");"""
    core = linux.library("libcore.so", source, flags=[f"-Wl,--version-script={tmp_path}/map"])
    user = linux.library("libuser.so", "CALLS(f)", needs=[core])

    (definer,), (asker,) = agreed(core.path), agreed(user.path)

    found = {(v.name, v.hidden, v.oldest) for v in definer.versions[b"f"]}
    assert found == {("V1", True, True), ("V2", False, False)}
    assert [(v.library, v.version) for v in asker.version_needs] == [("libcore.so", "V2")]
    assert referenced(asker, version="V2", need=0) == {b"f"}


def test_section_headers_are_not_needed(linux):
    path = linux.library("libx.so", SOURCE).path
    (whole,) = images_of(path)
    run(tool("llvm-objcopy"), "--strip-sections", path)

    assert vars(images_of(path)[0]) == vars(whole)


def test_tables_that_patchelf_moved(linux):
    path = linux.library("libx.so", SOURCE).path
    (before,) = images_of(path)
    rpath = "$ORIGIN/" + "x" * 5000
    run(tool("patchelf"), "--force-rpath", "--set-rpath", rpath, path)
    run(tool("patchelf"), "--add-needed", "libnew.so", path)
    run(tool("patchelf"), "--set-soname", "libx-0123abcd.so", path)

    (image,) = agreed(path)

    assert (image.rpaths, image.runpaths, image.needs) == ((rpath,), None, (Need("libnew.so"),))
    assert (image.name, image.exports) == ("libx-0123abcd.so", before.exports)


@pytest.mark.parametrize(
    ("flag", "field"),
    [
        ("-Bsymbolic", "symbolic"),
        ("-z,now", "binds_now"),
        ("-z,nodlopen", "refuses_dlopen"),
        ("-z,nodefaultlib", "skips_default_paths"),
        ("-z,execstack", "executable_stack"),
    ],
)
def test_linker_flags(linux, flag, field):
    assert not getattr(images_of(linux.library("a.so").path)[0], field)
    assert getattr(images_of(linux.library("b.so", flags=[f"-Wl,{flag}"]).path)[0], field)


@pytest.mark.parametrize("flag", ["-pie", "-no-pie", "-static", "-static-pie"])
@pytest.mark.usefixtures("host_linux")
def test_executables(tmp_path, flag):
    (image,) = images_of(compile_c(tmp_path, flag))

    assert image.kind is Kind.EXECUTABLE
    assert (image.interpreter is None) == ("static" in flag)


def test_copy_relocation(linux, tmp_path):
    core = linux.library("libcore.so", "int shared = 1;")
    flags = ["--target=x86_64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-fno-pic", "-no-pie"]
    source = "extern int shared; int _start(void) { return shared; }"
    program = compile_c(tmp_path, *flags, "-xnone", core.path, source=source, compiler="clang")

    assert referenced(agreed(program)[0], use=Use.COPY) == {b"shared"}


def test_riscv_libc_and_its_abi(tmp_path):
    found = run(tool("riscv64-linux-gnu-gcc"), "-print-file-name=libc.so.6").stdout.strip()

    (image,) = agreed(tmp_path / found)

    assert (image.kind, image.float_abi) == (Kind.LIBRARY, "double")
    assert image.instruction_set.startswith("rv64i")


@pytest.mark.parametrize("objcopy", ["objcopy", "llvm-objcopy"])
@pytest.mark.parametrize(
    "source", [SOURCE, "const int only_data[999] = {1};"], ids=["code", "data"]
)
def test_a_debug_companion_is_inert(host_linux, objcopy, source):
    path = host_linux.library("libx.so", source, flags=["-g", "-nostdlib"]).path
    run(tool(objcopy), "--only-keep-debug", path)

    assert images_of(path)[0].kind is Kind.INERT


@pytest.mark.parametrize("machine", [190, 224, 247], ids=["cuda", "amdgpu", "bpf"])
def test_code_for_other_processors_is_inert(linux, machine):
    content = bytearray(linux.library("kernel.so", SOURCE).content)
    struct.pack_into("<H", content, 18, machine)

    assert read_images(bytes(content))[0].kind is Kind.INERT


def test_an_object_file_is_inert(tmp_path):
    path = compile_c(tmp_path, "-c", "--target=x86_64-linux-gnu", compiler="clang")

    assert images_of(path)[0].kind is Kind.INERT


def test_a_table_in_the_rest_of_a_segments_page_is_read(tmp_path):
    content = bytearray(Linux(tmp_path).library("liba.so", "int a(void) { return 1; }").content)
    file = ElfFile(Source(bytes(content)))
    symbols = Dynamic(file, file.segment(PT_DYNAMIC)).values[DT_SYMTAB]
    index = next(n for n, s in enumerate(file.segments) if s.type == PT_LOAD)
    (table,) = struct.unpack_from("<Q", content, 32)
    struct.pack_into("<QQ", content, table + 56 * index + 32, symbols, symbols)

    assert b"a" in read_images(bytes(content))[0].exports
