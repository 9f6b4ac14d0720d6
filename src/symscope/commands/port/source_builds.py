"""Look-ups in source_builds.toml."""

import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


@cache
def _table() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def system_needs(project: str, build_requirements: Iterable[Requirement]) -> list[str]:
    backends = (_table()["backends"].get(canonicalize_name(r.name), "") for r in build_requirements)
    return list(dict.fromkeys(" ".join([_table()["needs"].get(project, ""), *backends]).split()))


def lent_libraries(project: str) -> list[str]:
    return _table()["lends"].get(project, "").split()
