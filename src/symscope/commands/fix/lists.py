"""Export lists for the next build, in the forms of GNU's, Apple's and Microsoft's linkers."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from symscope.binary.model import Format, Kind, Trait, text
from symscope.binary.names import has_repair_hash
from symscope.commands.fix.needs import Needs
from symscope.commands.fix.state import State, installed_libraries
from symscope.errors import InputError
from symscope.loader.analysis import Analysis

# No list can quote a space, a quotation mark or a control character; `#` starts Apple's comments.
_WRITABLE = re.compile(r'[^\x00-\x20\x7f"#\\]+')
_VERSION = re.compile(r"[A-Za-z_.$][\w.$]*")
_DEF_WORD = re.compile(r"(?![A-Z]+$)[A-Za-z_]\w*")  # a word in capitals may be a keyword


class _Export(NamedTuple):
    is_data: bool
    version: str | None
    ordinal: int | None


_Exports = Mapping[str, _Export]


def export_lists(state: State, needs: Needs) -> dict[str, str]:
    """Each file's name and text. Libraries that a repair tool bundled are not the build's own."""
    by_file: dict[str, dict[str, _Export]] = defaultdict(dict)
    for analysis, file, library in state.libraries():
        image = library.image
        if image.kind is Kind.EXECUTABLE or has_repair_hash(posixpath.basename(file)):
            continue
        numbers = image.ordinals.keys() & _imported(analysis)
        ordinals = {image.ordinals[number]: int(number[1:]) for number in numbers}
        for name in sorted(needs.of(file) & library.exported):
            version = next((v.name for v in image.versions.get(name, ()) if not v.hidden), None)
            plain = text(image.plain_name(name))
            if not _WRITABLE.fullmatch(plain) or (version and not _VERSION.fullmatch(version)):
                raise InputError(f"{file}: no export list can hold the name {plain!r}")
            is_data = bool(image.exports[name] & Trait.DATA)
            by_file[file][plain] = _Export(is_data, version, ordinals.get(name))
    stems = Counter(map(_stem, by_file))
    forms = {"map": _version_script, "exp": _apple_list, "def": _module_definition}
    return {
        f"{_stem(file) if stems[_stem(file)] == 1 else _dotted(file)}.{suffix}": "".join(
            f"{line}\n" for line in form(dict(sorted(exports.items())))
        )
        for file, exports in sorted(by_file.items())
        for suffix, form in forms.items()
    }


def _imported(analysis: Analysis) -> Iterator[bytes]:
    """The ordinals by which some binary imports. Only those have to stay as they are."""
    for library in installed_libraries(analysis):
        if library.image.format is Format.PE:
            yield from (name for name in library.image.referenced if name.startswith(b"#"))


def _dotted(file: str) -> str:
    return re.sub(r"[^\w.+-]", "_", file.replace("/", ".")).lstrip(".-")


def _stem(file: str) -> str:
    folder, leaf = posixpath.split(file)
    return _dotted(posixpath.join(folder, leaf.partition(".")[0]))


def _version_script(exports: _Exports) -> Iterator[str]:
    # A script cannot mix versions with names that have none, so those join the first version.
    versions = sorted({export.version for export in exports.values() if export.version}) or [""]
    for version in versions:
        yield f"{version} {{".lstrip()
        yield "  global:"
        for name, export in exports.items():
            if (export.version or versions[0]) == version:
                yield f"    {name};" if re.fullmatch(r"[A-Za-z_]\w*", name) else f'    "{name}";'
        if version == versions[0]:
            yield "  local: *;"
        yield "};"


def _apple_list(exports: _Exports) -> Iterator[str]:
    return ("_" + re.sub(r"[*?\[]", r"[\g<0>]", name) for name in exports)


def _module_definition(exports: _Exports) -> Iterator[str]:
    yield "EXPORTS"
    for name, export in exports.items():
        word = name if _DEF_WORD.fullmatch(name) else f'"{name}"'
        ordinal = "" if export.ordinal is None else f" @{export.ordinal}"
        yield f"    {word}{ordinal}{' DATA' * export.is_data}"
