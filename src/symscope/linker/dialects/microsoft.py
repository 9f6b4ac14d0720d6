"""The options of link.exe and lld-link."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PureWindowsPath

from symscope.linker.command import Command, Item, Output

_OPTION = re.compile(r"[/-]([\w-]+)(?::(.*))?", re.DOTALL)
_MACHINES = {"x64": "x86_64", "amd64": "x86_64", "x86": "x86", "arm64": "arm64", "arm": "arm"}
_NO_SYMBOLS = (".res", ".manifest", ".natvis", ".rc")


def read(words: Iterable[str], command: Command) -> None:
    whole = set()
    for word in words:
        # On other hosts an absolute path starts like an option, but has a dot or a second slash.
        if option := _OPTION.fullmatch(word):
            name, value = option[1].lower(), option[2] or ""
            if name == "wholearchive" and value:
                whole.add(library_key(value))
                if all(library_key(item.name) != library_key(value) for item in command.items):
                    command.items.append(Item(value))
            else:
                _apply(name, value, command)
        elif word.lower().endswith(".def"):
            command.def_files.append(word)
        elif not word.lower().endswith(_NO_SYMBOLS) and not word.startswith("-"):
            command.items.append(Item(word))
    command.items = [
        replace(item, whole=True) if library_key(item.name) in whole else item
        for item in command.items
    ]


def library_key(name: str) -> str:
    """A key that is equal for all the spellings of one library's name."""
    return PureWindowsPath(name).name.lower().removesuffix(".lib")


def _apply(option: str, value: str, command: Command) -> None:
    match option:
        case "out":
            command.output = value
        case "dll":
            command.kind = Output.SHARED
        case "implib":
            command.import_library = value
        case "libpath":
            command.search_folders.append(value)
        case "machine":
            command.arch = _MACHINES.get(value.lower())
        case "def":
            command.def_files.append(value)
        case "export":
            command.exported.append(value)
        case "include":
            command.required.append(os.fsencode(value))
        case "entry":
            command.wanted.append(os.fsencode(value))
        case "alternatename":
            name, _, default = os.fsencode(value).partition(b"=")
            command.may_be_undefined.add(name)
            command.wanted.append(default)
        case "wholearchive":
            command.loads_all = True
        case "defaultlib":
            command.items.append(Item(value, optional=True))
        case "nodefaultlib":
            command.skipped_libraries.add(library_key(value) or "*")
        case "force":
            command.allows_duplicates |= value.lower() in ("", "multiple")
            command.allows_undefined = command.allows_undefined or value.lower() in (
                "",
                "unresolved",
            )
