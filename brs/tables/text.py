"""From a file, plain or compressed, to its text."""

import codecs
import lzma
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from brs.errors import InputError

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
SAMPLE_BYTES = 1 << 20


def read_text(path: Path, size: int, encoding: str | None = None) -> Generator[str]:
    """The file's text, `size` bytes at a time. The first bytes beyond ASCII decide an unnamed encoding."""
    decoder = _decoder(encoding) if encoding else None
    try:
        with open_bytes(path) as stream:
            while piece := stream.read(size):
                if decoder is None and not (piece.isascii() and b"\0" not in piece):
                    piece += stream.read(SAMPLE_BYTES)
                    decoder = _decoder(encoding := _detect_encoding(piece))
                yield decoder.decode(piece) if decoder else piece.decode("ascii")
            if decoder:
                yield decoder.decode(b"", final=True)
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding} text throughout. "
            "If it is a whole text table, name its encoding, for example --encoding cp1252."
        ) from None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with _decompressed(path) as stream:
            yield stream
    except (OSError, EOFError, pa.ArrowInvalid, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"Cannot read {path.name}: {error}. Is it damaged or cut off?") from None


@contextmanager
def _decompressed(path: Path) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX/")]
            if len(names) != 1:
                raise InputError(f"{path.name} holds {len(names)} files, not one table. Unpack it first.")
            try:
                member = archive.open(names[0])
            except RuntimeError:  # Also how a compression that Python lacks is reported.
                raise InputError(f"{path.name} is encrypted or unusually packed. Unpack it first.") from None
            with member:
                yield member
    else:
        with lzma.open(path) if suffix == ".xz" else pa.input_stream(path, CODECS.get(suffix)) as stream:
            yield stream


def _detect_encoding(piece: bytes) -> str:
    import chardet  # A served model reads no files, and does not bring it along.

    start = int((np.frombuffer(piece, np.int8) <= 0).argmax()) // 1024 * 1024
    sample = piece[start : start + SAMPLE_BYTES]
    if len(sample) == SAMPLE_BYTES:
        sample = sample.rstrip(bytes(range(128, 256)))  # Half a character would rule out UTF-8.
    return chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS)["encoding"] or "utf-8"


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Examples: utf-8, cp1252, utf-16.") from None
    name = codecs.lookup(encoding).name
    return codecs.getincrementaldecoder("utf-8-sig" if name in ("ascii", "utf-8") else name)()
