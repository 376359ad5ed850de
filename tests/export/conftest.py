import sqlite3
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import duckdb
import pandas as pd
import psycopg
import pyarrow as pa
import pytest

from brs.export.engines import ENGINES
from brs.export.statement import scoring_sql

TYPES = {"i": "BIGINT", "f": "DOUBLE PRECISION", "b": "BOOLEAN"}


@dataclass(frozen=True)
class Database:
    engine: str
    connection: Any

    def load(self, frame, table="customers", types=None):
        """Columns get the types of their dtypes, or those in `types`."""
        kinds = {column: TYPES.get(dtype.kind, "TEXT") for column, dtype in frame.dtypes.items()}
        name = ENGINES["sqlite"].name
        columns = ", ".join(f"{name(column)} {kind}" for column, kind in (kinds | (types or {})).items())
        self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.execute(f"CREATE TABLE {table} ({columns})")
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        if self.engine == "postgres":
            with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        elif self.engine == "sqlite":
            self.connection.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * frame.shape[1])})", rows
            )
        else:
            self.connection.from_arrow(pa.Table.from_pandas(frame, preserve_index=False)).insert_into(table)

    def run(self, statement):
        cursor = self.connection.execute(statement)
        return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])

    def scores(self, model, table="customers", **options):
        return self.run(scoring_sql(model, self.engine, table, **options))


@pytest.fixture(params=["duckdb", "postgres", "sqlite"])
def database(request):
    if request.param == "postgres":
        url = request.getfixturevalue("postgres").set(drivername="postgresql")
        # Compiling takes seconds for each statement. The test of the public table leaves it on.
        connection = psycopg.connect(url.render_as_string(False), autocommit=True, options="-c jit=off")
    else:
        connection = {"duckdb": duckdb, "sqlite": sqlite3}[request.param].connect(":memory:")
    with closing(connection):
        yield Database(request.param, connection)
