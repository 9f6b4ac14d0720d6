"""The advice that findings share: what to change in each build system, and the `fix` command."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from symscope.cache.location import cache_dir
from symscope.findings.records import Remedy
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import Install
from symscope.inputs.install.tree import is_within, typed_path
from symscope.loader.analysis import Analysis

VISIBILITY_SETTINGS = (
    "CMake: `C_VISIBILITY_PRESET hidden` and `CXX_VISIBILITY_PRESET hidden`; "
    "Meson: `gnu_symbol_visibility: 'hidden'`; "
    'setuptools: `extra_compile_args=["-fvisibility=hidden"]`'
)


def advice(
    analysis: Analysis,
    owner: Distribution | None,
    others: Iterable[Distribution | None] = (),
    flags: Iterable[str] = (),
) -> Iterator[Remedy]:
    """The `fix` command for a package, beside `others`. Nothing if there is no wheel to fix."""
    install = analysis.install
    if owner is None or not (owner.version and owner.tags and (owner.wheel or owner.is_published)):
        return
    words = [_target(install, owner) if owner.wheel else f"{owner.name}=={owner.version}"]
    if owner.wheel and _can_be_asked_for(install, owner):
        words += ["--platform", str(install.machine.platform)]
        words += ["--python", str(install.machine.python)]
    # An installed package is fixed beside all that it is installed with.
    beside = [other for other in (owner, *others) if other and not (other is owner and owner.wheel)]
    for target in dict.fromkeys(_target(install, other) for other in beside):
        words += ["--with", target]
    yield Remedy(
        audience="maintainer" if owner.wheel else "owner",
        text="for this wheel as it is",
        command=shlex.join(["symscope", "fix", *words, *flags, "--output-dir", "fixed"]),
        edited_project=owner.name,
    )


def range_advice(install: Install, owner: Distribution, dependency: str) -> Remedy | None:
    """The `solve --range` command for a package. None if there is no wheel of it to ask about."""
    if not (owner.version and (owner.wheel or owner.is_published)):
        return None
    words = [_target(install, owner) if owner.wheel else f"{owner.name}=={owner.version}"]
    if not owner.wheel or _can_be_asked_for(install, owner):
        words += ["--platform", str(install.machine.platform.without_release())]
        words += ["--python", str(install.machine.python)]
    command = shlex.join(["symscope", "solve", *words, "--range", dependency])
    return Remedy(text="find the releases that it loads with", command=command)


def _target(install: Install, package: Distribution) -> str:
    """What to type, to get this very package again."""
    if _can_be_asked_for(install, package):
        return f"{package.name}=={package.version}"
    layout = install.layout
    if file := package.wheel or package.conda:
        return argument(file)
    if install.root:
        return argument(Path(install.root))
    is_in_environment = install.is_environment and is_within(package.site, layout.prefix)
    return typed_path(layout.prefix if is_in_environment or not package.site else package.site)


def _can_be_asked_for(install: Install, package: Distribution) -> bool:
    """Whether its name and version alone would download the same wheel."""
    is_download = package.wheel and package.wheel.is_relative_to(cache_dir())
    return bool(is_download and install.downloads_by_name)


def argument(path: Path) -> str:
    """A path that cannot be taken for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)
