"""The one-variable model: sort by the best-rated variable and smooth the labels."""

from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats, Index
from brs.binning.table import Codes
from brs.binning.variables import Numeric
from brs.models.encodings import class_counts
from brs.models.scorer import Findings, Fitting
from brs.sample import Sample

WINDOWS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)  # Standard deviations, as shares of the rows.
PRIOR_ROWS = 5.0


@dataclass(frozen=True)
class Smoothed:
    variable: int
    table: Floats  # Log-probabilities per code.

    def logits(self, codes: Codes) -> Floats:
        return self.table[codes[self.variable]]


def fit(fitting: Fitting) -> tuple[Smoothed, Findings]:
    return smooth(fitting.sample, 0), Findings({"variable": fitting.sample.table.variables[0].name})


def smooth(sample: Sample, v: int) -> Smoothed:
    """A moving average over the sorted rows, with the Gaussian window that leave-one-out log loss prefers.

    Blanks, words and a category's levels have no neighbours, and are only shrunk towards the class rates.
    """
    variable, prior = sample.table.variables[v], PRIOR_ROWS * sample.labels.prior()
    counts = class_counts(sample.table.codes[v], variable.n_codes, sample.labels)
    smoothed = counts + prior
    if isinstance(variable, Numeric):
        own = counts[1 : 1 + variable.n_ranges]
        sizes = own.sum(axis=1)
        ranks = (np.cumsum(sizes) - sizes / 2) / max(sizes.sum(), 1)
        options = [np.exp(-(((ranks[:, None] - ranks) / width) ** 2) / 2) @ own + prior for width in WINDOWS]
        smoothed[1 : 1 + variable.n_ranges] = max(
            options, key=lambda option: _left_out_likelihood(own, option)
        )
    return Smoothed(v, np.log(smoothed / smoothed.sum(axis=1, keepdims=True)))


def _left_out_likelihood(counts: Index, smoothed: Floats) -> float:
    others = np.maximum(smoothed - 1, 1e-12) / (smoothed.sum(axis=1, keepdims=True) - 1)
    return float((counts * np.log(others)).sum())
