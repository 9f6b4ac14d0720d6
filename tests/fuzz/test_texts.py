"""Texts made to be deep, long or explosive, and what the fuzzer found."""

import io
import json
import os
import zipfile
from itertools import pairwise

import pytest

import symscope
from symscope.credentials import redacted
from symscope.errors import InputError
from symscope.index.requirements_file import read_requirements
from tests.commands.port.sources.conftest import SCIKIT_BUILD
from tests.fuzz.seeds import TBD_5
from tests.startup.conftest import PRELUDE

N = 100_000
DEEP_JSON = "[" * N
HUGE_NUMBER = "9" * 5000
LONG_NAME = "n" * 300
DOTTED_KEY = "a." * N + "a = 1\n"
MESON = '[build-system]\nbuild-backend = "mesonpy"\n'
PYLOCK = 'lock-version = "1.0"\ncreated-by = "a"\n[[packages]]\nname = "a"\n'
HUNK = "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\n"


def cases(**named):
    return pytest.mark.parametrize("case", named.values(), ids=named.keys())


def deep_marker(depth=2000):
    return "(" * depth + "os_name == 'a'" + ")" * depth


def fan(line, first, last="", levels=12):
    """Files of which each names the next ten times."""
    names = [first, *(f"f{level}" for level in range(levels))]
    return {a: line.format(b) * 10 for a, b in pairwise(names)} | {names[-1]: last}


def zip_with_member(name):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("x" * len(name), "text")
    return stream.getvalue().replace(b"x" * len(name), name)


@cases(
    pointers=b"_Z1f" + b"P" * 60_000 + b"i",
    templates=b"_Z1f" + b"I1a" * 15_000 + b"E" * 15_000,
    scopes=b"_ZN" + b"1a" * N + b"E",
    local_scopes=b"_" + b"Z" * N,
    substitutions=b"_Z1f1aI1bE" + b"".join(b"S_IS%d_S%d_E" % (n, n) for n in range(1, 10)) * 300,
    msvc_templates=b"?f@" + b"?$a@V" * 10_000,
    msvc_pointers=b"?f@?$a@H@@YAX" + b"PEA" * 20_000 + b"H@Z",
    msvc_scopes=b"?" + b"a@" * N,
    rust=b"_R" + b"Nv" * 30_000 + b"C1a",
    rust_loop=b"_RNvB_1a",
)
def test_mangled_names(survives, case):
    survives("archives", case)


@cases(
    deep='{"a":' + DEEP_JSON,
    name_is_a_list=json.dumps({"main_library": TBD_5 | {"install_names": [{"name": []}]}}),
    dashes="-" * N,
    open_lists="---\n" + "a: [\n" * N,
)
def test_stubs(survives, case):
    survives("macho", case.encode())


PYTHON = {
    "sum": "x = " + "a + " * N + "a",
    "sum_that_parses": "x = " + "a + " * 2500 + "a",
    "attributes": "x = os" + ".a" * 2000,
    "calls": "x = f" + "()" * 2000,
    "lambdas": "x = " + "lambda: " * 900 + "1",
    "conditionals": "x = " + "a if b else " * 900 + "1",
    "alternatives": "x = " + "a or " * 20_000 + "1",
    "elifs": "if a: pass\n" + "elif a: import b\n" * 900,
    "managers": "with " + "a, " * 5000 + "a: pass",
    "dotted_import": "import pkg" + ".a" * 900,
    "spaces_in_import": "import" + " " * N + "a!",
    "endless_import": "import pkg" + ".a" * N,
    "huge_number": f"for x in {{0x{HUGE_NUMBER}}}: y = '%s' % {{1: x}}",
    "huge_number_in_format": f"x = '%s' % {{1: 0x{HUGE_NUMBER}}}",
}
HOSTILE_VALUES = {
    "name": "x = ()\nfor _ in range(99): x = (x, x)\n__name__ = x\nfrom . import a",
    "slice": "x = ()\nfor _ in range(99): x = (x, x)\ny = {}\ny[x:] = y[x:]",
    "surrogate": "import pkg\nx = getattr(pkg, '\\ud800')()\nctypes.CDLL('/\\ud800')",
    "nul": "ctypes.CDLL('/a\\0/b')\nsys.path += ['/\\0', '/\\ud800']\nimport a",
    "long_path": f"ctypes.CDLL('/{LONG_NAME}')\nsys.path += ['/{LONG_NAME}']\nimport a",
    "patterns": "from fnmatch import *\nfor n in range(1999): fnmatch('', '*[a-z]' * 600 + str(n))",
}


@cases(**PYTHON, **HOSTILE_VALUES)
def test_start_up_code(survives, case):
    source = f"{PRELUDE}{case}\nctypes.CDLL(x)\nfrom . import _ext\n"
    survives("wheels", {"pkg/__init__.py": source, "pkg/_ext.so": ""})
    survives("wheels", {"tag": "manylinux_2_28_x86_64", "pkg/__init__.py": source})


