"""The options of GNU ld, gold, ld.lld and mold."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace

from symscope.linker.command import Command, Item, Named, Output

# Options whose value may be the next word, and must not be taken for an input.
_WITH_VALUE = frozenset(
    """o L l T u e m z h y Y R F f G O A b soname rpath rpath-link dynamic-linker plugin plugin-opt
    version-script dynamic-list exclude-libs exclude-symbols wrap defsym entry undefined script
    require-defined output library library-path Map sysroot init fini hash-style out-implib
    retain-symbols-file export-dynamic-symbol export-dynamic-symbol-list image-base subsystem stack
    major-image-version minor-image-version mllvm dependency-file audit depaudit auxiliary filter
    oformat trace-symbol unresolved-symbols just-symbols output-def Ttext Tdata Tbss format
    symbol-ordering-file why-extract compress-debug-sections thinlto-cache-dir""".split()
)
_SWITCHES = {
    "whole-archive": {"whole": True},
    "no-whole-archive": {"whole": False},
    "as-needed": {"as_needed": True},
    "no-as-needed": {"as_needed": False},
    **{name: {"static_only": True} for name in ("Bstatic", "static", "dn", "non_shared")},
    **{name: {"static_only": False} for name in ("Bdynamic", "dy", "call_shared")},
}
_EMULATIONS = {
    "elf_x86_64": "x86_64",
    "elf_i386": "x86",
    "aarch64linux": "arm64",
    "aarch64elf": "arm64",
    "elf64lriscv": "riscv64",
    "elf64lppc": "ppc64le",
    "elf64_s390": "s390x",
    "i386pep": "x86_64",
}
# Long options that begin like -l, -u, -e, -o or -m with its value joined.
_LONG = re.compile(
    r"(e[hmnrx]\w*-|entry|un(ique|defined|resolved)|o(utput|ut-|format|rphan|magic)|lto-|library|mllvm)"
)


def read(words: Iterable[str], command: Command) -> None:
    stream = iter(words)
    state, saved, groups = Item(""), [], 0
    for word in stream:
        if not word.startswith("-") or word == "-":
            if word.lower().endswith(".def"):
                command.def_files.append(word)
            else:
                command.items.append(replace(state, name=word))
            continue
        option, value = _split(word)
        if value is None and option in _WITH_VALUE:
            value = next(stream, "")
        if option in _SWITCHES:
            state = replace(state, **_SWITCHES[option])  # type: ignore[arg-type]
        elif option in ("l", "library") and value:
            command.items.append(replace(state, name=value, named=Named.LIBRARY))
        elif option in ("T", "script") and value:
            command.items.append(replace(state, name=value))
        elif option in ("start-group", "("):
            state = replace(state, group=(groups := groups + 1))
        elif option in ("end-group", ")"):
            state = replace(state, group=None)
        elif option == "push-state":
            saved.append(state)
        elif option == "pop-state" and saved:
            state = replace(saved.pop(), group=state.group)
        else:
            _apply(option, value or "", command)


def _split(word: str) -> tuple[str, str | None]:
    body = word.lstrip("-")
    name, equals, value = body.partition("=")
    is_joined = not word.startswith("--") and body[:1] in "LlTuemoz" and len(body) > 1
    if is_joined and name not in _WITH_VALUE and not _LONG.match(body):
        return body[0], body[1:]
    return name, value if equals else None


def _apply(option: str, value: str, command: Command) -> None:
    symbol = os.fsencode(value)
    match option, value:
        case "o" | "output", _:
            command.output = value
        case "L" | "library-path", _:
            command.search_folders.append(value)
        case "shared" | "Bshareable" | "dll", _:
            command.kind = Output.SHARED
        case "r" | "relocatable" | "i", _:
            command.kind = Output.OBJECT
        case "pie" | "pic-executable" | "no-pie", _:
            command.is_pie = option != "no-pie"
        case "m", _:
            command.arch = _EMULATIONS.get(value, command.arch)
        case "sysroot", _:
            command.sysroot = value
        case "out-implib", _:
            command.import_library = value
        case "u" | "undefined" | "e" | "entry", _:
            command.wanted.append(symbol)
        case "require-defined", _:
            command.required.append(symbol)
        case "defsym", _:
            command.provided.add(symbol.partition(b"=")[0].strip())
            command.wanted += re.findall(rb"\b[A-Za-z_][\w.$]*", symbol.partition(b"=")[2])
        case "wrap", _:
            command.wrapped.add(symbol)
        case ("no-undefined", _) | ("z", "defs") | ("unresolved-symbols", "report-all"):
            command.allows_undefined = False
        case ("z", "undefs") | ("warn-unresolved-symbols" | "noinhibit-exec", _):
            command.allows_undefined = True
        case "unresolved-symbols", "ignore-all" | "ignore-in-object-files":
            command.allows_undefined = True
        case ("allow-multiple-definition", _) | ("z", "muldefs"):
            command.allows_duplicates = True
        case "gc-sections" | "no-gc-sections", _:
            command.drops_unused_code = option == "gc-sections"
        case "E" | "export-dynamic":
            command.exports_all = True
        case "Bsymbolic" | "dynamic-list", _:
            command.binds_locally = True
        case "Bsymbolic-functions", _:
            command.binds_functions_locally = True
        case "version-script", _:
            command.version_scripts.append(value)
        case "exclude-libs", _:
            command.hidden_archives.update(re.split("[,:]", value))
