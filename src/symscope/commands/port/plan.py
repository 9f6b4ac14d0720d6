"""The options with which cibuildwheel builds what the matrix allows."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from symscope.commands.port import source_builds
from symscope.commands.port.merging import DEFAULT_AUDIT, merged
from symscope.commands.port.own_settings import OwnSettings
from symscope.commands.port.results import Plan
from symscope.commands.port.sources.limits import Stop
from symscope.commands.port.sources.obstacles import Obstacles
from symscope.components import system_packages
from symscope.credentials import redacted
from symscope.findings.wording import listing
from symscope.index.selection import applies, combined
from symscope.index.settings import IndexOptions
from symscope.index.urls import as_url, local_path
from symscope.platforms.machine import Machine, Platform, Release, System

# The glibc releases for which there are manylinux images.
_IMAGES: dict[str, tuple[Release, ...]] = {"riscv64": ((2, 39),), "arm": ((2, 31), (2, 35))}
_USUAL_IMAGES = ((2, 17), (2, 28), (2, 34))
_NEWEST_USUAL_DEFAULT = (2, 28)
_RUSTUP = (
    "curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal"
)
_OLDEST_BUILT = {False: (3, 9), True: (3, 14)}  # by whether it is free-threaded

_Value = str | tuple[str, ...] | Mapping[str, str]


class Build(NamedTuple):
    machines: Sequence[Machine]
    is_possible: bool
    indexes: IndexOptions
    system_needs: Sequence[str]
    build_requirements: Sequence[Requirement]
    test_requirements: Sequence[Requirement]
    obstacles: Obstacles | None
    stops: Sequence[Stop]  # of the subject's build, and of those that it needs
    own: OwnSettings


def plan_for(build: Build) -> Plan:
    platform = build.machines[0].platform
    built = [m for m in build.machines if m.python.version >= _OLDEST_BUILT[m.python.free_threaded]]
    identifiers = tuple(map(_identifier, built or build.machines))
    options: dict[str, _Value] = {"build": identifiers, "archs": (platform.processor,)}
    if platform.system is System.GLIBC:
        options[f"manylinux-{platform.processor}-image"] = _image_name(_image(platform))
    options["environment"] = variables = dict(_environment(build, platform))
    needs = list(build.system_needs) if platform.is_linux else []
    steps = []
    own_steps = str([build.own.values(o, identifiers[0]) for o in ("before-all", "before-build")])
    has_own_rust = bool(re.search("rust|cargo", own_steps))
    # A system's Rust is often too old, but Alpine's is new, and rustup lacks some musl hosts.
    if "Rust" in needs and (has_own_rust or platform.system is System.GLIBC):
        needs.remove("Rust")
        if not has_own_rust:
            steps.append(_RUSTUP)
            variables["PATH"] = "$HOME/.cargo/bin:$PATH"
    if steps := [_install_command(needs, platform)] * bool(needs) + steps:
        options["before-all"] = " && ".join(steps)
    pins = build.obstacles.pins if build.obstacles else {}
    pinned = [f"{name}=={version}" for name, version in pins.items()]
    imported = build.obstacles.build_imports if build.obstacles else ()
    # Only without isolation can the build get a package, or a version, that it doesn't declare.
    older_tools = list(dict.fromkeys(pin for stop in build.stops for pin in stop.pins))
    if imported or pins or older_tools:
        declared = _for_pip(build.build_requirements, build.machines, but=pins)
        wanted = [
            *declared,
            *(name for name in imported if name not in pins),
            *pinned,
            *older_tools,
        ]
        options["before-build"] = _command(["python", "-m", "pip", "install", *wanted], platform)
        options["build-frontend"] = "pip; args: --no-build-isolation"
    linked_dependencies = build.obstacles.compiled_against if build.obstacles else ()
    if lent := [
        stem for name in linked_dependencies for stem in source_builds.lent_libraries(name)
    ]:
        options["repair-wheel-command"] = _repair_command(lent, platform)
    if for_tests := (*_for_pip(build.test_requirements, build.machines, but=pins), *pinned):
        options["test-requires"] = for_tests
    companions = [word for pin in pinned for word in ("--with", pin)]
    flags = _command(["--deps", *companions, *_index_flags(build.indexes)], platform)
    # Ours would replace the default. cibuildwheel splits the commands at &&.
    options["audit-command"] = f"{DEFAULT_AUDIT} && symscope check {{wheel}} {flags}"
    plan = Plan(options=options, remarks=tuple(_remarks(build, built, platform)))
    return merged(plan, build.own, identifiers) if build.own else plan


def _identifier(machine: Machine) -> str:
    platform, python = machine.platform, machine.python
    family = {System.GLIBC: "manylinux", System.MUSL: "musllinux", System.MACOS: "macosx"}
    is_windows = platform.system is System.WINDOWS
    tag = str(platform) if is_windows else f"{family[platform.system]}_{platform.processor}"
    return f"{python.abi}-{tag}"


def _image(platform: Platform) -> Release:
    """The glibc of the oldest manylinux image in which the dependencies' wheels install."""
    images = _IMAGES.get(platform.arch, _USUAL_IMAGES)
    floor = platform.release or max(images[0], _NEWEST_USUAL_DEFAULT)
    return next((image for image in images if image >= floor), images[-1])


