"""The first corpus of each target: compiled fixtures, and the texts that the tests spell out."""

import ast
import gzip
import io
import json
import re
import tarfile
import tempfile
import textwrap
import warnings
import zipfile
from functools import cache
from pathlib import Path

from tests.binary.test_damage import SAMPLES
from tests.commands.port.sources.conftest import SCIKIT_BUILD
from tests.fuzz.cases import bundle
from tests.linker.conftest import Bench
from tests.linker.test_damage import SOURCE
from tests.startup.conftest import PRELUDE
from tests.support.builders import Linux, MacOS, Windows

TESTS = Path(__file__).parents[1]
CXX = """
template <class T> struct Box { static T value; virtual T get() { return value; } };
template <class T> T Box<T>::value; thread_local int t;
namespace a { EXPORT int f(Box<int> *b, void (*)(long)) { Box<int> c; return c.get() + t; } }
"""
TBD = """--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos ]
install-name: /usr/lib/liba.dylib
reexported-libraries:
  - targets: [ arm64-macos ]
    libraries: [ /usr/lib/libb.dylib ]
exports:
  - targets: [ arm64-macos ]
    symbols: [ _f, '_g' ]
    objc-classes: [ A ]
"""
TBD_5 = {
    "target_info": [{"target": "arm64-macos"}],
    "install_names": [{"name": "/usr/lib/liba.dylib"}],
    "reexported_libraries": [{"names": ["/usr/lib/libb.dylib"]}],
    "exported_symbols": [{"targets": ["arm64-macos"], "text": {"global": ["_f"], "weak": ["_g"]}}],
}


def literals(*patterns, having="."):
    """The strings in these test files. An f-string's fields become a plain word."""
    found = {}
    for path in sorted(path for pattern in patterns for path in TESTS.glob(pattern)):
        for node in ast.walk(ast.parse(path.read_bytes())):
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            values = [getattr(p, "value", None) for p in parts]
            if isinstance(node, ast.JoinedStr) or (
                isinstance(node, ast.Constant) and isinstance(node.value, str)
            ):
                text = textwrap.dedent("".join(v if isinstance(v, str) else "a" for v in values))
                if re.search(having, text):
                    found[text.lstrip("\n").encode("utf-8", "replace")] = None
    return list(found)


def _is_python(text):
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(ast.parse(text).body)
    except (SyntaxError, ValueError):
        return False


def _objects(folder, *systems):
    for system in systems:
        Bench(folder).object("c.o", SOURCE, "-fcommon", system=system)
        Bench(folder).object("cxx.o", CXX, "-ffunction-sections", system=system, cxx=True)
        yield from ((folder / name).read_bytes() for name in ("c.o", "cxx.o"))


def _samples(folder, *kinds):
    for kind in kinds:
        (folder / kind).mkdir()
        yield SAMPLES[kind](folder / kind)


def elf(folder):
    yield from _samples(folder, "elf64", "elf32")
    yield from _objects(folder, "linux", "arm")
    yield (
        Linux(folder, "ppc64")
        .library("x.so", CXX, cxx=True, rpath="$ORIGIN", flags=["-Wl,-z,max-page-size=4096"])
        .content
    )
    builder = Linux(folder)
    for flags in ("-gdwarf-4", "-gdwarf-5", "-g -gz"):
        yield builder.library("x.so", "int f(void) { return 1; }", flags=flags.split()).content


def macho(folder):
    yield from _samples(folder, "opcodes", "chained", "universal")
    yield from _objects(folder, "macos")
    for chained in (False, True):
        (folder / str(chained)).mkdir()
        builder = MacOS(folder / str(chained), "x86_64", chained)
        yield builder.library("x.dylib", CXX, cxx=True, rpath="@loader_path").content
    yield TBD.encode()
    yield json.dumps({"main_library": TBD_5, "libraries": [TBD_5]}).encode()


def pe(folder):
    yield from _objects(folder, "windows", "mingw")
    windows = Windows(folder)
    core = windows.library("core.dll", "EXPORT int core(void) { return 1; }", version="1,2,3,4")
    source = "CALLS(core) EXPORT int __delayLoadHelper2(void) { return 0; }"
    yield core.content
    for flags in (["/export:far=core.core", "/export:o=core,@9,NONAME"], ["/delayload:core.dll"]):
        yield windows.library("x.dll", source, needs=[core], flags=flags).content
    library = core.path.with_suffix(".lib").read_bytes()
    yield library[library.rindex(b"\0\0\xff\xff") :]


