"""Scoring a whole table into a file or a database: what `brs score` and the scoring flow both do."""

from collections.abc import Callable, Iterator

import pyarrow as pa

from brs.binning.calendar import Calendar
from brs.days import resolve_day
from brs.job import Batch
from brs.model import Model
from brs.scoring import Scoring
from brs.sources.delivery import check_delivery, deliver
from brs.sources.opening import open_table
from brs.sources.references import Secrets


def score_batch(
    model: Model,
    batch: Batch,
    secrets: Secrets | None = None,
    approve: Callable[[Scoring], None] = lambda _: None,
) -> Scoring:
    """`approve` sees the finished pass before any score is visible, and may raise to keep the old ones."""
    with open_table(batch, secrets) as table:
        scoring = Scoring(model, table, Calendar(batch.date_order, resolve_day(batch.as_of)))
        id_column = scoring.id_title(batch.id, batch.reasons, batch.top)
        check_delivery(batch.out, batch.table, table.paths, secrets, id_column=id_column)

        def approved() -> Iterator[pa.RecordBatch]:
            yield from scoring.batches(batch.id, reasons=batch.reasons, top=batch.top)
            approve(scoring)

        deliver(approved(), batch.out, batch.table, secrets)
    return scoring
