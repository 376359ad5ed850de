"""`brs export`."""

import sys
from typing import Literal

from brs.cli.console import warn
from brs.cli.models import find_model


def export(
    model: str,
    /,
    *,
    sql: Literal["duckdb", "postgres", "sqlite"],
    table: str,
    id: str | None = None,
    as_of: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> None:
    """Print one SELECT that scores a raw table inside a database.

    Parameters
    ----------
    model
        A model folder, a registered name (its champion), or a models:/ URI.
    sql
        The database that will run it.
    table
        The table or view to score, as NAME or SCHEMA.NAME.
    id
        The column to copy to the scores. By default the one named in training.
    as_of
        The day that the table describes, as 2026-12-31, today or today-7d. Today is when the SQL runs.
    decimal
        The decimal mark of numbers that are stored as text. By default a point, where the table shows one.
    """
    from brs.binning.dated import moves_with_the_clock
    from brs.days import checked_day
    from brs.export.statement import scoring_sql

    day = as_of and checked_day(as_of)
    found = find_model(model).model
    statement = scoring_sql(found, sql, table, id_column=id, as_of=day, decimal=decimal)
    # As bytes, so that neither the locale nor the platform's line endings change a name.
    sys.stdout.buffer.write(f"{statement}\n".encode())
    sys.stdout.flush()
    if not (id or found.id_column):
        warn(["The model has no id, so the scores come in the table's order. Name a key with --id."])
    if not day and any(map(moves_with_the_clock, found.variables)):
        warn(
            ["Ages of dates follow the day on which the SQL runs. For a table of another day, give --as-of."]
        )
