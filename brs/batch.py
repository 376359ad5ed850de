"""Scoring a whole table into a file or a database: what `brs score` and the scoring flow both do."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import pyarrow as pa

from brs.binning.calendar import Calendar
from brs.days import resolve_day
from brs.errors import InputError
from brs.job import Batch
from brs.model import Model
from brs.scoring import Scoring, named_columns
from brs.sources.delivery import check_delivery, deliver
from brs.sources.opening import open_table
from brs.sources.references import Secrets
from brs.tables.cells import as_text
from brs.tables.labels import is_blank
from brs.tables.source import require_columns


def score_batch(
    model: Model,
    batch: Batch,
    secrets: Secrets | None = None,
    approve: Callable[[Scoring], None] = lambda _: None,
) -> Scoring:
    """`approve` sees the finished pass before any score is visible, and may raise to keep the old ones."""
    with open_table(batch, secrets, named_columns(model, batch.id)) as table:
        if batch.id == "":
            model = replace(model, id_column=None)
        elif model.id_column and not batch.id:
            role = 'the id: name another with --id, or give --id "" for scores without one'
            require_columns([model.id_column], table, role)
        scoring = Scoring(model, table, Calendar(batch.date_order, resolve_day(batch.as_of)))
        id_column = scoring.id_title(batch.id, batch.reasons, batch.top)
        check_delivery(batch.out, batch.table, table.paths, secrets, id_column=id_column)

        def approved() -> Iterator[pa.RecordBatch]:
            has_ids = id_column is None
            for scores in scoring.batches(batch.id, reasons=batch.reasons, top=batch.top):
                has_ids = has_ids or not is_blank(as_text(scores.column(0), "id")).all()
                yield scores
            if not has_ids:
                raise InputError(f"The id {id_column!r} is blank in every row of {table.name}.")
            approve(scoring)

        deliver(approved(), batch.out, batch.table, secrets)
    return scoring
