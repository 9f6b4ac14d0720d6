import pytest

from symscope.startup.outline import LoadSearch
from symscope.startup.steps import Line, Mode, OpenLibrary


def test_load_names_its_file_and_line(package):
    world = package("ctypes.CDLL(os.path.join(HERE, 'a.so'))", "a.so")

    line = Line(f"{world.site}/pkg/__init__.py", 2)
    assert world.startup.steps("pkg") == (OpenLibrary(f"{world.site}/pkg/a.so", Mode(False), line),)


@pytest.mark.parametrize(
    ("system", "arguments", "mode"),
    [
        ("linux", "'a', ctypes.RTLD_GLOBAL", Mode(True)),
        ("linux", "'a', 8", Mode(False, deepbind=True)),
        ("linux", "'a', os.RTLD_LAZY", Mode(False)),
        ("linux", "'a', mode=mystery()", Mode(False)),
        ("macos", "'a'", Mode(False)),
        ("macos", "'a', 8", Mode(True)),
        ("macos", "'a', os.RTLD_NOW", Mode(None)),
        ("macos", "'a', mystery()", Mode(False)),
        ("windows", "'a'", Mode(windows_flags=0x1000)),
        ("windows", r"HERE + '\\a.dll'", Mode(windows_flags=0x1100)),
        ("windows", "'a', winmode=0", Mode()),
    ],
)
def test_ctypes_mode(package, system, arguments, mode):
    world = package(f"ctypes.CDLL({arguments})", "a.dll", system=system)

    assert [step.mode for step in world.startup.steps("pkg")] == [mode]


@pytest.mark.parametrize(
    "source",
    [
        "ctypes.cdll.LoadLibrary(f'{HERE}/lib{\"a\"}.so')",
        "ctypes.PyDLL('%s/%s.so' % (HERE, 'liba'))",
        "ctypes.CDLL(os.fsencode('{}/{n}.so'.format(HERE, n='liba')))",
        "from ctypes import CDLL as load\nload(__path__[0] + '/sub/../liba.so')",
        "from ctypes import *\ncdll[HERE + '/liba.so']",
        "from pathlib import Path\nctypes.CDLL(Path(__file__).resolve().with_name('liba.so'))",
        "import pathlib\nfor p in pathlib.Path(HERE).rglob('lib*'): ctypes.CDLL(str(p))",
        "[ctypes.CDLL(p) for p in sorted(glob.glob(HERE + '/lib*.so'))]",
        "ctypes.CDLL(next(e.path for e in os.scandir(HERE) if e.name.startswith('lib')))",
        "for d, _, fs in os.walk(HERE):\n  if 'liba.so' in fs: ctypes.CDLL(d + '/liba.so')",
        "ctypes.CDLL(HERE + {'linux': '/liba.so', 'darwin': '/liba.dylib'}[sys.platform])",
        "ctypes.CDLL(os.environ.get('PKG_LIBRARY') or HERE + '/liba.so')",
        "import sysconfig\nctypes.CDLL(sysconfig.get_path('platlib') + '/pkg/liba.so')",
        "from importlib.resources import files\nctypes.CDLL(files('pkg') / 'liba.so')",
        "(lambda name='liba.so': ctypes.CDLL(os.path.join(HERE, name)))()",
        "import cffi\ncffi.FFI().dlopen(HERE + '/liba.so')",
        "import torch\ntorch.ops.load_library(HERE + '/liba.so')",
        "import numpy as np\nnp.ctypeslib.load_library('liba', __file__)",
        "match sys.platform:\n  case 'linux' | 'aix': ctypes.CDLL(HERE + '/liba.so')",
    ],
)
def test_ways_to_name_a_library(package, source):
    steps = package(source, "liba.so").steps()

    assert [step for step in steps if "import" not in step] == ["open pkg/liba.so"]


def test_unknown_argument_is_an_unknown_load(package):
    assert package("ctypes.CDLL(mystery())").steps() == ["unknown"]


def test_host_environment_stays_out(package, monkeypatch):
    monkeypatch.setenv("PKG_LIBRARY", "host.so")

    assert package("ctypes.CDLL(os.getenv('PKG_LIBRARY', 'own.so'))").steps() == ["open own.so"]


