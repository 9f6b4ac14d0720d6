"""Finding a Python environment and its parts from its files alone."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from symscope.errors import InputError
from symscope.files.overwrites import reads
from symscope.inputs.install.installed import read_file
from symscope.inputs.install.tree import tree_path
from symscope.platforms.machine import Python, parse_python

SITE_PATTERNS = (
    "local/lib/python{version}/dist-packages",
    "lib/python{version}/site-packages",
    "lib64/python{version}/site-packages",
    "lib/pypy{version}/site-packages",
    "lib/python3/dist-packages",
    "Lib/site-packages",
)


@dataclass(frozen=True)
class Environment:
    prefix: Path
    base_prefix: Path
    python: Python
    site_dirs: tuple[Path, ...]
    interpreters: tuple[Path, ...]  # the likeliest first; a launcher or a script may be among them


def is_environment(folder: Path) -> bool:
    return (
        (folder / "pyvenv.cfg").is_file()
        or (folder / "conda-meta").is_dir()
        or (folder / "Lib/os.py").is_file()
        or any(folder.glob("lib/python3*/os.py"))
    )


def environment_at(prefix: Path, interpreter: Path | None = None) -> Environment:
    prefix = Path(os.path.abspath(prefix))
    lines = os.fsdecode(read_file(tree_path(prefix / "pyvenv.cfg"))).splitlines()
    config = {k.strip().lower(): v.strip() for k, _, v in (line.partition("=") for line in lines)}
    home = Path(config["home"]) if "home" in config else prefix
    base = home.parent if home.name == "bin" else home
    python = _python_of(prefix, config, interpreter)
    sees_base = config.get("include-system-site-packages", "").lower() == "true"
    version = str(python).removeprefix("pypy")
    sites: dict[Path, Path] = {}
    for root in (prefix, base) if sees_base else (prefix,):
        for pattern in SITE_PATTERNS:
            if (site := root / pattern.format(version=version)).is_dir():
                sites.setdefault(site.resolve(), site)
    if not sites:
        raise InputError(f"{prefix}: this environment has no site-packages for Python {python}")
    reads(prefix, *sites)
    names = (f"bin/python{version}", "bin/python3", "bin/python", "python.exe")
    candidates = [interpreter, *(root / name for root in (prefix, base) for name in names)]
    return Environment(prefix, base, python, tuple(sites.values()), tuple(filter(None, candidates)))


def _python_of(prefix: Path, config: dict[str, str], interpreter: Path | None) -> Python:
    clues = [interpreter.resolve().name] if interpreter else []
    folders = sorted(prefix.glob("lib/py*3.*/site-packages")) or prefix.glob("lib/python3.*/os.py")
    # conda adds a link named python3.1 beside python3.11.
    names = [folder.parent.name for folder in folders if not folder.parent.is_symlink()]
    stated = re.findall(r"^\d\.\d+", config.get("version") or config.get("version_info", ""))
    # An upgraded environment keeps the folder of its old Python.
    clues += sorted(names, key=lambda name: re.findall(r"\d\.\d+", name) != stated) + stated
    clues += [dll.stem for dll in sorted(prefix.glob("python3?*.dll"))]
    for clue in clues:
        if python := parse_python(clue):
            return python
    raise InputError(f"{prefix}: cannot tell which Python this environment is for")


def interpreter_fault(environment: Environment) -> str | None:
    """Why a virtual environment on this host no longer starts the Python that it was made for."""
    link, home = environment.prefix / "bin/python", environment.base_prefix
    if (environment.prefix / "Scripts/python.exe").is_file() and not home.is_dir():
        return f"Scripts/python.exe starts the one in {home}, which does not exist"
    if not link.is_symlink():
        return None
    target, made_for = Path(os.path.realpath(link)), environment.python
    if not target.is_file():
        return f"bin/python leads to {target}, which does not exist"
    now = parse_python(target.name) if re.search(r"\d\.\d", target.name) else None
    if now and now.version != made_for.version:
        return f"bin/python is now Python {now}, and the packages are in {made_for}'s folder"
    return None


def environment_of_interpreter(name: str) -> Environment:
    found = name if os.path.exists(name) else shutil.which(name)
    if found is None:
        raise InputError(f"--python {name}: neither a version such as 3.11 nor an interpreter")
    path = Path(os.path.abspath(found))
    if path.is_dir() and is_environment(path):
        return environment_at(path)
    # A virtual environment's interpreter is a link that leads out of it, so look here first.
    for spelling in (path, path.resolve()):
        for prefix in spelling.parents[:2]:
            if is_environment(prefix):
                return environment_at(prefix, spelling)
    raise InputError(
        f"--python {name}: no Python installation surrounds it. If it is a shim, give the "
        "path that `python -c 'import sys; print(sys.executable)'` prints"
    )


def environment_around(path: Path) -> Environment | None:
    """The environment in whose site-packages a path lies."""
    path = Path(os.path.abspath(path))
    for site in (path, *path.parents):
        if site.name in ("site-packages", "dist-packages"):
            for prefix in site.parents[1:4]:
                if is_environment(prefix):
                    found = environment_at(prefix)
                    if any(map(site.samefile, found.site_dirs)):
                        return found
    return None


def users_environment() -> Environment | None:
    """The activated environment, else `.venv`. Never where symscope itself is installed."""
    for folder in (os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"), ".venv"):
        if folder and is_environment(Path(folder)):
            return environment_at(Path(folder))
    return None
