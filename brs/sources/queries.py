"""Copying a query's result to a Parquet file, a chunk at a time."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa

from brs.errors import InputError
from brs.sources.databases import connect, database_url, sqlite_file
from brs.sources.query_table import NAME
from brs.sources.references import Place
from brs.tables.source import clean_header

CELLS_PER_FETCH = 200_000  # Each is a Python object until its chunk is turned into columns.
ROWS_PER_FETCH = 5000
BYTES_PER_GROUP = 64 << 20

_KEPT = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), str: pa.string()}
_READ_ONLY = {
    "sqlite": ["PRAGMA query_only = ON"],
    # The planner would otherwise expect only a tenth of a cursor's rows to be fetched.
    "postgresql": [
        "SET TRANSACTION READ ONLY",
        "SET LOCAL DateStyle = ISO",
        "SET LOCAL cursor_tuple_fraction = 1",
    ],
    "mysql": ["SET TRANSACTION READ ONLY"],
    "mariadb": ["SET TRANSACTION READ ONLY"],
    "oracle": ["SET TRANSACTION READ ONLY"],
}


def copy_query(place: Place, query: str, file: Path) -> None:
    """A column keeps its type if all of its values share one. Otherwise it is text, as in an export."""
    url = database_url(place)
    if (database := sqlite_file(url)) and not database.is_file():
        raise InputError(f"There is no SQLite file at {place.shown}.")
    with tempfile.TemporaryFile(dir=file.parent) as spool:
        with connect(url) as connection, closing(_run(connection, query)) as result:
            names = clean_header(list(result.keys()), NAME.capitalize())
            kinds: list[set[pa.DataType]] = [set() for _ in names]
            n_chunks = 0
            for chunk in _chunks(result, names):
                for seen, kind in zip(kinds, chunk.schema.types, strict=True):
                    seen.add(kind)
                with pa.ipc.new_stream(spool, chunk.schema) as writer:
                    writer.write_batch(chunk)
                n_chunks += 1
        if not n_chunks:
            raise InputError(f"The query returned no rows from {place.shown}.")
        spool.seek(0)
        chunks = (pa.ipc.open_stream(spool).read_all() for _ in range(n_chunks))
        _write(chunks, pa.schema(zip(names, map(_common, kinds), strict=True)), file)


def _run(connection: sa.Connection, query: str) -> sa.CursorResult[Any]:
    for statement in _READ_ONLY.get(connection.dialect.name, []):
        connection.exec_driver_sql(statement)
    if connection.dialect.driver == "psycopg":
        _leave_as_text(connection.connection.driver_connection)
    # Sent without parameters, a % or :name in the query is left as it is.
    result = connection.exec_driver_sql(
        query, execution_options={"stream_results": True, "no_parameters": True}
    )
    if not result.returns_rows:
        raise InputError("The query gives no table. Write one SELECT.")
    return result


def _leave_as_text(driver: Any) -> None:
    """PostgreSQL's own text is what an export holds. It is also faster, and 'infinity' is no Python date."""
    from psycopg.pq import Format

    adapters = driver.adapters
    as_text = adapters.get_loader(adapters.types["text"].oid, Format.TEXT)
    for kind in adapters.types:
        adapters.register_loader(kind.array_oid, as_text)
        if kind.name not in ("int2", "int4", "int8", "float4", "float8", "bool"):
            adapters.register_loader(kind.oid, as_text)


def _chunks(result: sa.CursorResult[Any], names: list[str]) -> Iterator[pa.RecordBatch]:
    width = len(names)
    size = min(max(CELLS_PER_FETCH // width, 64), ROWS_PER_FETCH)
    rows = iter(result.yield_per(size))
    # Each row is dropped as soon as it is made. Lists of rows spend half their time in the garbage collector.
    while cells := list(chain.from_iterable(islice(rows, size))):
        yield pa.record_batch([_column(cells[i::width]) for i in range(width)], names)


def _column(values: Sequence[Any]) -> pa.Array:
    types = set(map(type, values)) - {type(None)}
    if not types:
        return pa.nulls(len(values))
    if len(types) == 1 and (kind := _KEPT.get(types.pop())):
        try:
            return pa.array(values, kind)
        except OverflowError:
            pass
    return _as_text(values)


def _as_text(values: Sequence[Any]) -> pa.Array:
    return pa.array([None if value is None else _spelled(value) for value in values], pa.string())


def _spelled(value: Any) -> str:
    if isinstance(value, bytes | memoryview):
        return f"\\x{value.hex()}"
    return str(value)


def _common(kinds: set[pa.DataType]) -> pa.DataType:
    filled = kinds - {pa.null()}
    return filled.pop() if len(filled) == 1 else pa.string()


def _write(chunks: Iterator[pa.Table], schema: pa.Schema, file: Path) -> None:
    def conformed(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | pa.Array:
        if column.type == kind:
            return column
        # Spelt as in a mixed chunk, so that no value depends on where the chunks were cut.
        return pa.nulls(len(column), kind) if column.type == pa.null() else _as_text(column.to_pylist())

    with pq.ParquetWriter(file, schema, write_statistics=False, use_dictionary=False) as writer:
        group, size = [], 0
        for chunk in chunks:
            group.append(pa.table(list(map(conformed, chunk.columns, schema.types)), schema=schema))
            size += group[-1].nbytes
            if size >= BYTES_PER_GROUP:
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.concat_tables(group))
