"""Commands that change an environment, for the installer that its owner uses."""

import shlex
from collections import Counter
from collections.abc import Iterable

from symscope.findings.records import Remedy
from symscope.findings.rule import for_owner
from symscope.inputs.install.distribution import Distribution
from symscope.inputs.install.model import Install
from symscope.inputs.install.tree import typed_path
from symscope.platforms.machine import System


def install_command(install: Install, *requirements: str) -> str:
    """pip or uv, whichever installed most of the environment."""
    return pip_command(install, "install", *requirements)


def pip_command(install: Install, verb: str, *words: str) -> str:
    layout = install.layout
    used = Counter(d.installer for d in layout.distributions.values())
    has_pip = "pip" in layout.distributions
    is_windows = install.machine.platform.system is System.WINDOWS
    folder = layout.prefix if is_windows and install.conda.packages else layout.scripts_dir
    python = typed_path(f"{folder}/python{'.exe' * is_windows}")
    if used["uv"] > used["pip"] or not (has_pip or used["pip"]):
        return shlex.join(["uv", "pip", verb, "--python", python, *words])
    words = ("-y", *words) if verb == "uninstall" else words
    pip = [python, "-m", "pip"] if has_pip else ["pip", "--python", python]
    return shlex.join([*pip, verb, *words])


def conda_command(install: Install, *words: str) -> str:
    prefix = typed_path(install.layout.prefix)
    place = prefix if "/" in prefix or prefix == "." else f"./{prefix}"  # a bare word is a name
    return shlex.join([install.conda.program, "install", "-p", place, *words])


def change(install: Install, advice: str, *requirements: tuple[str, str]) -> Remedy | None:
    """Install each project, with its specifier. pip is never advised over a package of conda's."""
    if not install.is_environment:
        return None
    installed = map(install.layout.distributions.get, (name for name, _ in requirements))
    own = [distribution and install.conda.package_of(distribution) for distribution in installed]
    pairs = zip(own, requirements, strict=True)
    specs = [(package.name if package else name) + wanted for package, (name, wanted) in pairs]
    return for_owner(advice, (conda_command if any(own) else install_command)(install, *specs))


def reinstall(install: Install, packages: Iterable[Distribution]) -> Remedy | None:
    """The same releases, and nothing else."""
    packages = [d for d in dict.fromkeys(packages) if not d.wheel and d.version]
    if not packages:
        return None
    advice = f"reinstall {'it' if len(packages) == 1 else 'them'}"
    if own := [package for package in map(install.conda.package_of, packages) if package]:
        specs = (f"{package.name}={package.version}" for package in own)
        return for_owner(advice, conda_command(install, "--force-reinstall", *specs))
    if not (install.is_environment and all(d.is_published for d in packages)):
        return for_owner(f"{advice} from where it came")
    return for_owner(advice, reinstall_command(install, packages))


def reinstall_command(install: Install, packages: Iterable[Distribution]) -> str:
    pins = (f"{package.name}=={package.version}" for package in packages)
    return install_command(install, "--force-reinstall", "--no-deps", *pins)
