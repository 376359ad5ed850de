"""From a file, plain or compressed, to its text."""

import codecs
import lzma
import re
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
COMPRESSIONS = {*CODECS, ".xz", ".zip"}
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
SAMPLE_BYTES = 1 << 20
WORD_SAMPLE_BYTES = 100_000

_WORD = re.compile(rb"[A-Za-z\x81-\x9f\xa1-\xff]+")  # Windows-1252's euro and no-break space are left out.
# Western words have an accent here and there. Other scripts have such bytes alone, or three in a row,
# and Shift-JIS starts each katakana with 0x83.
_OTHER_SCRIPT = re.compile(rb"^(?!(.)\1*$)[\x80-\xff]+$|([\x80-\xff])(?!\2)[\x80-\xff]{2}|\x83")
NAME_THE_ENCODING = (
    "Save it as UTF-8, or name its encoding: --encoding cp1252 (Western), cp1251 (Cyrillic), gbk (Chinese), "
    "cp932 (Shift-JIS) or another."
)


def read_text(path: Path, size: int, encoding: str | None = None) -> Generator[str]:
    """The file's text, `size` bytes at a time. The first bytes beyond ASCII decide an unnamed encoding."""
    decoder = _decoder(encoding) if encoding else None
    try:
        with open_bytes(path) as stream:
            while piece := stream.read(size):
                if decoder is None and not (piece.isascii() and b"\0" not in piece):
                    piece += stream.read(SAMPLE_BYTES)
                    decoder = _decoder(encoding := _detect_encoding(piece, path.name))
                yield decoder.decode(piece) if decoder else piece.decode("ascii")
            if decoder:
                yield decoder.decode(b"", final=True)
    except UnicodeError:
        raise InputError(f"{path.name} is not {encoding} text throughout. {NAME_THE_ENCODING}") from None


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


def not_text(name: str) -> InputError:
    return InputError(f"{name} is not a text table. Save it as CSV, Parquet or .xlsx.")


def _detect_encoding(piece: bytes, name: str) -> str:
    """Return UTF-8, UTF-16 or Windows-1252. A table has too few words to tell other encodings apart."""
    import chardet  # A served model reads no files, and does not bring it along.

    start = int((np.frombuffer(piece, np.int8) <= 0).argmax()) // 1024 * 1024
    sample = piece[start : start + SAMPLE_BYTES]
    if len(sample) == SAMPLE_BYTES:
        sample = sample.rstrip(bytes(range(128, 256)))  # Half a character would rule out UTF-8.
    found = chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS)["encoding"] or "utf-8"
    if b"\0" in sample[:1024] and not start and not found.lower().startswith("utf-16"):
        raise not_text(name)
    if found == "Windows-1252" and _is_other_script(sample[:WORD_SAMPLE_BYTES]):
        raise InputError(f"{name} is neither UTF-8 nor, by its words, Windows-1252. {NAME_THE_ENCODING}")
    return found


def _is_other_script(sample: bytes) -> bool:
    """Return whether half of the distinct words beyond ASCII cannot be Western."""
    words = [word for word in set(_WORD.findall(sample)) if not word.isascii()]
    return 2 * sum(bool(_OTHER_SCRIPT.search(word)) for word in words) >= max(len(words), 1)


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Examples: utf-8, cp1252, utf-16.") from None
    name = codecs.lookup(encoding).name
    return codecs.getincrementaldecoder("utf-8-sig" if name in ("ascii", "utf-8") else name)()
