"""Files on a web server. A folder is its index page, whose links name the parts."""

import shutil
from base64 import b64encode
from html.parser import HTMLParser
from http.client import HTTPResponse
from typing import IO
from urllib.parse import quote, unquote, urljoin, urlsplit
from urllib.request import Request, urlopen

from brs.errors import InputError
from brs.sources.references import Place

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
            links.feed(response.read(MAX_INDEX_BYTES).decode(errors="replace"))
        targets = (urlsplit(urljoin(self._address(index), link)) for link in links.found)
        paths = {unquote(target.path) for target in targets if target.netloc == self._host}
        return [path for path in paths if path.rpartition("/")[0] == folder and path != index]

    def download(self, path: str, sink: IO[bytes]) -> None:
        with self._get(path) as response:
            if response.headers.get_content_type() == "text/html" and b"<" in response.peek(1)[:1]:
                raise InputError(
                    f"{self.place.shown} gave a web page, not a table. It may ask for a login; "
                    "or, if it is a folder, end it with a slash."
                )
            shutil.copyfileobj(response, sink, 1 << 20)
            if response.length:  # What the server announced and did not send.
                raise InputError(f"The download of {self.place.shown} was cut off. Run again.")

    def _address(self, path: str) -> str:
        # The user's own escapes are kept, since a signature may cover them.
        escaped = quote(self._url.path, safe="%/:@!$&'()*+,;=") if path == self.path else quote(path)
        query = quote(self._url.query, safe="%/:@!$&'()*+,;=?[]")
        return self._url._replace(netloc=self._host, path=escaped, query=query, fragment="").geturl()

    def _get(self, path: str) -> HTTPResponse:
        request = Request(self._address(path))
        if self._url.username is not None:
            login = unquote(f"{self._url.username}:{self._url.password or ''}")
            # It must not follow a redirect, which may lead to another server.
            request.add_unredirected_header("Authorization", f"Basic {b64encode(login.encode()).decode()}")
        response: HTTPResponse = urlopen(request, timeout=SILENCE_SECONDS)
        return response


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += [value for name, value in attrs if tag == "a" and name == "href" and value]
