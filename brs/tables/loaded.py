"""SAS, Stata, Feather and JSON lines: formats that a library reads whole."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from brs.errors import InputError
from brs.tables.frames import to_arrow
from brs.tables.rows import MAX_ROW_BYTES
from brs.tables.source import Block, DecimalMark, check_row_count, clean_header, rows_per_block
from brs.tables.text import NAME_THE_ENCODING, read_text
from brs.threads import slices

FEATHER = {".feather", ".arrow", ".ipc"}
JSON_LINES = {".jsonl", ".ndjson", ".json"}
JSON_PIECE_BYTES = 4 << 20
XPORT_ZERO = 16.0**-65  # What pandas makes of a zero in a SAS transport file.


class LoadedFile:
    """One file, held in memory as an Arrow table."""

    def __init__(self, path: Path, suffix: str, encoding: str | None, decimal: DecimalMark | None) -> None:
        self.name = path.name
        self.decimal: DecimalMark = decimal or "."  # For numbers that are stored as text.
        title, read = READERS[suffix]
        try:
            table = read(path, encoding, self.decimal)
        except (InputError, MemoryError):
            raise
        except UnicodeError:
            raise InputError(f"The text in {self.name} cannot be decoded. {NAME_THE_ENCODING}") from None
        except Exception:  # pandas meets damage with errors of any type, which may quote cells.
            raise InputError(
                f"Cannot read {self.name} as {title}. If it is whole, save it as CSV or Parquet."
            ) from None
        check_row_count(len(table), path)
        # pandas stores a nameless index as a column, which is no part of the table.
        table = table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])
        self.columns = clean_header(table.column_names, self.name)
        if not self.columns:
            raise InputError(f"{self.name} is empty.")
        self._table = table.rename_columns(self.columns)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        arrays = [self._table.column(name) for name in columns]
        for rows in slices(len(self._table), rows_per_block(len(columns))):
            parts = [array[rows].combine_chunks() for array in arrays]
            yield Block(parts, self.name, rows.start + 1, self.decimal)


def _read_feather(path: Path, encoding: str | None, decimal: DecimalMark) -> pa.Table:
    with pa.OSFile(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


def _read_stata(path: Path, encoding: str | None, decimal: DecimalMark) -> pa.Table:
    return _as_table(pd.read_stata(path))


def _read_sas(path: Path, encoding: str | None, decimal: DecimalMark) -> pa.Table:
    return _as_table(pd.read_sas(path, format="sas7bdat", encoding=encoding or "infer"))


def _read_xport(path: Path, encoding: str | None, decimal: DecimalMark) -> pa.Table:
    with pd.read_sas(path, format="xport", encoding=encoding or "utf-8", iterator=True) as reader:
        records = path.read_bytes()[reader.record_start :]
        if len(records) % 80 or b"HEADER RECORD*******MEMB" in records:
            raise InputError(f"{path.name} is cut off, or holds several data sets. Export one, whole.")
        # pandas takes blank text in the last rows for padding, and would lose those rows.
        reader.nobs = -(-len(records.rstrip(b" ")) // reader.record_length)
        return _as_table(reader.read().replace(XPORT_ZERO, 0.0))


def _as_table(frame: pd.DataFrame) -> pa.Table:
    return pa.table([to_arrow(values) for _, values in frame.items()], list(frame.columns))


def _read_json_lines(path: Path, encoding: str | None, decimal: DecimalMark) -> pa.Table:
    """Read every value as its text. Arrow and pandas would round long ids, and Arrow moves times to UTC."""
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=lambda text: text.replace(".", decimal), parse_constant=str
    )
    tables, rest, n_lines = [], "", 0
    for piece in chain(read_text(path, JSON_PIECE_BYTES, encoding), "\n"):
        *lines, rest = (rest + piece).split("\n")
        numbered = enumerate(lines, n_lines + 1)
        rows = [_json_row(decoder, line, path.name, number) for number, line in numbered if line.strip()]
        n_lines += len(lines)
        check_row_count(n_lines, path)
        if len(rest) > MAX_ROW_BYTES:
            raise _not_json_lines(path.name, n_lines + 1)
        names = dict.fromkeys(chain.from_iterable(rows))
        clean_header(list(names), path.name)  # Too many keys are refused before each becomes a column.
        tables.append(pa.table({name: _json_column([row.get(name) for row in rows]) for name in names}))
    return pa.concat_tables(tables, promote_options="default")


def _json_row(decoder: json.JSONDecoder, line: str, origin: str, number: int) -> dict[str, Any]:
    try:
        row = decoder.decode(line)
    except ValueError:
        row = None
    if not isinstance(row, dict) or (row and all(isinstance(value, dict | list) for value in row.values())):
        raise _not_json_lines(origin, number)
    return row


def _json_column(values: list[Any]) -> pa.Array:
    """Return the values as text. Booleans, lists and objects are written as JSON."""
    texts = [value if value is None or isinstance(value, str) else json.dumps(value) for value in values]
    return pa.array(texts, pa.string())


def _not_json_lines(origin: str, number: int) -> InputError:
    return InputError(
        f"{origin}, line {number:,}: this is not one row as a JSON object. Unless the file is cut off, "
        "save it as JSON lines (one object a line), CSV or Parquet."
    )


READERS: dict[str, tuple[str, Callable[[Path, str | None, DecimalMark], pa.Table]]] = {
    ".sas7bdat": ("a SAS data set", _read_sas),
    ".xpt": ("a SAS transport file of version 5", _read_xport),
    ".dta": ("a Stata file", _read_stata),
    **dict.fromkeys(FEATHER, ("a Feather file of version 2", _read_feather)),
    **dict.fromkeys(JSON_LINES, ("JSON lines", _read_json_lines)),
}
