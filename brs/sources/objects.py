"""Choosing the objects that a URL names, and copying them to local files."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fsspec.utils import glob_translate

from brs.errors import InputError
from brs.files import needing_scratch_room
from brs.sources import web
from brs.sources.references import Place
from brs.sources.stores import Store
from brs.tables.parts import TABLES, _natural_order, format_suffix


@dataclass(frozen=True)
class Remote:
    server: Store | web.Site
    path: str

    @property
    def identity(self) -> str:
        return self.server.identity(self.path)

    def copy_into(self, folder: Path) -> Path:
        """The copy has the object's own name, for messages, in a folder that `is_copy_of` recognises."""
        file = folder / _mark(self.identity) / self.name
        file.parent.mkdir()
        with self.server.place.attempt("read"), needing_scratch_room(), file.open("wb") as sink:
            self.server.download(self.path, sink)
        return file

    @property
    def name(self) -> str:
        """The object's name, without any value that a reference filled in."""
        name = PurePosixPath(self.path).name
        inner, outer = format_suffix(Path(name)), Path(name).suffix.lower()
        ending = outer if inner == outer else inner + outer
        shown = self.server.place.hidden(name)
        return shown if shown.lower().endswith(ending) else shown + ending  # The ending names the format.


def is_copy_of(file: Path, identity: str) -> bool:
    return file.parent.name == _mark(identity)


def list_objects(place: Place) -> list[Remote]:
    """One object, or those of a folder or a glob, by the rules for local files."""
    server = web.Site(place) if place.scheme in web.SCHEMES else Store(place)
    pattern = server.path
    if server.is_file(pattern):
        return [Remote(server, pattern)]
    if magic := re.search(r"[*\[]", pattern):
        folder = pattern[: magic.start()].rpartition("/")[0]
        rest = pattern[len(folder) + 1 :]
        matches = re.compile(glob_translate(rest)).match
        below = _below(server, folder, hidden=".", recursive="/" in rest or "**" in rest)
        found = [name for name in below if matches(name)]
    else:
        folder = pattern.rstrip("/")
        below = _below(server, folder, hidden="._", recursive=True)
        found = [name for name in below if format_suffix(Path(name)) in TABLES]
        found = found or [name for name in below if format_suffix(Path(name)) in ("", ".txt")]
    if not found:
        raise InputError(f"No table found at {place.shown}.")
    return [
        Remote(server, f"{folder}/{name}") for name in sorted(found, key=lambda n: _natural_order(Path(n)))
    ]


def _below(server: Store | web.Site, folder: str, *, hidden: str, recursive: bool) -> list[str]:
    names = [path[len(folder) + 1 :] for path in server.files(folder, recursive=recursive)]
    return [name for name in names if not any(step[:1] in hidden for step in name.split("/"))]


def _mark(identity: str) -> str:
    return hashlib.sha256(identity.encode()).hexdigest()[:24]
