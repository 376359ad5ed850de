"""One sheet of an Excel or OpenDocument workbook."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from brs.errors import InputError, listing, suggestion
from brs.tables.layout import (
    HEAD_CELLS,
    HEAD_ROWS,
    TAIL_ROWS,
    footer_rows,
    header_row,
    is_blank_row,
    shown_decimal_mark,
)
from brs.tables.numbers import EXACT_DIGITS
from brs.tables.source import Block, DecimalMark, clean_header, rows_per_block
from brs.threads import slices

_ROUNDED = r"^-?\d[.,]\d{16}e\+(1[5-9]|2[0-4])$"  # As `_text` writes numbers of 16 to 25 digits.


class Workbook:
    """The sheet is read whole, and kept as the text that a CSV file would hold."""

    def __init__(self, path: Path, sheet: str | None = None, decimal: DecimalMark | None = None) -> None:
        self.path, self.name = path, path.name
        cells = _read_sheet(path, sheet)
        sample = list(islice(cells.iter_rows(), max(HEAD_ROWS, HEAD_CELLS // cells.width)))
        typed = {cell.strip() for row in sample for cell in row if isinstance(cell, str)}
        self.decimal = decimal or shown_decimal_mark(typed)
        # Rows start in the sheet's first column, wherever the table does.
        margin = max(len(sample[0]) - cells.width, 0)
        rows = ([_text(cell, self.decimal) for cell in row[margin:]] for row in cells.iter_rows())
        header, self._table = _table(rows, len(sample), self.name, self.decimal)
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

    def _refuse_rounded(self, name: str, text: pa.ChunkedArray) -> None:
        rounded = pc.sum(pc.match_substring_regex(text, _ROUNDED), min_count=0).as_py()
        if 2 * rounded > pc.sum(pc.not_equal(text, ""), min_count=0).as_py():
            raise InputError(
                f"The column {name!r} of {self.name} holds numbers of over {EXACT_DIGITS} digits, which a "
                "workbook rounds. Export such ids as text, or leave the column out with --drop."
            )


def _read_sheet(path: Path, wanted: str | None) -> CalamineSheet:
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
            every = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheets = [sheet for sheet in every if sheet.height]
    except (CalamineError, OSError) as error:
        raise InputError(
            f"Cannot read {path.name} as a workbook: {error}. Is it cut off, protected or too large?"
        ) from None
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets
    if len(tables) > 1:
        titles = listing((sheet.name for sheet in tables), 12)
        raise InputError(f"{path.name} has tables on the sheets {titles}. Name one with --sheet.")
    if not tables:
        raise InputError(f"{path.name} is empty." if wanted is None else f"The sheet {wanted!r} is empty.")
    return tables[0]


def _text(cell: Any, decimal: DecimalMark | None) -> str:
    """Calamine gives "" for an empty cell and for an error such as #N/A."""
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 10**EXACT_DIGITS:
            return str(int(cell))
        text = repr(cell) if abs(cell) < 10**EXACT_DIGITS else f"{cell:.16e}"
        return text.replace(".", ",") if decimal == "," else text
    return str(cell)


def _table(
    rows: Iterator[list[str]], n_head: int, origin: str, decimal: DecimalMark | None
) -> tuple[list[str], pa.Table]:
    """The header, and the rows below it without blank ones and the footer."""
    head = list(islice((row for row in rows if not is_blank_row(row)), max(n_head - TAIL_ROWS, HEAD_ROWS)))
    if not head:
        raise InputError(f"{origin} is empty.")
    at = header_row(head)
    header, head = head[at], head[at + 1 :]
    held, batches = list(head), []
    names = list(map(str, range(len(header))))

    def add(own: list[list[str]]) -> None:
        columns = list(zip(*(row for row in own if not is_blank_row(row)), strict=True)) or [()] * len(names)
        batches.append(pa.record_batch([pa.array(column, pa.string()) for column in columns], names))

    while more := list(islice(rows, max(HEAD_CELLS // len(header), TAIL_ROWS))):
        add(held[:-TAIL_ROWS])
        held = held[-TAIL_ROWS:] + more
    add(held[: len(held) - footer_rows(held[-TAIL_ROWS:], head, len(header), decimal)])
    return header, pa.Table.from_batches(batches)
