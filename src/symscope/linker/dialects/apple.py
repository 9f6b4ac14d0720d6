"""The options of Apple's ld and ld64.lld."""

import os
import re
from collections.abc import Iterable

from symscope.linker.command import Command, Item, Named, Output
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
        macosx_version_min macos_version_min sdk_version headerpad pagezero_size stack_size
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


def read(words: Iterable[str], command: Command) -> None:
    stream = iter(words)
    for word in stream:
        option = word[1:]
        if not word.startswith("-"):
            command.items.append(Item(word))
        elif option in VALUE_COUNTS:
            _apply(option, [next(stream, "") for _ in range(VALUE_COUNTS[option])], command)
        elif option[:1] in ("L", "F"):
            _apply(option[0], [option[1:]], command)
        elif library := _LIBRARY.fullmatch(option):
            command.items.append(Item(library[2], Named.LIBRARY, hidden=library[1] == "hidden"))
        else:
            _apply(option, [""], command)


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
        case "u" | "e" | "init":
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
        case _ if option == "bundle_loader" or (
            option.endswith("_library") and option[:3] not in ("lto", "sub")
        ):
            command.items.append(Item(value))
