"""Choosing the objects that a URL names, and copying them to local files."""

import hashlib
import re
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath

from fsspec.utils import glob_translate

from brs.errors import InputError
from brs.files import needing_scratch_room
from brs.sources import web
from brs.sources.references import Place
from brs.sources.stores import Store
from brs.tables.parts import format_suffix, is_parquet, natural_order, tables_among
from brs.tables.table_formats import refuse_table_formats


@dataclass(frozen=True)
class Listing:
    """The objects that one URL names, in the order of reading."""

    server: Store | web.Site
    paths: list[str]
    folder: str | None = None  # Set if the URL names a folder.

    @property
    def identities(self) -> list[str]:
        return [self.server.identity(path) for path in self.paths]

    def copy(self, wanted: Set[str], into: Path) -> list[Path]:
        """Fetch the objects with those identities, and return what to read in the URL's place.

        Copies keep their names, for messages. A folder keeps its subfolders, whose names may hold columns.
        """
        place, files = self.server.place, []
        for number, (path, identity) in enumerate(zip(self.paths, self.identities, strict=True)):
            if identity not in wanted:
                continue
            if self.folder is None:
                files.append(into / str(number) / local_name(place, path))
            else:
                files.append(into / path[len(self.folder) + 1 :])
            with place.attempt("read"), needing_scratch_room():
                files[-1].parent.mkdir(parents=True, exist_ok=True)
                _mark(files[-1], identity).touch()
                with files[-1].open("wb") as sink:
                    self.server.download(path, sink)
        return [into] if files and self.folder is not None else files


def local_name(place: Place, path: str) -> str:
    """An object's name, without any value that a reference filled in."""
    name = PurePosixPath(path).name
    inner, outer = format_suffix(Path(name)), Path(name).suffix.lower()
    ending = outer if inner == outer else inner + outer
    shown = place.hidden(name)
    return shown if shown.lower().endswith(ending) else shown + ending  # The ending names the format.


def is_copy_of(file: Path, identity: str) -> bool:
    return _mark(file, identity).exists()


def list_objects(place: Place) -> Listing:
    """One object, or those of a folder or a glob, by the rules for local files."""
    server = web.Site(place) if place.scheme in web.SCHEMES else Store(place)
    listing = _listing(server, place)

    def names_in(folder: PurePath) -> list[str]:
        if len(folder.parts) > 1:  # Else it would name a bucket of someone else's.
            with suppress(OSError):  # Whoever may read a table need not be allowed to list above it.
                return server.files(str(folder), recursive=False)
        return []

    if isinstance(server, Store):
        # The table's own folders are enough: asking about every partition would take a request each.
        files = list(filter(is_parquet, map(PurePosixPath, listing.paths)))
        refuse_table_formats(files[:1] + files[-1:], names_in)
    return listing


def _listing(server: Store | web.Site, place: Place) -> Listing:
    pattern = server.path
    if server.is_file(pattern):
        return Listing(server, [pattern])
    if magic := re.search(r"[*\[]", pattern):
        folder = pattern[: magic.start()].rpartition("/")[0]
        rest = pattern[len(folder) + 1 :]
        matches = re.compile(glob_translate(rest)).match
        below = _below(server, folder, hidden=(".", "~$"), recursive="/" in rest or "**" in rest)
        found = [name for name in below if matches(name)]
    else:
        folder = pattern.rstrip("/")
        below = _below(server, folder, hidden=(".", "~$", "_"), recursive=True)
        found = tables_among(below)
    if not found:
        raise InputError(f"No table found at {place.shown}.")
    found.sort(key=lambda name: natural_order(Path(name)))
    return Listing(server, [f"{folder}/{name}" for name in found], None if magic else folder)


def _below(server: Store | web.Site, folder: str, *, hidden: tuple[str, ...], recursive: bool) -> list[str]:
    """Leaving out `..` and empty steps also keeps a key from leading its copy out of the scratch folder."""
    names = [path[len(folder) + 1 :] for path in server.files(folder, recursive=recursive)]
    return [name for name in names if all(step and not step.startswith(hidden) for step in name.split("/"))]


def _mark(file: Path, identity: str) -> Path:
    """A hidden file beside a copy says where it came from, so that scores are not written over that."""
    return file.with_name(f".from-{hashlib.sha256(identity.encode()).hexdigest()[:24]}")
