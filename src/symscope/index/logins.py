"""Which credentials a request carries: from a URL, netrc or the keyring, in pip's order."""

import posixpath
import shutil
import threading
from collections.abc import Generator, Sequence
from contextlib import suppress

import httpx2
from unearth.auth import KeyringCliProvider, get_keyring_auth
from unearth.utils import get_netrc_auth

from symscope.errors import DownloadError
from symscope.index.search_order import Location

_Login = tuple[str, str]


class Logins(httpx2.Auth):
    """Decides for one request at a time, so credentials never follow a redirect elsewhere."""

    def __init__(self, locations: Sequence[Location], keyring_provider: str) -> None:
        self._indexes = []
        for location in locations:
            with suppress(httpx2.InvalidURL):  # It is reported when it is asked.
                self._indexes.append((httpx2.URL(location.url + "/"), location.authenticate))
        self._provider = keyring_provider
        self._from_keyring: dict[tuple[str, str], _Login | None] = {}
        # A keyring may open a dialog, and should do so once.
        self._lock = threading.Lock()

    def auth_flow(
        self, request: httpx2.Request
    ) -> Generator[httpx2.Request, httpx2.Response, None]:
        given = request.url
        index, policy = self._index_of(given)
        request.url = given.copy_with(userinfo=b"")
        if policy == "never":
            yield request
            return
        user = given.username or index.username
        service = str(index.copy_with(userinfo=b""))
        login = (
            next(((url.username, url.password) for url in (given, index) if url.password), None)
            or self._from_keyring.get((service, user))
            or get_netrc_auth(str(request.url))
        )
        if not login and policy == "always":
            # Such an index passes a request without credentials on to a public one.
            login = self._ask_keyring(service, user)
            if not login:
                raise DownloadError(f'{service} has authenticate = "always", but no password')
        # A user name alone may be a token.
        first = login or ((user, "") if user else None)
        response = yield _signed(request, first)
        if response.status_code == 401:
            stored = self._ask_keyring(service, user)
            if stored and stored != first:
                yield _signed(request, stored)

    def _index_of(self, url: httpx2.URL) -> tuple[httpx2.URL, str]:
        """The index on the same server whose path is nearest, or else the server itself."""

        def nearness(entry: tuple[httpx2.URL, str]) -> tuple[int, bool]:
            index = entry[0]
            shared = posixpath.commonpath([index.path, url.path])
            return len(shared), bool(index.userinfo)

        # An http:// index may send its clients on to HTTPS, but not the reverse.
        on_server = [
            (index, policy)
            for index, policy in self._indexes
            if index.netloc == url.netloc and url.scheme in (index.scheme, "https")
        ]
        return max(on_server, key=nearness, default=(url.copy_with(raw_path=b"/"), "auto"))

    def _ask_keyring(self, service: str, user: str) -> _Login | None:
        with self._lock:
            if (service, user) not in self._from_keyring:
                names = (service, httpx2.URL(service).netloc.decode())
                found = (self._stored(name, user or None) for name in names)
                self._from_keyring[service, user] = next(filter(None, found), None)
            return self._from_keyring[service, user]

    def _stored(self, service: str, user: str | None) -> _Login | None:
        if self._provider == "subprocess":
            program = shutil.which("keyring")
            return KeyringCliProvider(program).get_auth_info(service, user) if program else None
        return None if self._provider == "disabled" else get_keyring_auth(service, user)


def _signed(request: httpx2.Request, login: _Login | None) -> httpx2.Request:
    return next(httpx2.BasicAuth(*login).auth_flow(request)) if login else request
