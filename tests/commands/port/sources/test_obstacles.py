import pytest

from symscope.commands.port.sources.obstacles import RULES

X86_ONLY = """
string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" cpu)
if(cpu MATCHES "^(x86_64|amd64)$")
  set(KERNEL avx.c)
endif()
if(NOT KERNEL)
  message(FATAL_ERROR "no kernel for ${cpu}")
endif()
"""
OPTIONAL = {"fast/CMakeLists.txt": X86_ONLY}
BEHIND_OPTION = 'option(FAST "" OFF)\nif(FAST)\nadd_subdirectory(fast)\nendif()'


def ids(found):
    return [finding.id for finding in found.findings]


def test_rules_are_documented():
    assert all(rule.info.summary and rule.info.description for rule in RULES)


def test_processor_is_followed_through_variables(cmake):
    [finding] = cmake(X86_ONLY).findings

    assert finding.id == "unsupported-processor:CMakeLists.txt"
    assert "CMakeLists.txt:6 fails: no kernel for riscv64" in finding.message
    assert not cmake(X86_ONLY, platform="win_amd64").findings


def test_option_that_is_off_hides_its_folder(cmake):
    assert not cmake(BEHIND_OPTION, OPTIONAL).findings
    assert cmake(BEHIND_OPTION, OPTIONAL, "[tool.scikit-build.cmake.define]\nFAST = true").findings


@pytest.mark.parametrize(
    ("script", "warns"),
    [
        ("run(['cmake', '-DFAST=ON'])", True),
        ("run(['cmake', '--preset', 'wheel'])", True),
        ("if os.environ.get('FAST'):\n    run(['cmake', '-DFAST=ON'])", False),
    ],
)
def test_setup_py_configures_cmake(survey, script, warns):
    presets = """{"configurePresets": [{"name": "wheel", "inherits": "base"},
                 {"name": "base", "cacheVariables": {"FAST": true}}]}"""
    files = {"setup.py": script, "CMakeLists.txt": BEHIND_OPTION, "CMakePresets.json": presets}

    assert bool(survey(files | OPTIONAL).findings) == warns


@pytest.mark.parametrize(
    "text",
    [
        f"function(unused)\n{X86_ONLY}endfunction()",
        f"if(UNIX)\nreturn()\nendif()\n{X86_ONLY}",
        f"check_c_compiler_flag(-mrvv KERNEL)\n{X86_ONLY}",
        "if(NOT SDK)\nmessage(FATAL_ERROR everywhere)\nendif()",
    ],
)
def test_errors_that_are_not_the_processors(cmake, text):
    assert not cmake(text).findings


def test_processor_in_setup_py(survey):
    script = """
        import platform
        cpu = platform.machine().lower()
        if cpu not in ("x86_64", "aarch64"):
            raise RuntimeError("unsupported")
    """
    assert ids(survey({"setup.py": script})) == ["unsupported-processor:setup.py"]


def test_processor_in_meson(survey):
    files = {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "mesonpy"',
        "meson.build": "cpu = host_machine.cpu_family()  # it's (\nsubdir('src')",
        "src/meson.build": "if cpu in [\n'x86_64']\nelif cpu == 'arm'\nelse\nerror('no')\nendif",
    }
    [finding] = survey(files).findings

    assert "src/meson.build:5 fails: no" in finding.message
    assert not survey(files, "manylinux_2_31_armv7l").findings


def test_imports_of_setup_py(survey):
    script = """
        import os, sys, helper, yaml, Cython.Build, pkg_resources
        try:
            import optional
        except ImportError:
            pass
        if sys.platform == "win32":
            import win32api
        class Test(Command):
            def run(self):
                import pytest
        class Build(build_ext):
            def run(self):
                import sklearn
    """
    requires = '[build-system]\nrequires = ["setuptools", "PyYAML", "cython"]'
    found = survey({"setup.py": script, "helper.py": "import numpy", "pyproject.toml": requires})

    assert found.build_imports == ("numpy", "scikit-learn")
    assert "helper.py:1" in found.findings[1].message  # after that of pkg_resources


