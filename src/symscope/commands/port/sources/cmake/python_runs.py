"""The Python that CMake runs, and can't do without."""

import posixpath
import re
from collections.abc import Iterator

from symscope.commands.port.sources.cmake.interpreter import Call, Trace
from symscope.commands.port.sources.cmake.variables import relative
from symscope.commands.port.sources.scripts import Scripts

_INTERPRETER = re.compile(r"python[\d.]*|Python3?::Interpreter")


def read_python_runs(trace: Trace, scripts: Scripts) -> None:
    for call in filter(_must_succeed, trace.calls):
        folder = _after(call, "WORKING_DIRECTORY") or call.folder
        for args in _python_arguments(call):
            match args:
                case ["-c", code, *_]:
                    scripts.read_code(code.replace("\\;", ";"), call.place)
                case ["-m", module, *_]:
                    inside = relative(posixpath.normpath(folder)) or ""
                    if path := scripts.local_file(module, [inside, ""]):
                        scripts.read_file(path, call.place)
                    else:
                        scripts.read_code(f"import {module}", call.place)
                case [script, *_]:
                    path = relative(posixpath.normpath(posixpath.join(folder, script)))
                    if path and path.endswith(".py") and path in scripts.tree.paths:
                        scripts.read_file(path, call.place)


def _python_arguments(call: Call) -> Iterator[list[str]]:
    for index, arg in enumerate(call.args[1:], 1):
        if call.args[index - 1] == "COMMAND" and _INTERPRETER.fullmatch(arg):
            rest = call.args[index + 1 :]
            while rest and rest[0] in ("-B", "-u", "-E", "-I", "-s"):
                rest = rest[1:]
            yield rest


def _must_succeed(call: Call) -> bool:
    if call.name == "add_custom_target":
        return "ALL" in call.args
    if call.name == "add_custom_command":
        # A rule runs only if its output is wanted, which is safe to assume of source code.
        outputs = call.args[: call.args.index("COMMAND")] if "COMMAND" in call.args else []
        return any(re.search(r"\.(c|cc|cpp|cxx|h|hpp|inc)$", output) for output in outputs)
    if call.name != "execute_process":
        return False
    if _after(call, "COMMAND_ERROR_IS_FATAL") in ("ANY", "LAST"):
        return True
    results = {_after(call, f"{kind}_VARIABLE") for kind in ("RESULT", "OUTPUT", "ERROR")}
    tests = [
        statement
        for statement in call.following
        if statement.name == "if"
        if any(token.value.strip("${}") in results for token in statement.tokens)
    ]
    if tests:
        return any(inner.is_fatal for inner in (*tests[0].body, *tests[0].otherwise))
    return "ERROR_QUIET" not in call.args and "RESULT_VARIABLE" not in call.args


def _after(call: Call, keyword: str) -> str | None:
    return call.args[call.args.index(keyword) + 1] if keyword in call.args[:-1] else None
