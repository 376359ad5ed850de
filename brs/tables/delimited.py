"""CSV, TSV and their relatives, plain or compressed."""

import codecs
import csv
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from statistics import median_high
from typing import IO

import chardet
import clevercsv
import numpy as np
import pyarrow as pa

from brs.errors import InputError
from brs.tables.rows import whole_rows
from brs.tables.source import Block, DecimalMark, clean_header

HEAD_BYTES = 2 << 20
HEAD_CELLS = 100_000
DIALECT_LINES = 30
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
MIN_BLOCK_BYTES, MAX_BLOCK_BYTES = 5 << 20, 12 << 20

_DECIMAL_COMMA = re.compile(r"\D{0,2}(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}|\d{1,3}([. ]\d{3})+),\d+)\D{0,2}")
_DECIMAL_POINT = re.compile(r"\D{0,2}(\d+\.(\d{1,2}|\d{4,})|(0|\d{4,}|\d{1,3}([, ]\d{3})+)\.\d+)\D{0,2}")
_POINT_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*\s*")


class DelimitedFile:
    """One text file. Its encoding, delimiter, header row and decimal mark come from its first rows."""

    def __init__(self, path: Path, encoding: str | None = None, decimal: DecimalMark | None = None) -> None:
        self.path = path
        self.name = path.name
        with self._opened() as stream:
            head = stream.read(HEAD_BYTES)
            self.encoding = _codec(encoding or _detect_encoding(head))
            text = codecs.getincrementaldecoder(self.encoding)().decode(head)
        if "\0" in text:
            raise InputError(f"{self.name} is not a text table. Save it as CSV, TSV or Parquet.")
        lines = io.StringIO(text, newline="").readlines()
        if len(head) == HEAD_BYTES:
            lines.pop()
        self.delimiter = _detect_delimiter(lines)
        self._skipped_lines, header, rows = self._split_head(lines)
        self.columns = clean_header(header, self.name)
        self.decimal = decimal or _decimal_mark(rows, self.delimiter, self.name)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        width = len(self.columns)
        size = min(max(width << 10, MIN_BLOCK_BYTES), MAX_BLOCK_BYTES)
        position = {name: i for i, name in enumerate(self.columns)}
        fields = np.array([position[name] for name in columns])
        first_row = 1
        with self._opened() as stream, io.TextIOWrapper(stream, self.encoding, newline="") as text:
            for _ in range(self._skipped_lines):
                text.readline()
            for rows in whole_rows(text, self.delimiter, width, size, self.name, self._skipped_lines + 1):
                yield Block(replace(rows, fields=fields), self.name, first_row, self.decimal)
                first_row += len(rows.rows)

    def _split_head(self, lines: list[str]) -> tuple[int, list[str], list[list[str]]]:
        """Find the header below any title: the count of lines through it, its names, and some rows."""
        reader = csv.reader(lines, delimiter=self.delimiter)
        rows: list[list[str]] = []
        line_numbers = []
        with suppress(csv.Error):  # A very long value ends the sample. The full read judges its quotes.
            for row in reader:
                if any(cell.strip() for cell in row):
                    rows.append(row)
                    line_numbers.append(reader.line_num)
                if len(rows) > DIALECT_LINES and len(rows) * len(row) > HEAD_CELLS:
                    break
        if not rows:
            raise InputError(f"{self.name} is empty, or its first line is over {HEAD_BYTES >> 20} MB long.")
        at = _header_row(rows)
        return line_numbers[at], rows[at], rows[at + 1 :]

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            with _decompressed(self.path) as stream:
                yield stream
        except UnicodeError:
            raise self._wrong_encoding() from None
        except pa.ArrowInvalid as error:
            raise InputError(f"Cannot read {self.name} as a table: {str(error)[:120]}") from None
        except (OSError, EOFError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"Cannot read {self.name}: {error}. Is it damaged or cut off?") from None

    def _wrong_encoding(self) -> InputError:
        return InputError(
            f"{self.name} is not {self.encoding.removesuffix('-sig')} text throughout. "
            "If it is a text table, name its encoding, for example --encoding cp1252."
        )


@contextmanager
def _decompressed(path: Path) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX/")]
            if len(names) != 1:
                raise InputError(f"{path.name} holds {len(names)} files, not one table. Unpack it first.")
            with archive.open(names[0]) as member:
                yield member
    else:
        with lzma.open(path) if suffix == ".xz" else pa.input_stream(path, CODECS.get(suffix)) as stream:
            yield stream


def _detect_encoding(head: bytes) -> str:
    if len(head) == HEAD_BYTES:
        head = head.rstrip(bytes(range(128, 256)))  # Half a character would rule out UTF-8.
    candidates = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    return chardet.detect(head, max_bytes=HEAD_BYTES, include_encodings=candidates)["encoding"] or "utf-8"


def _codec(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Examples: utf-8, cp1252, utf-16.") from None
    # After a head of plain ASCII, UTF-8 is the one reading that fails loudly when it is wrong.
    return "utf-8-sig" if name in ("ascii", "utf-8") else name


def _detect_delimiter(lines: list[str]) -> str:
    count = min(max(400_000 // max(map(len, lines), default=1), 5), DIALECT_LINES)
    sample = "".join(islice((line for line in lines if line.strip()), count))
    dialect = clevercsv.Detector().detect(sample, delimiters=",;\t|") if sample else None
    return (dialect and dialect.delimiter) or ","


def _header_row(rows: list[list[str]]) -> int:
    """The first row that is no title. A title stops short of the table's width, though it may be padded."""
    reach = [next(i for i in range(len(row), 0, -1) if row[i - 1].strip()) for row in rows]
    width = median_high(reach)
    for at, (row, below) in enumerate(pairwise(rows)):
        above_numbers = any(map(_NUMBER.fullmatch, below))
        if 2 * reach[at] > width:
            is_title = len(row) < min(width, reach[at + 1]) and not above_numbers
        else:  # Unless it is a header whose last names are blank.
            is_title = not (reach[at] > 1 and len(row) >= width and above_numbers and at == 0)
        if not is_title:
            return 0 if all(map(_NUMBER.fullmatch, row)) else at  # Numbers alone are data, not names.
    return 0


def _decimal_mark(rows: list[list[str]], delimiter: str, origin: str) -> DecimalMark | None:
    """The mark used by the cells that can be read only one way, such as 1,5 or 1,234.50."""
    cells = {cell.strip() for row in rows for cell in row}
    commas = sum(1 for cell in cells if "," in cell and _DECIMAL_COMMA.fullmatch(cell))
    points = sum(1 for cell in cells if "." in cell and _DECIMAL_POINT.fullmatch(cell))
    if commas > points:
        return ","
    if points or delimiter == ",":
        return "."
    # Semicolons are the delimiter of the very countries that group thousands with a point.
    doubtful = min(filter(_POINT_EITHER_WAY.fullmatch, cells), default=None) if delimiter == ";" else None
    if doubtful:
        raise InputError(
            f"{origin} holds {doubtful!r}, which may have a decimal or a thousands point. "
            "Give the file's decimal mark with --decimal."
        )
    return None
