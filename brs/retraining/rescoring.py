"""A challenger's training rows, as the champion sees them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from brs.arrays import Floats, Index
from brs.binning.calendar import Calendar
from brs.binning.coder import Coder
from brs.binning.table import Codes
from brs.evaluation.drift import Drift, bin_counts, gone_empty, measure_drift, missing_shares, score_counts
from brs.model import Bag, Model
from brs.tables.digests import Digests
from brs.tables.labels import label_keys
from brs.tables.source import Block, Source
from brs.threads import stream_map
from brs.training.outcome import Outcome
from brs.training.record import content_digests


@dataclass(frozen=True)
class Rescored:
    probabilities: Floats  # With the challenger's order of classes.
    contents: Digests
    drift: Drift | None
    emptied: list[str]


def rescore(outcome: Outcome, champion: Model, source: Source, watched: Index | None = None) -> Rescored:
    """Score every training row. Drift and emptied columns are measured on the `watched` ones, or on all."""
    problem, rows = outcome.problem, outcome.problem.table_rows
    weights = np.zeros(len(rows))
    weights[slice(None) if watched is None else watched] = 1
    n_watched = int(weights.sum())
    weights *= 1 if problem.sample.labels.weights is None else problem.sample.labels.weights
    probabilities, contents = (
        np.empty((len(rows), len(champion.classes.labels))),
        np.empty(len(rows), np.uint64),
    )
    coder = Coder(champion.variables, source, Calendar(problem.calendar.order, problem.day), lenient=True)

    def score(unit: tuple[int, Block]) -> Floats:
        start, block = unit
        here = slice(*np.searchsorted(rows, [start, start + len(block)]))
        codes = coder.codes(block).take(rows[here] - start, axis=1)
        contents[here] = content_digests(champion.variables, codes, codes.shape[1])
        probabilities[here] = _by_one_fold(champion, codes, contents[here])
        return bin_counts(champion, codes, weights[here])

    bins = np.sum(list(stream_map(score, _numbered(source.blocks(coder.columns)))), axis=0)
    return Rescored(
        probabilities[:, class_order(outcome.model, champion)],
        contents,
        measure_drift(champion, bins, score_counts(champion, probabilities, weights), n_watched),
        gone_empty(champion, missing_shares(champion, bins), n_watched),
    )


def class_order(challenger: Model, champion: Model) -> list[int]:
    """Return where each of the challenger's classes is among the champion's."""
    theirs = label_keys(champion.classes.labels)
    return [theirs.index(key) for key in label_keys(challenger.classes.labels)]


def _by_one_fold(model: Model, codes: Codes, digests: Digests) -> Floats:
    """Each row's score from one fold's models, as the challenger's is: a mean would win by that alone."""
    n_folds = len(model.bags[0].folds)
    out = np.empty((codes.shape[1], len(model.classes.labels)))
    for fold in range(n_folds):
        own = np.flatnonzero(digests % n_folds == fold)
        alone = replace(model, bags=tuple(Bag(bag.name, (bag.folds[fold],)) for bag in model.bags))
        out[own] = alone.probabilities(codes.take(own, axis=1))
    return out


def _numbered(blocks: Iterable[Block]) -> Iterator[tuple[int, Block]]:
    start = 0
    for block in blocks:
        yield start, block
        start += len(block)
