"""List what each Python removed, by comparing real interpreters of one platform.

    python scripts/list_python_removals.py python2.7 python3.7 python3.8 … python3.15

Give them oldest first. It writes src/symscope/platforms/data/python_removals.toml.
"""

import json
import re
import subprocess
import sys
import textwrap
from functools import cache
from pathlib import Path

_OUTPUT = Path(__file__).parents[1] / "src/symscope/platforms/data/python_removals.toml"
_HEADING = """\
# What each Python lacks that the one before it had. "3" holds the modules of Python 2 alone.
# Made by scripts/list_python_removals.py.
"""
# This runs in each interpreter, Python 2 too. Compiled modules depend on how Python was built, so
# only those that the standard library names are listed.
_SURVEY = """
import json, os, pkgutil, sys, sysconfig, types, warnings
warnings.simplefilter("ignore")
folder = sysconfig.get_paths()["stdlib"]
modules = set(name for _, name, _ in pkgutil.iter_modules([folder]))
modules.update(getattr(sys, "stdlib_module_names", ()))
if sys.version_info < (3, 10):
    built = pkgutil.iter_modules([folder + "/lib-dynload", folder + "/lib-tk"])
    modules.update(sys.builtin_module_names, (name for _, name, _ in built))
modules = set(name for name in modules if name[:2] != "xx" and name[0] != "_")
modules.update(["__builtin__"] * (sys.version_info[0] == 2))
names = {}
for module in modules - set("antigravity this idlelib turtledemo test turtle posix signal".split()):
    try:
        loaded = __import__(module)
    except Exception:
        continue
    own = set(dir(loaded)) | set(getattr(loaded, "__all__", ()))
    own |= set(previous.get(module, ()))
    names[module] = [n for n in own if n[0] != "_" and len(n) > 1 and hasattr(loaded, n) and (
        n in previous.get(module, ()) or is_own(loaded, n))]
include = sysconfig.get_paths()["include"]
headers = [name for name in os.listdir(include) if name.endswith(".h")]
print(json.dumps([sys.version_info[:2], sorted(modules), names, headers, include]))
"""
_PRELUDE = """
import json, sys, types
previous = json.load(sys.stdin)
def is_own(module, name):
    value = getattr(module, name)
    if isinstance(value, types.ModuleType) or name.isupper():
        return False
    home = getattr(value, "__module__", None) or module.__name__
    return home.lstrip("_").split(".")[0] == module.__name__
"""


@cache
def _public_headers(include: str) -> str:
    files = [*Path(include).glob("*.h"), *Path(include).glob("cpython/*.h")]
    return re.sub(r"(?s)/[*].*?[*]/|//[^\n]*", " ", "".join(file.read_text() for file in files))


def _declared(include: str) -> set[str]:
    """The functions, variables and function-like macros."""
    pattern = r"PyAPI_\w+\s*\([^;()]*\)\s*(_?Py\w+)|(?:define|inline[^(;]*)\s(_?Py\w+)\("
    return {"".join(groups) for groups in re.findall(pattern, _public_headers(include))}


def _mentioned(include: str) -> set[str]:
    return set(re.findall(r"\b_?Py\w+", _public_headers(include)))


def main(interpreters: list[str]) -> None:
    surveys, names = [], {}
    for python in interpreters:
        command = [python, "-E", "-S", "-c", _PRELUDE + _SURVEY]
        done = subprocess.run(
            command, input=json.dumps(names), capture_output=True, text=True, check=True
        )
        surveys.append(json.loads(done.stdout.splitlines()[-1]))
        names = surveys[-1][2] if surveys[-1][0][0] == 3 else {}
    parts = [_HEADING]
    for at, (version, _, names, headers, _) in enumerate(surveys[1:], 1):
        old_version, old_modules, old_names, old_headers, old_include = surveys[at - 1]
        removed = {"modules": set(old_modules).difference(*(later[1] for later in surveys[at:]))}
        if old_version[0] == 3:
            removed["headers"] = set(old_headers) - set(headers)
            later = (_mentioned(survey[4]) for survey in surveys[at:])
            removed["c_names"] = _declared(old_include).difference(*later)
            removed["names"] = {
                f"{module}.{name}"
                for module in old_names.keys() & names.keys()
                for name in set(old_names[module]) - set(names[module])
            }
        parts.append('["{}"]'.format("3" if old_version[0] == 2 else "3.{1}".format(*version)))
        for key, items in ((key, items) for key, items in removed.items() if items):
            parts.append(f'{key} = """\n{textwrap.fill(" ".join(sorted(items)), 100)}\n"""')
        parts.append("")
    _OUTPUT.write_text("\n".join(parts), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
