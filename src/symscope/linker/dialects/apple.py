"""The options of Apple's ld and ld64.lld."""

import os
import re
from collections.abc import Iterable

from symscope.linker.command import Command, Item, Linker, Named, Output
from symscope.linker.dialects.words import read_text

# How many words follow each option. Any other takes none.
VALUE_COUNTS = {
    **dict.fromkeys(
        """o arch L F l u U e init undefined syslibroot filelist force_load load_hidden framework
        weak_framework needed_framework reexport_framework upward_framework weak_library
        needed_library reexport_library upward_library lazy_library install_name dylib_install_name
        rpath compatibility_version current_version dylib_compatibility_version
        dylib_current_version
        exported_symbols_list unexported_symbols_list exported_symbol unexported_symbol
        reexported_symbols_list force_symbols_weak_list force_symbols_not_weak_list order_file map
        bundle_loader lto_library object_path_lto cache_path_lto mllvm mcpu dependency_info
        macosx_version_min macos_version_min ios_version_min iphoneos_version_min
        ios_simulator_version_min sdk_version headerpad pagezero_size stack_size
        image_base
        seg1addr umbrella sub_library allowable_client client_name final_output add_ast_path
        multiply_defined oso_prefix read_only_relocs why_live dylib_file alias_list commons
        weak_reference_mismatches objc_abi_version""".split(),
        1,
    ),
    **dict.fromkeys(("alias", "segaddr", "rename_segment", "add_empty_section"), 2),
    **dict.fromkeys(("platform_version", "sectcreate", "segprot", "sectalign"), 3),
    "rename_section": 4,
}
_LIBRARY = re.compile(r"(?:(weak|needed|reexport|upward|hidden|lazy)-)?l(?!d_|d64|to[-_]|oad_)(.+)")
_PATH_LISTS = {
    "L": "search_folders",
    "F": "framework_folders",
    "exported_symbols_list": "export_lists",
    "unexported_symbols_list": "unexport_lists",
    "exported_symbol": "exported",
    "unexported_symbol": "unexported",
}
_SYSTEMS = {"macos": "macOS", "ios": "iOS", "ios-simulator": "iOS simulator"}
# GNU ld's options that portable builds pass by mistake, and what does the same job here, if any.
GNU_OPTIONS = {
    "as-needed": "-dead_strip_dylibs",
    "gc-sections": "-dead_strip",
    "whole-archive": "-force_load ARCHIVE",
    "version-script": "-exported_symbols_list FILE",
    "exclude-libs": "-hidden-lNAME",
    "soname": "-install_name NAME",
    "export-dynamic": "-export_dynamic",
    "allow-shlib-undefined": "-undefined dynamic_lookup",
    "unresolved-symbols": "-undefined dynamic_lookup",
    "fatal-warnings": "-fatal_warnings",
    "Map": "-map FILE",
    "shared": "-dylib",
    **dict.fromkeys(
        """no-as-needed no-whole-archive no-undefined start-group end-group build-id hash-style
        enable-new-dtags disable-new-dtags strip-all rpath-link z Bsymbolic Bsymbolic-functions
        Bstatic Bdynamic""".split(),
        "",
    ),
}
_GNU_WITH_VALUE = ("version-script", "exclude-libs", "soname", "Map", "rpath-link", "z")


def read(words: Iterable[str], command: Command) -> None:
    command.entry = b"_main"
    stream = iter(words)
    for word in stream:
        option = word[1:]
        if not word.startswith("-"):
            command.items.append(Item(word))
        elif _is_refused(word, command.linker):
            takes_value = word.lstrip("-") in _GNU_WITH_VALUE
            command.refused_options.append(f"{word} {next(stream, '')}" if takes_value else word)
        elif option in VALUE_COUNTS:
            _apply(option, [next(stream, "") for _ in range(VALUE_COUNTS[option])], command)
        elif option[:1] in ("L", "F"):
            _apply(option[0], [option[1:]], command)
        elif library := _LIBRARY.fullmatch(option):
            command.items.append(Item(library[2], Named.LIBRARY, hidden=library[1] == "hidden"))
        else:
            _apply(option, [""], command)


def _is_refused(word: str, linker: Linker) -> bool:
    # ld64.lld has options of its own with two dashes, and Apple's linker has none.
    return (
        word.lstrip("-").partition("=")[0] in GNU_OPTIONS
        or word.startswith("-rpath=")
        or (word.startswith("--") and linker is Linker.APPLE)
    )


def _apply(option: str, values: list[str], command: Command) -> None:
    value = values[0]
    match option:
        case "o":
            command.output = value
        case "arch":
            command.all_arches.append({"i386": "x86"}.get(value, value))
            command.arch = command.all_arches[0]
        case "dylib" | "bundle":
            command.kind = Output.SHARED
        case "r":
            command.kind = Output.OBJECT
        case "syslibroot":
            command.sysroot = value
        case "l":
            command.items.append(Item(value, Named.LIBRARY))
        case "force_load" | "load_hidden":
            is_whole = option == "force_load"
            command.items.append(Item(value, whole=is_whole, hidden=not is_whole))
        case "filelist":
            file, _, folder = value.partition(",")
            lines = read_text(command.path_of(file)).splitlines()
            command.items += [Item(os.path.join(folder, line)) for line in lines if line.strip()]
        case "all_load":
            command.loads_all = True
        case "ObjC":
            command.loads_objc = True
        case "dead_strip":
            command.drops_unused_code = True
        case "-dead-strip-duplicates" | "allow_dead_duplicates":
            command.allows_dead_duplicates = True
        case "export_dynamic":
            command.exports_all = True
        case "ld_classic" | "ld64":
            command.is_classic = True
        case "platform_version":
            command.os = _SYSTEMS.get(value)
        case "macosx_version_min" | "macos_version_min":
            command.os = "macOS"
        case "kext" | "preload" | "dylinker" | "static":
            command.entry = None
        case "e":
            command.entry = os.fsencode(value)
        case "bundle_loader":
            command.items.append(Item(value, is_host=True))
        case "u" | "init":
            command.required.append(os.fsencode(value))
        case "U":
            command.may_be_undefined.add(os.fsencode(value))
        case "alias":
            command.required.append(os.fsencode(value))
            command.provided.add(os.fsencode(values[1]))
        case "undefined":
            command.allows_undefined = value != "error"
        case _ if option in _PATH_LISTS:
            getattr(command, _PATH_LISTS[option]).append(value)
        case _ if option.endswith("framework"):
            command.items.append(Item(value.partition(",")[0], Named.FRAMEWORK))
        case _ if option.endswith("_library") and option[:3] not in ("lto", "sub"):
            command.items.append(Item(value))
