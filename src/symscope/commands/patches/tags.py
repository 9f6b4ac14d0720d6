"""Finding a patch's tag, naming its faults, and correcting it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from symscope.commands.patches.styles import STYLES, Style

NAME = "Upstream-Status"
_LOOKALIKE = re.compile(
    r"(?P<lead>\W{0,40}?)(?P<name>up[\w-]{3,8}\W?sta\w{1,4})(?P<colon>\s*[:=]|\b)"
    r"(?P<gap>\s*)(?P<value>.*)",
    re.IGNORECASE,
)
_DIFF_START = re.compile(r"diff -|--- \S|@@ -\d")
_NO_CONTINUATION = re.compile(r"\s*$|---|diff -|[A-Z]\w*(-\w+)+: ")
_URL = re.compile(r"https?://[^\s\[\]<>]+", re.IGNORECASE)
_LONGEST_BRACKET = 20  # lines


@dataclass(frozen=True)
class Tag:
    status: str  # one of the style's, or invalid or missing
    line: int | None = None
    written: str = ""
    detail: str | None = None
    faults: tuple[str, ...] = ()
    corrected: str = ""


def read_tag(text: str, style: Style) -> Tag:
    lines = re.split(r"\r?\n", text)
    exact = [index for index, line in enumerate(lines) if line.startswith(f"{NAME}:")]
    for index in exact[:1] if style.first_only else exact:
        if style.valid.fullmatch(lines[index]):
            value = lines[index].partition(":")[2].strip()
            status = next(filter(value.startswith, style.statuses))
            detail = value.removeprefix(status).strip()
            if detail.startswith("[") and detail.endswith("]"):
                detail = detail[1:-1]
            return Tag(status, index + 1, lines[index], detail or None)
    for index in exact or range(len(lines)):
        match = _LOOKALIKE.fullmatch(lines[index])
        if match and _is_meant_as_tag(match, style):
            return _faulty(lines, index, match, style)
    return Tag("missing", corrected=f"{NAME}: {style.default}")


def _is_meant_as_tag(match: re.Match[str], style: Style) -> bool:
    """Whether a line is an attempt at the tag, not prose that begins with "Upstream status"."""
    is_close = get_close_matches(match["name"].lower(), [NAME.lower()], cutoff=0.8)
    return bool(is_close and (match["colon"] or _status(match["value"], style)[1]))


def _faulty(lines: Sequence[str], index: int, match: re.Match[str], style: Style) -> Tag:
    is_in_diff = bool(match["lead"]) and any(map(_DIFF_START.match, lines[:index]))
    faults = ["the tag is only inside the diff"] if is_in_diff else _lead_faults(match["lead"])
    faults += _name_faults(match, style)

    value, following = match["value"], lines[index + 1 : index + _LONGEST_BRACKET]
    if not value and following and _status(following[0].strip(), style)[1]:
        faults.append("the status is on the next line")
        value = following[0].strip()
    written, meant = _status(value, style)
    status = meant if meant in style.statuses else style.nearest.get(meant, "")
    faults += _status_faults(written, meant, style)

    rest = value.removeprefix(written)
    if style.name == "yocto" and rest.startswith("["):
        faults.append("a space must come before the bracket")
    content, bracket_faults = _bracket(rest, following, index + 1)
    need = style.statuses.get(status, "")
    # Yocto's check takes any text after a status that needs no reason.
    if status and (need or style.name == "rise"):
        faults += bracket_faults or _content_faults(status, need, rest, content)
    if need == "URL":
        content = _url_in(content) or _url_in(rest)
    bracket = f" [{content}]" if content else f" [<{need}>]" if need else ""
    return Tag(
        "missing" if is_in_diff else "invalid",
        index + 1,
        lines[index],
        faults=tuple(faults or ["the tag has stray characters around its status"]),
        corrected=f"{NAME}: {status or '<status>'}{bracket}",
    )


def _lead_faults(lead: str) -> list[str]:
    if lead.isspace():
        return ["the tag is indented"]
    shown = "a byte-order mark" if lead == "\ufeff" else repr(lead)
    return [f"the tag must start its line, but follows {shown}"] if lead else []


def _name_faults(match: re.Match[str], style: Style) -> Iterator[str]:
    if (name := match["name"]) != NAME:
        fault = "has the wrong case" if name.lower() == NAME.lower() else "is misspelt"
        yield f"the tag's name {name!r} {fault}"
    if match["colon"] != ":":
        yield "a colon must follow the tag's name directly"
    elif match["value"] and (
        match["gap"].strip(" ") or (style.name == "yocto" and match["gap"] != " ")
    ):
        yield "one plain space must follow the colon"


def _status(value: str, style: Style) -> tuple[str, str]:
    """The status as written, and the known one that it stands for, if any."""
    known = {status.lower(): status for status in (*style.statuses, *style.nearest)}
    first = re.match(r"[\w-]*", value)
    both = re.match(r"[\w-]+\s+[\w-]+", value)
    words = [match[0] for match in (first, both) if match]
    for cutoff in (1.0, 0.85, 0.75):
        for written in words:
            if close := get_close_matches(written.lower(), known, 1, cutoff):
                # "Inactive upstream" is one status in two words.
                whole = words[-1].lower().replace(" ", "-") == close[0].replace(" ", "-")
                return words[-1] if whole else written, known[close[0]]
    return words[0], ""


def _status_faults(written: str, meant: str, style: Style) -> Iterator[str]:
    other = next((other for other in STYLES.values() if meant in other.statuses), None)
    if not written:
        yield "no status follows the colon"
    elif other is None:
        yield f"{written!r} is an unknown status"
    elif meant not in style.statuses:
        yield f"{meant!r} is a status of {other.title}'s form, not {style.title}'s"
    elif written != meant:
        fault = "has the wrong case" if written.lower() == meant.lower() else "is misspelt"
        yield f"the status {written!r} {fault}"


def _bracket(rest: str, following: Sequence[str], line: int) -> tuple[str, list[str]]:
    """What the bracket holds or should hold, on one line, and the faults of its shape."""
    before, opening, inside = rest.partition("[")
    if not opening:
        if not rest.strip() and following and following[0].lstrip().startswith("["):
            content, _ = _bracket(following[0], following[1:], line + 1)
            return content, ["the bracket is on the next line"]
        bare = rest.strip().lstrip(":,-").strip()
        bare = bare[1:-1] if bare[:1] + bare[-1:] in ("()", "<>", "{}") else bare.rstrip("]")
        return bare, ["the text after the status is not in square brackets"] if bare else []

    faults = [f"{before!r} comes between the status and the bracket"] if before.strip(" ") else []
    if inside.count("]") <= inside.count("["):
        parts = [inside]
        for more in following:
            if _NO_CONTINUATION.match(more):
                break
            parts.append(more)
            if (whole := " ".join(map(str.strip, parts))).count("]") > whole.count("["):
                faults.append(f"the bracket spans lines {line} to {line + len(parts) - 1}")
                # A line break inside a lone URL stands for no space.
                is_url = _URL.match(whole.strip()) and all(len(p.split()) < 2 for p in parts)
                content = whole.rpartition("]")[0].strip()
                return content.replace(" ", "") if is_url else content, faults
        return inside.strip(), [*faults, "the bracket is never closed"]
    content, _, after = inside.rpartition("]")
    if after:
        faults.append(f"{'white space' if after.isspace() else 'text'} follows the bracket")
    return content.strip(), faults


def _content_faults(status: str, need: str, rest: str, content: str) -> list[str]:
    if need and not content:
        fault = "the bracket is empty" if "[" in rest else "there is no bracket"
        return [f"{fault}, and {status} needs a {need}"]
    if need == "URL" and not re.fullmatch(r"\[https?://\S+\]", rest.strip()):
        if _url_in(content):
            return ["the bracket must hold one URL and nothing else, not even a space"]
        return [f"{content!r} is not a URL that starts with http:// or https://"]
    return []


def _url_in(text: str) -> str:
    if not (match := _URL.search(text)):
        return ""
    scheme, _, place = match[0].rstrip(",;").partition(":")
    return f"{scheme.lower()}:{place if '(' in place else place.rstrip(')')}"
