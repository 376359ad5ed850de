"""`brs export`: the statement's size, and each engine's time on a small and a large table.

PostgreSQL takes part when the benchmark runs under `.ci/postgres`.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import sqlalchemy

import brs
from benchmarks.suite import print_table, tasks, timed
from brs.export.statement import scoring_sql
from brs.synthetic import telecom_customers

SMALL = 100
TABLE = "brs_benchmark"


def run(data: Path) -> None:
    engines = {"duckdb": _duckdb, "sqlite": _sqlite}
    if os.environ.get("BRS_TEST_POSTGRES"):
        engines["postgres"] = _postgres
    demo, task = telecom_customers().drop(columns="customer_id"), tasks(data)["kdd09-churn"]
    train = task.load("train")

    def rows() -> Iterator[list[object]]:
        yield from _rows(
            "demo", demo.drop(columns="churn"), demo["churn"], telecom_customers(10_000, 1), engines
        )
        yield from _rows(task.name, train.X, train.y, task.load("test").X, engines)

    header = ["Model", "Engine", "Export", "Size", f"{SMALL} rows", "Rows", "All rows", "Largest difference"]
    print_table("SQL export", header, rows())


def _rows(
    title: str, X: pd.DataFrame, y: pd.Series, table: pd.DataFrame, engines: dict[str, Callable[..., Any]]
) -> Iterator[list[object]]:
    fitted = brs.PropensityClassifier(random_state=0).fit(X, y)
    model, table = fitted.model_, table.copy().assign(row=np.arange(len(table)))
    expected = fitted.predict_proba(table)[:, model.classes.positive]
    for engine, execute in engines.items():
        statement, exporting = timed(scoring_sql, model, engine, TABLE, id_column="row")
        (_, small), (found, large) = execute(table[:SMALL], statement), execute(table, statement)
        difference = np.abs([row[1] for row in sorted(map(tuple, found))] - expected).max()
        yield [
            f"{title} ({', '.join(bag.name for bag in model.bags)})",
            engine,
            f"{exporting:.1f} s",
            f"{len(statement) / 1e6:.1f} MB",
            f"{small:.1f} s",
            f"{len(table):,}",
            f"{large:.1f} s",
            f"{difference:.0e}",
        ]


def _duckdb(table: pd.DataFrame, statement: str) -> tuple[Any, float]:
    with duckdb.connect() as connection:
        connection.from_df(table).create(TABLE)
        return timed(lambda: connection.execute(statement).fetchall())


def _sqlite(table: pd.DataFrame, statement: str) -> tuple[Any, float]:
    with closing(sqlite3.connect(":memory:")) as connection:
        table.to_sql(TABLE, connection, index=False)
        return timed(lambda: connection.execute(statement).fetchall())


def _postgres(table: pd.DataFrame, statement: str) -> tuple[Any, float]:
    engine = sqlalchemy.create_engine(os.environ["BRS_TEST_POSTGRES"], poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        connection.begin()  # Never committed, so the table goes with the connection.
        table.to_sql(TABLE, connection, index=False)
        return timed(lambda: connection.exec_driver_sql(statement).fetchall())
