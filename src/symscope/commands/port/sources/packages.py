"""What is known of other projects: their modules, what they bring, and who lends libraries."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from packaging.utils import canonicalize_name

from symscope.commands.port.sources.settings import Table
from symscope.startup.finder import STANDARD_LIBRARY


@cache
def _data() -> Table:
    return tomllib.loads(files(__package__).joinpath("packages.toml").read_text("utf-8"))


def is_standard(module: str) -> bool:
    return module in STANDARD_LIBRARY


def project_of(module: str) -> str:
    return canonicalize_name(_data()["projects"].get(module, module))


def with_companions(projects: Iterable[str]) -> set[str]:
    found: list[str] = [canonicalize_name(name) for name in projects]
    for name in found:
        found += [other for other in _data()["brings"].get(name, ()) if other not in found]
    return set(found)


def may_provide(project: str, module: str) -> bool:
    """Whether a project's name suggests a module, as `pyfoo` and `foo-bin` do `foo`."""
    wanted = project_of(module)
    bare = re.sub(r"^py(thon)?-?|-?py$|\d+$", "", project)
    return wanted in (project, bare) or f"-{wanted}-" in f"-{project}-"


def lender_of(sign: str) -> str | None:
    lenders: dict[str, str] = _data()["lenders"]
    return next((name for name, pattern in lenders.items() if re.search(pattern, sign)), None)
