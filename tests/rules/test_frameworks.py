"""What modules expect of NumPy, Cython, cffi and pybind11, built with the real ones."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest

import symscope
from tests.inputs.places import VERSION, write
from tests.support.builders import PYTHON, Linux, MacOS, Windows
from tests.support.environments import RealEnvironment, commands
from tests.support.results import only, verdicts
from tests.support.tools import run, tool
from tests.support.wheels import pack, published, unpack

# What `import_array` of NumPy 1 leaves in a module.
IMPORT_ARRAY = """
void *PyImport_ImportModule(const char *); void *PyErr_Format(void *, const char *, ...);
EXPORT int start(unsigned running) {
    PyImport_ImportModule("numpy.core._multiarray_umath");
    PyImport_ImportModule("module compiled against ABI version 0x%x");
    if (running < LEVEL)
        PyErr_Format(0, "module compiled against API version 0x%x", LEVEL, running);
    return !PyImport_ImportModule("numpy.core.multiarray failed to import");
}
"""
PYBIND11_ARRAYS = """
void *PyImport_ImportModule(const char *);
EXPORT void use(void) { PyImport_ImportModule("numpy.core.multiarray");
PyImport_ImportModule("_ARRAY_API"); }
"""
PYTHON_DLL = "EXPORT void PyImport_ImportModule(void) {} EXPORT void PyErr_Format(void) {}"


def numpy(version):
    return pack("wheels", "numpy", {"numpy/__init__.py": ""}, version=version)


@pytest.fixture(params=["x86_64", "aarch64", "macos", "windows"])
def numpy_user(request, tmp_path):
    kind = {"macos": MacOS, "windows": Windows}.get(request.param)
    build = kind(tmp_path) if kind else Linux(tmp_path, request.param)
    needs = [build.library(f"python{PYTHON}.dll", PYTHON_DLL)] if kind is Windows else []

    def wheel(source, requires="numpy"):
        ext = build.extension("pkg.ext", source, needs=needs)
        return build.wheel("pkg", ext, requires=[requires])

    return wheel


def test_a_build_for_numpy_1(numpy_user):
    wheel = numpy_user(IMPORT_ARRAY.replace("LEVEL", "16"))

    def beside(version):
        return verdicts(symscope.check(wheel, with_=numpy(version)))

    assert beside("2.0.0") == beside("1.22.4") == [("error", "numpy-abi")]
    assert beside("1.23.0") == beside("1.26.4") == []


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python has no NumPy before 1.26")
@pytest.mark.parametrize(
    ("requires", "expected"),
    [("numpy>=1.25", ["error"]), ("numpy>=1.25,<2", []), ("numpy<2", ["warning"])],
)
def test_a_wheel_alone_is_held_to_what_it_requires(numpy_user, requires, expected):
    wheel = numpy_user(IMPORT_ARRAY.replace("LEVEL", "17"), requires)

    assert verdicts(symscope.check(wheel)) == [(severity, "numpy-abi") for severity in expected]


def test_a_binding_that_makes_no_test_imports_and_misreads(numpy_user):
    wheel = numpy_user(PYBIND11_ARRAYS)

    assert verdicts(symscope.check(wheel, with_=numpy("2.2.0"))) == [("warning", "numpy-abi")]
    assert verdicts(symscope.check(wheel, with_=numpy("1.26.4"))) == []


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python has no NumPy before 1.26")
@pytest.mark.parametrize(
    ("other", "pin"), [("numpy", "<2"), ("numpy<1.25", "<1.25"), ("numpy>=2", None)]
)
def test_the_numpy_that_is_advised_suits_the_other_packages(host_linux, other, pin):
    ext = host_linux.extension("pkg.ext", IMPORT_ARRAY.replace("LEVEL", "16"))
    neighbour = pack("wheels", "other", {"other.py": ""}, requires=[other])
    env = RealEnvironment("env", host_linux.wheel("pkg", ext), neighbour, numpy("2.2.0"))

    remedy = only(symscope.check(env), "numpy-abi").remedies[0]

    assert remedy.command == (pin and f"uv pip install --python env/bin/python 'numpy{pin}'")


def test_cythons_value_error_gets_past_except_import_error(linux):
    words = ("flatiter", "broadcast", "size changed, may indicate binary incompatibility")
    calls = "".join(f'PyImport_ImportModule("{word}");' for word in words)
    cython = linux.extension(
        "old.ext", IMPORT_ARRAY.replace("LEVEL", "16") + f"EXPORT void t(void) {{{calls}}}"
    )
    old = linux.wheel("old", cython, files={"old/__init__.py": "from . import ext"})

    def failing(kind):
        init = f"try:\n import old\nexcept {kind}:\n pass"
        user = pack("wheels", "user", {"user.py": init})
        return [f.imports for f in symscope.check(user, with_=[old, numpy("2.0.0")]).findings]

    assert (failing("ImportError"), failing("Exception")) == ([("user",)], [])


def test_a_package_for_which_numpy_is_an_extra_imports_it_late(numpy_user):
    wheel = numpy_user(IMPORT_ARRAY.replace("LEVEL", "16"), "numpy; extra == 'all'")

    assert verdicts(symscope.check(wheel, with_=numpy("2.0.0"))) == [("warning", "numpy-abi")]


def fetched(requirement, host_linux):
    return published(requirement, host_linux.platform_tag, VERSION)


def compiled(source, *flags):
    """The bytes of the extension module that a C or C++ file makes."""
    compiler = tool("g++" if source.suffix == ".cpp" else "gcc")
    include = f"-I{sysconfig.get_path('include')}"
    run(compiler, "-shared", "-fPIC", include, *flags, source, "-o", source.with_suffix(".so"))
    return source.with_suffix(".so").read_bytes()


@pytest.mark.real_wheels
@pytest.mark.parametrize("cython", ["3.0.12", "3.2.1", "3.3.2"])
def test_cython_functions_that_are_gone_or_changed(host_linux, tmp_path, cython):
    tools = unpack(tmp_path / "tools", fetched(f"cython=={cython}", host_linux))
    # Enough text for a later Cython to compress its table.
    padding = "".join(f"a_long_name_to_repeat_{n} = {n}\n" for n in range(40))

    def package(name, source, declarations="", version="1.0"):
        files = {"__init__.py": "", "core.pyx": source + padding, "core.pxd": declarations}
        folder = write(tmp_path / "source" / name, files)
        variables = os.environ | {"PYTHONPATH": str(tools)}
        run(sys.executable, "-m", "cython", "-3", "core.pyx", "-I..", cwd=folder, env=variables)
        module = {
            f"{name}/core.so": compiled(folder / "core.c", "-O1" if name == "user" else "-O0")
        }
        return host_linux.wheel(name, files=module, version=version)

    def provider(version, *functions):
        source = "".join(f"cdef {function}: return 1\n" for function in functions)
        return package("base", source, "".join(f"cdef {f}\n" for f in functions), version)

    kept = ("int first(int a)", "int zeta(int a)", "int alpha(int a)")
    same = provider("1.0", *kept, "int middle(int a)", "long scale(long a, char b)")
    uses = "x = first(1) + zeta(1) + alpha(1) + middle(1) + scale(1, 2)\n"
    user = package("user", f"from base.core cimport *\n{uses}")
    gone = provider("2.0", *kept, "int renamed(int a)", "long scale(long a, char b)")
    changed = provider("3.0", *kept, "int middle(int a)", "long scale(long a, short b)")

    for index, base in enumerate([same, gone, changed]):
        env = RealEnvironment(f"env{index}", user, base)
        assert bool(env.error_of("import user.core")) == (base is not same)
        assert verdicts(symscope.check(env)) == [("error", "cython-import")] * (base is not same)


@pytest.mark.real_wheels
def test_a_cffi_module_needs_its_backend(host_linux, tmp_path):
    tools = [fetched(name, host_linux) for name in ("cffi==2.0.0", "pycparser==2.22")]
    env = RealEnvironment("env", *tools)
    emit = "import cffi; f = cffi.FFI(); f.set_source('pkg.ext', ''); f.emit_c_code('ext.c')"
    assert env.error_of(emit) is None
    wheel = host_linux.wheel("pkg", files={"pkg/ext.so": compiled(Path("ext.c").absolute())})
    env.install(wheel)
    bare = RealEnvironment("bare", wheel)

    assert (env.error_of("import pkg.ext"), verdicts(symscope.check(env))) == (None, [])
    assert "_cffi_backend" in bare.error_of("import pkg.ext")
    finding = only(symscope.check(bare), "missing-module")
    assert commands(finding) == ["uv pip install --python bare/bin/python cffi"]


@pytest.mark.real_wheels
def test_one_type_in_two_pybind11_modules(host_linux, tmp_path):
    headers = unpack(tmp_path / "tools", fetched("pybind11==2.13.6", host_linux))

    def module(extra=""):
        source = f"""#include <pybind11/pybind11.h>
            namespace geo {{ struct Point {{}}; }}
            PYBIND11_MODULE(ext, m) {{ pybind11::class_<geo::Point>(m, "Point"{extra}); }}"""
        write(tmp_path, {"ext.cpp": source})
        return compiled(
            tmp_path / "ext.cpp", f"-I{headers}/pybind11/include", "-fvisibility=hidden"
        )

    shared, local = module(), module(", pybind11::module_local()")
    run(tool("llvm-strip"), write(tmp_path, {"stripped.so": shared}) / "stripped.so")
    stripped = (tmp_path / "stripped.so").read_bytes()

    for index, (other, expected) in enumerate(
        [(shared, ["error"]), (local, []), (stripped, ["warning"])]
    ):
        pair = [
            host_linux.wheel(n, files={f"{n}/ext.so": m}) for n, m in (("a", shared), ("b", other))
        ]
        env = RealEnvironment(f"env{index}", *pair)
        findings = [f for f in symscope.check(env).findings if f.rule == "duplicate-type"]
        assert bool(env.error_of("import a.ext, b.ext")) == bool(expected)
        assert [finding.severity for finding in findings] == expected


@pytest.mark.real_wheels
def test_what_follows_a_packed_table_is_no_entry_of_it():
    wheels = [published(r, "macosx_14_0_arm64", "3.12") for r in ("thinc==10.0.0", "blis==1.3.4")]

    assert "cython-import" not in {finding.rule for finding in symscope.check(wheels).findings}
