"""Measuring a saved model on a labelled table: what `brs evaluate` does."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from brs.binning.calendar import Calendar
from brs.errors import InputError
from brs.evaluation.metrics import Metrics, measure
from brs.model import Model
from brs.scoring import Scoring
from brs.tables.cells import as_text
from brs.tables.labels import UNLABELLED, is_blank
from brs.tables.source import Source, require_columns
from brs.tables.weights import read_weights


@dataclass(frozen=True)
class Evaluation:
    n_rows: int
    metrics: Metrics
    notices: list[str]


def evaluate(
    model: Model,
    source: Source,
    target: str | None = None,
    labels: pa.Array | None = None,
    calendar: Calendar | None = None,
    weight: str | None = None,
) -> Evaluation:
    """The labels are the table's `target` column, unless given beside it.

    The column `weight` says how many of the population each row stands for.
    """
    scoring = Scoring(model, source, calendar)
    name = target or model.target
    wanted = require_columns([name], source, "the target") if labels is None else []
    wanted += require_columns([weight], source, "the weight") if weight else []
    probabilities, texts, weights = [], [], []
    for scored in scoring.blocks(wanted):
        size = len(scored.probabilities)
        own = as_text(scored.extras[0], name) if labels is None else labels.slice(scoring.n_rows - size, size)
        probabilities.append(scored.probabilities)
        texts.append(own)
        if weight and len(own) == size:  # Too few labels are refused below, once the rows are counted.
            weights.append(read_weights(scored.extras[-1], weight, scored.block, ~is_blank(own)))
    if not scoring.n_rows:
        raise InputError(f"{source.name} has no rows.")
    if labels is not None and len(labels) != scoring.n_rows:
        raise InputError(f"{source.name} has {scoring.n_rows:,} rows, but there are {len(labels):,} labels.")
    y = model.classes.encode(pa.concat_arrays(texts), name)
    known = y != UNLABELLED
    if len(np.unique(y[known])) < 2:
        raise InputError(
            f"{name!r} has fewer than two classes in {source.name}, so no ranking can be judged."
        )
    blanks = [] if known.all() else [f"{np.count_nonzero(~known):,} rows have no label and are left out."]
    metrics = measure(
        y[known],
        np.concatenate(probabilities)[known],
        model.classes.positive,
        np.concatenate(weights) if weight else None,
    )
    return Evaluation(int(known.sum()), metrics, blanks + scoring.notices())
