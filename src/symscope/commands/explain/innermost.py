"""The line of a failed build's output that says what went wrong, whatever its kind."""

import re
from collections.abc import Iterator, Sequence

from symscope.commands.explain.lines import Line

# A compiler, Cython, rustc, CMake, Meson or configure, each of which stops at its first error.
_TOOL_ERROR = re.compile(
    r"\s*(\S+(:\d+|\(\d+(,\d+)?\))(:\d+)? ?: (fatal )?(error|ERROR)\b|\S+[.]px[di]:\d+:\d+: "
    r"|\S+[.]pyx:\d+:\d+: |error\[E\d+\]|CMake Error|configure: error|\S+: (fatal )?error: )"
)
_EXCEPTION = re.compile(r"\s*(?:\u2570\u2500> )?(?!Traceback|[\w.]*Warning)[A-Za-z_][\w.]*(: |$)")
_ERROR = re.compile(
    r"(?i)\s*(\S+ )?(fatal |\*\*\* )?(error|critical|fatal|caused by)( in .*|:root|\]|)[:!] ?\S"
)
# These only pass on the failure of something that they ran.
_WRAPPER = re.compile(
    r"CalledProcessError|SystemExit|CompileError|LinkError|ExecError|DistutilsError|SKBuildError"
    r"|returned non-zero exit status|[Cc]ommand .* failed|failed with (exit )?(code|status)"
    r"|exit (status|code)|could not compile|failed to run custom build|maturin failed|make.*\*\*\*"
    r"|build stopped|Error compiling objects|error occurred while (configuring|building)"
    r"|CMake (configuration|build) failed|subprocess-exited|[Cc]onfiguring incomplete|metadata-gen"
)
_ROUTINE = re.compile(
    r"\s*((running|creating|copying|writing|reading|adding|installing|building|byte-compiling) "
    r"|\[std(out|err)\]|cause: |[\u251c\u2570]\u2500|\[\d+ lines of output|no previously-included"
    r"|warn(ing)?s?\b|WARNING|!!|[-=*#~^ ]*$|Complete output|command: |cwd: )"
)
_COMPLAINT = re.compile(
    r"(?i)\b(not|no|cannot|unable|only|must|requires?d?|missing|failed|deprecated|unsupported"
    r"|invalid|please|error)\b|n't\b"
)
_WARNING = re.compile(r":\d+: \w*Warning: ")


def innermost(output: Sequence[Line]) -> list[Line]:
    """The line, followed by the rest of its message. Empty if there was no output."""
    lines = list(_without_warnings(output))
    tools = (at for at, line in enumerate(lines) if _TOOL_ERROR.match(line.text))
    errors = (at for at, line in enumerate(lines) if _ERROR.match(line.text))
    candidates = [*tools, *reversed(list(_exceptions(lines))), *errors]
    telling = (at for at in candidates if not _WRAPPER.search(lines[at].text))
    at = next(telling, None)
    if at is None:
        at = _last_words(lines, candidates[0] if candidates else len(lines))
    if at is None:
        at = next(iter(candidates), None)
    return [] if at is None else [line for line in lines[at : at + 8] if line.text.strip()]


def _without_warnings(output: Sequence[Line]) -> Iterator[Line]:
    """Python's warnings quote their source, and setuptools frames its own between `!!`."""
    is_framed, was_warning = False, None
    for line in output:
        text = line.text.strip()
        is_quote = was_warning is not None and line.indent > was_warning
        is_framed ^= text == "!!"
        if _WARNING.search(text) or text == "!!":
            was_warning = line.indent
        elif not (is_framed or is_quote):
            was_warning = None
            yield line


def _exceptions(lines: Sequence[Line]) -> Iterator[int]:
    """The line after each traceback's frames, which are indented further."""
    frame = None
    for at, line in enumerate(lines):
        if line.text.lstrip().startswith('File "'):
            frame = line.indent
        elif frame is not None and line.text.strip() and line.indent < frame:
            frame = None
            if _EXCEPTION.match(line.text):
                yield at
        elif re.match(r"\s*\u2570\u2500> \w+Error: ", line.text):
            yield at


def _last_words(lines: Sequence[Line], end: int) -> int | None:
    """A setup.py that gives up often just prints why. This is the start of that message."""
    tracebacks = (at for at, line in enumerate(lines[:end]) if "Traceback (most" in line.text)
    end = next(tracebacks, end)
    said = [at for at in range(end) if not _is_routine(lines[at].text)]
    if not said:
        return None
    start, own = said[-1], set(said)
    # Its paragraphs are set apart by blank lines and rules, and nothing else comes between them.
    for at in range(start - 1, -1, -1):
        if at in own:
            start = at
        elif re.search(r"\w", lines[at].text):
            break
    complaints = (at for at in said if at >= start and _COMPLAINT.search(lines[at].text))
    return next(complaints, said[-1])


def _is_routine(text: str) -> bool:
    return bool(_ROUTINE.match(text) or _WRAPPER.search(text))
