"""Object storage, through PyArrow's own file systems or else through fsspec's."""

import shutil
import time
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import quote, unquote
from uuid import uuid4

import fsspec
import pyarrow as pa
from pyarrow import fs

from brs.errors import InputError, changed_while_read
from brs.sources.references import Place

PIECE_BYTES = 8 << 20
ABANDONED_SECONDS = 24 * 3600  # Objects cannot be locked, so only its age shows that an upload is dead.

_ARROW = {"s3", "gs", "gcs", "abfs", "abfss", "hdfs", "viewfs", "file"}
_UPLOAD = ".brs-upload-"
_WITHOUT_FOLDERS = {"s3", "gcs"}
_WITHOUT_MOVE = {*_WITHOUT_FOLDERS, "abfs"}  # Azure can move only with a hierarchical namespace.


class Store:
    """The file system that a URL names, and the `path` or pattern within it."""

    def __init__(self, place: Place) -> None:
        self.place = place
        if place.scheme in _ARROW:
            # People write keys as they are, with spaces and brackets, which no URL parser takes.
            bare, mark, options = place.address.partition("?")
            scheme, _, host, *steps = bare.split("/")
            url = "/".join([scheme, "", host, *(quote(unquote(step)) for step in steps)])
            self.system, self.path = fs.FileSystem.from_uri(url + mark + options)
        elif place.scheme in fsspec.available_protocols():
            system, self.path = fsspec.url_to_fs(place.address)
            self.system = fs.PyFileSystem(fs.FSSpecHandler(system))
        else:
            raise InputError(
                f"{place.shown} is no kind of object storage that is known. If it is a database, give the "
                "SELECT to read with --query, or the table to write with --table."
            )
        self.path = self.path.rstrip("/")

    def identity(self, path: str) -> str:
        """What is the same for every way of naming one object."""
        kind = self.system.type_name
        return str(Path(path).resolve()) if kind == "local" else f"{kind}://{path}"

    def is_file(self, path: str) -> bool:
        return self.system.get_file_info(path).type == fs.FileType.File

    def files(self, folder: str, *, recursive: bool) -> list[str]:
        return [info.path for info in self._listed(folder, recursive=recursive)]

    def download(self, path: str, sink: IO[bytes]) -> None:
        before = self.system.get_file_info(path)
        with self.system.open_input_stream(path, compression=None) as stream:
            shutil.copyfileobj(stream, sink, PIECE_BYTES)
        after = self.system.get_file_info(path)
        # It is fetched in ranges, which could come from two versions.
        if (before.size, before.mtime_ns) != (after.size, after.mtime_ns):
            name = PurePosixPath(path).name
            raise changed_while_read(name)

    def check_upload(self) -> None:
        if self.system.get_file_info(self.path).type == fs.FileType.Directory:
            raise InputError(f"Cannot write {self.place.shown}: it is a folder. Name a file in it.")
        if self.system.type_name in _WITHOUT_FOLDERS:
            with suppress(OSError):  # A user who may write under a prefix need not be allowed to ask.
                if self.system.get_file_info(self.path.partition("/")[0]).type == fs.FileType.NotFound:
                    raise InputError(f"Cannot write {self.place.shown}: there is no such bucket.")

    def upload(self, file: Path) -> None:
        """Send under a hidden name and then move: a stream that is closed early publishes what it has."""
        folder = self.path.rpartition("/")[0]
        scratch = f"{folder}/{_UPLOAD}{uuid4().hex}"
        has_folders = self.system.type_name not in _WITHOUT_FOLDERS
        if has_folders:
            self.system.create_dir(folder)
        try:
            with pa.OSFile(str(file)) as source, self.system.open_output_stream(scratch, None) as sink:
                shutil.copyfileobj(source, sink, PIECE_BYTES)
            # A store's own move may fail in tidying up, after it has published the object.
            copies = self.system.type_name in _WITHOUT_MOVE
            (self.system.copy_file if copies else self.system.move)(scratch, self.path)
        finally:
            with suppress(OSError):
                self.system.delete_file(scratch)
        with suppress(OSError):
            for info in self._listed(folder, recursive=False):
                age = time.time() - info.mtime_ns / 1e9 if info.mtime_ns else 0
                if info.base_name.startswith(_UPLOAD) and age > ABANDONED_SECONDS:
                    self.system.delete_file(info.path)

    def _listed(self, folder: str, *, recursive: bool) -> list[fs.FileInfo]:
        found = self.system.get_file_info(fs.FileSelector(folder, allow_not_found=True, recursive=recursive))
        return [info for info in found if info.type == fs.FileType.File]
