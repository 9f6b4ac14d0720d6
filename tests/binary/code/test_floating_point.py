import platform

import pytest

from tests.binary.code.programs import findings, imported, module, severities
from tests.support.tools import run

RULE = "floating-point-mode"
SET = "APART void flush(void) { SET_MODE(GET_MODE() | FLUSH); }\n"
# Each with whether subnormals are zero afterwards.
START_UPS = {
    "set": ("AT_LOAD(SET_MODE(GET_MODE() | FLUSH))", True),
    "set in a function": (SET + "AT_LOAD(flush())", True),
    "set if the processor can": (
        "AT_LOAD(if (ASKS() < 2 + !ASKS()) SET_MODE(GET_MODE() | FLUSH))",
        True,
    ),
    "restored": (
        "AT_LOAD(long long old = GET_MODE(); SET_MODE(old | FLUSH); SET_MODE(old))",
        False,
    ),
    "restored by the caller": (
        SET + "AT_LOAD(long long old = GET_MODE(); flush(); SET_MODE(old))",
        False,
    ),
    "cleared": ("AT_LOAD(SET_MODE(GET_MODE() & ~FLUSH))", False),
    "on request": (SET + "static volatile int asked; AT_LOAD(if (asked) flush())", False),
    "not at load": (SET + "EXPORT void later(void) { flush(); }", False),
}
# Computed as it runs, since the compiler would fold constants before the import.
FLUSHES = "import sys; print(sys.float_info.min / float(len('four')) == 0)"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_only_a_lasting_change_at_load_counts_on_every_system(system, level):
    names = {f"m{number}": case for number, case in enumerate(START_UPS.values())}
    built = [module(system, source, level, name=f"pkg.{n}") for n, (source, _) in names.items()]

    (found,) = findings(RULE, system.wheel("pkg", *built))

    assert found.severity == "warning"
    assert found.imports == tuple(f"pkg.{name}" for name, (_, lasts) in names.items() if lasts)


@pytest.mark.parametrize("case", START_UPS)
def test_a_real_import_agrees(host_linux, case):
    source, lasts = START_UPS[case]
    built = module(host_linux, source, "-O2", "-s")

    assert imported(built, FLUSHES).stdout == f"{lasts}\n"
    assert severities(RULE, host_linux.wheel("pkg", built)) == ["warning"] * lasts


@pytest.mark.parametrize(
    ("part", "headline", "flag"),
    [("crtfastmath.o", "flushes subnormal", "-ffast-math"), ("crtprec64.o", "precision", "-mpc64")],
)
def test_the_compilers_own_constructors(host_linux, part, headline, flag):
    if "prec" in part and platform.machine() != "x86_64":
        pytest.skip("only the x87 has a precision to set")
    linked = run("gcc", f"-print-file-name={part}").stdout.strip()

    (found,) = findings(RULE, host_linux.wheel("pkg", module(host_linux, "", linked, "-s")))

    assert headline in found.headline
    assert flag in found.fix


def test_rounding_through_the_c_library(host_linux):
    source = "#include <fenv.h>\nAT_LOAD(fesetround(FE_UPWARD); %s)"
    kept = module(host_linux, source % "", "-lm")
    restored = module(host_linux, source % "fesetround(FE_TONEAREST)", "-lm")

    assert imported(kept, "print(1.0 + 1e-30 * len('a') > 1)").stdout == "True\n"
    assert severities(RULE, host_linux.wheel("pkg", kept)) == ["warning"]
    assert severities(RULE, host_linux.wheel("pkg", restored)) == []


def test_a_library_that_was_named_is_a_warning_though_no_import_loads_it(linux):
    built = module(linux, START_UPS["set"][0])
    library = built.path.with_name("libfast.so")
    library.write_bytes(built.content)

    assert severities(RULE, library) == ["warning"]