@cases(
    **PYTHON,
    ellipsis="x = ... in 'a'.strip(1)",
    bytes="x = 999 in b'a'",
    name="import a" + ".a" * N,
)
def test_build_scripts(survives, case):
    survives("sources", {"setup.py": case})
    survives("sources", {"pyproject.toml": MESON, "meson.build": case})
    run = f"execute_process(COMMAND python -c [[{case}]])"
    survives("sources", {"pyproject.toml": SCIKIT_BUILD, "CMakeLists.txt": run})


@cases(
    brackets="if(" + "(" * 5000 + ")" * 5000 + ")\nendif()",
    negations="if(" + "NOT " * 20_000 + "a)\nendif()",
    blocks="if(a)\n" * 3000 + "endif()\n" * 3000,
    blocks_after_a_search="find_package(Python COMPONENTS Development)\n"
    + "if(a)\n" * 3000
    + "endif()\n" * 3000,
    references="set(a " + "${" * 5000 + "}" * 5000 + ")",
    expansion=f"set(a {'x' * 19_000})\nset(b {'${a}' * N})",
    replacement=f"set(a {'x' * 19_000})\nstring(REPLACE x ${{a}} b {'${a} ' * 10})",
    words=f'set(a "{"x;" * 9000}")\n' + f"set(b {'${a} ' * 200})\n" * 50,
    loops=f'set(a "{"x;" * 60}")\n'
    + "foreach(i ${a})\n" * 8
    + "list(APPEND b x)\n"
    + "endforeach()\n" * 8,
    empty_loops="".join(f"set(v{n} 1)\n" for n in range(5000))
    + f'set(a "{"x;" * 60}")\n'
    + "foreach(i ${a})\n" * 4
    + "if(A_FOUND)\nendif()\n"
    + "endforeach()\n" * 4,
    pattern=f'if({"a" * 200} MATCHES "{".*" * 20}b")\nendif()',
    optional_pattern=f'if({"a" * 40} MATCHES "{"a?" * 40}{"a" * 40}b")\nendif()',
    nested_pattern=f'if({"a" * 60} MATCHES "((a*)a)*b")\nendif()',
    counted_pattern='if(a MATCHES "((){60000}){60000}b")\nendif()',
    flags_in_pattern='if(a MATCHES "(?a)(?u)a")\nendif()',
    parsed_arguments=f"cmake_parse_arguments(PARSE_ARGV {HUGE_NUMBER} a b c d)",
    many_arguments=f'cmake_parse_arguments(a "{"f;" * 9000}" b c {"w " * 9000})',
    long_variable="set(a ${" + "_VERSION" * 2400 + "-})\n",
    long_string='set(a "' + "a" * N,
)
def test_cmake(survives, case):
    survives("sources", {"pyproject.toml": SCIKIT_BUILD, "CMakeLists.txt": case + "\n"})


PRESETS = [{"name": f"p{n}", "inherits": [f"p{n + 1}"] * 2} for n in range(60)] + [{"name": "p60"}]


@cases(
    nameless_member=zip_with_member(b"\0abc"),
    dotted_key={"pyproject.toml": DOTTED_KEY},
    number={"pyproject.toml": f"a = {HUGE_NUMBER}"},
    hex_number={"pyproject.toml": f"build-system.build-backend = 0x{HUGE_NUMBER}"},
    version={"VERSION": HUGE_NUMBER},
    marker={"PKG-INFO": f"Metadata-Version: 2.2\nRequires-Dist: a; {deep_marker()}"},
    test_marker={"test-requirements.txt": f"a; {deep_marker()}"},
    presets={
        "pyproject.toml": SCIKIT_BUILD + '[tool.scikit-build]\ncmake.args = ["--preset=p0"]',
        "CMakePresets.json": json.dumps({"configurePresets": PRESETS}),
    },
    calls={
        "setup.py": "".join(
            f"def f{n}():\n class A(build_ext):\n  def run(s): f{n + 1}()\n"
            f"  def build_extension(s): f{n + 1}()\n"
            for n in range(40)
        )
        + "f0()"
    },
    meson_values={
        "pyproject.toml": MESON,
        "meson.build": "a = []\nb = []\n" + "a = [a, a]\nb = [b, b]\n" * 60 + "c = a == b",
    },
    meson_blocks={"pyproject.toml": MESON, "meson.build": "if true\n" * 15_000 + "a\n" * 15_000},
    continuation={"setup.cfg": "[a]\n= b\n c\nd\n e"},
    spaces={"setup.cfg": "[a]\na" + " " * N + "b"},
)
def test_project_files(survives, case):
    survives("sources", case)


def script(text):
    return {"command": "ld -shared m.o list", "list": text}


def version_script(text):
    return {"command": "ld -shared m.o --version-script list", "list": text}


NINJA_RULE = "rule r\n command = cc m.o $v0\n"