@pytest.mark.parametrize(
    ("ending", "imports"),
    [
        ("OUTPUT_VARIABLE out)", ("numpy",)),
        ("RESULT_VARIABLE bad)\nif(bad)\nmessage(FATAL_ERROR no)\nendif()", ("numpy",)),
        ("RESULT_VARIABLE bad)\nif(bad)\nset(NUMPY OFF)\nendif()", ()),
        ("OUTPUT_VARIABLE out ERROR_QUIET)", ()),
    ],
)
def test_cmake_runs_python(cmake, ending, imports):
    text = 'execute_process(COMMAND ${Python_EXECUTABLE} -c "import yaml; import numpy" ' + ending

    assert cmake(text).build_imports == imports


def test_shared_modules_are_one_finding(cmake):
    text = """
        pybind11_add_module(core SHARED a.cpp)
        pybind11_add_module(extra SHARED b.cpp)
        target_link_libraries(extra PRIVATE core)
    """
    [finding] = cmake(text).findings

    assert "change SHARED to MODULE for extra\n" in finding.fix
    assert "core is linked to, so it cannot simply become a MODULE" in finding.fix
    assert not cmake(text, platform="win_arm64").findings
    assert ids(cmake(text.replace("SHARED", "MODULE"))) == ["module-library-linked:core"]


@pytest.mark.parametrize(
    ("components", "warns"),
    [
        ("Development", True),
        ("Development.Module", False),
        ("Development.Module OPTIONAL_COMPONENTS Development.Embed", False),
    ],
)
def test_required_components(cmake, components, warns):
    assert bool(cmake(f"find_package(Python REQUIRED COMPONENTS {components})").findings) == warns


def test_checkout_name(cmake):
    found = cmake("""
        get_filename_component(folder ${CMAKE_SOURCE_DIR} NAME)
        if(NOT folder STREQUAL "Demo")
          message(FATAL_ERROR "rename it")
        endif()
    """)

    assert (found.checkout_name, ids(found)) == ("Demo", ["checkout-directory-name:Demo"])


@pytest.mark.parametrize(
    ("requirement", "pin", "warns"),
    [
        ("torch>=2.13", "", True),
        ("torch>=2.13,<3", "", False),
        ("torch>=2.13,<3", 'TORCH_VERSION = "2.13.0"', True),
        ("torch==2.13.*", 'TORCH_VERSION = "2.13.0"', False),
    ],
)
def test_loose_pin(cmake, requirement, pin, warns):
    found = cmake("find_package(Torch)", {"pins.py": pin}, dependencies=[requirement, "numpy"])

    assert found.compiled_against == ("torch",)
    assert found.pins == ({"torch": "2.13.0"} if pin else {})
    assert ids(found) == ["loose-build-pin:torch"] * warns


@pytest.mark.parametrize("text", ["if(A)", "endif()", "set(A", 'set(A "b)', "if(A)\n" * 3000])
def test_unparsable_file_is_unchecked(cmake, text):
    assert [one.files for one in cmake(text).unchecked] == [("CMakeLists.txt",)]


def test_missing_submodule_is_unchecked(cmake):
    [unchecked] = cmake("add_subdirectory(vendor)").unchecked

    assert unchecked.files == ("vendor/CMakeLists.txt",)


def test_recursion_ends(cmake):
    assert not cmake("macro(f)\nf()\nf()\nendmacro()\nf()\nadd_subdirectory(.)").findings


def test_two_processor_tests_in_one_file_have_their_own_ids(cmake):
    assert len(set(ids(cmake(X86_ONLY * 2)))) == 2


def test_a_long_loop_is_followed_to_its_end(cmake):
    names = " ".join([*(f"cpu{number}" for number in range(100)), "riscv64"])

    found = cmake(f"""
        foreach(name {names})
          if(CMAKE_SYSTEM_PROCESSOR STREQUAL name)
            message(FATAL_ERROR "unsupported")
          endif()
        endforeach()""")

    assert [finding.rule for finding in found.findings] == ["unsupported-processor"]


def test_calls_too_deep_to_follow_are_unchecked(cmake):
    chain = "".join(f"function(f{n})\nf{n + 1}()\nendfunction()\n" for n in range(30))

    assert "too deeply" in cmake(f"{chain}f0()").unchecked[0].message
