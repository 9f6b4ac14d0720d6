"""C for any system and architecture, and judges that really run it."""

import signal
import sys

import symscope
from tests.support import builders
from tests.support.tools import run, tool

# NEW() is an instruction that no default processor has. ASKS() asks the processor.
# AT_LOAD(body) runs as a constructor, or as DllMain.
PORTABLE = r"""
#ifdef __x86_64__
#define NEW() __asm__ volatile("vpaddd %zmm1, %zmm2, %zmm3")
#define ASKS() ({ unsigned a = 7, b, c = 0, d; \
    __asm__ volatile("cpuid" : "+a"(a), "=b"(b), "+c"(c), "=d"(d)); b >> 16 & 1; })
#define GET_MODE() ({ unsigned m; __asm__ volatile("stmxcsr %0" : "=m"(m)); m; })
#define SET_MODE(v) ({ unsigned m = (v); __asm__ volatile("ldmxcsr %0" : : "m"(m)); })
#define FLUSH 0x8040
#else
#define NEW() __asm__ volatile(".inst 0x04a20020")
#define ASKS() ({ unsigned long long r; \
    __asm__ volatile("mrs %0, id_aa64pfr0_el1" : "=r"(r)); (int)(r >> 32 & 1); })
#define GET_MODE() ({ unsigned long long m; __asm__ volatile("mrs %0, fpcr" : "=r"(m)); m; })
#define SET_MODE(v) __asm__ volatile("msr fpcr, %0" : : "r"((unsigned long long)(v)))
#define FLUSH (1 << 24)
#endif
#define APART __attribute__((noinline)) static
#ifdef _WIN32
#define AT_LOAD(body) int DllMain(void *h, int why, void *r) { if (why == 1) { body; } return 1; }
#else
#define AT_LOAD(body) __attribute__((constructor)) static void at_load(void) { body; }
#endif
"""


def module(system, source, *flags, name="pkg.ext", **options):
    is_windows = isinstance(system, builders.Windows)
    entry = ["/entry:DllMain"] if is_windows and "AT_LOAD" in source else []
    return system.extension(name, PORTABLE + source, flags=[*flags, *entry], **options)


def findings(rule, *targets, **options):
    return [f for f in symscope.check(targets, **options).findings if f.rule == rule]


def severities(rule, *targets, **options):
    return [finding.severity for finding in findings(rule, *targets, **options)]


def imported(built, code="", emulator=()):
    """Really import a module of the host's, and then run some code."""
    name = built.path.name.partition(".")[0]
    command = [*emulator, sys.executable, "-S", "-c", f"import {name}\n{code}"]
    return run(*command, cwd=built.path.parent, check=False)


def dies_on_nehalem(built):
    status = imported(built, emulator=[tool("qemu-x86_64"), "-cpu", "Nehalem"]).returncode
    assert status in (0, -signal.SIGILL)
    return bool(status)


def dies_on_arm(folder, source, model, *flags):
    """Run the constructor of AT_LOAD in a static program."""
    start = r'void _start(void) { at_load(); __asm__("mov x8, 93\n mov x0, 0\n svc 0"); }'
    (folder / "main.c").write_text(builders.PRELUDE + PORTABLE + source + start)
    target = ("--target=aarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-static")
    run(tool("clang"), *target, *flags, "main.c", "-o", "main", cwd=folder)
    status = run(tool("qemu-aarch64"), "-cpu", model, "main", cwd=folder, check=False).returncode
    assert status in (0, -signal.SIGILL)
    return bool(status)
