"""How far a table has moved from the one that a model learnt from: the population stability index."""

from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats
from brs.binning.table import Codes
from brs.errors import listing
from brs.model import Model

SHIFTED = 0.25  # The customary bar for a large shift.
FLOOR = 1e-4  # The least share of a bin, so that an empty one does not give an infinite index.
MIN_ROWS = 100
IMPORTANT = 10  # So many of the best-rated variables are watched for going empty:
EMPTIED = 1 / 3  # down to this part of their filled share in training,
MIN_EXPECTED = 20  # in a table where at least so many rows should be filled.


@dataclass(frozen=True)
class Drift:
    n_rows: int
    score: float
    variables: dict[str, float]  # In the model's order, best-rated first.
    shifted: tuple[str, ...]  # Variables above the bar, and by more than so few rows could explain.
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
    pairs = [*zip(np.split(model.baseline.bins, ends), np.split(bins, ends), strict=True)]
    pairs.append((model.baseline.scores, scores))
    *indices, score = (stability_index(*pair) for pair in pairs)
    # Sampling alone gives about (bins - 1) / rows, and more where bins come out empty.
    bars = [SHIFTED + 4 * np.count_nonzero(p) / n_rows if n_rows >= MIN_ROWS else np.inf for p, _ in pairs]
    by_name = {variable.name: index for variable, index in zip(model.variables, indices, strict=True)}
    shifted = tuple(name for (name, index), bar in zip(by_name.items(), bars, strict=False) if index > bar)
    return Drift(n_rows, score, by_name, shifted, bool(score > bars[-1]))


def missing_shares(model: Model, bins: Floats) -> Floats:
    """Per variable, from `bin_counts`: its first bin is that of the missing values."""
    starts = np.cumsum([0, *(len(variable.bin_starts) for variable in model.variables)])[:-1]
    return bins[starts] / np.add.reduceat(bins, starts)


def gone_empty(model: Model, missing: Floats, n_rows: int) -> list[str]:
    """Those of the model's best-rated variables that are filled far more rarely than in training."""
    before, now = 1 - model.missing_shares[:IMPORTANT], 1 - missing[:IMPORTANT]
    emptied = (now < EMPTIED * before) & (before * n_rows >= MIN_EXPECTED)
    return list(dict.fromkeys(model.variables[v].columns[0] for v in np.flatnonzero(emptied)))
