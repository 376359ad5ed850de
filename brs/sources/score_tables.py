"""Replacing the rows of a database table with scores, in one transaction."""

import csv
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.csv
import sqlalchemy as sa

from brs.errors import InputError, listing
from brs.files import check_writable
from brs.sources.databases import connect, database_url, sqlite_file
from brs.sources.references import Place

_ANY_MODEL = re.compile(r"score|decile|contact|reason_\d+|prediction")
_ROWS_PER_INSERT = 10_000
# In these two, TEXT is a large object, on which nothing can be joined.
_TEXT = sa.Text().with_variant(sa.String(4000), "oracle").with_variant(sa.Unicode(4000), "mssql")


@dataclass(frozen=True)
class TableName:
    schema: str | None
    name: str

    @classmethod
    def parse(cls, text: str) -> "TableName":
        """From `name` or `schema.name`. A part that holds a dot goes in double quotes."""
        try:
            parts = next(csv.reader([text], delimiter=".", strict=True))
        except csv.Error:
            parts = []
        if len(parts) not in (1, 2) or not all(parts):
            raise InputError(f"{text!r} is not a table's name. Write name or schema.name.")
        return cls(parts[0] if len(parts) == 2 else None, parts[-1])

    def __str__(self) -> str:
        return repr(f"{self.schema}.{self.name}" if self.schema else self.name)

    def table(self, *columns: sa.Column[Any]) -> sa.Table:
        return sa.Table(self.name, sa.MetaData(), *columns, schema=self.schema, quote=True, quote_schema=True)


def check_table(place: Place, target: TableName, id_column: str | None) -> None:
    """Refuse what can be seen without writing."""
    url = database_url(place)
    if id_column is None:
        raise InputError(
            "A database keeps no order of rows, so scores without an id could not be matched to their "
            "customers. Name the id column with --id."
        )
    if file := sqlite_file(url):
        check_writable(file)
        if not file.exists():
            return
    with connect(url) as connection:
        stored = _stored_columns(connection, target)
        if stored:
            _refuse_other_table(connection, target, stored, [id_column])
        if connection.dialect.name == "postgresql":
            _check_rights(connection, target, exists=bool(stored))


