"""A package's own code is no third party's, and one library has one name."""

import json
import sys
import textwrap

import pytest

import symscope
from tests.commands.licenses.conftest import BSD, FROB
from tests.commands.licenses.test_repair import INFO, THEIRS, write
from tests.support.results import cli, verdicts
from tests.support.tools import run, tool


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("../cairo/context.c", False),
        ("/tmp/cairo-1.0/context.c", False),
        ("/tmp/cairo-1.18.0/src/cairo.c", True),
        ("../subprojects/cairo/src/cairo.c", True),
    ],
)
def test_a_binding_does_not_embed_the_library_that_its_folder_is_named_after(linux, path, found):
    wheel = linux.wheel("pycairo", linux.extension("cairo._cairo", f'char at[] = "{path}";'))

    assert ("cairo" in [c.name for c in symscope.licenses(wheel).components]) == found


@pytest.mark.parametrize(
    ("project", "holder", "is_covered"),
    [("ujson", "Electronic Arts", True), ("ujson", "Us", False), ("x", "Electronic Arts", False)],
)
def test_a_library_that_is_the_package_has_the_packages_licence(linux, project, holder, is_covered):
    code = "int JSON_EncodeObject, JSON_DecodeObject, Buffer_EscapeStringValidated;"
    files = {f"{project}-1.0.dist-info/licenses/LICENSE": BSD.format(holder)}
    wheel = linux.wheel(project, linux.extension("pkg.ext", code), files=files)

    [found] = symscope.licenses(wheel).components

    assert bool(found.license_file) == is_covered


def test_an_sbom_may_call_a_fork_by_its_originals_name(linux):
    files = {f"{INFO}/sboms/x.json": json.dumps({"components": [{"name": "zlib", "version": "2"}]})}
    ext = linux.extension("pkg.ext", "int zng_deflate, zng_inflate, zng_crc32;")

    report = symscope.licenses(linux.wheel("pkg", ext, files=files))

    assert [(c.name, c.version) for c in report.components] == [("zlib-ng", "2")]


SETUP = """
from setuptools import Extension, setup
sources = ["ext.c", "deps/fr/fr.c"]
setup(name="pkg", version="1.0", packages=[],
      ext_modules=[Extension("ext", sources, include_dirs=["deps"], extra_compile_args=["-O0"])])
"""


def test_the_output_of_a_setuptools_build_serves_as_a_build_folder(host_linux, tmp_path):
    tool("gcc")
    pytest.importorskip("setuptools")
    files = {
        "setup.py": SETUP,
        "ext.c": "#include <wibble/wibble.h>\nvoid *PyInit_ext(void) { return 0; }",
        "deps/fr/fr.c": FROB.replace("EXPORT", ""),
        "deps/fr/LICENSE": THEIRS,
        "deps/wibble/wibble.h": "",
        "deps/wibble/LICENSE": BSD.format("Wibble"),
        "deps/unused/LICENSE": BSD.format("Nobody"),
    }
    project = write(tmp_path / "project", files)
    done = run(sys.executable, "setup.py", "build_ext", cwd=project)
    log = write(project, {"build.log": textwrap.indent(done.stdout, "  ")}) / "build.log"  # as pip
    [module] = project.glob("build/lib*/*.so")
    wheel = host_linux.wheel("pkg", files={module.name: module.read_bytes()})

    report = symscope.licenses(wheel, build_dir=log, output_dir="out")
    linked = symscope.link(log)

    assert [c.name for c in report.components] == ["Frob", "Tiny", "wibble"]
    assert (verdicts(report), verdicts(linked), len(linked.links)) == ([], [], 1)
    assert "are not here" in cli("link", log.rename(tmp_path / "moved.log")).stderr
