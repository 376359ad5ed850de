"""Scoring a whole table into a file or a database: what `brs score` and the scoring flow both do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from brs.binning.calendar import Calendar
from brs.days import resolve_day
from brs.errors import InputError, listing
from brs.evaluation.drift import gone_empty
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
    models: Sequence[Model],
    batch: Batch,
    secrets: Secrets | None = None,
    approve: Callable[[Sequence[Scoring]], None] = lambda _: None,
) -> list[Scoring]:
    """Write the scores of one model, or of several side by side, and return each one's finished pass.

    `approve` sees those passes before any score is visible, and may raise to keep the old ones.
    """
    with open_table(batch, secrets, named_columns(models[0], batch.id)) as table:
        key = models[0].id_column if batch.id is None else batch.id or None
        if key:
            require_columns(
                [key], table, 'the id: name another with --id, or give --id "" for scores without one'
            )
        calendar = Calendar(batch.date_order, resolve_day(batch.as_of))
        scorings = [Scoring(replace(model, id_column=key), table, calendar) for model in models]
        title = scorings[0].id_title(key, batch.reasons, batch.top)
        check_delivery(batch.out, batch.table, table.paths, secrets, id_column=title)

        def approved() -> Iterator[pa.RecordBatch]:
            has_ids = key is None
            for scores in _scores(scorings, batch, key):
                has_ids = has_ids or not is_blank(as_text(scores.column(0), "id")).all()
                yield scores
            if not has_ids:
                raise InputError(f"The id {key!r} is blank in every row of {table.name}.")
            approve(scorings)

        deliver(approved(), batch.out, batch.table, secrets)
    return scorings


def refuse_emptied(scorings: Sequence[Scoring]) -> None:
    """Refuse scores for which a leading column was mostly empty. Nobody reads a scheduled run's notices."""
    for scoring in scorings:
        if emptied := gone_empty(scoring.model, scoring.missing_shares(), scoring.n_rows):
            raise InputError(f"The model relies on {listing(emptied)}, which is mostly empty in this table.")


def _scores(scorings: Sequence[Scoring], batch: Batch, key: str | None) -> Iterator[pa.RecordBatch]:
    """Yield one model's scores as they come. Those of several are gathered, and named `<target>_score`."""
    if len(scorings) == 1:
        yield from scorings[0].batches(key, reasons=batch.reasons, top=batch.top)
        return
    columns = {}
    for scoring in scorings:
        scores = scoring.table(
            key, batch.reasons, batch.top
        )  # With a row for every row, so that they line up.
        for at, name in enumerate(scores.column_names):
            columns[name if key and at == 0 else f"{scoring.model.target}_{name}"] = scores[name]
    yield from pa.table(columns).to_batches()