def replace_rows(
    place: Place, target: TableName, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> None:
    """The table itself is kept, and with it its grants, indexes and views. Columns are only ever added."""
    url = database_url(place)
    if file := sqlite_file(url):
        file.parent.mkdir(parents=True, exist_ok=True)
    with connect(url) as connection:
        _take_turn(connection, target)
        table = _prepare(connection, target, schema)
        # Unlike TRUNCATE, this lets readers go on seeing the old rows until the commit.
        connection.execute(table.delete())
        (_copy if connection.dialect.driver == "psycopg" else _insert)(connection, table, batches)
        connection.commit()


def _take_turn(connection: sa.Connection, target: TableName) -> None:
    """Begin, and wait for any other writer. Two that each deleted only the old rows would both insert."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    elif connection.dialect.name == "postgresql":
        # A snapshot taken before the wait would miss the other writer's rows.
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
        # A lock on the name covers a table that is yet to be created.
        key = sa.literal(zlib.crc32(f"brs {target.name}".encode()), sa.BigInteger)
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))


def _prepare(connection: sa.Connection, target: TableName, schema: pa.Schema) -> sa.Table:
    """Create the table or add to it. The result has the columns of `schema`, spelt as they are stored."""
    stored = _stored_columns(connection, target)
    if stored:
        _refuse_other_table(connection, target, stored, schema.names)
    _check_lengths(connection, schema.names)
    spelling = {name.casefold(): name for name in stored} | {name: name for name in stored}
    names = [spelling.get(name, spelling.get(name.casefold(), name)) for name in schema.names]
    kinds = map(_sql_type, schema.types)
    table = target.table(*(sa.Column(n, next(kinds), key=f"c{i}", quote=True) for i, n in enumerate(names)))
    if not stored:
        table.create(connection)
        return table
    quoted = connection.dialect.identifier_preparer.format_table(table)
    for column in table.columns:
        if column.name not in stored:
            added = sa.schema.CreateColumn(column).compile(connection)
            connection.exec_driver_sql(f"ALTER TABLE {quoted} ADD {added}")
    return table


def _stored_columns(connection: sa.Connection, target: TableName) -> list[str]:
    """Empty if there is no such table."""
    _check_lengths(connection, [target.name])
    # Quoted as they were created: Oracle and Snowflake would look for a bare name in capitals.
    table, inspector = target.table(), sa.inspect(connection)
    if table.schema and not any(map(inspector.has_schema, (table.schema, str(table.schema)))):
        raise InputError(f"The database has no schema {target.schema!r}. Create it, or name another.")
    if not inspector.has_table(table.name, table.schema):
        return []
    if target.name in inspector.get_view_names(table.schema):
        raise InputError(f"{target} is a view. Name a table for the scores.")
    nothing = sa.select(sa.text("*")).select_from(table).where(sa.false())
    with connection.execute(nothing) as result:
        return list(result.keys())


def _refuse_other_table(
    connection: sa.Connection, target: TableName, stored: Sequence[str], written: Sequence[str]
) -> None:
    spelt = {name.casefold() for name in stored}
    # Where several targets share a table, each one's columns begin with its name.
    prefixes = {
        name.removesuffix("decile")
        for name in spelt
        if name.endswith("decile") and f"{name[:-6]}score" in spelt
    }
    prefixes |= {
        prefix
        for name in spelt
        if (prefix := name.removesuffix("prediction")) != name
        and any(n.startswith(f"{prefix}p_") for n in spelt)
    }

    def is_ours(name: str) -> bool:
        bare = (name.removeprefix(prefix) for prefix in {"", *prefixes} if name.startswith(prefix))
        return any(
            _ANY_MODEL.fullmatch(b) or (b.startswith("p_") and f"{name[: -len(b)]}prediction" in spelt)
            for b in bare
        )

    known = {name.casefold() for name in written}
    foreign = [name for name in stored if name.casefold() not in known and not is_ours(name.casefold())]
    if foreign:
        cause = f"has the column {listing(foreign)}, which these scores lack"
    elif not prefixes and _has_rows(connection, target):
        cause = "has rows, but not the columns of scores"
    else:
        return
    raise InputError(f"The table {target} {cause}, so its rows are not replaced. Name another table.")


def _has_rows(connection: sa.Connection, target: TableName) -> bool:
    return connection.scalar(sa.select(sa.literal_column("1")).select_from(target.table()).limit(1)) == 1


def _check_rights(connection: sa.Connection, target: TableName, *, exists: bool) -> None:
    if exists:
        name = ".".join('"' + part.replace('"', '""') + '"' for part in (target.schema, target.name) if part)
        rights = sa.and_(*(sa.func.has_table_privilege(name, right) for right in ("INSERT", "DELETE")))
    else:
        rights = sa.and_(sa.func.has_schema_privilege(target.schema or sa.func.current_schema(), "CREATE"))
    if not connection.scalar(sa.select(rights)):
        needed = "INSERT and DELETE on it" if exists else "CREATE on its schema"
        raise InputError(f"The database's user may not write the table {target}. Grant {needed}.")


def _check_lengths(connection: sa.Connection, names: Sequence[str]) -> None:
    """PostgreSQL would cut a long name short without an error, and might then mean another table."""
    limit = connection.dialect.max_identifier_length
    if long := [name for name in names if len(name.encode()) > limit]:
        raise InputError(f"The name {listing(long)} is longer than the database's limit of {limit} bytes.")


def _sql_type(kind: pa.DataType) -> sa.types.TypeEngine[Any]:
    if pa.types.is_boolean(kind):
        return sa.Boolean()
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return sa.BigInteger()
    return sa.Double() if pa.types.is_floating(kind) else _TEXT


def _storable(batch: pa.RecordBatch, table: sa.Table) -> pa.RecordBatch:
    columns = [
        values.cast(pa.string()) if isinstance(column.type, sa.Text) else values
        for values, column in zip(batch.columns, table.columns, strict=True)
    ]
    return pa.record_batch(columns, table.columns.keys())


def _copy(connection: sa.Connection, table: sa.Table, batches: Iterable[pa.RecordBatch]) -> None:
    from psycopg.sql import SQL, Identifier

    statement = SQL("COPY {} ({}) FROM STDIN (FORMAT csv, ENCODING 'UTF8')").format(
        Identifier(*filter(None, [table.schema, table.name])),
        SQL(", ").join(Identifier(column.name) for column in table.columns),
    )
    driver: Any = connection.connection.driver_connection
    with driver.cursor() as cursor, cursor.copy(statement) as copy:
        for batch in batches:
            # Arrow quotes all text and leaves a null bare, which is how COPY tells them apart.
            lines = pa.BufferOutputStream()
            pyarrow.csv.write_csv(
                _storable(batch, table), lines, pyarrow.csv.WriteOptions(include_header=False)
            )
            copy.write(lines.getvalue().to_pybytes())


def _insert(connection: sa.Connection, table: sa.Table, batches: Iterable[pa.RecordBatch]) -> None:
    for batch in batches:
        for start in range(0, batch.num_rows, _ROWS_PER_INSERT):
            rows = _storable(batch.slice(start, _ROWS_PER_INSERT), table)
            connection.execute(table.insert(), rows.to_pylist())
