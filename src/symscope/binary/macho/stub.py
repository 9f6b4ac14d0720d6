"""`.tbd` files, which stand for a dylib at link time. Versions 2 to 4 are YAML, and 5 is JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

from symscope.binary.model import Format, Image, Kind, Trait
from symscope.binary.source import MalformedBinary

_KEY = re.compile(r"^[ \t-]*+([\w-]++):[ \t]*(\[[^\]]*+\]?|.*)", re.MULTILINE)
_EXPORTING_SECTIONS = ("exports", "reexports")
_SECTIONS = (*_EXPORTING_SECTIONS, "undefineds", "reexported-libraries", "parent-umbrella")
# What each list's entries are called in a symbol table, and their traits.
_LISTS = {
    "symbols": (("",), 0),
    "global": (("",), 0),
    "weak_symbols": (("",), Trait.WEAK),
    "weak_def_symbols": (("",), Trait.WEAK),
    "weak": (("",), Trait.WEAK),
    "thread_local_symbols": (("",), Trait.TLS),
    "thread_local": (("",), Trait.TLS),
    "objc_classes": (("_OBJC_CLASS_$_", "_OBJC_METACLASS_$_"), Trait.DATA),
    "objc_class": (("_OBJC_CLASS_$_", "_OBJC_METACLASS_$_"), Trait.DATA),
    "objc_ivars": (("_OBJC_IVAR_$_",), Trait.DATA),
    "objc_ivar": (("_OBJC_IVAR_$_",), Trait.DATA),
    "objc_eh_types": (("_OBJC_EHTYPE_$_",), Trait.DATA),
    "objc_eh_type": (("_OBJC_EHTYPE_$_",), Trait.DATA),
}
_Lists = Iterator[tuple[list[str], str, list[str]]]  # targets, the list's key, and its entries


def is_stub(head: bytes) -> bool:
    return head.startswith(b"---") or (head.lstrip().startswith(b"{") and b'"' in head)


def read_stub(source: str, arch: str) -> tuple[Image, bool]:
    """The library with those inlined in it, and whether it also re-exports ones that aren't."""
    is_json = source.lstrip().startswith("{")
    exports: dict[bytes, int] = {}
    names: list[str] = []
    reexported: set[str] = set()
    archs: set[str] = set()
    try:
        for targets, key, entries in _json_lists(source) if is_json else _yaml_lists(source):
            # An SDK may list only arm64e, which serves arm64 too.
            own = {target.partition("-")[0].replace("arm64e", "arm64") for target in targets}
            archs |= own
            if not isinstance(entries, list) or not all(isinstance(e, str) for e in entries):
                raise TypeError(f"{key} is no list of names")
            if key == "install_name":
                names += entries
            elif key in ("libraries", "re_exports"):
                reexported.update(entries)
            elif key in _LISTS and (arch in own or not own):
                prefixes, traits = _LISTS[key]
                exports |= {f"{p}{entry}".encode(): traits for entry in entries for p in prefixes}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise MalformedBinary(f"not a valid .tbd file ({error})") from None
    if not names:
        raise MalformedBinary("the .tbd file has no install name")
    chosen = arch if arch in archs or not archs else min(archs)
    image = Image(Format.MACHO, chosen, Kind.LIBRARY, name=names[0], exports=exports)
    return image, not reexported <= set(names)


def _yaml_lists(source: str) -> _Lists:
    section, targets = "", []
    for key, value in _KEY.findall(source):
        entries = [entry.strip().strip("'\"") for entry in value.strip(" \r[]").split(",")]
        entries = [entry for entry in entries if entry]
        if key in _SECTIONS and not entries:
            section = key
        elif key in ("targets", "archs"):
            targets = entries
        elif key == "install-name" or section in (*_EXPORTING_SECTIONS, "reexported-libraries"):
            yield targets, key.replace("-", "_"), entries


def _json_lists(source: str) -> _Lists:
    document = json.loads(source)
    for library in (document["main_library"], *document.get("libraries", ())):
        everywhere = [info["target"] for info in library["target_info"]]
        yield everywhere, "install_name", [item["name"] for item in library["install_names"]]
        for item in library.get("reexported_libraries", ()):
            yield everywhere, "libraries", item["names"]
        groups: list[dict[str, Any]] = library.get("exported_symbols", [])
        for group in (*groups, *library.get("reexported_symbols", ())):
            for key, entries in (*group.get("data", {}).items(), *group.get("text", {}).items()):
                yield group.get("targets", everywhere), key, entries
