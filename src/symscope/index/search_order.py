"""Which indexes are asked for a project, and in which order."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # slow to import, and a wheel needs none
    from packaging.markers import Marker


@dataclass(frozen=True, repr=False)
class Location:
    """An index. Its URL may hold credentials."""

    url: str
    flat: bool = False  # one folder or page for all projects, as with --find-links
    # The statuses, beside 404, with which it says that it lacks a project.
    absent_statuses: frozenset[int] = frozenset()
    authenticate: str = "auto"  # or "always" or "never", as in uv
    # uv takes an http:// index as it is given, and pip only from a trusted host.
    may_be_plain: bool = False


# The indexes of one tier are merged, as in pip. A later tier is asked only for a project that the
# earlier ones lack, as in uv, so that a private name doesn't reach a public index.
Tiers = tuple[tuple[Location, ...], ...]


@dataclass(frozen=True)
class Pin:
    """A project's own index, on the machines where the marker holds."""

    location: Location
    marker: "Marker | None" = None


@dataclass(frozen=True)
class SearchOrder:
    tiers: Tiers
    pins: Mapping[str, tuple[Pin, ...]] = field(default_factory=dict)
    # uv's unsafe-first-match: a later tier is also asked for a version that the earlier ones lack.
    falls_through: bool = False

    @property
    def locations(self) -> list[Location]:
        pinned = [pin.location for pins in self.pins.values() for pin in pins]
        return [*(location for tier in self.tiers for location in tier), *pinned]

    def pinned(self, name: str, markers: Mapping[str, str] | None) -> tuple[Location, ...]:
        """The index that a project is pinned to on a machine, or without one, on any machine."""
        pins = self.pins.get(name, ())
        if markers is None:
            return tuple(dict.fromkeys(pin.location for pin in pins))
        return tuple(p.location for p in pins if not p.marker or p.marker.evaluate(markers))[:1]
