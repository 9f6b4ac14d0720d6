"""The libraries that the processes of one install can load."""

import os
from collections.abc import Callable
from functools import cached_property

from symscope.binary.model import Format, Image, Kind, Lookup, Need, References, Use
from symscope.inputs.install.model import Binary, Install
from symscope.loader.model import Bindings, Library, SearchedPath, Supplier, Tried, Verdict
from symscope.platforms import python_api
from symscope.platforms.promises import Promise
from symscope.platforms.versioned_names import own_calls

INTERPRETER = "python"


class World:
    def __init__(self, install: Install) -> None:
        self.install = install
        self.tree = install.layout.tree
        self.platform = install.machine.platform
        self._files: dict[Binary, Library] = {}
        self._promised: dict[str, Library] = {}
        self._placeholders: dict[tuple[str, Supplier | None], Library] = {}
        # The same library meets the same scope in many scenarios.
        self.known_bindings: dict[tuple[object, ...], tuple[Bindings, ...]] = {}
        # Those that nothing else in a process can change, and that leave no trace in it.
        self.settled_bindings: dict[tuple[object, ...], tuple[Bindings, ...]] = {}
        self.known_offers: dict[tuple[Library, References], frozenset[bytes]] = {}

    @cached_property
    def modules_by_name(self) -> dict[bytes, Binary]:
        """The extension modules in site-packages, by the name that C code would import."""
        display = self.install.layout.display
        return {
            os.fsencode(display(path).partition(".")[0].replace("/", ".")): binary
            for path, binary in self.install.binaries.items()
            if (image := self.install.image_of(binary)) and image.entry_points
        }

    def library_of(self, binary: Binary) -> Library | None:
        """None if this machine cannot load the file."""
        if binary not in self._files:
            if (image := self.install.image_of(binary)) is None:
                return None
            self._files[binary] = Library(binary.path, image, binary)
        return self._files[binary]

    def look_at(self, place: SearchedPath) -> Library | Tried:
        if not place.path.startswith("/"):
            return Tried(place, Verdict.RELATIVE)
        binary = self.install.binary_at(place.path)
        if binary is None:
            return Tried(place, Verdict.ABSENT)
        verdict = Verdict.UNREADABLE if binary.error else Verdict.OTHER_MACHINE
        return self.library_of(binary) or Tried(place, verdict, binary)

    def promised(self, promise: Promise) -> Library:
        if promise.name not in self._promised:
            needs = tuple(map(Need, promise.needs))
            calls = own_calls(promise.name, self.platform.arch) if promise.version_families else {}
            references = tuple(
                References(names, Lookup.SCOPE, Use.CALL, weak=True, version=version)
                for version, names in calls.items()
            )
            image = self._image(
                name=promise.name, exports=promise.exports, needs=needs, references=references
            )
            self._promised[promise.name] = Library(
                promise.name,
                image,
                claims=promise.claims and promise.claims.match,
                version_families=promise.version_families,
            )
        return self._promised[promise.name]

    def promised_python(self, name: str = INTERPRETER, needs: tuple[str, ...] = ()) -> Library:
        """An interpreter of which only the version is known."""
        if name not in self._promised:
            lead = b"_" if self.platform.binary_format is Format.MACHO else b""
            present, absent = python_api.exported_and_absent(self.install.machine.python)
            exports = dict.fromkeys((lead + symbol for symbol in present), 0)
            image = self._image(exports=exports, needs=tuple(map(Need, needs)))
            self._promised[name] = Library(name, image, claims=_api_claim(lead, absent))
        return self._promised[name]

    def placeholder(self, name: str, supplier: Supplier | None) -> Library:
        if (name, supplier) not in self._placeholders:
            library = Library(name, self._image(), is_placeholder=True, supplier=supplier)
            self._placeholders[name, supplier] = library
        return self._placeholders[name, supplier]

    def real_interpreter(self) -> Library | None:
        path = self.install.interpreter
        binary = self.install.binary_at(path) if path else None
        return self.library_of(binary) if binary else None

    def _image(self, **facts: object) -> Image:
        platform = self.platform
        return Image(platform.binary_format, platform.arch, Kind.LIBRARY, **facts)  # type: ignore[arg-type]


def _api_claim(lead: bytes, absent: frozenset[bytes]) -> Callable[[bytes], bool]:
    def claims(symbol: bytes) -> bool:
        name = symbol.removeprefix(lead)
        return bool(python_api.API_NAME.match(name)) and name not in absent

    return claims
