"""The builds that failed in a log: of which release, on which Python, in which step.

pip, uv, build and Poetry each quote a back end's output, between a heading and an ending of their
own. What lies between is the same for all of them.
"""

import re
from dataclasses import dataclass, field
from itertools import takewhile

from packaging.utils import canonicalize_name

from symscope.commands.explain.lines import Excerpt, Line
from symscope.commands.explain.machine import python_in
from symscope.commands.explain.templates import Trigger

HEADINGS = (
    "did not run successfully",
    "Cannot import build backend",
    "Command errored out",
    "Failed to build ",
    "Failed to download and build ",
    "Backend subprocess exited",
)
_PHRASES = (
    *HEADINGS,
    "[end of output]",
    "Build failures usually",
    "This error likely indicates",
    "not supporting PEP 517",
    "Using Python ",
    "Using CPython ",
    "Downloading ",
    "Using cached ",
    "Running command ",
    "Processing ",
    "Obtaining ",
    "Cloning ",
)
_WHOLE_WORD = re.compile(r"(?<!\S)[A-Za-z]+(?= )")
_PIP_HEADING = re.compile(
    r"\s*(?:\u00d7 (?P<step>.*) did not run successfully|\u00d7 Cannot import build backend"
    r"|ERROR: Command errored out with exit status \d+:$)"
)
_UV_HEADING = re.compile(
    r"\s*(?:error:|\u00d7|x) Failed to (?:download and )?build:? `(?P<name>[\w.-]+)?"
    r"(?:==(?P<version>[^`'\s]+))?"
)
_UV_CAUSE = re.compile(r"Failed to (?:download and )?build:? `([\w.-]+)(?:==([^`\s]+))?")
_BACKEND_EXITED = re.compile(r"Backend subprocess exited when trying to invoke (\w+)")
_ENDING = re.compile(
    r"\s*(\[end of output\]|-{40}$|note: This (error originates|is likely not)|(hint|help): "
    r"|Note: This error originates)"
)
_SDIST = re.compile(
    r"(?:Downloading|Using cached|Processing) (?:\S*[/\\])?"
    r"([\w.-]+?)-(\d[\w.+!-]*)[.](?:tar[.]gz|zip)"
)
_NAMED = re.compile(
    r"(?:Building (?:wheel|editable) for|setup[.]py \w+ for|Failed building \w+ for"
    r"|ERROR: Failed to build '|^ *\u2570\u2500> |problem with poetry but with) ?([A-Za-z][\w.-]*)"
    r"(?:'| \((\d\S*)\) not|$| \(| did)"
)
_HOOK = re.compile(r"Call to `[\w.:]+[.](\w+)` failed")
_PYTHON = re.compile(r"Using C?Python (3[.]\d+)[\w.]*(\+freethreaded)?")
_STEPS = {
    "requi": "getting its build requirements",
    "build dep": "installing its build requirements",
    "metadata|egg_info": "preparing its metadata",
    "sdist": "making its sdist",
    "wheel|editable|install|develop": "building its wheel",
}
_MOST_LINES = 1500
_MOST_BUILDS = 200


@dataclass(eq=False)
class Build:
    """A failed build. Its output may be cut short in the middle, if it is very long."""

    heading: Line
    output: list[Line] = field(repr=False)
    installer: str
    project: str | None = None
    version: str | None = None  # None unless it is a release from an index
    python: str | None = None
    step: str | None = None
    last: int = 0  # the number of its last line; 0 until its ending is found

    def holds(self, line: Line) -> bool:
        first = min(own.number for own in (self.heading, *self.output[:1]))
        is_within = first <= line.number <= (self.last or line.number)
        return is_within and line.lane in (self.heading.lane, "")

    @property
    def release(self) -> str | None:
        return self.project and " ".join(filter(None, (self.project, self.version)))


