"""One sheet of an Excel or OpenDocument workbook."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from brs.errors import InputError, listing, suggestion
from brs.tables.layout import (
    HEAD_CELLS,
    HEAD_ROWS,
    TAIL_ROWS,
    footer_notice,
    footer_rows,
    header_notice,
    header_row,
    is_blank_row,
    named_header_row,
    shown_decimal_mark,
)
from brs.tables.numbers import EXACT_DIGITS
from brs.tables.source import Block, DecimalMark, clean_header, rows_per_block
from brs.tables.workbook_size import checked_sheet
from brs.threads import slices

_ROUNDED = r"^-?\d[.,]\d{16}e\+(1[5-9]|2[0-4])$"  # As `_text` writes numbers of 16 to 25 digits.


class Workbook:
    """The sheet is read whole, and kept as the text that a CSV file would hold."""

    def __init__(
        self,
        path: Path,
        sheet: str | None = None,
        decimal: DecimalMark | None = None,
        named: Sequence[str] = (),
    ) -> None:
        self.path, self.name = path, path.name
        cells, strays = _read_sheet(path, sheet)
        self._notices = []
        if strays:
            self._notices.append(
                f"In {self.name}, cells far from the table are skipped: {', '.join(strays)}."
            )
        sample = list(islice(cells.iter_rows(), max(HEAD_ROWS, HEAD_CELLS // cells.width)))
        typed = {cell.strip() for row in sample for cell in row if isinstance(cell, str)}
        self.decimal = decimal or shown_decimal_mark(typed)
        # Rows start in the sheet's first column, wherever the table does.
        margin = max(len(sample[0]) - cells.width, 0)
        rows = ([_text(cell, self.decimal) for cell in row[margin:]] for row in cells.iter_rows())
        header, self._table = self._find_table(rows, len(sample), named)
        self.columns = clean_header(header, self.name)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        position = {name: i for i, name in enumerate(self.columns)}
        arrays = [self._table.column(position[name]) for name in columns]
        for name, array in zip(columns, arrays, strict=True):
            self._refuse_rounded(name, array)
        for rows in slices(len(self._table), rows_per_block(len(columns))):
            yield Block(
                [array[rows].combine_chunks() for array in arrays], self.name, rows.start + 1, self.decimal
            )

    def notices(self) -> list[str]:
        """Say which rows and cells are skipped."""
        return self._notices

    def _find_table(
        self, sheet: Iterator[list[str]], n_head: int, named: Sequence[str]
    ) -> tuple[list[str], pa.Table]:
        """Return the header, and the rows below it without blank ones and the footer."""
        rows = enumerate(sheet, 1)
        filled = ((number, row) for number, row in rows if not is_blank_row(row))
        first = dict(islice(filled, max(n_head - TAIL_ROWS, HEAD_ROWS)))
        if not first:
            raise InputError(f"{self.name} is empty.")
        head = list(first.values())
        below_titles = header_row(head)
        at = named_header_row(head, below_titles, named)
        if at > below_titles:
            self._notices.append(header_notice(self.name, "row", list(first)[at]))
        header, head = head[at], head[at + 1 :]
        held, batches = list(first.items())[at + 1 :], []
        names = list(map(str, range(len(header))))

        def add(numbered: list[tuple[int, list[str]]]) -> None:
            kept = (row for _, row in numbered if not is_blank_row(row))
            columns = list(zip(*kept, strict=True)) or [()] * len(names)
            batches.append(pa.record_batch([pa.array(column, pa.string()) for column in columns], names))

        while more := list(islice(rows, max(HEAD_CELLS // len(header), TAIL_ROWS))):
            add(held[:-TAIL_ROWS])
            held = held[-TAIL_ROWS:] + more
        end = len(held) - footer_rows([row for _, row in held[-TAIL_ROWS:]], head, len(header), self.decimal)
        add(held[:end])
        if footer := [number for number, row in held[end:] if not is_blank_row(row)]:
            self._notices.append(footer_notice(self.name, "row", footer[0], footer[-1]))
        return header, pa.Table.from_batches(batches)

    def _refuse_rounded(self, name: str, text: pa.ChunkedArray) -> None:
        rounded = pc.sum(pc.match_substring_regex(text, _ROUNDED), min_count=0).as_py()
        if 2 * rounded > pc.sum(pc.not_equal(text, ""), min_count=0).as_py():
            raise InputError(
                f"The column {name!r} of {self.name} holds numbers of over {EXACT_DIGITS} digits, which a "
                "workbook rounds. Export such ids as text, or leave the column out with --drop."
            )


def _read_sheet(path: Path, wanted: str | None) -> tuple[CalamineSheet, list[str]]:
    """Return the sheet with the table, and the places of the stray cells that were left out of it."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            if wanted is not None:
                names = [name for name in book.sheet_names if name.casefold() == wanted.casefold()]
                if not names:
                    raise InputError(
                        f"{path.name} has no sheet {wanted!r}. {suggestion(wanted, book.sheet_names)}"
                    )
            else:
                shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
                names = [own.name for own in book.sheets_metadata if (own.typ, own.visible) == shown]
            sheets, strays = [], {}
            for name in names:
                copy, strays[name] = checked_sheet(path, name)
                source = CalamineWorkbook.from_filelike(copy) if copy else book
                sheet = source.get_sheet_by_name(name, load_merged_cells=False)
                sheets += [sheet] if sheet.height else []
    except (CalamineError, OSError, EOFError, RuntimeError, BadZipFile, zlib.error, ParseError) as error:
        raise InputError(
            f"Cannot read {path.name} as a workbook: {error}. Is it cut off, protected or too large?"
        ) from None
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets
    if len(tables) > 1:
        titles = listing((sheet.name for sheet in tables), 12)
        raise InputError(f"{path.name} has tables on the sheets {titles}. Name one with --sheet.")
    if not tables:
        raise InputError(f"{path.name} is empty." if wanted is None else f"The sheet {wanted!r} is empty.")
    return tables[0], strays[tables[0].name]


def _text(cell: Any, decimal: DecimalMark | None) -> str:
    """Calamine gives "" for an empty cell and for an error such as #N/A."""
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 10**EXACT_DIGITS:
            return str(int(cell))
        text = repr(cell) if abs(cell) < 10**EXACT_DIGITS else f"{cell:.16e}"
        return text.replace(".", ",") if decimal == "," else text
    return str(cell)
