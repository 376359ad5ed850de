"""The average customer, whom contributions are measured from: each variable spread as it was in training."""

from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats, Index
from brs.binning.table import Codes
from brs.errors import InputError
from brs.model import FoldModel, Model

LEAST_SHARE = 1e-9  # A new row may have a code that training never saw, and a tree may ask about it again.


@dataclass(frozen=True)
class Typical:
    """Variables are taken as independent, so one gets no credit for what the model reads from another."""

    shares: tuple[Floats, ...]  # Per variable, the share of each code.

    @classmethod
    def of(cls, model: Model) -> "Typical":
        """A model records rows per bin. A bin's codes are quantiles as a rule, so they get equal parts."""
        if model.baseline is None:
            raise InputError(
                "This model was saved by an earlier version, without the record of its average customer "
                "that reasons are measured from. Train it again, or score without reasons."
            )
        shares, start = [], 0
        for variable in model.variables:
            sizes = np.diff(variable.bin_starts, append=variable.n_codes)
            counts = model.baseline.bins[start : start + len(sizes)]
            own = np.repeat(counts / counts.sum() / sizes, sizes) + LEAST_SHARE
            shares.append(own / own.sum())
            start += len(sizes)
        return cls(tuple(shares))

    def within(self, fold: FoldModel) -> "Typical":
        """Of what the fold's scorer is given: its variables, then its pairs."""
        kept = Typical(tuple(self.shares[v] for v in fold.variables))
        joint = [np.pad(np.outer(*kept.halves(pair)).ravel(), 1) for pair in fold.pairs]
        return Typical((*kept.shares, *joint))

    def halves(self, pair: Index) -> Floats:
        """For each of a pair's two variables, the shares of its lower and upper half."""
        lower = np.array([self.shares[v][: cut + 1].sum() for v, cut in zip(pair[:2], pair[2:], strict=True)])
        return np.column_stack([lower, np.maximum(1 - lower, 0)])

    def rows(self, count: int) -> Codes:
        """Made-up rows, always the same: each variable's evenly spaced quantiles, shuffled."""
        places = (np.arange(count) + 0.5) / count
        codes = np.array([np.searchsorted(np.cumsum(own), places) for own in self.shares], np.uint16)
        return np.random.default_rng(0).permuted(codes, axis=1)
