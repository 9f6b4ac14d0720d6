"""What a source tree declares: its name, its version and its requirements."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.parser import HeaderParser

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from symscope.commands.port.sources.requirements import (
    file_lines,
    group_lines,
    parse_all,
    parse_valid,
)
from symscope.commands.port.sources.settings import (
    Table,
    malformed,
    pyproject,
    setup_cfg,
    strings,
    table,
    words_of,
)
from symscope.commands.port.sources.setup_call import read_setup_call
from symscope.commands.port.sources.tree import SourceTree

_TEST_NAMES = ("test", "tests", "testing")
_TEST_GROUP = re.compile(r"(?i)^(py|unit[-_]?)?test(s|ing)?$")
_PIP_INSTALL = re.compile(r"(?:python -m |uv )?pip install((?: [A-Za-z][\w.<>=~!,\[\]-]*)+)")
_TEST_FILE = re.compile(
    r"(requirements[-_./]test(s|ing)?|(requirements/)?test(s|ing)?[-_/]requirements)\.txt"
)
_NATIVE_BACKENDS = ("mesonpy", "maturin", "scikit_build_core", "py_build_cmake", "sipbuild")
_NATIVE_TOOLS = frozenset(
    "cython pybind11 nanobind setuptools-rust scikit-build scikit-build-core cmake swig "
    "hatch-cython".split()
)
_NATIVE_SETUP = re.compile(r"\b(ext_modules|cffi_modules|rust_extensions|cythonize|mypycify)\b")

# Requirement lines by setuptools' `extra:marker`; the empty key holds the unconditional ones.
_Sections = dict[str, list[str]]


@dataclass(frozen=True)
class Project:
    name: str
    version: Version | None
    requires_python: str | None
    dependencies: tuple[Requirement, ...] | None  # None when only running the build would tell
    build_requirements: tuple[Requirement, ...]
    test_requirements: tuple[Requirement, ...]
    is_native: bool
    classifiers: tuple[str, ...] = ()

    @property
    def builds_rust(self) -> bool:
        tools = {canonicalize_name(tool.name) for tool in self.build_requirements}
        return not tools.isdisjoint(("maturin", "setuptools-rust"))


def read_project(tree: SourceTree) -> Project:
    files = _Declarations(tree)
    name = canonicalize_name(files.field("name", "metadata") or tree.name)
    build = files.build_requirements()
    return Project(
        name=name,
        version=files.version(),
        requires_python=files.field("requires-python", "options", "python_requires"),
        dependencies=files.dependencies(),
        build_requirements=build,
        test_requirements=tuple(dict.fromkeys(files.test_requirements(name))),
        is_native=files.is_native(build),
        classifiers=tuple(map(str, files.classifiers())),
    )


class _Declarations:
    def __init__(self, tree: SourceTree) -> None:
        self.tree = tree
        self.toml = pyproject(tree)
        self.project = table(self.toml, "project")
        self.dynamic = table(self.toml, "tool", "setuptools", "dynamic")
        self.cfg = setup_cfg(tree)
        self.setup = read_setup_call(tree)
        self.info = HeaderParser().parsestr(tree.read("PKG-INFO") or "")
        self.backend = str(table(self.toml, "build-system").get("build-backend", "setuptools"))

    def field(self, key: str, section: str, keyword: str | None = None) -> str | None:
        candidates = (
            self.info.get(key),
            self.project.get(key),
            self.setup.literals.get(keyword or key),
            table(self.cfg, section).get(keyword or key),
            table(self.toml, "tool", "poetry").get(key),
        )
        return next((c.strip() for c in candidates if isinstance(c, str) and c.strip()), None)

    def classifiers(self) -> list[str]:
        written = self.project.get("classifiers") or self.setup.literals.get("classifiers")
        return self.info.get_all("Classifier") or strings(written)

    def version(self) -> Version | None:
        in_file = self._from_files(table(self.dynamic, "version").get("file")) or []
        # What a setup.py computes mostly starts from such a file.
        in_file += [(self.tree.read(name) or "").strip() for name in ("version.txt", "VERSION")]
        for line in (*(self._cfg_lines(self.field("version", "metadata")) or ()), *in_file):
            with suppress(ValueError):  # also for a number of thousands of digits
                return Version(line)
        return None

    def dependencies(self) -> tuple[Requirement, ...] | None:
        promises = str(self.info.get("Metadata-Version", "1.0")).strip() >= "2.2"
        dynamic = {str(name).lower() for name in self.info.get_all("Dynamic", [])}
        if promises and "requires-dist" not in dynamic:
            return self._parse("PKG-INFO", {"": self._requires_dist()})
        required, extras = self._required(), self._extras()
        if required is not None and extras is not None:
            where = "pyproject.toml" if self.project else "setup.py or setup.cfg"
            return self._parse(where, {**extras, "": required})
        if (recorded := self._egg_info()) is not None:
            return self._parse("requires.txt", recorded)
        return None

    def build_requirements(self) -> tuple[Requirement, ...]:
        lines = strings(table(self.toml, "build-system").get("requires", ["setuptools"]))
        more = self.setup.literals.get("setup_requires")
        more = more or table(self.cfg, "options").get("setup_requires")
        declared = self._parse("pyproject.toml", {"": lines})
        return tuple(dict.fromkeys([*declared, *parse_valid(strings(more))]))

    def test_requirements(self, own_name: str) -> Iterator[Requirement]:
        cibuildwheel = table(self.toml, "tool", "cibuildwheel")
        extras = [*_TEST_NAMES, *words_of(cibuildwheel.get("test-extras"))]
        declared = self._groups()
        named = [name for name in declared if _TEST_GROUP.search(name)]
        # Many keep their tests' needs with their other tools.
        general = [name for name in declared if "pytest" in " ".join(group_lines(declared, [name]))]
        groups = [*(named or general[:1]), *words_of(cibuildwheel.get("test-groups"))]
        lines = list(group_lines(declared, groups))
        if install := _PIP_INSTALL.fullmatch(" ".join(words_of(cibuildwheel.get("before-test")))):
            lines += install[1].split()
        lines += strings(self.setup.literals.get("tests_require"))
        for word in words_of(cibuildwheel.get("test-requires")):
            path = re.sub(r"^(-r\s*)?(\{(project|package)\}/)?", "", word)
            lines += file_lines(self.tree, path) if path.endswith(".txt") else [word]
        for path in sorted(filter(_TEST_FILE.fullmatch, self.tree.paths)):
            lines += file_lines(self.tree, path)
        sections = self._extras() or self._egg_info() or {}
        by_extra = {canonicalize_name(name): members for name, members in sections.items()}
        pending = [*parse_valid([f"{own_name}[{extra}]" for extra in extras] + lines)]
        seen = {""}
        for requirement in pending:
            if canonicalize_name(requirement.name) != own_name:
                yield requirement
                continue
            for extra in sorted(set(map(canonicalize_name, requirement.extras)) - seen):
                seen.add(extra)
                pending += parse_valid(by_extra.get(extra, ()))

    def _groups(self) -> Table:
        """PEP 735's groups, and those of uv, PDM and Poetry. Poetry's lose their ranges."""
        tool = table(self.toml, "tool")
        poetry = table(tool, "poetry", "group")
        return {
            **{name: list(table(poetry, name, "dependencies")) for name in poetry},
            **table(tool, "pdm", "dev-dependencies"),
            **({"dev": older} if (older := table(tool, "uv").get("dev-dependencies")) else {}),
            **table(self.toml, "dependency-groups"),
        }

    def is_native(self, build: tuple[Requirement, ...]) -> bool:
        return (
            self.backend.startswith(_NATIVE_BACKENDS)
            or any(canonicalize_name(tool.name) in _NATIVE_TOOLS for tool in build)
            or "ext-modules" in table(self.toml, "tool", "setuptools")
            or _NATIVE_SETUP.search(self.tree.read("setup.py") or "") is not None
        )

    def _requires_dist(self) -> list[str]:
        return [" ".join(str(line).split()) for line in self.info.get_all("Requires-Dist", [])]

    def _is_static(self, key: str) -> bool:
        return bool(self.project) and key not in strings(self.project.get("dynamic"))

    def _is_setuptools(self) -> bool:
        has_settings = self.project or "setup.py" in self.tree.paths or "options" in self.cfg
        uses_pbr = "pbr" in self.setup.literals  # which reads requirements.txt by itself
        return self.backend.startswith("setuptools") and bool(has_settings) and not uses_pbr

    def _required(self) -> list[str] | None:
        if self._is_static("dependencies"):
            return strings(self.project.get("dependencies"))
        if "dependencies" in self.dynamic:
            return self._from_files(table(self.dynamic, "dependencies").get("file"))
        if "install_requires" in self.setup.literals:
            return strings(self.setup.literals["install_requires"])
        if self.setup.hides("install_requires") or not self._is_setuptools():
            return None
        return self._cfg_lines(table(self.cfg, "options").get("install_requires"))

    def _extras(self) -> _Sections | None:
        if self._is_static("optional-dependencies"):
            declared = table(self.project, "optional-dependencies")
            return {name: strings(lines) for name, lines in declared.items()}
        if files := table(self.dynamic, "optional-dependencies"):
            return {name: self._from_files(table(files, name).get("file")) or [] for name in files}
        if literal := table(self.setup.literals, "extras_require"):
            return {str(name): strings(lines) for name, lines in literal.items()}
        # Computed extras may hold `:marker` sections, which are plain dependencies.
        if self.setup.hides("extras_require") and not self.project:
            return None
        section = table(self.cfg, "options.extras_require")
        return {name: self._cfg_lines(value) or [] for name, value in section.items()}

    def _cfg_lines(self, value: str | None) -> list[str] | None:
        if value and value.startswith("file:"):
            return self._from_files(value.removeprefix("file:").split(","))
        return strings(value)

    def _from_files(self, names: object) -> list[str] | None:
        texts = [self.tree.read(posixpath.normpath(name.strip())) for name in strings(names)]
        if not texts or None in texts:
            return None
        return [line for text in texts for line in strings(text)]

    def _egg_info(self) -> _Sections | None:
        """What setup.py computed when the sdist was made."""
        name = canonicalize_name(self.field("name", "metadata") or self.tree.name)
        for folder in sorted(f for f in self.tree.folders if f.endswith(".egg-info")):
            if canonicalize_name(posixpath.basename(folder).removesuffix(".egg-info")) != name:
                continue
            sections: _Sections = {"": []}
            current = sections[""]
            for line in strings(self.tree.read(f"{folder}/requires.txt")):
                if line.startswith("["):
                    current = sections.setdefault(line.strip()[1:-1], [])
                else:
                    current.append(line)
            return sections
        return None

    def _parse(self, where: str, sections: _Sections) -> tuple[Requirement, ...]:
        try:
            return tuple(r for key in sorted(sections) for r in parse_all(sections[key], key))
        except ValueError as error:
            raise malformed(self.tree, where, f"bad requirement: {error}") from error
