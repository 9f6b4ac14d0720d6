"""Why a plain build of a source fails on one Python, as far as its files tell for certain."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from packaging.version import InvalidVersion, Version

from symscope.commands.port.sources import c_code
from symscope.commands.port.sources.build import read_scripts
from symscope.commands.port.sources.cargo import read_cargo
from symscope.commands.port.sources.cmake.configuration import trace_cmake
from symscope.commands.port.sources.limits import Stop, limits, oldest_for, reaches, wanted
from symscope.commands.port.sources.project import Project
from symscope.commands.port.sources.scripts import Scripts
from symscope.commands.port.sources.source_line import SourceLine, line_with
from symscope.commands.port.sources.tree import SourceTree
from symscope.findings.wording import listing, release
from symscope.platforms import removals
from symscope.platforms.machine import Machine

# Code that a build on this platform and Python may well leave out.
_MAYBE_UNBUILT = re.compile(
    r"(?i)(^|[/_])(tests?|testing|examples?|docs?|bench\w*|demos?|win\w*|darwin|osx|macos\w*|\w*bsd"
    r"|sunos|aix|py(thon)?2\d?|pypy)([/_.]|$)"
)
# How a setup.py goes on without a module that fails to compile.
_FALLBACK = re.compile(
    r"optional\s*=(?!\s*False)|CCompilerError|CompileError|BuildFailed"
    r"|build_extension\(.{0,200}\s{1,200}except"
)
# A macro, or a name on a line that starts at the margin, as only declarations do.
_DEFINITION = re.compile(
    r"(?m)#[ \t]*define[ \t]+(_?Py\w+)|^(?:\w[\w \t*()]{0,80}?)?\b(_?Py\w+) ?[(;]"
)
_USES_2TO3 = re.compile(r"(?m)^[^#\n]{0,200}use_2to3['\"\] ]{0,3}[=:] ?True")
_MODULE_ENTRY = re.compile(r"PyInit_|PYBIND11_MODULE|NB_MODULE|PyMODINIT_FUNC|#\[(pyo3::)?pymodule")


class Stops:
    def __init__(self, tree: SourceTree, project: Project) -> None:
        self._tree, self._project = tree, project
        self._setup = tree.read("setup.py") or ""
        self._found: dict[Machine, list[Stop]] = {}
        self._old_policies: list[SourceLine] | None = None
        self.cargo = read_cargo(tree) if project.builds_rust else None

    def on(self, machine: Machine) -> list[Stop]:
        if machine not in self._found:
            scripts = read_scripts(self._tree, machine)
            found = [*self._of_setup(machine, scripts), *self._of_cmake(machine)]
            if not _FALLBACK.search(self._setup):
                found += [*self._of_cython(machine), *self._of_c(machine), *self._of_pyo3(machine)]
            self._found[machine] = found
        return self._found[machine]

    @cached_property
    def generated(self) -> dict[str, Version]:
        """The C files that Cython generated, each with its version."""
        found = {}
        for path, code in self._tree.code.items():
            if (heading := c_code.GENERATED_BY_CYTHON.match(code)) and self._is_built(path):
                with suppress(InvalidVersion):
                    found[path] = Version(heading[1])
        return found

    @cached_property
    def entries(self) -> list[str]:
        """The hand-written files that define a module."""
        code = self._tree.code.items()
        return [p for p, text in code if self._is_built(p) and _MODULE_ENTRY.search(text)]

    def _is_built(self, path: str) -> bool:
        return self._project.is_native and not _MAYBE_UNBUILT.search(path)

    def _declared(self, tool: str) -> SourceLine:
        has_it = tool.lower() in (self._tree.read("pyproject.toml") or "").lower()
        return line_with(self._tree, "pyproject.toml" if has_it else "setup.py", tool)

    def _of_setup(self, machine: Machine, scripts: Scripts) -> Iterator[Stop]:
        python = machine.python
        allowed = wanted("setuptools", self._project.build_requirements, machine)
        oldest = oldest_for("setuptools", python)
        if allowed and not reaches(allowed, oldest):
            reason = f"it is built with setuptools{allowed}, which does not start there"
            yield Stop(
                "setuptools", reason, self._declared("setuptools"), f"allow setuptools>={oldest}"
            )
        removed = {name: Version(since) for name, since in limits()["setuptools-removed"].items()}
        gone = {
            name
            for name, since in removed.items()
            if allowed is not None and reaches(allowed, since)
        }
        if "use_2to3" in gone and _USES_2TO3.search(self._setup):
            reason = f"it needs use_2to3, which setuptools {removed['use_2to3']} removed"
            place = line_with(self._tree, "setup.py", "use_2to3")
            yield Stop("use_2to3", reason, place, "convert the source to Python 3")
        for needed in scripts.imports:
            module = needed.module.partition(".")[0]
            version = removals.removed_in("modules", module)
            if module in gone:
                reason = f"its build imports {module}, which setuptools {removed[module]} removed"
                pin = f"setuptools<{removed[module]}"
                yield Stop(
                    module,
                    reason,
                    needed.place,
                    f"stop importing it, or require {pin}",
                    pins=(pin,),
                )
            # setuptools has its own distutils, and a project may have a module of an old name.
            elif (
                version
                and version <= python.version
                and module not in ("distutils", *self._local_modules)
            ):
                reason = f"its build imports {module}, which Python {release(version)} removed"
                yield Stop(module, reason, needed.place, "stop importing it")
        for refusal in scripts.refusals:
            test = (self._tree.read(refusal.test.path) or "").split("\n")[refusal.test.line - 1 :][
                :1
            ]
            if "version" in "".join(test).lower() and "python" in refusal.message.lower():
                yield Stop(
                    "refusal", "its build refuses that version", refusal.place, "widen that test"
                )

    @cached_property
    def _local_modules(self) -> set[str]:
        return {part.removesuffix(".py") for path in self._tree.paths for part in path.split("/")}

    def _of_cmake(self, machine: Machine) -> Iterator[Stop]:
        """Where the build takes the system's CMake, its version is not known, and nothing stops."""
        allowed = wanted("cmake", self._project.build_requirements, machine)
        if allowed is not None and reaches(allowed, Version(limits()["cmake"]["since"])):
            for place in self.old_policies(machine)[:1]:
                yield old_policy_stop(place)

    def old_policies(self, machine: Machine) -> list[SourceLine]:
        """Where the build asks for a CMake policy version that CMake 4 refuses."""
        if self._old_policies is None:
            words = read_scripts(self._tree, machine).words
            trace = trace_cmake(self._tree, machine, words)
            settings = self._setup + (self._tree.read("CMakeLists.txt") or "")
            is_cured = trace and "CMAKE_POLICY_VERSION_MINIMUM" in (settings + str(trace.cache))
            calls = (
                trace.named("cmake_minimum_required", "cmake_policy")
                if trace and not is_cured
                else []
            )
            sure = (call for call in calls if all(guard.is_certain for guard in call.guards))
            self._old_policies = [call.place for call in sure if _is_refused(call.args)]
        return self._old_policies

    def _of_cython(self, machine: Machine) -> Iterator[Stop]:
        oldest = oldest_for("cython", machine.python)
        allowed = wanted("cython", self._project.build_requirements, machine)
        has_sources = any(path.endswith(".pyx") for path in self._tree.paths)
        if allowed is not None and has_sources:
            if not reaches(allowed, oldest):
                reason = f"it is built with Cython{allowed}, whose C does not compile there"
                yield Stop("cython", reason, self._declared("cython"), f"allow Cython>={oldest}")
            return
        for path, version in self.generated.items():
            if version < oldest:
                reason = f"its C is from Cython {version}, and does not compile there"
                fix = f"generate the C again with Cython {oldest} or later"
                yield Stop("cython", reason, SourceLine(path, 1), fix)
                return

    def _of_c(self, machine: Machine) -> Iterator[Stop]:
        code, python = self._tree.code, machine.python
        by_name = {posixpath.basename(path): path for path in code}
        listed = (p for p in code if posixpath.basename(p) in self._setup and self._is_built(p))
        pending = [
            p for p in dict.fromkeys((*self.entries, *listed)) if not p.endswith((".rs", ".pyx"))
        ]
        seen, uses = set(pending), []
        for path in pending:
            for number, line in c_code.certain_lines(code[path], python):
                header = by_name.get(posixpath.basename(c_code.included_by(line) or ""))
                if header and header not in seen:
                    seen.add(header)
                    pending.append(header)
                uses += [(path, use) for use in c_code.removed_uses(number, line, python)]
        if uses := [(path, use) for path, use in uses if use.name not in self._own_names]:
            names = listing(use.name for _, use in uses)
            reason = f"its C uses {names}, which that Python has dropped"
            place = SourceLine(uses[0][0], uses[0][1].line)
            yield Stop(
                "c-api",
                reason,
                place,
                "use what replaced it; pythoncapi-compat keeps older Pythons working",
            )

    @cached_property
    def _own_names(self) -> set[str]:
        """The headers that it has, and the names of Python's that it defines or declares itself."""
        found = (
            groups for code in self._tree.code.values() for groups in _DEFINITION.findall(code)
        )
        names = set(map("".join, found))
        return names | set(map(posixpath.basename, self._tree.paths))

    def _of_pyo3(self, machine: Machine) -> Iterator[Stop]:
        cargo, python = self.cargo, machine.python
        if not (cargo and cargo.pyo3) or "UNSAFE_PYO3_SKIP_VERSION_CHECK" in cargo.settings:
            return
        (version, place), known = cargo.pyo3, cargo.pyo3_limits
        name = f"PyO3 {str(version).removesuffix('.99')}"
        is_too_new = python.version > Version(known.get("newest", "9")).release
        if (
            python.free_threaded
            and python.version < Version(known.get("free_threaded", "9")).release
        ):
            yield Stop("pyo3", f"{name} does not support it", place, "upgrade PyO3")
        # With a feature such as abi3-py39, PyO3 builds for that version, whichever Python runs.
        elif is_too_new and (python.free_threaded or "abi3-py3" not in cargo.settings):
            is_curable = "abi3" in cargo.settings and not python.free_threaded
            variables = {"PYO3_USE_ABI3_FORWARD_COMPATIBILITY": "1"} if is_curable else {}
            reason = f"{name} refuses a Python after {known['newest']}"
            yield Stop("pyo3", reason, place, "upgrade PyO3", variables)


def old_policy_stop(place: SourceLine) -> Stop:
    since, oldest = limits()["cmake"]["since"], limits()["cmake"]["oldest"]
    reason = f"CMake {since} refuses its policy version, which is below {oldest}"
    fix = f"raise that version to {oldest} or more"
    return Stop("cmake", reason, place, fix, {"CMAKE_POLICY_VERSION_MINIMUM": oldest})


def _is_refused(args: list[str]) -> bool:
    """`VERSION 2.8...3.20` is as good as its upper end."""
    newest = args[1].rpartition("...")[2] if args[:1] == ["VERSION"] and args[1:] else ""
    is_number = re.fullmatch(r"\d{1,4}([.]\d{1,9})*", newest)
    return bool(is_number) and Version(newest) < Version(limits()["cmake"]["oldest"])
