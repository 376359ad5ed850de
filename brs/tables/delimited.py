"""CSV, TSV and their relatives."""

import csv
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import clevercsv
import numpy as np

from brs.errors import InputError, cell
from brs.tables.layout import (
    HEAD_CELLS,
    HEAD_ROWS,
    NUMBER,
    RULE,
    TAIL_ROWS,
    footer_notice,
    footer_rows,
    header_notice,
    header_row,
    is_blank_row,
    named_header_row,
    shown_decimal_mark,
)
from brs.tables.rows import whole_rows
from brs.tables.source import MAX_ROWS_PER_BYTE, Block, DecimalMark, check_row_count, clean_header, spelling
from brs.tables.text import COMPRESSIONS, not_text, read_text
from brs.tables.text_columns import TextColumns

HEAD_BYTES = 2 << 20
MAX_HEADER_BYTES = 16 << 20
TAIL_CHARACTERS = 1 << 20
DIALECT_CHARACTERS = 10_000  # Of each line.
REPEAT_SAMPLE_LINES = 10_000
MIN_BLOCK_BYTES, MAX_BLOCK_BYTES = 5 << 20, 12 << 20

_POINT_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


class DelimitedFile:
    """One text file. Its delimiter, header row and decimal mark come from its first rows."""

    def __init__(
        self,
        path: Path,
        encoding: str | None = None,
        decimal: DecimalMark | None = None,
        named: Sequence[str] = (),
    ) -> None:
        self.path, self.name, self._encoding = path, path.name, encoding
        lines = self._first_lines()
        self.delimiter = _detect_delimiter(lines, decimal)
        spans, rows = self._first_rows(lines)
        named_rows = _has_row_names(rows, [lines[span.start] for span in spans])
        below_titles = 0 if named_rows else header_row(rows)
        at = named_header_row(rows, below_titles, named)
        self._header_notices = [header_notice(self.name, "line", spans[at].start + 1)] * (at > below_titles)
        self._footer_notices: list[str] | None = None  # Known once the file has been read to its end.
        header = [""] * named_rows + rows[at]
        self.columns = clean_header(header, self.name)
        self._refuse_other_delimiters(named)
        # Files that were joined repeat it. A header of numbers, or of one name, could be a row.
        is_distinct = len(header) > 1 and not all(map(NUMBER.fullmatch, header))
        self._header = "".join(lines[spans[at]]).rstrip("\r\n") if is_distinct else ""
        self._aligned = at + 1 < len(rows) and len(header) > 1 and _is_rule(lines[spans[at + 1].start])
        at += self._aligned
        self._skipped_lines = spans[at].stop
        self._skipped_characters = sum(map(len, lines[: spans[at].stop]))
        self.decimal = decimal or self._decimal_mark(rows[at + 1 :])
        self._head = [row[:10] for row in rows[at + 1 : at + 1000]]  # Enough to know a level from a total.
        if path.suffix.lower() in COMPRESSIONS and _is_repetitive(lines):
            self._read_through()  # Too many rows are refused before any is kept or scored.

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        width = len(self.columns)
        size = min(max(width << 10, MIN_BLOCK_BYTES), MAX_BLOCK_BYTES)
        position = {name: i for i, name in enumerate(self.columns)}
        fields = np.array([position[name] for name in columns])
        first_row = 1
        with closing(read_text(self.path, size, self._encoding)) as text:
            for rows in self._rows(text):
                check_row_count(first_row - 1 + len(rows.rows), self.path)
                own = replace(rows, fields=fields, aligned=self._aligned)
                yield Block(own, self.name, first_row, self.decimal)
                first_row += len(rows.rows)

    def notices(self) -> list[str]:
        """Say which lines are skipped. The file is read for that, unless this process has read it."""
        if self._footer_notices is None:
            self._read_through()
        return [*self._header_notices, *(self._footer_notices or [])]

    def _read_through(self) -> None:
        for _ in self.blocks(self.columns[:1]):
            pass

    def _rows(self, text: Iterable[str]) -> Iterator[TextColumns]:
        """Yield the rows between header and footer, and then note where the footer is."""
        footer: list[str] = []
        body, width, first_line = self._body(text, footer), len(self.columns), self._skipped_lines + 1
        end = yield from whole_rows(body, self.delimiter, width, self._header, self.name, first_line)
        filled = [at for at, line in enumerate(footer, end) if line.strip(f'{self.delimiter}" \t\r\n')]
        self._footer_notices = [footer_notice(self.name, "line", filled[0], filled[-1])] if filled else []

    def _body(self, pieces: Iterable[str], footer: list[str]) -> Iterator[tuple[str, bool]]:
        """Yield the text below the header in pieces, each with whether it is the last, and fill `footer`."""
        skip, held = self._skipped_characters, ""
        for piece in pieces:
            held, skip = held + piece[skip:], max(skip - len(piece), 0)
            if len(held) > 2 * TAIL_CHARACTERS:
                yield held[:-TAIL_CHARACTERS], False
                held = held[-TAIL_CHARACTERS:]
        end = len(held) - self._footer_length(held[-TAIL_CHARACTERS:])
        footer += _lines(held[end:])
        yield held[:end], True

    def _footer_length(self, text: str) -> int:
        lines = _lines(text)[len(text) == TAIL_CHARACTERS :][-TAIL_ROWS:]
        # What follows a line with a lone quote is known not to be part of a value.
        lines = lines[max((i + 1 for i, line in enumerate(lines) if line.count('"') % 2), default=0) :]
        with suppress(csv.Error):
            tail = [next(csv.reader([line], delimiter=self.delimiter)) for line in lines]
            n_rows = footer_rows(tail, self._head, len(self.columns), self.decimal)
            return sum(map(len, lines[len(lines) - n_rows :]))
        return 0

    def _first_lines(self) -> list[str]:
        text = ""
        with closing(read_text(self.path, HEAD_BYTES, self._encoding)) as pieces:
            for piece in pieces:
                text += piece
                if "\0" in piece:
                    raise not_text(self.name)
                enough = len(text) >= HEAD_BYTES and max(text.count("\n"), text.count("\r")) > 2
                if enough or len(text) > MAX_HEADER_BYTES:
                    return _lines(text)[:-1]
        if not text.strip():
            raise InputError(f"{self.name} is empty.")
        return _lines(text)

    def _first_rows(self, lines: list[str]) -> tuple[list[slice], list[list[str]]]:
        """Some rows that are not blank, and which lines each is on."""
        escape = _escape_character(lines[:HEAD_ROWS], self.delimiter)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, escapechar=escape)
        spans, rows, start = [], [], 0
        with suppress(csv.Error):  # A very long value ends the sample. The full read judges its quotes.
            for row in reader:
                if not is_blank_row(row):
                    rows.append(row)
                    spans.append(slice(start, reader.line_num))
                start = reader.line_num
                if len(rows) > HEAD_ROWS and len(rows) * len(row) > HEAD_CELLS:
                    break
        if not rows:
            raise InputError(
                f"{self.name} has no header within the limits: {MAX_HEADER_BYTES >> 20} MB, "
                f"and {csv.field_size_limit():,} characters a name."
            )
        return spans, rows

    def _refuse_other_delimiters(self, named: Sequence[str]) -> None:
        """Refuse a single column whose name is the `named` ones run together."""
        wanted, first = set(map(spelling, named)), self.columns[0]
        if len(self.columns) > 1 or spelling(first) in wanted:
            return
        if wanted.intersection(map(spelling, re.split(r"\W+", first))):
            raise InputError(
                f"The columns of {self.name} are separated by spaces or another sign, not by a comma, a "
                "semicolon, a tab or |. Save it as CSV or Parquet."
            )

    def _decimal_mark(self, rows: list[list[str]]) -> DecimalMark | None:
        cells = {text.strip() for row in rows for text in row}
        mark = shown_decimal_mark(cells) or ("." if self.delimiter == "," else None)
        # Semicolons are the delimiter of the very countries that group thousands with a point.
        doubtful = (
            not mark and self.delimiter == ";" and min(filter(_POINT_EITHER_WAY.fullmatch, cells), default="")
        )
        if doubtful:
            raise InputError(
                f"{self.name} holds {cell(doubtful)}, which may have a decimal or a thousands point. "
                "Give the file's decimal mark with --decimal."
            )
        return mark


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _is_rule(line: str) -> bool:
    return "---" in line and bool(RULE.fullmatch(line))


