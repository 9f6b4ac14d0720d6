"""Where everything stands in the picture of a process. templates/picture.html draws it.

Callers stand on the left and the copies that capture them on the right, so a package may be on
both sides. Packages that take no part are tiles below.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from unicodedata import east_asian_width

from symscope.commands.check.page.process import File, Flow, Package, Process
from symscope.findings.wording import leaf, printable

MOST_FLOWS = 8
_MOST_TILES = 9
_MOST_BYSTANDERS = 3

_WIDTH, _SIDE, _GAP, _PAD = 1080, 380, 14, 12
_TILE = (_WIDTH - 2 * _GAP) // 3
_CAPTION, _HEADING, _LINE = 26, 38, 21
_CHIP, _OWN_CHIP = 52, 36
_THICKEST, _THINNEST, _HEAD = 44, 4, 16


class Frame(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class Box(NamedTuple):
    """A package. Its bystanders are lines of text, and `folded` more are only counted."""

    frame: Frame
    package: Package
    cards: list[tuple[Frame, str]]
    bystanders: list[tuple[int, File]]
    folded: int


class Band(NamedTuple):
    path: str
    head: str
    thickness: int
    label: tuple[int, int]


class Stream(NamedTuple):
    """A flow: from its caller away to the winner, and back to the caller's own copy."""

    flow: Flow
    caller: Frame
    own: Frame
    winner: Frame
    away: Band
    back: Band | None


@dataclass
class Picture:
    width: int = _WIDTH
    height: int = 0
    boxes: list[Box] = field(default_factory=list)
    streams: list[Stream] = field(default_factory=list)
    captions: list[tuple[int, int, str]] = field(default_factory=list)
    folded: int = 0  # packages

    def caption(self, x: int, y: int, words: str) -> None:
        self.captions.append((x, y + _CAPTION - 10, words))

    def add(self, box: Box) -> None:
        self.boxes.append(box)
        self.height = max(self.height, box.frame.y + box.frame.height)


def draw(process: Process) -> Picture:
    picture, flows = Picture(), process.flows[:MOST_FLOWS]
    if flows:
        picture.caption(0, 0, "Where the references are")
        picture.caption(_WIDTH - _SIDE, 0, "Where the loader sends them")
        both_chips = _CHIP + _PAD + _OWN_CHIP
        callers = _column(picture, process, flows, 0, lambda flow: flow.asker, both_chips)
        # In the callers' order, so that few bands cross.
        winners = _column(picture, process, [*callers], _WIDTH - _SIDE, lambda f: f.winner, _CHIP)
        picture.streams = [_stream(flow, callers[flow], winners[flow]) for flow in flows]
    drawn = {box.package.title for box in picture.boxes}
    _add_tiles(picture, [package for package in process.packages if package.title not in drawn])
    return picture


def _column(
    picture: Picture,
    process: Process,
    flows: Sequence[Flow],
    x: int,
    end: Callable[[Flow], str],
    height: int,
) -> dict[Flow, Frame]:
    """Adds a box for each package at this end of the flows. Returns each flow's place in them."""
    owners = {file.path: package for package in process.packages for file in package.files}
    nested: dict[Package, dict[str, list[Flow]]] = defaultdict(lambda: defaultdict(list))
    for flow in flows:
        nested[owners[end(flow)]][end(flow)].append(flow)
    places, top = {}, _CAPTION
    for package, files in nested.items():
        cards, y = [], top + _HEADING
        for path, own in files.items():
            card = Frame(x + _PAD, y, _SIDE - 2 * _PAD, _HEADING + len(own) * (height + _PAD) - 4)
            cards.append((card, path))
            for row, flow in enumerate(own):
                chip_top = y + _HEADING - 4 + row * (height + _PAD)
                places[flow] = Frame(card.x + _PAD, chip_top, card.width - 2 * _PAD, _CHIP)
            y += card.height + _PAD // 2
        picture.add(box := _box(package, Frame(x, top, _SIDE, y - top), cards))
        top += box.frame.height + _GAP
    return places