def archives(folder):
    bench = Bench(folder)
    kinds = {"gnu": "linux", "darwin": "macos", "bsd": "intel", "coff": "windows"}
    for kind, system in kinds.items():
        bench.object("a_long_name_for_a_member.o", "int f(void) { return 1; }", system=system)
        bench.run(f"llvm-ar rcs --format={kind} {kind}.a a_long_name_for_a_member.o")
    bench.run("llvm-ar rcsT thin.a a_long_name_for_a_member.o")
    Windows(folder).library("core.dll", "EXPORT int core(void) { return 1; }")
    yield from (
        path.read_bytes() for path in sorted([*folder.glob("*.a"), *folder.glob("*/*.lib")])
    )
    yield from literals(
        "binary/*.py", "commands/rename/*.py", "rules/*.py", having=r"^(_?_[ZR]|\?)\S+$"
    )
    text = b"".join(
        path.read_bytes() for path in sorted(TESTS.glob("commands/explain/samples/**/*.log"))
    )
    yield from sorted(set(re.findall(rb"\b_[ZR]\w{6,}|\?[\w?$]+@[\w?$@]+", text)))


def wheels(folder):
    for builder, tag in (
        (Linux(folder), "manylinux_2_28_x86_64"),
        (MacOS(folder, "arm64"), "macosx_12_0_arm64"),
        (Windows(folder), "win_amd64"),
    ):
        core = builder.library("pkg/core.dll", "EXPORT int core(void) { return 1; }")
        built = [core, builder.extension("pkg._ext", "CALLS(core)", needs=[core])]
        files = {"pkg/__init__.py": PRELUDE + "ctypes.CDLL(HERE + '/core.dll')\nimport pkg._ext"}
        wheel = builder.wheel("pkg", *built, files=files, requires=["a>1; os_name == 'x'"])
        yield wheel.read_bytes()
        with zipfile.ZipFile(wheel) as archive:
            yield bundle({"tag": tag} | {name: archive.read(name) for name in archive.namelist()})
    others = {"pkg/_ext.so": "", "pkg/_ext.pyd": "", "pkg/libs/liba.so": "", "a.pth": "import pkg"}
    for source in filter(_is_python, literals("startup/test_*.py", having=r"[(=\n]")):
        init = PRELUDE.encode() + source + b"\nctypes.CDLL('z')\nfrom . import _ext\n"
        yield bundle({**others, "pkg/__init__.py": init})


@cache
def linker_inputs():
    """What lies beside every command of the `links` target."""
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        bench.object("m.o", SOURCE)
        bench.object("mac.o", SOURCE, system="macos")
        bench.object("m.obj", SOURCE, system="windows")
        bench.archive("libf.a", f="int d = 1; int f(void) { return d; }")
        return {path.name: path.read_bytes() for path in Path(scratch).iterdir()}


def links(folder):
    program = r"^(\S*(gcc|g\+\+|clang|cc|ld|link|cl)\S*) .*\.(o|obj)\b"
    for line in literals("linker/*.py", having=program):
        yield bundle({"command": line})
    lists = {
        "gcc -shared m.o -L. -lf -Wl,-z,defs,--gc-sections,--version-script=list": (
            'V1 { global: use; f*; extern "C++" { a::*; "b()"; }; local: *; }; /* c */ # d'
        ),
        "ld -shared m.o list": "/* c */ GROUP ( libf.a AS_NEEDED ( -lm ) ) PROVIDE(g = 1);",
        "ld -arch arm64 -dylib mac.o -exported_symbols_list list": "_use\n_f[ab]* # c\n",
        "ld -arch arm64 -dylib mac.o list -dead_strip": TBD,
        "ld -arch arm64 -filelist list": "mac.o\n",
        "link /dll m.obj /def:list": "LIBRARY a\nEXPORTS\n use @1\n b = f ; c\n h=k.h DATA\n",
        "cd . && cc @list": "-shared 'm.o' -Wl,--start-group \"libf.a\" -Wl,--end-group -o a\\ b",
    }
    yield from (bundle({"command": line, "list": text}) for line, text in lists.items())
    ninja = (
        "f = -shared\ninclude rules\nbuild a$ b.so | x: C_LINKER__a.2eb_ m.o $\n libf.a || y\n"
        "  l = ${f} -lm\ndefault a\n"
    )
    rules = "rule C_LINKER__a.2eb_\n command = cc $l @$out.r -o $out\n rspfile = $out.r\n"
    yield bundle({"build.ninja": ninja, "rules": rules + " rspfile_content = $in\n"})
    script = "ar qc libg.a m.o\ncc -shared -o a.so m.o libg.a\n"
    yield bundle(
        {"CMakeCache.txt": "CMAKE_HOME_DIRECTORY:A=.", "CMakeFiles/a.dir/link.txt": script}
    )


