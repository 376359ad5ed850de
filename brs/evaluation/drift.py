"""How far a table has moved from the one that a model learnt from: the population stability index."""

import re
from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats
from brs.binning.dated import Dated
from brs.binning.learn_dates import as_words
from brs.binning.table import Codes
from brs.binning.variables import Numeric, Variable
from brs.errors import listing
from brs.model import Model

SHIFTED = 0.25  # The customary bar for a large shift.
FLOOR = 1e-4  # The least share of a bin, so that an empty one does not give an infinite index.
MIN_ROWS = 100
TRENDING = 0.1  # The index at which training's latest period shows a variable to move with time.
MOVED = 0.2  # The share of rows that must have crossed some edge: one emptied bin alone gives a large index.
SCORE_ODDS_RATIO = 1.5
_NAMED_A_DURATION = re.compile(r"tenure|seniority|lifetime|on book|(?<![a-z])(account age|since)(?![a-z])")
IMPORTANT = 10  # So many of the first variables are watched for going empty:
EMPTIED = 1 / 3  # down to this part of their filled share in training,
MIN_EXPECTED = 20  # in a table where at least so many rows should be filled.


@dataclass(frozen=True)
class Drift:
    n_rows: int
    score: float
    variables: dict[str, float]  # In the model's order.
    shifted: tuple[str, ...]  # Variables that moved more than time or so few rows could explain.
    score_shifted: bool

    @property
    def notice(self) -> str | None:
        parts = ["the scores"] * self.score_shifted + [listing(self.shifted)] * bool(self.shifted)
        worst = max([self.score * self.score_shifted, *(self.variables[name] for name in self.shifted)])
        return (
            f"Large drift since training in {' and in '.join(parts)} (PSI up to {worst:.2f})."
            if parts
            else None
        )


def bin_counts(model: Model, codes: Codes, weights: Floats | None = None) -> Floats:
    """The rows in each bin of each of the model's variables, end to end."""
    pairs = zip(model.variables, codes, strict=True)
    counts = [np.add.reduceat(np.bincount(own, weights, v.n_codes), v.bin_starts) for v, own in pairs]
    return np.concatenate(counts, dtype=np.float64)


def score_counts(model: Model, probabilities: Floats, weights: Floats | None = None) -> Floats:
    """The rows in each decile, or with more than two classes in each predicted class."""
    if model.classes.positive is None:
        return np.bincount(probabilities.argmax(axis=1), weights, probabilities.shape[1]).astype(np.float64)
    deciles = model.deciles(probabilities[:, model.classes.positive])
    return np.bincount(deciles - 1, weights, 10).astype(np.float64)


def stability_index(expected: Floats, observed: Floats) -> float:
    """The sum over bins of (q - p) ln(q / p), from two sets of counts or shares."""
    p, q = (np.maximum(counts / counts.sum(), FLOOR) for counts in (expected, observed))
    return float((q - p) @ np.log(q / p))


def measure_drift(model: Model, bins: Floats, scores: Floats, n_rows: int) -> Drift | None:
    """From a table's `bin_counts` and `score_counts`. None for a model that has no record of its own."""
    if model.baseline is None or not n_rows:
        return None
    ends = np.cumsum([len(variable.bin_starts) for variable in model.variables])[:-1]
    baseline, indices, shifted = model.baseline, {}, []
    latest = baseline.bins if baseline.latest_bins is None else baseline.latest_bins
    parts = (np.split(counts, ends) for counts in (baseline.bins, latest, bins))
    for variable, before, lately, now in zip(model.variables, *parts, strict=True):
        indices[variable.name] = index = stability_index(before, now)
        if index > _bar(before, n_rows) and _is_alarming(variable, before, lately, now, n_rows):
            shifted.append(variable.name)
    score = stability_index(baseline.scores, scores)
    score_shifted = score > _bar(baseline.scores, n_rows) and _scores_moved(model, baseline.scores, scores)
    return Drift(n_rows, score, indices, tuple(shifted), score_shifted)


def _bar(counts: Floats, n_rows: int) -> float:
    """Sampling alone gives an index of about (bins - 1) / rows, and more where bins come out empty."""
    return SHIFTED + 4 * int(np.count_nonzero(counts)) / n_rows if n_rows >= MIN_ROWS else np.inf


def _is_alarming(variable: Variable, before: Floats, lately: Floats, now: Floats, n_rows: int) -> bool:
    """Whether a variable's large index is more than the passing of time explains."""
    trending = stability_index(before, lately) > TRENDING
    if not isinstance(variable, Numeric):
        return not trending or _kinds_shifted(lately, now, len(now), n_rows)
    stop = int(np.searchsorted(variable.bin_starts, variable.n_ranges, "right"))  # Words' bins come after.
    if _kinds_shifted(lately, now, stop, n_rows):
        return True
    p, recent, q = (counts[1:stop] / max(counts[1:stop].sum(), 1e-300) for counts in (before, lately, now))
    is_age = isinstance(variable, Dated) and variable.measure == "age"
    if trending or is_age or _NAMED_A_DURATION.search(as_words(variable.name)):
        return bool(q.max() >= 0.9 and recent.max() < 0.5)  # As after a change of unit.
    return bool(np.abs(np.cumsum(q - p)).max() > MOVED)


def _kinds_shifted(before: Floats, now: Floats, stop: int, n_rows: int) -> bool:
    """Whether the shares of blanks, of the bins up to `stop` together, and of each later bin have shifted."""
    p, q = (np.array([counts[0], counts[1:stop].sum(), *counts[stop:]]) for counts in (before, now))
    return stability_index(p, q) > _bar(p, n_rows)


def _scores_moved(model: Model, before: Floats, now: Floats) -> bool:
    """Whether the scores have moved as a whole. On its own training rows, a model only spreads them out."""
    p, q = before / before.sum(), now / now.sum()
    if model.classes.positive is None:
        return bool(np.abs(p - q).sum() / 2 > MOVED)
    edges = model.decile_edges[::-1]
    typical = np.concatenate([edges[:1], (edges[1:] + edges[:-1]) / 2, edges[-1:]]).clip(1e-9, 1 - 1e-9)
    odds = [mean / (1 - mean) for mean in (p @ typical, q @ typical)]
    return bool(max(odds) > SCORE_ODDS_RATIO * min(odds))


def missing_shares(model: Model, bins: Floats) -> Floats:
    """Per variable, from `bin_counts`: its first bin is that of the missing values."""
    starts = np.cumsum([0, *(len(variable.bin_starts) for variable in model.variables)])[:-1]
    return bins[starts] / np.add.reduceat(bins, starts)


def gone_empty(model: Model, missing: Floats, n_rows: int) -> list[str]:
    """Those of the model's first variables that are filled far more rarely than in training."""
    before, now = 1 - model.missing_shares[:IMPORTANT], 1 - missing[:IMPORTANT]
    emptied = (now < EMPTIED * before) & (before * n_rows >= MIN_EXPECTED)
    return list(dict.fromkeys(model.variables[v].columns[0] for v in np.flatnonzero(emptied)))