class BuildReader:
    """Takes a log's excerpts in order."""

    def __init__(self) -> None:
        self.builds: list[Build] = []
        self._sdists: dict[str, str] = {}  # the versions that pip downloaded, the latest last
        self._python: str | None = None
        self._command_started = 0  # the line after which `pip -v` shows a step's output

    @property
    def is_full(self) -> bool:
        return len(self.builds) >= _MOST_BUILDS

    @staticmethod
    def triggers() -> set[Trigger]:
        return {Trigger(phrase, frozenset(_WHOLE_WORD.findall(phrase))) for phrase in _PHRASES}

    def read(self, excerpt: Excerpt) -> None:
        text = excerpt.line.text
        if re.match(r"\s*(Processing (?!\S+[.](gz|zip|whl))|Obtaining |Cloning )", text):
            self._sdists[""] = self._sdists.pop("", "")  # a folder, whose name is not yet known
        elif sdist := _SDIST.search(text):
            name = canonicalize_name(sdist[1])
            self._sdists.pop(name, None)
            self._sdists[name] = sdist[2]
        elif python := _PYTHON.search(text):
            self._python = python[1] + "t" * bool(python[2])
        elif wheel := re.search(r"-cp3(\d+)-cp3\1(t?)-", text):
            self._python = f"3.{wheel[1]}{wheel[2]}"
        elif text.lstrip().startswith("Running command "):
            self._command_started = excerpt.line.number
        elif _ENDING.match(text):
            self._end(excerpt)
        elif not self.is_full and (build := self._build_at(excerpt)):
            self._add(build, excerpt)

    def _add(self, build: Build, excerpt: Excerpt) -> None:
        near = [*reversed(build.output), excerpt.line, *excerpt.before]
        build.python = python_in("\n".join(line.text for line in near)) or self._python
        # One build may hold another, that of its build requirement. The inner one is the cause.
        for outer in self.builds[-1:]:
            if outer.holds(build.heading) and outer.last:
                self.builds.pop()
            outer.last = outer.last or build.heading.number - 1
        self.builds.append(build)

    def _end(self, excerpt: Excerpt) -> None:
        """The end of an output that was too long to see from its heading."""
        for build in (build for build in self.builds[-1:] if not build.last):
            seen = build.output[-1].number if build.output else build.heading.number
            build.output += [
                line for line in excerpt.earlier(_MOST_LINES)[::-1] if line.number > seen
            ]
            build.last = excerpt.line.number
            if build.installer == "pip":
                self._name(build, excerpt.after)

    def _build_at(self, excerpt: Excerpt) -> Build | None:
        line = excerpt.line
        if heading := _PIP_HEADING.match(line.text):
            return self._of_pip(excerpt, heading["step"] or "")
        if heading := _UV_HEADING.match(line.text):
            build = _quoted_after(excerpt, "uv")
            # Its chain of causes may lead on to a build requirement, which is what failed.
            chain = takewhile(lambda own: "[std" not in own.text, build.output[:20])
            causes = " ".join(own.text.strip() for own in chain)
            build.project, build.version = heading["name"], heading["version"]
            for name, version in _UV_CAUSE.findall(causes):
                build.project, build.version = name, version or None
            hook = _HOOK.search(causes)
            build.step = _step_of(hook[1]) if hook else None
            return build
        if exited := _BACKEND_EXITED.search(line.text):
            is_poetry = "ERROR" not in line.text
            build = _quoted_after(excerpt, "pip") if is_poetry else _shown_before(excerpt, 0)
            build.step = _step_of(exited[1])
            if is_poetry:
                self._name(build, excerpt.later(_MOST_LINES))
            return build
        return None

    def _of_pip(self, excerpt: Excerpt, step: str) -> Build:
        build = _quoted_after(excerpt, "pip")
        start = " ".join(line.text for line in build.output[:3])
        ending = [line for line in excerpt.later(_MOST_LINES) if line.number >= build.last][:14]
        if "See above for output" in start or "No available output" in start:
            build = _shown_before(excerpt, self._command_started)
        build.step = _step_of(step or " ".join(line.text for line in excerpt.before[:1]))
        self._name(build, [excerpt.line, *(ending if build.last else ())])
        return build

    def _name(self, build: Build, lines: list[Line]) -> None:
        """pip names the project before or after its output, or only when it downloads it."""
        named = next(filter(None, (_NAMED.search(line.text) for line in lines)), None)
        if named:
            build.project = canonicalize_name(named[1])
        elif not build.project and build.step != "building its wheel":
            build.project = next(reversed(self._sdists), None) or None
        build.version = (named and named[2]) or self._sdists.get(build.project or "") or None


def _quoted_after(excerpt: Excerpt, installer: str) -> Build:
    heading, later = excerpt.line, excerpt.later(_MOST_LINES)

    def is_quoted(line: Line) -> bool:
        is_indented = line.indent >= max(heading.indent, installer == "uv") or not line.text.strip()
        # Cargo and git give hints too, but further in than uv does.
        is_ending = _ENDING.match(line.text) and line.indent <= heading.indent + 6
        return is_indented and not is_ending

    output = list(takewhile(is_quoted, later))
    last = later[len(output)].number if len(output) < len(later) else 0
    return Build(heading, output, installer, last=last)


def _shown_before(excerpt: Excerpt, since: int) -> Build:
    earlier = excerpt.earlier(_MOST_LINES)
    own = takewhile(lambda line: line.number > since and line.text[:2] != "* ", earlier)
    return Build(excerpt.line, list(own)[::-1], "pip", last=excerpt.line.number + 3)


def _step_of(words: str) -> str | None:
    return next((step for sign, step in _STEPS.items() if re.search(sign, words)), None)
