import pytest

from symscope.errors import InputError
from symscope.startup.steps import Importer, Line

HELPER = "import ctypes\ndef load(name):\n    return ctypes.CDLL(name)\n"
PADDING = "".join(f"def unused_{n}():\n    return {n}\nVALUE_{n} = {n}\n" for n in range(400))


def test_extension_is_loaded(package):
    assert package("").steps("pkg._ext") == ["extension pkg/_ext.so"]


def test_absent_package_is_named_but_not_the_standard_library(package):
    assert package("import json, torch.nn").steps() == ["import torch"]


def test_imports_that_lead_nowhere_are_followed_only_when_thorough(install):
    files = {
        "pkg/__init__.py": "from . import plain, wrapper",
        "pkg/plain.py": "import absent",
        "pkg/wrapper.py": "from ._ext import f",
        "pkg/_ext.so": "",
    }
    assert install(files).steps() == ["import pkg.wrapper"]
    assert install(files, thorough=True).steps() == ["import pkg.plain", "import pkg.wrapper"]
    assert install(files, thorough=True).steps("pkg.plain") == ["import absent"]


def test_steps_of_a_helper_function_belong_to_the_caller(package):
    world = package("from .util import load\nload('a')", util=HELPER + "load('own')")

    assert world.steps() == ["import pkg.util", "open a"]
    assert world.steps("pkg.util") == ["open own"]


@pytest.mark.parametrize("use", ["fetch('pkg._ext')", "class A:\n    b = fetch('pkg._ext')"])
def test_short_module_imports_through_a_helper(package, use):
    helper = "import importlib\ndef fetch(name):\n    return importlib.import_module(name)\n"

    assert package(f"from .util import fetch\n{use}", util=helper).steps() == ["import pkg._ext"]


def test_order_of_questions_changes_nothing(package):
    once = "import ctypes, functools\n@functools.cache\ndef load():\n    ctypes.CDLL('a')"
    user = "from .once import load\nload()"
    world = package("", once=once, first=user, second=user)

    assert world.steps("pkg.second") == world.steps("pkg.first") == ["open a"]


def test_large_module_keeps_what_its_load_needs(package):
    source = f"NAMES = ['a']\n{PADDING}NAMES.append(SECOND)\n{HELPER}for n in NAMES:\n    load(n)"
    world = package("from .names import SECOND\n" + source, names=PADDING + "SECOND = 'b'")

    assert world.steps() == ["open a", "open b"]
    assert world.startup.steps("pkg")[-1].line.number == 1207


def test_code_in_a_docstring_is_no_code(package):
    source = f'def f():\n    """\nimport absent\nctypes.CDLL("a")\n"""\n{PADDING}'

    assert package(source).steps() == []


def test_loading_modules_are_those_that_load_on_import(package):
    world = package(
        "", util=HELPER, user="from . import util\nutil.load('a')", test_a=HELPER + "load('a')"
    )

    assert world.startup.loading_modules(world.distribution) == ["pkg.user"]


def test_pth_lines_run_in_order_before_sitecustomize(install):
    files = {
        "b.pth": "# import no\nfolder\nimport ctypes; ctypes.CDLL('b')\n",
        "a.pth": "import _ext\n",
        "_ext.so": "",
        "sitecustomize.py": "",
    }
    world = install(files)

    assert world.brief(world.startup.site_steps()) == [
        "import _ext",
        "open b",
        "import sitecustomize",
    ]


def test_script_runs_as_main(install):
    world = install({"first.py": "", "second.py": ""})
    script = b"def main():\n import first\nimport second\nif __name__ == '__main__': main()"

    assert world.brief(world.startup.script_steps("/s.py", script)) == [
        "import second",
        "import first",
    ]


def test_script_that_does_not_parse(install):
    with pytest.raises(InputError, match=r"/s\.py: not valid Python: .*line 1"):
        install({}).startup.script_steps("/s.py", b"print 'old'")


def test_importers_say_how_they_import(package):
    source = """\
        import importlib
        try:
            from . import _ext
        except ImportError:
            pass
        def later():
            importlib.import_module("pkg._ext")
        from ._ext import f
    """
    world = package("", user=source, test_user=source)

    path = f"{world.site}/pkg/user.py"
    assert world.startup.importers("pkg._ext") == [
        Importer("pkg.user", Line(path, 3), guarded=True, deferred=False),
        Importer("pkg.user", Line(path, 7), guarded=False, deferred=True),
        Importer("pkg.user", Line(path, 8), guarded=False, deferred=False),
    ]


def test_large_module_keeps_an_import_that_shares_its_line(package):
    assert package(f"{PADDING}from ._ext import *; x = 1").steps() == ["import pkg._ext"]


@pytest.mark.parametrize(
    "source",
    [
        "from . import (  # noqa (F401)\n    _ext,\n)\n",
        "from . import __doc__, \\\n    _ext\n",
        "from .\\\n    import _ext\n",
        "from .import _ext\n",
        "import os,\tpkg._ext\n",
        "import os\rimport pkg._ext\r",
        "\ufeffimport pkg._ext\n",
        'import pkg._ext\n\n"""\n    import absent\n"""\n# next: import absent\n',
        "def late():\n    import pkg._ext\n{padding}late()\n",
        "def late():\n    import pkg._ext\ndef early():\n    late()\n{padding}early()\n",
        'def late():\n    """\nProse.\n"""\n    import pkg._ext\n{padding}late()\n',
        "import pkg._ext\nclass A:\n    def f(self):\n        import absent\n",
        'import pkg._ext\ntext = """\nimport absent\nmore\n"""\n',
        "import pkg._ext\nimport winreg\nimport absent\n",
        "import pkg._ext\nfrom os import add_dll_directory\nimport absent\n",
    ],
)
def test_large_module_imports_what_a_small_one_does(install, source):
    for padding in ("", PADDING):
        text = source.format(padding=padding) + padding
        world = install({"pkg/__init__.py": text.encode(), "pkg/_ext.so": ""})

        assert world.steps() == ["import pkg._ext"]


def test_large_module_that_only_imports_may_name_sys_path(install):
    files = {"pkg/__init__.py": f"from sys import path\nimport absent\n{PADDING}"}

    assert install(files, thorough=True).steps() == ["import absent"]


def test_comment_in_a_list_of_names_hides_no_way_to_native_code(package):
    wrapper = "from pkg._ext import (  # noqa (F401)\n    run,\n)\n"

    assert package("from . import wrapper", wrapper=wrapper).steps() == ["import pkg.wrapper"]


def test_costly_constant_of_another_module_leaves_both_branches_possible(package):
    config = """
        def clean(d):
            return {k: clean(v) for k, v in d.items() if clean(v)} if isinstance(d, dict) else d
        CONFIG = clean({"a": {"b": {"c": {"d": {"e": {"f": {"g": {"h": {"i": {"j": 1}}}}}}}}}})
    """
    source = "from .config import CONFIG\nif CONFIG['a']:\n    from . import _ext"

    assert package(source, config=config).steps() == [{"maybe": ["import pkg._ext"]}]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_load_counts_after_a_comment_but_not_in_one(install, newline):
    def may_load(*lines):
        world = install({"pkg/__init__.py": newline.join(["# dlopen", *lines]).encode()})
        return world.startup.mentions_load(world.distribution)

    assert not may_load("import ctypes")
    assert may_load("import ctypes", "def load(): ctypes.CDLL('liba.so')  # on demand")
