"""Writing a table in blocks, atomically, in the format that its name asks for."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from brs.errors import InputError
from brs.files import atomic_path, check_writable
from brs.tables.cells import as_text
from brs.tables.parts import PARQUET, format_suffix
from brs.tables.workbook_writer import write_workbook

_DELIMITERS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t", ".tab": "\t"}
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def check_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    if path.exists() and any(path.samefile(file) for file in inputs):
        raise InputError(f"{path} is one of the files to read. Write to another file.")
    inner = format_suffix(path)
    compressed = inner != path.suffix.lower()
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not a file. Name one, such as scores.csv.")
    if not (path.suffix.lower() in (*PARQUET, ".xlsx") or inner in _DELIMITERS) or (
        compressed and path.suffix.lower() not in _COMPRESSIONS
    ):
        raise InputError(
            f"Cannot write {path.name}: use .csv or .tsv (plain, .gz, .bz2, .zst), .parquet or .xlsx."
        )
    check_writable(path)


def write_table(batches: Iterable[pa.RecordBatch], path: Path) -> None:
    """Write one or more batches. If they end in an error, `path` stays as it was."""
    check_destination(path)
    stream = iter(batches)
    first = next(stream)
    with atomic_path(path) as scratch:
        if path.suffix.lower() in PARQUET:
            with pq.ParquetWriter(scratch, first.schema) as writer:
                for batch in chain([first], stream):
                    writer.write_batch(batch.cast(first.schema))
        elif path.suffix.lower() == ".xlsx":
            write_workbook(first.schema, chain([first], stream), scratch)
        else:
            with pa.output_stream(scratch, compression=_COMPRESSIONS.get(path.suffix.lower())) as sink:
                for lines in _text(first, stream, _DELIMITERS[format_suffix(path)]):
                    sink.write(lines)


def _text(first: pa.RecordBatch, rest: Iterator[pa.RecordBatch], delimiter: str) -> Iterator[bytes]:
    # Arrow's own writer quotes all text, and ids are to come back as they were written.
    header = io.StringIO()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(
        _defused(pa.array(first.schema.names)).to_pylist()
    )
    yield header.getvalue().encode()
    for batch in chain([first], rest):
        if batch.num_rows:
            lines = pc.binary_join_element_wise(*(_field(c, delimiter) for c in batch.columns), delimiter)
            yield pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()
            yield b"\n"


def _field(column: pa.Array, delimiter: str) -> pa.Array:
    text = as_text(column, "scores")
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return text
    text = _defused(text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, f'["\r\n{delimiter}]'), quoted, text)


def _defused(text: pa.Array) -> pa.Array:
    """Put an apostrophe before what a spreadsheet would run as a formula.

    Signed numbers are harmless, and so is an id such as -aB3x: letters, digits, _ and - can call nothing.
    """
    formula = pc.and_not(
        pc.match_substring_regex(text, r"^(\s*[=+\-@]|[\t\r])"),
        pc.match_substring_regex(text, r"^([+-]\d*[.,]?\d+([eE][+-]?\d+)?|-[\w-]*)$"),
    )
    return pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
