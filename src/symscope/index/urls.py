"""Locations as users write them, and as messages may show them."""

import re
from pathlib import Path

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+://|file:", re.IGNORECASE)


def is_url(location: str) -> bool:
    return _SCHEME.match(location) is not None


def as_url(location: str) -> str:
    """A URL unchanged, or a path as a file: URL."""
    return location if is_url(location) else Path(location).expanduser().absolute().as_uri()


def local_path(url: str) -> Path | None:
    """The path that a file: URL names. None for any other URL."""
    if not url.startswith("file:"):
        return None
    from urllib.parse import urlsplit
    from urllib.request import url2pathname  # Slow to import, and most runs never get here.

    parts = urlsplit(url)
    share = "" if parts.netloc in ("", "localhost") else f"//{parts.netloc.rpartition('@')[2]}"
    return Path(url2pathname(share + parts.path))


def shown(url: str) -> str:
    """A location as a message names it."""
    return str(local_path(url) or url)