def test_flags_are_set_and_restored(package):
    source = """
        old = sys.getdlopenflags()
        sys.setdlopenflags(old | os.RTLD_GLOBAL)
        from . import _ext
        sys.setdlopenflags(old)
    """
    assert package(source).steps() == ["flags global", "import pkg._ext", "restore flags"]


@pytest.mark.parametrize(
    "guard",
    [
        """
        import contextlib
        @contextlib.contextmanager
        def guard():
            old = sys.getdlopenflags()
            sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)
            try:
                yield
            finally:
                sys.setdlopenflags(old)
        """,
        """
        import sys
        class guard:
            def __enter__(self):
                self.old = sys.getdlopenflags()
                sys.setdlopenflags(0x102)
            def __exit__(self, *error):
                sys.setdlopenflags(self.old)
        """,
    ],
)
def test_context_manager_of_another_module_sets_flags(package, guard):
    source = "from .util import guard\nwith guard():\n    from . import _ext"
    steps = package(source, util="\n        import os, sys" + guard).steps()

    assert steps == ["flags global", "import pkg._ext", "restore flags"]


def test_dll_directory_lasts_until_closed(package):
    source = """
        with os.add_dll_directory(os.path.join(HERE, "bin")):
            from . import _ext
    """
    steps = package(source, "bin/a.dll", system="windows").steps()

    assert steps == ["add pkg/bin", "import pkg._ext", "remove pkg/bin"]


def test_dll_directory_is_for_windows_only(package):
    assert package("if hasattr(os, 'add_dll_directory'): os.add_dll_directory(HERE)").steps() == []


def test_only_new_path_entries_count(package):
    source = r"os.environ['Path'] = HERE + '\\bin' + os.pathsep + os.environ['PATH']"

    assert package(source, system="windows").steps() == ["path pkg/bin"]


@pytest.mark.parametrize(
    ("line", "loads"),
    [
        (b"os.environ['PATH'] += folder", True),
        (b"os.environ['TOOL_PATH'] = folder", False),
        (b"ExtensionFileLoader(name, path)", True),
        (b"isinstance(loader, ExtensionFileLoader)", False),
    ],
)
def test_words_that_only_resemble_a_load(line, loads):
    assert LoadSearch(is_windows=True).hits(line) == loads


def test_kernel32_loop_loads_every_dll_once(package):
    source = """
        kernel32 = ctypes.WinDLL("kernel32.dll", use_last_error=True)
        for dll in glob.glob(os.path.join(HERE, "*.dll")):
            if kernel32.LoadLibraryExW(dll, None, 0x1100) is None:
                kernel32.LoadLibraryW(dll)
    """
    steps = package(source, "a.dll", "b.DLL", system="windows").steps()

    assert steps == ["open pkg/a.dll", "open pkg/b.DLL"]


def test_load_order_is_read_from_a_file(install):
    source = """
        import ctypes, os
        here = os.path.dirname(__file__)
        with open(os.path.join(here, "order")) as file:
            for name in file.read().split():
                ctypes.WinDLL(os.path.join(here, name))
    """
    files = {
        "pkg/__init__.py": source,
        "pkg/order": "b.dll\na.dll\n",
        "pkg/a.dll": "",
        "pkg/b.dll": "",
    }

    assert install(files, "windows").steps() == ["open pkg/b.dll", "open pkg/a.dll"]


def test_package_that_replaces_itself_with_an_extension(package):
    source = """
        import importlib
        sys.path.insert(1, HERE)
        sys.modules.pop("pkg")
        importlib.import_module("pkg")
    """
    assert package(source, "pkg.abi3.so").steps() == ["extension pkg/pkg.abi3.so"]


def test_extension_loaded_by_path(package):
    source = """
        from importlib import util
        util.module_from_spec(util.spec_from_file_location("x", HERE + "/_ext.so"))
    """
    assert package(source).steps() == ["extension pkg/_ext.so"]


def test_library_opened_on_first_use(package):
    lazy = """
        import ctypes
        class Library:
            handle = None
            def __getattr__(self, name):
                if not self.handle:
                    self.handle = ctypes.CDLL("liba.so")
                return getattr(self.handle, name)
        lib = Library()
    """
    source = "from . import lazy\nlazy.lib.f.restype = None\nlazy.lib.g.restype = None"

    assert package(source, lazy=lazy).steps() == ["import pkg.lazy", "open liba.so"]
