"""The cause of a failed build that no pattern explains, from the sense of its innermost error.

Every setup.py words its complaint in its own way, so these go by common words. They are safe only
because the build is known to have stopped there.
"""

import re
from collections.abc import Iterator, Sequence

from symscope.commands.explain import matching
from symscope.commands.explain.events import Event, Role
from symscope.commands.explain.knowledge import knowledge
from symscope.commands.explain.lines import Line
from symscope.commands.explain.templates import fields_of
from symscope.components import system_packages

_LACK = re.compile(
    r"(?i)not (be )?(found|installed|available|located|detected|present)|no such file|missing"
    r"|(n[o']t|unable to|failed to) (find|locate|run|load|execute|detect|get)|please install"
    r"|must (be|have)\b.*\b(installed|specified|available)|(make sure|ensure).*install"
    r"|\b(is|are) (required|needed)|you need|\brequires (the|an?) "
)
_CONFIG_PROGRAM = re.compile(r"(?<![\w-])(?!pkg)[a-z][\w+]*[-_]config\b")
_NAMED_TOOL = re.compile(r"['`\"](make|patch)['`\"]|\b(make|patch)(?::| utility| command| program)")
_COMPILER = re.compile(r"(?i)\b(C|C\+\+|Fortran) compiler")
_COMPILERS = {"c": "gcc", "c++": "g++", "fortran": "gfortran"}
# In prose these are seldom the library or the tool of that name.
_COMMON_WORDS = frozenset("c z python python3 linux asm unicode atomic xml sql make patch".split())
_NAMED_LIBRARY = re.compile(
    r"(?i)\b(lib(?!rar)[a-z][\w+-]+)"
    r"|(?<![\w-])(?!the|a |an |any|shared|required|system|native|static)"
    r"([\w+.-]{2,}) (?:shared |native |C |C\+\+ |development )*(?:librar|header|executable|SDK)"
)
# An exception that says nothing by itself, as when a script trips over a probe's empty answer.
_UNINFORMATIVE = re.compile(
    r"IndexError|'NoneType'|AssertionError$|ValueError: (not enough values|invalid literal)"
    r"|CalledProcessError|UnboundLocalError|non-zero exit|SystemExit|failed with|Exception$"
)
_PROBE = re.compile(
    r"sh: (line )?\d*:? ?\S+: (command )?not found|No package '.*' found|Package '?\S+ .*not found"
    r"|No such file or directory: '[\w+-]+'"
)


def inferred(message: Sequence[Line], output: Sequence[Line]) -> Event | None:
    """`message` is the innermost error's line and those after it, within `output`."""
    if message and "CMake Error" in message[0].text:
        message = [message[0]._replace(text=" ".join(line.text.strip() for line in message))]
    for kind in knowledge().kinds.values():
        for sense in kind.senses:
            lines = output if sense.is_anywhere else message[:1]
            for line in lines:
                if match := sense.pattern.search(line.text[:1000]):
                    fields = {**sense.fields, **fields_of(match)}
                    matching.add_derived(fields)
                    return Event(Role.FAULT, line, kind, fields)
    probes = [line for line in output if _PROBE.search(line.text)]
    is_open = not message or _UNINFORMATIVE.search(message[0].text)
    lines = [*message[:3], *(probes if is_open else ())]
    return next((event for line in lines for event in _lack_in(line)), None)


def _lack_in(line: Line) -> Iterator[Event]:
    text = line.text[:600]
    if not _LACK.search(text):
        return
    # A path names many things that are not what is lacking.
    words = re.findall(r"[A-Za-z][\w+.-]*[\w+]", re.sub(r"\S*[/\\]\S*", " ", text))
    names = [*_CONFIG_PROGRAM.findall(text)]
    names += (quoted or named for quoted, named in _NAMED_TOOL.findall(text))
    names += (_COMPILERS[language.lower()] for language in _COMPILER.findall(text))
    known = [
        w for w in words if w.lower() not in _COMMON_WORDS and system_packages.library_called(w)
    ]
    # pkg-config is mostly the one who says it.
    names += sorted(known, key=lambda word: word.lower().startswith("pkg"))
    others = [one or other for one, other in _NAMED_LIBRARY.findall(text)]
    names = [*others, *names] if names and names[0].lower().startswith("pkg") else names + others
    for name in names[:1]:
        is_tool = system_packages.is_tool(name)
        kind = knowledge().kinds["compiler-missing" if is_tool else "package-not-found"]
        yield Event(Role.FAULT, line, kind, {"tool" if is_tool else "library": name})