def requirements(folder):
    for text in literals("index/test_requirements_file.py", having=r"[-=@;]"):
        yield bundle({"requirements.txt": text, "base.txt": "a>=1"})
    locks = literals("index/test_lock_file.py", "commands/port/*.py", having=r"\[\[package")
    for text in locks:
        header = b'lock-version = "1.0"\ncreated-by = "a"\n' * (b"lock-version" not in text)
        is_pylock = b"[[packages" in text
        yield bundle({"pylock.toml": header + text} if is_pylock else {"uv.lock": text})
    wheel, digest = "a-1.0-py3-none-any.whl", "0" * 64
    yield bundle(
        {
            "pylock.toml": (
                'lock-version = "1.0"\ncreated-by = "a"\nrequires-python = ">=3"\n[[packages]]\n'
                'name = "a"\nversion = "1.0"\nmarker = "os_name == \'posix\'"\n'
                f'wheels = [{{url = "file:/{wheel}", hashes = {{sha256 = "{digest}"}}}}]\n'
            )
        }
    )
    yield bundle(
        {
            "pyproject.toml": (
                '[tool.uv]\nfind-links = ["w"]\nindex-strategy = "first-index"\n[[tool.uv.index]]\n'
                'name = "i"\nurl = "https://index.invalid"\nignore-error-codes = [403]\n'
                '[tool.uv.sources]\na = [{index = "i", marker = "os_name == \'nt\'"}]\n'
            )
        }
    )
    pipenv = {"default": {"a": {"version": "==1", "markers": "os_name == 'a'"}}}
    yield bundle({"Pipfile.lock": json.dumps(pipenv)})
    yield bundle({"snapshot.json": (TESTS / "commands/diff/snapshot-v1.json").read_bytes()})
    yield bundle(
        {
            "page.html": (
                f'<base href="/x/"><a href="{wheel}#sha256={digest}" data-requires-python="&gt;=3" '
                f'data-core-metadata="sha256={digest}" data-yanked>a</a><!-- --><a href=a-1.zip>'
            )
        }
    )
    hashes = {"sha256": digest}
    file = {"url": wheel, "filename": wheel, "hashes": hashes, "size": 10, "core-metadata": hashes}
    yield bundle({"page.json": json.dumps({"files": [file, {"url": "a-1.zip", "yanked": "b"}]})})


def _zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def logs(folder):
    samples = [
        path.read_bytes() for path in sorted(TESTS.glob("commands/explain/samples/**/*.log"))
    ]
    yield from (sample[-6000:] for sample in samples)
    yield from literals("commands/explain/test_*.py", having=r"\n.*\n")
    yield gzip.compress(samples[1], mtime=0)
    yield _zipped({"1_job.txt": samples[1], "job/1_step.txt": samples[2]})
    yield samples[1].decode().encode("utf-16")


def patches(folder):
    source = {"a.c": "".join(f"{n}\n" for n in range(1, 10)), "d/b.c": "x"}
    hunk = "--- a/a.c\n+++ b/a.c\n@@ -2,3 +2,3 @@ f\n 2\n-3\n+three\n 4\n"
    mail = f"From {'0' * 40} Mon Sep 17 00:00:00 2001\nSubject: [PATCH] a\n\n"
    mail += "Upstream-Status: Submitted [https://a.invalid/1]\n---\n"
    diffs = [
        f"diff --git a/a.c b/a.c\nindex 1..2 100644\n{hunk}-- \n2.39\n",
        'diff --git a/a.c "b/\\303\\251"\nrename from a.c\nrename to "\\303"\n',
        "diff --git a/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+n\n",
        "--- x/d/b.c\t2020-01-01\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n\\ No newline at end of file\n",
        "diff --git a/a.c b/a.c\nold mode 100644\nnew mode 120000\nGIT binary patch\nliteral 0\n",
    ]
    yield from (bundle({**source, "1.patch": mail + diff, "2.patch": hunk}) for diff in diffs)
    for text in literals("commands/patches/*.py", having=r"(?i)upstream.status|@@ -|diff --git"):
        yield bundle({**source, "1.patch": text + b"\n" + hunk.encode()})


def sources(folder):
    meson = (
        '[build-system]\nbuild-backend = "mesonpy"\n[project]\nname = "a"\ndynamic = ["version"]'
    )
    for text in literals("commands/port/sources/test_*.py", having=r"[(\[]"):
        if re.search(rb"(?m)^\[[\w.-]+\]$", text):
            yield bundle({"setup.cfg" if b"[options" in text else "pyproject.toml": text})
        elif re.search(rb"(?m)_machine\.|^\s*endif$|project\('", text):
            yield bundle({"pyproject.toml": meson, "meson.build": text})
        elif re.search(rb"\bimport |setup\(", text) and _is_python(text):
            yield bundle({"requirements.txt": "a>=1\n", "setup.py": text})
        elif re.search(rb"(?m)^\s*\w+ ?\(", text):
            yield bundle({"pyproject.toml": SCIKIT_BUILD, "CMakeLists.txt": text})
    files = {"demo/PKG-INFO": b"Metadata-Version: 2.2\nName: a\nVersion: 1\nRequires-Dist: b\n"}
    yield _zipped(files)
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    yield stream.getvalue()[:2048]


def seeds_of(target):
    makers = (elf, macho, pe, archives, wheels)
    makers += (links, requirements, logs, patches, sources)
    with tempfile.TemporaryDirectory() as scratch:
        return list({maker.__name__: maker for maker in makers}[target](Path(scratch)))
