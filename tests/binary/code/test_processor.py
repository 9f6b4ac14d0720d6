import platform
import re
import sys

import pytest

import symscope
from symscope.binary.code import architecture, functions
from symscope.binary.code.features import FEATURES
from symscope.errors import InputError
from symscope.platforms.processors import PROCESSORS
from tests.binary.code.programs import (
    PORTABLE,
    dies_on_arm,
    dies_on_nehalem,
    findings,
    module,
    severities,
)
from tests.support import builders
from tests.support.tools import run, tool

RULE = "processor-too-new"
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it imports x86-64 modules")

KERNEL = "APART void kernel(void) { NEW(); }\n"
# Each with whether loading it runs the new instruction on a processor that lacks it.
START_UPS = {
    "directly": ("AT_LOAD(NEW())", True),
    "two calls down": (KERNEL + "APART void up(void) { kernel(); } AT_LOAD(up())", True),
    "after a test of something else": (
        KERNEL + "static volatile int n; AT_LOAD(if (n & 2) n = 7; kernel())",
        True,
    ),
    "on both sides of a test": (
        KERNEL + "static volatile int n; AT_LOAD(if (ASKS()) kernel(); else { n++; NEW(); })",
        True,
    ),
    "behind a test": (KERNEL + "AT_LOAD(if (ASKS()) kernel())", False),
    "behind a test in a function": (
        KERNEL + "APART int has(void) { return ASKS(); } AT_LOAD(if (has()) kernel())",
        False,
    ),
    "behind a remembered test": (
        KERNEL + "static volatile long long has; APART void look(void) { has = ASKS(); }\n"
        "APART void use(void) { if (!has) return; kernel(); } AT_LOAD(look(); use())",
        False,
    ),
    "through a chosen pointer": (
        KERNEL + 'APART void plain(void) { __asm__ volatile("nop"); }\n'
        "static void (*volatile chosen)(void) = kernel;\n"
        "AT_LOAD(if (!ASKS()) chosen = plain; chosen())",
        False,
    ),
}
SUMS = """EXPORT void add(float *a, float *b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }
EXPORT int bump(int *n) { return __atomic_add_fetch(n, 1, __ATOMIC_SEQ_CST); }\n"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_only_what_no_test_guards_is_an_error_on_every_system(system, level):
    names = {f"m{number}": case for number, case in enumerate(START_UPS.values())}
    built = [module(system, source, level, name=f"pkg.{n}") for n, (source, _) in names.items()]

    (found,) = findings(RULE, system.wheel("pkg", *built))

    assert found.severity == "error"
    assert found.imports == tuple(f"pkg.{name}" for name, (_, dies) in names.items() if dies)


@on_x86
@pytest.mark.parametrize("case", START_UPS)
def test_qemu_agrees_on_stripped_modules(host_linux, case):
    source, dies = START_UPS[case]
    built = module(host_linux, source, "-O2", "-s")

    assert dies_on_nehalem(built) is dies
    assert severities(RULE, host_linux.wheel("pkg", built)) == ["error"] * dies


@pytest.mark.parametrize("case", START_UPS)
def test_qemu_agrees_on_arm(tmp_path, case):
    source, dies = START_UPS[case]

    assert dies_on_arm(tmp_path, source, "cortex-a53", "-O2") is dies


@on_x86
@pytest.mark.parametrize(
    "dispatch",
    [
        'AT_LOAD(__builtin_cpu_init(); if (__builtin_cpu_supports("avx2")) fast(); else slow())',
        '__attribute__((target_clones("avx2", "default"))) void both(void) { WORK }\n'
        "AT_LOAD(both())",
    ],
)
def test_the_compilers_own_dispatch_is_quiet(host_linux, dispatch):
    source = """float a[64], b[64];
    #define WORK for (int i = 0; i < 64; i++) a[i] += b[i];
    __attribute__((target("avx2"))) APART void fast(void) { WORK }
    APART void slow(void) { WORK }
    """
    built = module(host_linux, source + dispatch, "-O3")

    assert not dies_on_nehalem(built)
    assert findings(RULE, host_linux.wheel("pkg", built)) == []


@on_x86
def test_the_exec_slot_runs_at_import_past_checks_for_failure(host_linux):
    source = """
    void *PyModuleDef_Init(void *), *PyDict_New(void);
    int PyModule_AddObject(void *, char *, void *);
    static int fill(void *module) {
        void *table = PyDict_New();
        if (!table || PyModule_AddObject(module, "table", table) < 0) return -1;
        __asm__ volatile("vpaddd %ymm1, %ymm2, %ymm3");
        return 0;
    }
    static struct { int kind; void *function; } slots[] = {{2, fill}, {0}};
    static struct { long base[5]; char *name; void *rest[3], *slots, *more[3]; } definition =
        {{1}, "ext", {0}, slots};
    EXPORT void *PyInit_ext(void) { return PyModuleDef_Init(&definition); }
    """
    built = host_linux.library(f"pkg/ext{host_linux.module_suffix}", source, flags=["-O2"])
    wheel = host_linux.wheel("pkg", built)

    (found,) = findings(RULE, wheel)
    assert dies_on_nehalem(built)
    assert found.headline == "pkg needs AVX2 (x86-64-v3), which x86-64-v2 lacks"
    assert re.search(r"`vpaddd ymm3, ymm2, ymm1` at 0x\w+ in fill", found.message)
    assert findings(RULE, wheel, cpu="x86-64-v3") == []
    outcomes = [
        [one.signal for one in symscope.run(wheel, imports="pkg.ext", cpu=cpu).runs]
        for cpu in ("x86-64-v2", "x86-64-v3")
    ]
    assert outcomes == [["SIGILL"], [None]]


@pytest.mark.parametrize(("slot", "expected"), [(85, ["error"]), (4, [])])
def test_python_3_15s_export_hook_hands_over_its_slots(linux, slot, expected):
    source = f"""static int fill(void *module) {{ NEW(); return 0; }}
    static struct {{ short id, flags; void *function; }} slots[] = {{{{{slot}, 2, fill}}, {{0}}}};
    EXPORT void *PyModExport_ext(void) {{ return slots; }}"""
    built = linux.library("pkg/ext.abi3.so", PORTABLE + source + "AT_LOAD(ASKS())")
    wheel = linux.wheel("pkg", built, tag="cp315-abi3-manylinux_2_28_x86_64")

    assert severities(RULE, wheel) == expected


def test_an_entry_point_may_hand_its_work_to_a_trampoline(linux):
    source = """APART void *work(void) { NEW(); return 0; }
    APART void *trampoline(void *(*body)(void)) { return body(); }
    EXPORT void *PyInit_ext(void) { return trampoline(work); } int asks(void) { return ASKS(); }"""
    built = linux.library(f"pkg/ext{linux.module_suffix}", PORTABLE + source)

    assert severities(RULE, linux.wheel("pkg", built)) == ["error"]


def test_mingws_runtime_leads_to_constructors_and_dllmain(windows, tmp_path):
    new = '__asm__ volatile("vzeroupper");'
    for name, source, expected in (
        ("one", f"struct S {{ S() {{ {new} }} }} s;", ["error"]),
        (
            "two",
            f'extern "C" int DllMain(void *, unsigned r, void *) {{ if (r == 1) {new} return 1; }}',
            ["error"],
        ),
        ("three", "int n;", []),
    ):
        entry = f'extern "C" __declspec(dllexport) void *PyInit_{name}() {{ return 0; }}'
        (tmp_path / "a.cpp").write_text(source + entry)
        run(
            tool("x86_64-w64-mingw32-g++"),
            "-O2",
            "-s",
            "-shared",
            "a.cpp",
            "-o",
            "a.dll",
            cwd=tmp_path,
        )
        built = builders.Built(f"{name}/{name}.pyd", tmp_path / "a.dll")

        assert severities(RULE, windows.wheel(name, built)) == expected


def test_the_tables_that_visual_cxxs_runtime_walks_are_followed(windows):
    source = """typedef void (*F)(void);
    APART void construct(void) { NEW(); }
    static F table[] = {0, construct, 0};
    APART void initterm(F *at, F *end) { for (; at != end; at++) if (*at) (*at)(); }
    AT_LOAD(initterm(table, table + 2))"""

    assert severities(RULE, windows.wheel("pkg", module(windows, source))) == ["error"]


def test_a_whole_file_for_a_newer_processor_is_a_warning(system):
    is_x86 = system.arch == "x86_64"
    newer, cpu = ("-march=haswell", "x86-64-v3") if is_x86 else ("-march=armv9-a", "armv9-a")
    source = SUMS + "int _fltused;"
    wheel = system.wheel("pkg", module(system, source, "-O2", newer))
    older = None if is_x86 else "armv8-a"

    assert severities(RULE, wheel, cpu=older) == ["warning"]
    assert severities(RULE, wheel, cpu=cpu) == []


def test_a_wide_kernel_does_not_raise_the_level_of_a_file_that_dispatches(linux):
    plain = "".join(f"EXPORT float plain{n}(float x) {{ return x * x; }}" for n in range(30))
    wide = 'EXPORT void wide(void) { __asm__ volatile("vpaddd %zmm1, %zmm2, %zmm3"); }'
    source = f"{plain} {wide} EXPORT int has(void) {{ return ASKS(); }}"

    (found,) = findings(RULE, linux.wheel("pkg", module(linux, source, "-O1", "-mavx")))

    assert "needs AVX (x86-64-v3)" in found.headline


def test_many_kernels_behind_a_test_are_no_whole_file(system):
    kernels = "".join(f"EXPORT void kernel{n}(void) {{ NEW(); }}" for n in range(30))
    plain = "".join(f"EXPORT float plain{n}(float x) {{ return x * x; }}" for n in range(5))
    source = f"{kernels} {plain} int _fltused; EXPORT int has(void) {{ return ASKS(); }}"
    cpu = "armv8-a" if system.arch != "x86_64" else None

    assert findings(RULE, system.wheel("pkg", module(system, source, "-O1")), cpu=cpu) == []


@pytest.mark.parametrize(
    "source",
    [
        'EXPORT void sum(void) { NEW(); } EXPORT const char *file = "/proc/self/auxv";',
        "".join(f"EXPORT void sum{n}_avx512(void) {{ NEW(); }}" for n in range(10)),
        KERNEL + "extern int level; static void *pick(void) { return level ? kernel : 0; }\n"
        'void sum(void) __attribute__((ifunc("pick")));',
    ],
)
def test_kernels_that_are_chosen_elsewhere_are_no_whole_file(linux, source):
    assert findings(RULE, linux.wheel("pkg", module(linux, source))) == []


def test_a_variant_is_quiet_unless_its_package_always_loads_it(linux):
    built = module(linux, "AT_LOAD(NEW())", name="pkg._core_avx512")
    chosen = "import os\nif os.cpu_count() > 4:\n    from . import _core_avx512\n"

    assert severities(RULE, linux.wheel("pkg", built, files={"pkg/__init__.py": chosen})) == []
    always = "try:\n    from . import _core_avx512\nexcept ImportError:\n    pass\n"
    wheel = linux.wheel("pkg", built, files={"pkg/__init__.py": always})
    assert severities(RULE, wheel, imports="pkg") == ["error"]
    assert severities(RULE, wheel) == ["error"]


def test_a_package_that_checks_the_processor_is_an_error_only_on_a_named_one(linux):
    wheel = linux.wheel("pkg", module(linux, "AT_LOAD(NEW())"), files={"pkg/_cpu_check.py": ""})

    assert severities(RULE, wheel) == ["warning"]
    assert severities(RULE, wheel, cpu="x86-64-v2") == ["error"]


@on_x86
def test_the_level_in_a_files_notes_counts(host_linux):
    wheel = host_linux.wheel("pkg", module(host_linux, "", "-Wl,-z,x86-64-v3"))

    (found,) = findings(RULE, wheel)
    assert (found.severity, found.evidence[0].split(" ", 1)[1]) == (
        "error",
        "declares that it needs x86-64-v3",
    )
    assert findings(RULE, wheel, cpu="x86-64-v3") == []


X86_SAMPLES = {
    "SSE3": "movddup xmm0, xmm1",
    "SSSE3": "palignr xmm0, xmm1, 1",
    "POPCNT": "popcnt eax, ecx",
    "SSE4.1": "roundsd xmm0, xmm1, 9",
    "SSE4.2": "crc32 eax, ecx",
    "AES": "aesenc xmm0, xmm1",
    "CMPXCHG16B": "lock cmpxchg16b [rsp]",
    "PCLMUL": "pclmulqdq xmm0, xmm1, 0",
    "MOVBE": "movbe eax, [rsp]",
    "AVX": "vmovups [rsp], xmm9",
    "F16C": "vcvtph2ps xmm0, xmm1",
    "BMI1": "andn eax, eax, ecx",
    "BMI2": "shlx rax, rcx, rdx",
    "FMA": "vfmadd213sd xmm0, xmm1, xmm2",
    "ADX": "adcx eax, ecx",
    "AVX2": "vpbroadcastq xmm0, xmm1",
    "SSE4a": "extrq xmm0, xmm1",
    "SHA": "sha1msg1 xmm0, xmm1",
    "AVX-512": "vpbroadcastq xmm0, rax",
}
ARM_SAMPLES = {
    "LSE": "casal x0, x1, [sp]",
    "RDM": "sqrdmlah v0.4s, v1.4s, v2.4s",
    "RCPC": "ldapr x0, [sp]",
    "FP16": "fadd h0, h1, h2",
    "PAuth": "pacia x0, x1",
    "JSCVT": "fjcvtzs w0, d0",
    "DotProd": "udot v0.4s, v1.16b, v2.16b",
    "RCPC2": "ldapur x0, [sp, 8]",
    "SHA3": "eor3 v0.16b, v1.16b, v2.16b, v3.16b",
    "I8MM": "smmla v0.4s, v1.16b, v2.16b",
    "BF16": "bfdot v0.4s, v1.8h, v2.8h",
    "SVE": "cntd x0",
    "MOPS": "setp [x0]!, x1!, x2",
}


@pytest.mark.parametrize("arch", ["x86_64", "arm64"])
def test_each_feature_is_named_as_the_assembler_has_it(tmp_path, arch):
    samples = X86_SAMPLES if arch == "x86_64" else ARM_SAMPLES
    linux = builders.Linux(tmp_path, arch.replace("arm64", "aarch64"))
    flag = "-masm=intel" if arch == "x86_64" else "-march=armv9.3-a+sha3+fp16"
    wheels = [
        linux.wheel(f"p{n}", module(linux, f'AT_LOAD(__asm__("{text}"))', flag, name=f"p{n}.ext"))
        for n, text in enumerate(samples.values())
    ]

    found = findings(RULE, *wheels, cpu="x86-64" if arch == "x86_64" else "armv8-a")

    named = {
        finding.headline.split()[0]: finding.headline.split()[2].rstrip(",") for finding in found
    }
    assert named == {f"p{n}": feature for n, feature in enumerate(samples)}
    assert samples.keys() == FEATURES[arch].keys()


@pytest.mark.parametrize("name", [n for n, p in PROCESSORS.items() if p.arch == "arm64"])
def test_each_arm_level_has_what_the_assembler_gives_it(tmp_path, name):
    (tmp_path / "all.s").write_text("\n".join(ARM_SAMPLES.values()))
    flag = f"-march={name}" if name.startswith("arm") else f"-mcpu={name}"
    errors = run(tool("clang"), "--target=aarch64", flag, "-c", "all.s", cwd=tmp_path, check=False)
    refused = set(map(int, re.findall(r"all.s:(\d+):\d+: error", errors.stderr)))

    accepted = {feature for line, feature in enumerate(ARM_SAMPLES, 1) if line not in refused}
    assert accepted == set(PROCESSORS[name].features)


@pytest.mark.parametrize("cpu", ["pentium", "armv8-a"])
def test_a_processor_that_is_unknown_or_of_another_kind_is_refused(linux, cpu):
    with pytest.raises(InputError, match=cpu):
        symscope.check(linux.wheel("pkg", linux.extension("pkg.ext")), cpu=cpu)


def test_code_that_was_not_read_is_unchecked(linux, monkeypatch):
    wheel = linux.wheel("pkg", module(linux, "AT_LOAD(NEW())"))

    def unchecked():
        return [item.id for item in symscope.check(wheel, cache=False).unchecked]

    with monkeypatch.context() as patch:
        patch.setattr(functions, "MOST_INSTRUCTIONS", 3)
        assert unchecked() == ["code:unread"]
    architecture.disassembler.cache_clear()
    monkeypatch.setitem(sys.modules, "capstone", None)
    assert unchecked() == ["code:no-disassembler"]


def test_the_settings_may_name_the_processor(linux, tmp_path):
    settings = tmp_path / "pyproject.toml"
    settings.write_text('[tool.symscope]\ncpu = "x86-64-v4"\n')
    wheel = linux.wheel("pkg", module(linux, "AT_LOAD(NEW())"))
    arm = builders.Linux(tmp_path, "aarch64")

    assert severities(RULE, wheel, config=settings) == []
    assert severities(RULE, wheel, config=settings, cpu="x86-64-v3") == ["error"]
    assert severities(RULE, arm.wheel("pkg", module(arm, "AT_LOAD(NEW())")), config=settings)


def test_a_choice_in_python_is_quiet_if_it_has_a_plain_alternative(linux):
    fast, plain = module(linux, "AT_LOAD(NEW())", name="pkg._fast"), linux.extension("pkg._plain")
    choice = "import cpufeature\nif cpufeature.has('avx'):\n    from . import _fast\n"
    both = {"pkg/__init__.py": choice + "else:\n    from . import _plain\n"}

    assert severities(RULE, linux.wheel("pkg", fast, plain, files=both)) == []
    assert severities(RULE, linux.wheel("pkg", fast, files={"pkg/__init__.py": choice})) == [
        "warning"
    ]
