"""HTTP with pip's settings: credentials, certificates, proxies and retries."""

import logging
import os
import ssl
import threading
import urllib.request
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import TypeVar

import httpx2
from unearth.collector import is_secure_origin
from unearth.fetchers import PyPIClient
from unearth.link import Link

from symscope.errors import DownloadError, InputError
from symscope.index.logins import Logins
from symscope.index.search_order import Location
from symscope.index.settings import Settings

# Sizes, ranges and hashes count the file's own bytes.
UNCOMPRESSED = {"Accept-Encoding": "identity"}
# Makes a proxy ask the origin, for a file that no hash vouches for.
REVALIDATED = {**UNCOMPRESSED, "Cache-Control": "max-age=0"}
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 30.0
_MOST_REDIRECTS = 30
_Result = TypeVar("_Result")

# Without a handler, logging would print unearth's warnings. Our errors say the same.
logging.getLogger("unearth").addHandler(logging.NullHandler())


class StatusError(DownloadError):
    """A server answered, but not with the file."""

    def __init__(self, url: str, response: httpx2.Response) -> None:
        self.status = response.status_code
        message = f"{url} answered {self.status} {response.reason_phrase}"
        if self.status in (401, 403):
            message += ": check the credentials in the index's URL or in your netrc file"
        if self.status == 403:
            message += " (some indexes give this answer for a project that they lack)"
        super().__init__(message)


class Connection:
    """One HTTP client for all threads, made when it is first needed."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: PyPIClient | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def close(self) -> None:
        self._closed.set()
        if self._client:
            self._client.close()

    def get(
        self,
        url: str,
        read: Callable[[httpx2.Response], _Result],
        headers: Mapping[str, str] = UNCOMPRESSED,
    ) -> _Result:
        """Hand a successful response to `read`, and retry after a transient failure."""
        for attempt in range(self._settings.retries + 1):
            pause = _FIRST_PAUSE * 2**attempt
            try:
                with closing(self._send("GET", url, headers)) as response:
                    if response.is_success:
                        return read(response)
                    failure: DownloadError = StatusError(url, response)
                    if not _may_pass(response.status_code):
                        break
                    if (asked := response.headers.get("Retry-After", "")).isdecimal():
                        pause = int(asked)
            except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
                failure = DownloadError(f"cannot fetch {url}: {self._describe(error)}")
                if not _is_transient(error):
                    break
            if attempt < self._settings.retries and self._closed.wait(min(pause, _LONGEST_PAUSE)):
                break
        raise failure

    def size_of(self, url: str) -> int | None:
        """A file's size, if the server will say."""
        response = self.head(url)
        return _content_length(response) if response else None

    def head(self, url: str) -> httpx2.Response | None:
        """The response to a HEAD request, or None if it fails. Fetching the file tells why."""
        try:
            response = self._send("HEAD", url, REVALIDATED)
            response.read()
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, DownloadError):
            return None
        return response if response.is_success else None

    def require_secure(self, url: str) -> None:
        """Refuse a page that pip would not trust, as anyone on the way could rewrite it."""
        link = Link(url)
        try:
            secure = is_secure_origin(self._open(), link)  # type: ignore[arg-type]
        except ValueError:
            raise InputError(f"{url} is not a valid URL") from None
        if not secure:
            raise DownloadError(
                f"{url} does not use HTTPS: "
                f"set PIP_TRUSTED_HOST={link.parsed.hostname} to use it anyway"
            )

    def _send(self, method: str, url: str, headers: Mapping[str, str]) -> httpx2.Response:
        """Follow redirects one by one, since each server may have credentials of its own."""
        client = self._open()
        request = client.build_request(method, url, headers=headers)
        for _ in range(_MOST_REDIRECTS):
            response = client.send(request, stream=True)
            if response.next_request is None:
                return response
            response.read()
            request = response.next_request
            if request.url.scheme not in ("http", "https"):
                raise DownloadError(f"{url} redirects to a {request.url.scheme}: URL")
        raise DownloadError(f"{url} redirects more than {_MOST_REDIRECTS} times")

    def _open(self) -> PyPIClient:
        with self._lock:
            if self._client is None:
                try:
                    self._client = _new_client(self._settings)
                except (ValueError, ImportError, httpx2.InvalidURL) as error:
                    raise InputError(
                        f"the proxy or trusted-host setting is unusable: {error}"
                    ) from None
            return self._client

    def _describe(self, error: Exception) -> str:
        if isinstance(error, httpx2.TimeoutException):
            return f"no answer in {self._settings.timeout:g} seconds (PIP_TIMEOUT sets the limit)"
        cause = str(error) or type(error).__name__
        if _is_untrusted(error):
            return f"{cause} (PIP_CERT names the certificates to trust)"
        return cause


def validator_of(response: httpx2.Response | None) -> str | None:
    """What changes whenever the file does (RFC 9110, 8.8). None if the server gives none."""
    if response is None:
        return None
    etag, modified, size, now = (
        response.headers.get(name, "")
        for name in ("ETag", "Last-Modified", "Content-Length", "Date")
    )
    # A file that was written within this second could change again and keep its time.
    has_settled_time = now and modified not in ("", now)
    is_strong = has_settled_time if modified else etag.startswith('"')
    return f"{etag} {modified} {size}" if is_strong else None


def _content_length(response: httpx2.Response) -> int | None:
    length = response.headers.get("Content-Length", "")
    return int(length) or None if length.isdecimal() else None


def _may_pass(status: int) -> bool:
    return status in (408, 429) or (status >= 500 and status != 501)


def _is_transient(error: Exception) -> bool:
    passing = (httpx2.TimeoutException, httpx2.NetworkError, httpx2.RemoteProtocolError)
    return isinstance(error, passing) and not _is_untrusted(error)


def _is_untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _new_client(settings: Settings) -> PyPIClient:
    proxy = settings.proxy and _with_scheme(settings.proxy)
    # unearth's own transport for trusted hosts would bypass the proxy.
    mounts = {
        f"{scheme}://{host}": httpx2.HTTPTransport(
            verify=_tls_context(settings, verify=False),
            proxy=proxy or _system_proxy(scheme, host),
        )
        for host in settings.trusted_hosts
        for scheme in ("http", "https")
    }
    return PyPIClient(
        trusted_hosts=settings.trusted_hosts,
        mounts=mounts,
        verify=_tls_context(settings, verify=True),
        proxy=proxy,
        timeout=settings.timeout,
        auth=Logins(
            [*settings.order.locations, *map(Location, settings.find_links)],
            settings.keyring_provider,
        ),
        headers={"User-Agent": "symscope"},
    )


def _system_proxy(scheme: str, host: str) -> str | None:
    proxy = urllib.request.getproxies().get(scheme)
    return _with_scheme(proxy) if proxy and not urllib.request.proxy_bypass(host) else None


def _with_scheme(proxy: str) -> str:
    return proxy if "://" in proxy else f"http://{proxy}"


def _tls_context(settings: Settings, *, verify: bool) -> ssl.SSLContext:
    try:
        if verify and settings.cert:
            cert = os.path.expanduser(settings.cert)
            is_folder = os.path.isdir(cert)
            context = ssl.create_default_context(
                cafile=None if is_folder else cert, capath=cert if is_folder else None
            )
        else:
            context = httpx2.create_ssl_context(verify=verify)
        if settings.client_cert:
            context.load_cert_chain(os.path.expanduser(settings.client_cert))
    except OSError as error:
        files = " or ".join(filter(None, (settings.cert, settings.client_cert))) or "the system"
        raise InputError(f"cannot load certificates from {files}: {error}") from None
    return context
