"""A cause's advice as records, with the commands that follow from its fields."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping

from symscope.commands.explain.causes import Cause
from symscope.commands.port import source_builds
from symscope.components import system_packages
from symscope.components.system_libraries import system_library
from symscope.findings.records import Remedy
from symscope.findings.wording import listing, printable

_FOR_THE_MAINTAINER = ("as the maintainer", "with cibuildwheel")
_NOT_LINUX = re.compile(r"[.](dylib|dll|lib)\b|/Users/|:\\|MSVC")


def remedies_of(cause: Cause, sentences: Iterable[str], words: Mapping[str, str]) -> list[Remedy]:
    """`sentences` are the fixes of its kind, filled in."""
    is_own_work = cause.kind.stage in ("link", "repair") or words.get("built") == "folder"
    remedies = [
        Remedy(text=printable(text))
        if is_own_work or text.startswith(_FOR_THE_MAINTAINER)
        else Remedy(audience="owner", text=printable(text))
        for text in sentences
    ]
    at = sum(remedy.audience == "owner" for remedy in remedies)
    return [*remedies[:at], *_constraint(cause, words), *remedies[at:]]


def _constraint(cause: Cause, words: Mapping[str, str]) -> Iterator[Remedy]:
    """How to build with the older tools in `pin`, which run on Pythons up to `pin_python`."""
    if not (pin := words.get("pin")) or not (build := cause.build):
        return
    is_too_new = _minor(words.get("python", "3.0")) > _minor(words.get("pin_python", "3.99"))
    where = f" on Python {words['pin_python']} or older," if is_too_new else ""
    wanted = f"{build.project}=={build.version}" if build.version else "."
    installer = "uv pip" if build.installer == "uv" else "pip"
    older = " (before pip 25.3, name the file in PIP_CONSTRAINT)" * (installer == "pip")
    yield Remedy(
        audience="owner",
        text=f"to keep this source,{where} build it with {listing(pin.split())}{older}",
        command=printable(
            f"printf '%s\\n' {shlex.join(pin.split())} > build-constraints.txt && "
            f"{installer} install --build-constraint build-constraints.txt {shlex.quote(wanted)}"
        ),
    )


def _minor(python: str) -> int:
    return int(python.rstrip("t").partition(".")[2])


def install_commands(words: Mapping[str, str], surroundings: str, is_loaded: bool) -> str | None:
    """For the library or tool that is named, or else for what the project is known to need.

    A library that `is_loaded`, and not built against, needs no development files.
    """
    wanted = next((words[key] for key in ("library", "header", "tool") if key in words), "")
    if "built" not in words and is_loaded and (library := system_library(wanted)):
        managers = {
            "apt-get install -y": library.apt,
            "conda install": library.conda,
            "brew install": library.brew,
        }
        return listing((f"`{how} {name}`" for how, name in managers.items() if name), joint="or")
    needs = [*filter(None, [system_packages.library_called(wanted)])]
    if "tool" not in words and "header" not in words:
        usual = source_builds.system_needs(words.get("project", "").lower(), ())
        needs = usual if set(needs) <= set(usual) else needs
    if not needs or _NOT_LINUX.search(surroundings):
        return None
    commands = (system_packages.install_command(needs, one) for one in system_packages.MANAGERS)
    return listing((f"`{command}`" for command in commands), joint="or")