@cases(
    response_files={"command": "cc @list"} | fan("@{} ", "list", "m.o"),
    script_in_itself=script("INPUT(" + "list " * 30 + ")"),
    long_script_in_itself=script("INPUT(" + "a " * 900 + "list " * 30 + ")"),
    absent_inputs=script("GROUP(" + "a " * 15_000 + ")"),
    script_comments=script("/* " * N),
    script_word=script("INPUT " + "a" * N),
    script_brackets=script("INPUT" + "( a " * 30_000),
    version_comments=version_script("/* " * N),
    quotes={"command": "cc m.o " + '"' + '\\"' * 20_000},
    launchers={"command": "env " * 50_000 + "cc m.o"},
    long_object={"command": f"cc {LONG_NAME}.o -l{LONG_NAME} -L{LONG_NAME}"},
    long_folder={"command": f"cd {LONG_NAME} && link {LONG_NAME}.obj"},
    long_in_script=script(f"INPUT({LONG_NAME})"),
    nul={"command": "link a\0/b.obj m.obj /out:\0"},
    empty_export={"command": "link /dll m.obj /def:list", "list": 'EXPORTS\n""\n'},
    library_named_often={"command": "gcc" + " m.o -lm" * 5000},
    script_named_often={"command": "ld -shared" + " s" * 5000, "s": f"INPUT({'a ' * 5000})"},
    ninja_includes=fan("include {}\n", "build.ninja"),
    ninja_variables={"build.ninja": "a = xx\n" + "a = $a$a\n" * 60},
    ninja_rule={
        "build.ninja": NINJA_RULE
        + "".join(f" v{n} = $v{n + 1}$v{n + 1}\n" for n in range(60))
        + "build a: r\n"
    },
    ninja_chain={
        "build.ninja": NINJA_RULE
        + "".join(f" v{n} = $v{n + 1}\n" for n in range(2000))
        + "build a: r\n"
    },
)
def test_links(survives, case):
    survives("links", case)


def page(**file):
    return {"page.json": json.dumps({"files": [{"url": "a-1-py3-none-any.whl"} | file]})}


@cases(
    includes=fan("-r {}\n", "requirements.txt", "a"),
    chain={"requirements.txt": "-r 0"} | {str(n): f"-r {n + 1}" for n in range(600)},
    marker={"requirements.txt": f"a; {deep_marker()}"},
    home={"requirements.txt": "~nobody-at-all/a"},
    long_path={"requirements.txt": f"./{LONG_NAME}"},
    long_link={"requirements.txt": f"-f {LONG_NAME}"},
    links={"requirements.txt": "".join(f"-f {n}\n" for n in range(8000))},
    lines={"requirements.txt": "1\n" * 30_000},
    extras={"requirements.txt": "[" * 3 * N},
    deep_pylock={"pylock.toml": "a = " + DEEP_JSON},
    deep_pipfile={"Pipfile.lock": DEEP_JSON},
    dotted_key={"pylock.toml": DOTTED_KEY},
    number={"pylock.toml": f"a = {HUGE_NUMBER}"},
    lock_marker={"pylock.toml": f'{PYLOCK}version = "1"\nmarker = "{deep_marker()}"'},
    deep_snapshot={"snapshot.json": DEEP_JSON},
    deep_page={"page.json": DEEP_JSON},
    endless_size=page(size=float("inf")),
    marked_section={"page.html": "<![a]>"},
    open_tags={"page.html": "<a " * 30_000},
)
def test_requirements(survives, case):
    survives("requirements", case)


@cases(plain="a://b:" * N, with_password="a://b:" * N + "@", after_one="@" + "a://b:" * N)
def test_a_long_run_of_urls_is_redacted_promptly(bounded, case):
    assert bounded(redacted, f"{case} https://me:secret@host/a?token").endswith(" https://host/a")


def test_an_included_pipe_is_not_read(tmp_path, bounded):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "requirements.txt").write_text("-r pipe")

    with pytest.raises(InputError, match="not a regular file"):
        read_requirements(tmp_path / "requirements.txt")


@cases(
    nested_name=b"a.o: undefined reference to `f" + b"<" * 2000 + b">" * 2000 + b"()'\n",
    near_misses=b"CMake Error at a:\n"
    + (b"  " + b"Package 'a', required by 'b', not " * 170 + b"\n") * 5,
    member_name=zip_with_member("é".encode()),
    nameless_member=zip_with_member(b"\0abc"),
)
def test_logs(survives, case):
    survives("logs", case)


@cases(
    binary="Binary files " + "a and " * N,
    stamp="--- a" + " " * N + "b\n+++ b\n@@ -1 +1 @@\n-a\n+b\n",
    brackets="Upstream-Status: Submitted\n[" + "[" * N,
    folders=HUNK.replace("/a", "/d" * 30_000),
    commits=f"From {'0' * 40} \n{HUNK}" * 1000,
    repeated_lines="--- a/a\n+++ b/a\n@@ -2,30001 +2,30001 @@\n" + " a\n" * 29_999 + "-b\n+c\n a\n",
)
def test_patches(survives, case):
    survives("patches", {"a": "a\n" * (60_000 if "30001" in case else 1), "1.patch": case})


def test_a_refusal_names_its_cause(tmp_path):
    (tmp_path / "build.ninja").write_text("a = xx\n" + "a = $a$a\n" * 60)

    with pytest.raises(InputError, match=r"build\.ninja: its variables expand"):
        symscope.link(tmp_path)
