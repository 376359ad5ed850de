"""CSV, TSV and their relatives, plain or compressed."""

import codecs
import csv
import io
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import chardet
import clevercsv
import pyarrow as pa
import pyarrow.csv as arrow_csv

from brs.errors import InputError
from brs.tables.source import Block, DecimalMark, clean_header

HEAD_BYTES = 2 << 20
HEAD_CELLS = 100_000
DIALECT_LINES = 30

_DECIMAL_COMMA = re.compile(r"\D{0,2}(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}|\d{1,3}([. ]\d{3})+),\d+)\D{0,2}")
_DECIMAL_POINT = re.compile(r"\D{0,2}(\d+\.(\d{1,2}|\d{4,})|(0|\d{4,}|\d{1,3}([, ]\d{3})+)\.\d+)\D{0,2}")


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
        self.decimal = decimal or _decimal_mark(rows, self.delimiter)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        # Every cell stays text here, since a column's type is decided from all of its values.
        read = arrow_csv.ReadOptions(
            column_names=self.columns,
            skip_rows=self._skipped_lines,
            encoding="utf8" if self.encoding.startswith("utf-8") else self.encoding,
            block_size=min(max(len(self.columns) << 10, 2 << 20), 16 << 20),
            use_threads=False,
        )
        parse = arrow_csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True)
        convert = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(columns, pa.string()), include_columns=list(dict.fromkeys(columns))
        )
        first_row = 1
        with self._opened() as stream, arrow_csv.open_csv(stream, read, parse, convert) as reader:
            for batch in reader:
                if batch.num_rows:
                    yield Block(batch.select(columns).columns, self.name, first_row, self.decimal)
                first_row += batch.num_rows

    def _split_head(self, lines: list[str]) -> tuple[int, list[str], list[list[str]]]:
        """Find the header below any title: the count of lines through it, its names, and some rows."""
        reader = csv.reader(lines, delimiter=self.delimiter)
        records: list[tuple[int, list[str]]] = []
        try:
            for record in reader:
                if any(cell.strip() for cell in record):
                    records.append((reader.line_num, record))
                if len(records) > DIALECT_LINES and len(records) * len(record) > HEAD_CELLS:
                    break
        except csv.Error as error:
            raise InputError(
                f"{self.name}, line {reader.line_num:,}: {error}. Is a quote left open?"
            ) from None
        if not records:
            raise InputError(f"{self.name} is empty, or its first line is over {HEAD_BYTES >> 20} MB long.")
        width = Counter(len(record) for _, record in records).most_common(1)[0][0]
        # A spreadsheet pads a title to the table's width, so a header must also name most columns.
        named = (i for i, (_, row) in enumerate(records) if 2 * sum(map(bool, row)) > width)
        at = next(named, 0) if len(records) > 2 or len(records[0][1]) < 2 else 0
        if at + 1 == len(records) and at == 0:
            raise InputError(f"{self.name} has a header but no rows.")
        return records[at][0], records[at][1], [record for _, record in records[at + 1 :]]

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            with _decompressed(self.path) as stream:
                yield stream
        except UnicodeError:
            raise self._wrong_encoding() from None
        except pa.ArrowInvalid as error:
            if "invalid UTF8" in str(error):
                raise self._wrong_encoding() from None
            raise InputError(f"{self.name} {_parse_fault(str(error))}") from None
        except (OSError, EOFError, zipfile.BadZipFile, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"Cannot read {self.name}: {error}. Is it damaged or cut off?") from None

    def _wrong_encoding(self) -> InputError:
        return InputError(
            f"{self.name} is not {self.encoding} text throughout. If it is a text table, "
            "name its encoding, for example --encoding cp1252."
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
        with lzma.open(path) if suffix == ".xz" else pa.input_stream(path) as stream:
            yield stream


def _detect_encoding(head: bytes) -> str:
    candidates = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    return chardet.detect(head, max_bytes=HEAD_BYTES, include_encodings=candidates)["encoding"] or "utf-8"


def _codec(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Examples: utf-8, cp1252, utf-16.") from None
    return "utf-8-sig" if name == "utf-8" else name


def _detect_delimiter(lines: list[str]) -> str:
    count = min(max(400_000 // max(map(len, lines), default=1), 5), DIALECT_LINES)
    sample = "".join(islice((line for line in lines if line.strip()), count))
    dialect = clevercsv.Detector().detect(sample, delimiters=",;\t|") if sample else None
    return (dialect and dialect.delimiter) or ","


def _decimal_mark(rows: list[list[str]], delimiter: str) -> DecimalMark | None:
    """The mark used by the cells that can be read only one way, such as 1,5 or 1,234.50."""
    cells = {cell.strip() for row in rows for cell in row}
    commas = sum(1 for cell in cells if "," in cell and _DECIMAL_COMMA.fullmatch(cell))
    points = sum(1 for cell in cells if "." in cell and _DECIMAL_POINT.fullmatch(cell))
    if commas > points:
        return ","
    return "." if points or delimiter == "," else None


def _parse_fault(message: str) -> str:
    ragged = re.search(r"(?:Row #(\d+): )?Expected (\d+) columns, got (\d+)", message)
    if ragged is None:
        return f"cannot be read as a table ({message.splitlines()[0][:120]}). Is a quote left open?"
    line, expected, found = ragged.groups()
    return (
        f"has {found} fields in {f'line {int(line):,}' if line else 'a line'} where its header has {expected}. "
        "The file may be cut off, or a value may hold the delimiter without quotes."
    )
