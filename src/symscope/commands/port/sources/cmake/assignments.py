"""The commands that set variables. What isn't modelled makes its outputs unknown."""

import posixpath
import re
from itertools import pairwise

from symscope.commands.port.sources.cmake.conditions import pattern
from symscope.commands.port.sources.cmake.variables import LONGEST_VALUE, UNKNOWN, Variables, items

_FIRST_IS_OUTPUT = re.compile(r"find_(?!package)|get_|try_|separate_arguments|cmake_dependent_opt")
_LAST_IS_OUTPUT = re.compile(r"check_|test_big_endian")
# The position of the output among the arguments, where it isn't last.
_STRING_OUTPUTS = {"REPLACE": 3, "CONCAT": 1, "JOIN": 2, "JSON": 1, "TIMESTAMP": 1, "FIND": 3}
_FILE_OUTPUTS = {"GLOB": 1, "GLOB_RECURSE": 1, "RELATIVE_PATH": 1, "READ": 2, "STRINGS": 2}
_FILE_OUTPUTS |= dict.fromkeys(("TO_CMAKE_PATH", "TO_NATIVE_PATH", "REAL_PATH", "SHA256"), 2)


def assign(variables: Variables, command: str, args: list[str]) -> None:
    """Run a command that sets variables. Raises IndexError if it has too few arguments."""
    match command, args:
        case "set", [name, *values]:
            _set(variables, name, values)
        case "unset", [name, "CACHE"]:
            variables.cache.pop(name, None)
        case "unset", [name, *scope]:
            _set(variables, name, scope)
        case "option", [name, _, *default]:
            variables.cache.setdefault(name, default[0] if default else "OFF")
        case "list", [action, name, *rest]:
            _list(variables, action, name, rest)
        case "string", [action, *_]:
            _string(variables, action, args)
        case ("get_filename_component", [name, path, part, *_]) | (
            "cmake_path",
            ["GET", path, part, name],
        ):
            whole = (variables.get(path) or "") if command == "cmake_path" else path
            variables.set(name, _path_part(variables, whole, part))
        case "cmake_parse_arguments", [prefix, flags, single, multiple, *given]:
            _parse_arguments(variables, prefix, flags, single, multiple, given)
        case _:
            for name in _outputs(command, args):
                variables.set(name, UNKNOWN)


def _outputs(command: str, args: list[str]) -> list[str]:
    names = [name for keyword, name in pairwise(args) if keyword.endswith("_VARIABLE")]
    if command == "file" and args[0] in _FILE_OUTPUTS:
        names.append(args[_FILE_OUTPUTS[args[0]]])
    elif command in ("math", "cmake_host_system_information"):
        names.append(args[1])
    elif _FIRST_IS_OUTPUT.match(command):
        names.append(args[0])
    elif _LAST_IS_OUTPUT.match(command):
        names += [arg for arg in args if arg.isidentifier()]
    return names


def _set(variables: Variables, name: str, values: list[str]) -> None:
    if "CACHE" in values:
        at = values.index("CACHE")
        if name not in variables.cache or {"FORCE", "INTERNAL"} & {*values[at:]}:
            variables.cache[name] = ";".join(values[:at])
    elif values[-1:] != ["PARENT_SCOPE"]:
        variables.set(name, ";".join(values) if values else None)
    elif len(variables.scopes) > 1:
        variables.scopes[-2][name] = ";".join(values[:-1])


def _list(variables: Variables, action: str, name: str, rest: list[str]) -> None:
    members = items(variables.get(name))
    variables.budget.spend(2 * len(members))
    if action in ("APPEND", "PREPEND", "INSERT"):
        added = rest[1:] if action == "INSERT" else rest
        variables.set(name, ";".join(members + added if action == "APPEND" else added + members))
    elif action == "REMOVE_ITEM":
        removed = set(rest)
        variables.set(name, ";".join(member for member in members if member not in removed))
    elif action == "FIND" and UNKNOWN not in "".join([*members, rest[0]]):
        variables.set(rest[1], str(members.index(rest[0]) if rest[0] in members else -1))
    elif action in ("LENGTH", "GET", "JOIN", "SUBLIST", "FIND"):
        variables.set(rest[-1], UNKNOWN)
    elif action not in ("REMOVE_DUPLICATES", "SORT", "REVERSE"):
        for changed in (name, *(rest if action.startswith("POP") else ())):
            variables.set(changed, UNKNOWN)


def _string(variables: Variables, action: str, args: list[str]) -> None:
    if action in ("TOLOWER", "TOUPPER", "STRIP"):
        text = args[1]
        changed = {"TOLOWER": text.lower(), "TOUPPER": text.upper(), "STRIP": text.strip()}
        variables.set(args[2], changed[action])
    elif action == "APPEND":
        variables.set(args[1], (variables.get(args[1]) or "") + "".join(args[2:]))
    elif action == "REPLACE" and args[1] and UNKNOWN not in args[1]:
        text = "".join(args[4:])
        is_long = text.count(args[1]) * len(args[2]) > LONGEST_VALUE
        variables.set(args[3], UNKNOWN if is_long else text.replace(args[1], args[2]))
    elif action == "REGEX" and args[1] == "MATCH":
        text = "".join(args[4:])
        compiled = pattern(args[2], text, variables.budget)
        if compiled is None or UNKNOWN in text:
            variables.set(args[3], UNKNOWN)
        else:
            variables.set(args[3], match[0] if (match := compiled.search(text)) else "")
    elif action == "REGEX":
        variables.set(args[4 if args[1] == "REPLACE" else 3], UNKNOWN)
    else:
        variables.set(args[_STRING_OUTPUTS.get(action, -1)], UNKNOWN)


def _path_part(variables: Variables, path: str, part: str) -> str:
    if UNKNOWN in path:
        return UNKNOWN
    if part in ("NAME", "FILENAME"):
        return posixpath.basename(path)
    if part in ("DIRECTORY", "PATH", "PARENT_PATH"):
        return posixpath.dirname(path)
    if part in ("ABSOLUTE", "REALPATH"):
        folder = variables.get("CMAKE_CURRENT_SOURCE_DIR") or ""
        return posixpath.normpath(posixpath.join(folder, path))
    return UNKNOWN


def _parse_arguments(
    variables: Variables, prefix: str, flags: str, single: str, multiple: str, given: list[str]
) -> None:
    if prefix == "PARSE_ARGV":
        skipped = int(flags) if flags.isdecimal() and len(flags) < 9 else 0
        prefix, flags, single, multiple = single, multiple, given[0], given[1]
        given = items(variables.get("ARGV"))[skipped:]
    switches, singles, present = set(items(flags)), set(items(single)), set(given)
    variables.budget.spend((len(prefix) + 10) * sum(map(len, (flags, single, multiple))) >> 3)
    for flag in switches:
        variables.set(f"{prefix}_{flag}", "TRUE" if flag in present else "FALSE")
    values: dict[str, list[str]] = {key: [] for key in items(f"{single};{multiple}")}
    current = unparsed = values["UNPARSED_ARGUMENTS"] = []
    takes_one = False
    for word in given:
        if word in values or word in switches:
            current, takes_one = values.get(word, unparsed), word in singles
        else:
            current.append(word)
            if takes_one:
                current = unparsed
    for key, found in values.items():
        variables.set(f"{prefix}_{key}", ";".join(found) or None)
