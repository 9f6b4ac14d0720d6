"""What an index's project page, or a --find-links folder or page, lists."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import httpx2
from unearth.collector import IndexHTMLParser
from unearth.utils import is_archive_file

from symscope.errors import DownloadError, InputError
from symscope.files.overwrites import reads
from symscope.index.connection import Connection, StatusError
from symscope.index.remote_source import RemoteSource, source_at
from symscope.index.remote_wheel import RemoteWheel, filename_of, preferred_hash, wheel_at
from symscope.index.search_order import Location
from symscope.index.urls import local_path, shown

_JSON = "application/vnd.pypi.simple.v1+json"
_HTML = ("application/vnd.pypi.simple.v1+html", "text/html")
_ACCEPT = {"Accept": f"{_JSON}, {_HTML[0]};q=0.2, {_HTML[1]};q=0.1"}


@dataclass
class Listing:
    wheels: list[RemoteWheel] = field(default_factory=list)
    sources: list[RemoteSource] = field(default_factory=list)
    # What an index said in place of a page, if that was taken to mean "no such project".
    refusals: list[StatusError] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, parts: Sequence["Listing"]) -> "Listing":
        """What several listings hold of one project."""
        return cls(
            [wheel for part in parts for wheel in part.wheels if wheel.name == name],
            [source for part in parts for source in part.sources if source.name == name],
            [refusal for part in parts for refusal in part.refusals],
        )

    def add(self, url: str, filename: str | None = None, **details: Any) -> None:
        """Take in a file, with the fields of `RemoteWheel` that its page gives."""
        if wheel := wheel_at(url, filename):
            self.wheels.append(replace(wheel, **{k: v for k, v in details.items() if v}))
        elif source := source_at(url, filename):
            own = {k: v for k, v in details.items() if v and hasattr(source, k)}
            self.sources.append(replace(source, **own))


def read_project(connection: Connection, index: Location, name: str) -> Listing:
    """A project's files on one index: none if the index doesn't know the project."""
    url = f"{index.url}/{name}/"
    listing = Listing()
    if folder := local_path(url):
        if (folder / "index.html").exists():
            _add_local_page(listing, folder / "index.html")
        return read_links(connection, url) if folder.is_dir() and listing == Listing() else listing
    try:
        _add_remote_page(listing, connection, url, index.may_be_plain)
    except StatusError as error:
        if error.status in index.absent_statuses:
            listing.refusals.append(error)
        elif error.status not in (404, 410):
            raise
    return listing


def read_links(connection: Connection, url: str, may_be_plain: bool = False) -> Listing:
    """The files of all projects at a --find-links location."""
    listing = Listing()
    path = local_path(url)
    if path is None:
        if is_archive_file(filename_of(url)):
            listing.add(url)
        else:
            _add_remote_page(listing, connection, url, may_be_plain)
        return listing
    try:
        path.stat()
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            if file.suffix.lower() in (".html", ".htm"):
                _add_local_page(listing, file)
            else:
                listing.add(file.as_uri())
    except OSError as error:
        raise InputError(f"--find-links {path}: {error.strerror}") from None
    return listing


def _add_local_page(listing: Listing, path: Path) -> None:
    reads(path)
    try:
        _add_html(listing, path.read_text(encoding="utf-8"), path.as_uri())
    except FileNotFoundError:
        raise
    except (OSError, ValueError) as error:
        raise DownloadError(f"cannot read the index page {path}: {error}") from None


def _add_remote_page(
    listing: Listing, connection: Connection, url: str, may_be_plain: bool
) -> None:
    def whole(response: httpx2.Response) -> httpx2.Response:
        response.read()
        return response

    if not may_be_plain:
        connection.require_secure(url)
    response = connection.get(url, whole, _ACCEPT)
    kind = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    problem = f"{shown(url)} is not a package index page"
    try:
        if kind == _JSON:
            _add_json(listing, response.content, str(response.url))
        elif kind not in _HTML:
            raise DownloadError(f"{problem}: its content type is {kind or 'missing'}")
        elif response.text.strip() and "<" not in response.text:
            raise DownloadError(f"{problem}: it holds no HTML")
        else:
            _add_html(listing, response.text, str(response.url))
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise DownloadError(f"{problem}: it is malformed ({error})") from None


def _add_html(listing: Listing, text: str, page_url: str) -> None:
    parser = IndexHTMLParser()
    try:
        parser.feed(text)
    except AssertionError as error:  # html.parser's word for an unknown declaration
        raise ValueError(error) from None
    base = urljoin(page_url, parser.base_url or "")
    for anchor in parser.anchors:
        if href := anchor.get("href"):
            metadata = anchor.get("data-core-metadata") or anchor.get("data-dist-info-metadata")
            algorithm, _, digest = (metadata or "").partition("=")
            listing.add(
                urljoin(base, href),
                requires_python=anchor.get("data-requires-python"),
                yanked="data-yanked" in anchor,
                has_metadata_file=metadata not in (None, "false"),
                metadata_hashes=preferred_hash({algorithm: digest}),
            )


def _add_json(listing: Listing, content: bytes, page_url: str) -> None:
    # unearth's reader of this form drops the sizes, which we show before downloading.
    for file in json.loads(content)["files"]:
        metadata = file.get("core-metadata") or file.get("dist-info-metadata")
        listing.add(
            urljoin(page_url, file["url"]),
            file.get("filename"),
            hashes=preferred_hash(file.get("hashes") or {}),
            size=int(file.get("size") or 0),
            requires_python=str(file.get("requires-python") or ""),
            yanked=bool(file.get("yanked")),
            has_metadata_file=bool(metadata),
            metadata_hashes=preferred_hash(metadata if isinstance(metadata, dict) else {}),
        )
