"""Measuring a saved model on a labelled table: what `brs evaluate` does."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from brs.arrays import Floats
from brs.binning.calendar import Calendar
from brs.errors import InputError
from brs.evaluation.metrics import Metrics, measure
from brs.model import Model
from brs.scoring import Scoring
from brs.tables.cells import as_text
from brs.tables.dates import DateOrder, day_number
from brs.tables.labels import UNLABELLED, is_blank
from brs.tables.source import Source, match_columns, require_columns
from brs.tables.weights import read_weights
from brs.training.record import content_digests
from brs.training.timeline import read_times


@dataclass(frozen=True)
class Evaluation:
    n_rows: int  # That were measured.
    n_trained_on: int  # Labelled rows that were left out because the model learnt from them.
    metrics: Metrics
    notices: list[str]


def evaluate(
    model: Model,
    source: Source,
    target: str | None = None,
    labels: pa.Array | None = None,
    calendar: Calendar | None = None,
    weight: str | None = None,
    *,
    title: str = "the model",
    all_rows: bool = False,
) -> Evaluation:
    """Measure on the rows that the model did not learn from, or on `all_rows`.

    The labels are the table's `target` column, unless given beside it. The column `weight` says how many
    of the population each row stands for. Messages call the model `title`.
    """
    calendar = calendar or Calendar()
    scoring = Scoring(model, source, calendar)
    name = target or model.target
    wanted = require_columns([name], source, "the target") if labels is None else []
    span = model.record and model.record.time_span
    time = match_columns([span.column], source)[0] if span else None
    wanted += [time] if time else []
    time_at = len(wanted) - 1
    wanted += require_columns([weight], source, "the weight") if weight else []
    probabilities, texts, weights, contents, times = [], [], [], [], []
    for scored in scoring.blocks(wanted):
        size = len(scored.probabilities)
        own = as_text(scored.extras[0], name) if labels is None else labels.slice(scoring.n_rows - size, size)
        probabilities.append(scored.probabilities)
        texts.append(own)
        contents.append(content_digests(model.variables, scored.codes, size))
        if time:
            times.append(as_text(scored.extras[time_at], time))
        if weight and len(own) == size:  # Too few labels are refused below, once the rows are counted.
            weights.append(read_weights(scored.extras[-1], weight, scored.block, ~is_blank(own)))
    if not scoring.n_rows:
        raise InputError(f"{source.name} has no rows.")
    if labels is not None and len(labels) != scoring.n_rows:
        raise InputError(f"{source.name} has {scoring.n_rows:,} rows, but there are {len(labels):,} labels.")
    y = model.classes.encode(pa.concat_arrays(texts), name)
    known = y != UNLABELLED
    notices = [] if known.all() else [f"{np.count_nonzero(~known):,} rows have no label and are left out."]
    learnt = np.zeros(len(y), np.bool_)
    days = _read_times(times, time, calendar.order) if time else np.full(len(y), np.nan)
    if span and span.horizon:
        early = known & (np.floor(days) + span.horizon > day_number(calendar.as_of or date.today()))
        if early.any():
            notices.append(f"{early.sum():,} rows are left out because their outcome is not known yet.")
        known = known & ~early
    if model.record and not all_rows:
        # A row of another time is new, even if nothing in it has changed.
        possible = span.holds(days) | np.isnan(days) if span else np.ones(len(y), np.bool_)
        learnt[possible] = model.record.recognises(np.concatenate(contents)[possible])
        learnt &= known
    elif not all_rows:
        notices.append(
            f"There is no record of the rows that {title} learnt from. On those, figures are too good."
        )
    measured = known & ~learnt
    if learnt.any():
        fact = f"{learnt.sum():,} of these {known.sum():,} rows are those that {title} learnt from"
        if len(np.unique(y[measured])) < 2:
            raise InputError(
                f"{fact}, which leaves too few to measure it on. Its validated AUC is "
                f"{model.validated_auc:.4f}. Give other rows, or --all-rows if these have new outcomes."
            )
        notices.append(f"{fact}. It is measured on the other {measured.sum():,}.")
    if len(np.unique(y[measured])) < 2:
        raise InputError(
            f"{name!r} has fewer than two classes in {source.name}, so no ranking can be judged."
        )
    metrics = measure(
        y[measured],
        np.concatenate(probabilities)[measured],
        model.classes.positive,
        np.concatenate(weights)[measured[y != UNLABELLED]] if weight else None,
    )
    return Evaluation(int(measured.sum()), int(learnt.sum()), metrics, notices + scoring.notices())


def _read_times(parts: list[pa.Array], name: str, order: DateOrder | None) -> Floats:
    written = pa.concat_arrays(parts).dictionary_encode()
    return read_times(written.dictionary, name, order)[0][written.indices.to_numpy()]