def _box(package: Package, head: Frame, cards: list[tuple[Frame, str]]) -> Box:
    """`head` holds the title and the cards. The other libraries follow it."""
    shown = {path for _, path in cards}
    rest = [file for file in package.files if file.path not in shown]
    # Counting one library takes as much room as naming it.
    named = rest if len(rest) <= _MOST_BYSTANDERS + 1 else rest[:_MOST_BYSTANDERS]
    lines = [(head.y + head.height + 15 + row * _LINE, file) for row, file in enumerate(named)]
    height = head.height + min(len(rest), _MOST_BYSTANDERS + 1) * _LINE + _PAD - 4
    return Box(head._replace(height=height), package, cards, lines, len(rest) - len(named))


def _add_tiles(picture: Picture, packages: Sequence[Package]) -> None:
    top = picture.height + _GAP if picture.boxes else 0
    if picture.boxes and packages:
        picture.caption(0, top, "Other packages")
        top += _CAPTION
    for row in _rows(packages[:_MOST_TILES]):
        boxes = [
            _box(package, Frame(column * (_TILE + _GAP), top, _TILE, _HEADING - 4), [])
            for column, package in enumerate(row)
        ]
        height = max(box.frame.height for box in boxes)
        for box in boxes:
            picture.add(box._replace(frame=box.frame._replace(height=height)))
        top += height + _GAP
    picture.folded = len(packages[_MOST_TILES:])


def _rows(packages: Sequence[Package]) -> Iterator[Sequence[Package]]:
    return (packages[start : start + 3] for start in range(0, len(packages), 3))


def _stream(flow: Flow, caller: Frame, winner: Frame) -> Stream:
    """The two bands share the caller's edge in proportion to their counts."""
    own = caller._replace(y=caller.y + _CHIP + _PAD, height=_OWN_CHIP)
    share = round(_THICKEST * len(flow.kept) / (len(flow.kept) + len(flow.taken)))
    back = max(share, _THINNEST) if flow.kept else 0
    away = max(_THICKEST - back, _THINNEST)
    # The way back is a tight turn, which a band of more than half the width could not take.
    scale = min(1, _THICKEST // 2 / (back or 1)) if flow.kept else 0.5
    away, back = max(round(away * scale), _THINNEST), round(back * scale)
    x, top = caller.x + caller.width, caller.y + (_CHIP - away - back) // 2
    start, end = top + away // 2, winner.x - _HEAD
    stop = start if winner.y == caller.y else winner.y + _CHIP // 2
    # It runs level past its label and the turn, and only then climbs or falls.
    level = _SIDE + 150
    middle = (level + end) // 2
    path = f"M{x} {start}H{level}C{middle} {start} {middle} {stop} {end} {stop}"
    going = Band(path, _head(end, stop, _HEAD, away), away, (_SIDE + 86, start))
    if not flow.kept:
        return Stream(flow, caller, own, winner, going, None)
    start, stop = top + away + 1 + back // 2, own.y + _OWN_CHIP // 2
    radius, turn = (stop - start) // 2, _SIDE + 4
    path = f"M{x} {start}H{turn}A{radius} {radius} 0 0 1 {turn} {stop}H{x + _HEAD}"
    label = turn + radius + back // 2 + 8, start + radius + 10
    staying = Band(path, _head(x + _HEAD, stop, -_HEAD, back), back, label)
    return Stream(flow, caller, own, winner, going, staying)


def _head(x: int, y: int, length: int, thickness: int) -> str:
    half = thickness // 2 + 6
    return f"M{x} {y - half}v{2 * half}l{length} {-half}z"


def short_name(file: File, package: Package) -> str:
    is_unique = sum(leaf(other.path) == leaf(file.path) for other in package.files) == 1
    return leaf(file.path) if is_unique else file.path


def fitted(words: str, columns: int) -> str:
    """SVG neither wraps nor clips text. The start and the end of a file's name say most."""
    words = printable(words)
    if any(east_asian_width(character) in "WF" for character in words):
        columns //= 2
    if len(words) <= columns:
        return words
    tail = columns // 3
    return f"{words[: columns - tail - 1]}…{words[-tail:]}"
