"""Writing a table as an Excel workbook, in which text is never a formula or a number."""

import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from brs.errors import InputError
from brs.files import private_folder
from brs.tables.cells import as_text

MAX_ROWS = 1_048_575  # Below the header.
MAX_CHARACTERS = 32_767


def write_workbook(schema: pa.Schema, batches: Iterable[pa.RecordBatch], path: Path) -> None:
    # Gathered first, so that too many rows are refused before the slow part.
    gathered, n_rows = [], 0
    for batch in batches:
        gathered.append(batch)
        n_rows += batch.num_rows
        if n_rows > MAX_ROWS:
            raise InputError(
                f"An Excel sheet holds {MAX_ROWS:,} rows at most. Write .csv or .parquet instead."
            )
    with (
        private_folder() as scratch,
        xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch}) as book,
    ):
        sheet = book.add_worksheet("scores")
        sheet.freeze_panes(1, 0)
        for at, name in enumerate(schema.names):
            sheet.set_column(at, at, 40 if name.startswith("reason") else 16)
            _write_text(sheet, 0, at, name)
        rows = (row for batch in gathered for row in zip(*_columns(batch), strict=True))
        for number, row in enumerate(rows, 1):
            for at, value in enumerate(row):
                if isinstance(value, str):
                    _write_text(sheet, number, at, value)
                elif value is not None:
                    sheet.write(number, at, value)


def _columns(batch: pa.RecordBatch) -> Iterable[list[object]]:
    for at, column in enumerate(batch.columns):
        # A first column of whole numbers is the id, whose digits Excel would round.
        is_score = at > 0 or re.fullmatch("score|p_.*", batch.schema.names[0], re.S)
        is_value = is_score and any(
            kind(column.type) for kind in (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)
        )
        values = (column if is_value else as_text(column, "scores")).to_pylist()
        yield [None if value != value else value for value in values]


def _write_text(sheet: Worksheet, row: int, column: int, text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"An Excel cell holds {MAX_CHARACTERS:,} characters at most. Write .csv instead.")
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it into the sheet as XML.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text)
