"""Files on a web server. A folder is its index page, whose links name the parts."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from html.parser import HTMLParser
from typing import IO, TYPE_CHECKING
from urllib.parse import quote, unquote, urljoin, urlsplit

from brs.errors import InputError
from brs.sources.references import Place

if TYPE_CHECKING:
    import httpx

SCHEMES = ("http", "https")
SILENCE_SECONDS = 60
MAX_INDEX_BYTES = 32 << 20


class Site:
    """The server that a URL names, and the `path` or pattern on it."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self._url = urlsplit(place.address)
        self._host = self._url.netloc.rpartition("@")[2]
        self.path = unquote(self._url.path) or "/"

    def identity(self, path: str) -> str:
        return self._address(path)

    def is_file(self, path: str) -> bool:
        return not path.endswith("/") and "*" not in path

    def files(self, folder: str, *, recursive: bool) -> list[str]:
        """Only the files directly in the folder, whatever `recursive` is: links need not form a tree."""
        links, index = _Links(), f"{folder}/"
        with self._get(index) as response:
            links.feed(next(response.iter_bytes(MAX_INDEX_BYTES), b"").decode(errors="replace"))
        targets = (urlsplit(urljoin(self._address(index), link)) for link in links.found)
        paths = {unquote(target.path) for target in targets if target.netloc == self._host}
        return [path for path in paths if path.rpartition("/")[0] == folder and path != index]

    def download(self, path: str, sink: IO[bytes]) -> None:
        with self._get(path) as response:
            is_page = response.headers.get("Content-Type", "").startswith("text/html")
            # Servers label a .gz file as encoded, though it is sent as it is stored.
            pieces = response.iter_raw if path.lower().endswith(".gz") else response.iter_bytes
            for number, piece in enumerate(pieces(1 << 20)):
                if number == 0 and is_page and piece.startswith(b"<"):
                    raise InputError(
                        f"{self.place.shown} gave a web page, not a table. It may ask for a login; "
                        "or, if it is a folder, end it with a slash."
                    )
                sink.write(piece)

    def _address(self, path: str) -> str:
        # The user's own escapes are kept, since a signature may cover them.
        escaped = quote(self._url.path, safe="%/:@!$&'()*+,;=") if path == self.path else quote(path)
        query = quote(self._url.query, safe="%/:@!$&'()*+,;=?[]")
        return self._url._replace(netloc=self._host, path=escaped, query=query, fragment="").geturl()

    @contextmanager
    def _get(self, path: str) -> Iterator["httpx.Response"]:
        """Yield the answer to a request. The login does not follow a redirect to another server."""
        import httpx

        name, log = self._url.username, logging.getLogger("httpx")
        login = None if name is None else (unquote(name), unquote(self._url.password or ""))

        def silence(_: logging.LogRecord) -> bool:  # httpx logs each address, which may hold a token.
            return False

        log.addFilter(silence)
        try:
            with httpx.stream(
                "GET",
                self._address(path),
                auth=login,
                verify=ssl.create_default_context(),
                follow_redirects=True,
                timeout=SILENCE_SECONDS,
                headers={"Accept-Encoding": "identity"},
            ) as response:
                if not response.is_success:
                    raise OSError(f"HTTP Error {response.status_code}: {response.reason_phrase}")
                yield response
        except httpx.RemoteProtocolError:
            raise InputError(f"The download of {self.place.shown} was cut off. Run again.") from None
        finally:
            log.removeFilter(silence)


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += [value for name, value in attrs if tag == "a" and name == "href" and value]