def _image_name(release: Release) -> str:
    return "manylinux2014" if release == (2, 17) else "manylinux_{}_{}".format(*release)


def _install_command(needs: Sequence[str], platform: Platform) -> str:
    if platform.system is System.MUSL:
        return system_packages.install_command(needs, "apk")
    if platform.arch == "arm":
        return f"apt-get update && {system_packages.install_command(needs, 'apt')}"
    command = system_packages.install_command(needs, "dnf")
    return command.replace("dnf", "yum", 1) if _image(platform) == (2, 17) else command


def _environment(build: Build, platform: Platform) -> Iterator[tuple[str, str]]:
    def seen_by_the_build(location: str) -> str:
        url = as_url(location)
        # cibuildwheel mounts the host's files in its containers under /host.
        is_mounted = platform.is_linux and local_path(url)
        return url.replace("file://", "file:///host", 1) if is_mounted else redacted(url)

    index = build.indexes
    for variable, locations in (
        ("PIP_INDEX_URL", [index.index_url] if index.index_url else []),
        ("PIP_EXTRA_INDEX_URL", index.extra_index_urls),
        ("PIP_FIND_LINKS", index.find_links),
    ):
        if locations:
            # cibuildwheel expands these values as a shell would.
            urls = " ".join(map(seen_by_the_build, locations))
            yield variable, re.sub(r"[$`\"'\\]", lambda found: f"%{ord(found[0]):X}", urls)
    if index.no_index:
        yield "PIP_NO_INDEX", "1"
    if index.pre:
        yield "PIP_PRE", "1"
    yield "PIP_PREFER_BINARY", "1"
    yield from (variable for stop in build.stops for variable in stop.variables.items())
    if platform.system is System.MACOS and platform.release:
        yield "MACOSX_DEPLOYMENT_TARGET", "{}.{}".format(*platform.release)


def _index_flags(index: IndexOptions) -> Iterator[str]:
    yield from ("--index-url", redacted(index.index_url)) if index.index_url else ()
    for url in index.extra_index_urls:
        yield from ("--extra-index-url", redacted(url))
    for link in index.find_links:
        yield from ("--find-links", redacted(link))
    if index.no_index:
        yield "--no-index"


def _for_pip(
    requirements: Sequence[Requirement], machines: Sequence[Machine], but: Mapping[str, str]
) -> Iterator[str]:
    for wanted in requirements:
        holds = [applies(wanted, machine) for machine in machines]
        if any(holds) and canonicalize_name(wanted.name) not in but:
            yield redacted(str(combined([wanted]) if all(holds) else wanted))


def _command(words: Sequence[str], platform: Platform) -> str:
    if platform.system is not System.WINDOWS:
        return shlex.join(words)
    plain = (word.replace('"', "'") for word in words)
    return " ".join(word if re.fullmatch(r"[\w./:-]+", word) else f'"{word}"' for word in plain)


def _repair_command(stems: Sequence[str], platform: Platform) -> str:
    if platform.system is System.WINDOWS:
        names = ";".join(f"{stem}.dll" for stem in stems)
        return f'delvewheel repair --exclude "{names}" -w {{dest_dir}} {{wheel}}'
    if platform.system is System.MACOS:
        flags = [word for stem in stems for word in ("--exclude", f"lib{stem.rstrip('*')}")]
        tool = "delocate-wheel --require-archs {delocate_archs} --ignore-missing-dependencies"
    else:
        flags = [word for stem in stems for word in ("--exclude", f"lib{stem}.so*")]
        tool = "auditwheel repair"
    return f"{tool} {shlex.join(flags)} -w {{dest_dir}} {{wheel}}"


def _remarks(build: Build, built: Sequence[Machine], platform: Platform) -> Iterator[str]:
    yield "For cibuildwheel 4.4 or later, with symscope installed beside it."
    if not build.is_possible:
        yield "No Python is possible yet. Build the blockers first, and add their index here."
    if left := [str(machine.python) for machine in build.machines if machine not in built]:
        yield f"cibuildwheel does not build for Python {listing(left)}."
    if platform.system is System.GLIBC and platform.release not in (None, _image(platform)):
        yield f"There is no image for {platform}, so the wheels may get another tag."
    if build.system_needs and not platform.is_linux:
        yield f"Source builds need {listing(build.system_needs, 9)}: install that in before-all."
    if build.obstacles and build.obstacles.checkout_name:
        name = build.obstacles.checkout_name
        command = _command(["cibuildwheel", name], platform)
        yield f"Check the project out in a folder named {name}, and run `{command}`."
    if build.obstacles and any(f.severity != "note" for f in build.obstacles.findings):
        yield "The source has obstacles that may need patches: see the text output."
    index = build.indexes
    if any(
        u != redacted(u)
        for u in (index.index_url or "", *index.extra_index_urls, *index.find_links)
    ):
        yield "Credentials were left out of the indexes' addresses."