def _is_repetitive(lines: list[str]) -> bool:
    """Return whether the first lines pack about as tightly as those of a file with too many rows."""
    if len(lines) < REPEAT_SAMPLE_LINES:
        return False
    packed = zlib.compress("".join(lines[:REPEAT_SAMPLE_LINES]).encode(), 1)
    return len(packed) * MAX_ROWS_PER_BYTE < 2 * REPEAT_SAMPLE_LINES


def _escape_character(lines: list[str], delimiter: str) -> str | None:
    """Return a backslash if more of the lines are valid CSV with it than without."""

    def n_valid(escape: str | None) -> int:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, escapechar=escape, strict=True)
        count = 0
        with suppress(csv.Error):
            for _ in reader:
                count = reader.line_num
        return count

    return max((None, "\\"), key=n_valid) if any('\\"' in line for line in lines) else None


def _detect_delimiter(lines: list[str], decimal: DecimalMark | None) -> str:
    sample = list(islice((line for line in lines if line.strip() and not _is_rule(line)), HEAD_ROWS))
    if not sample:
        return ","
    if declared := re.fullmatch(r'"?sep=([,;\t|])"?\s*', sample[0]):  # As Excel understands it.
        return declared[1]
    if max(map(len, sample)) > DIALECT_CHARACTERS:
        sample = [line[:DIALECT_CHARACTERS].rstrip("\r\n") + "\n" for line in sample]
        sample = [line + '"\n' if line.count('"') % 2 else line for line in sample]
    dialect = clevercsv.Detector().detect("".join(sample), delimiters=",;\t|")
    delimiter = (dialect and dialect.delimiter) or ","
    is_one_column = delimiter == decimal and all(map(NUMBER.fullmatch, sample[1:])) and "," not in sample[0]
    return ";" if is_one_column else delimiter


def _has_row_names(rows: list[list[str]], lines: list[str]) -> bool:
    """R's `write.table` starts each row with a name in quotes, for which the header has no field."""
    return (
        len(rows) > 1
        and len(rows[0]) > 1
        and all(len(row) == len(rows[0]) + 1 for row in rows[1:])
        and any(row[-1].strip() for row in rows[1:])
        and all(line.startswith('"') for line in lines)
        and len({row[0] for row in rows[1:]}) == len(rows) - 1
        and (rows[1][0].isdigit() or any(map(NUMBER.fullmatch, rows[1])))
    )
