"""Contributions of scorers that add up one term per variable, and of votes among such members.

A variable's contribution is its term less that term's mean. A vote weighs each member's by how far that
member moves the vote.
"""

from typing import TYPE_CHECKING

import numpy as np

from brs.arrays import Floats
from brs.binning.matrix import BinLayout
from brs.binning.table import Codes
from brs.explain import kernels
from brs.explain.secants import exp_slope, log_softmax, total
from brs.explain.typical import Typical
from brs.models.additive import Design
from brs.models.ensemble import Member, Panel
from brs.models.rnb import Bayes, binned_design
from brs.models.scorer import SMALLEST_PROBABILITY, log_of, per_class

if TYPE_CHECKING:
    from brs.models.rlr import BinLinear
    from brs.models.rmnl import Logits
    from brs.models.smoother import Smoothed


class SmoothedPart:
    def __init__(self, scorer: "Smoothed", typical: Typical) -> None:
        self._scorer = scorer
        self.reference = typical.shares[scorer.variable] @ scorer.table

    def attribute(self, codes: Codes, direction: Floats, out: Floats) -> None:
        out[:, self._scorer.variable] += total(direction * (self._scorer.logits(codes) - self.reference).T)


class BinLinearPart:
    def __init__(self, scorer: "BinLinear", typical: Typical) -> None:
        self._layout = scorer.layout
        self._table, means = _centred(per_class(scorer.linear.coef), scorer.layout, typical)
        self.reference = means + per_class(scorer.linear.intercept[None])[0]

    def attribute(self, codes: Codes, direction: Floats, out: Floats) -> None:
        kernels.add_lookups(self._layout.bins(codes), self._table, np.ascontiguousarray(direction.T), out)


class _VotePart:
    """The log of the members' mean probabilities. Classes and members share one axis, classes first."""

    def __init__(self, panel: Panel, means: Floats) -> None:
        self._panel = panel
        self._logs = log_softmax(panel.intercept + means.reshape(panel.intercept.shape))[:, :, None]
        self._votes = np.exp(self._logs).mean(axis=1)
        self.reference = log_of(self._votes[:, 0])

    def _per_logit(self, design: Design, direction: Floats) -> Floats:
        """What a change in each member's logit for each class is worth, shape (rows, classes * members)."""
        logs = log_softmax(self._panel.logits(design).astype(np.float64))
        n_members = logs.shape[1]
        votes = total(np.exp(logs).swapaxes(0, 1)) / n_members
        change = votes - self._votes
        floored = np.maximum(votes, SMALLEST_PROBABILITY) - np.maximum(self._votes, SMALLEST_PROBABILITY)
        felt = np.divide(floored, change, out=np.ones(change.shape), where=change != 0)
        per_vote = direction * felt / exp_slope(log_of(votes), self.reference[:, None]) / n_members
        slopes = exp_slope(logs, self._logs)
        weights = slopes * (per_vote[:, None] - total(slopes * per_vote[:, None]) / total(slopes))
        return np.ascontiguousarray(weights.reshape(-1, design.n_rows).T)


class LogitsPart(_VotePart):
    def __init__(self, scorer: "Logits", typical: Typical) -> None:
        self._scorer, encoding = scorer, scorer.encoding
        self._means = np.array(
            [typical.shares[v] @ encoding.lookup(c) for c, v in enumerate(encoding.variables)]
        )
        panel, self._coef = _side_by_side(scorer.members, len(scorer.offsets) - 1)
        super().__init__(panel, self._coef @ self._means)

    def attribute(self, codes: Codes, direction: Floats, out: Floats) -> None:
        encoding = self._scorer.encoding
        values = encoding.apply(codes)
        weights = self._per_logit(Design(values, self._scorer.offsets), direction)
        kernels.add_products(values, self._means, encoding.variables, self._coef, weights, out)


class BayesPart(_VotePart):
    def __init__(self, scorer: Bayes, typical: Typical) -> None:
        self._layout = scorer.layout
        panel, coef = _side_by_side(scorer.members, len(scorer.layout.usual))
        self._table, means = _centred(coef.T, scorer.layout, typical)
        super().__init__(panel, means)

    def attribute(self, codes: Codes, direction: Floats, out: Floats) -> None:
        design = binned_design(self._layout, codes)
        kernels.add_lookups(
            design.values.view(np.int32), self._table, self._per_logit(design, direction), out
        )


def _side_by_side(members: tuple[Member, ...], n_features: int) -> tuple[Panel, Floats]:
    panel = Panel.of(members, n_features)
    return panel, panel.coef.reshape(-1, panel.coef.shape[2]).astype(np.float64)


def _centred(table: Floats, layout: BinLayout, typical: Typical) -> tuple[Floats, Floats]:
    """A table with a row per bin, less each variable's mean row; and the sum of those means."""
    shares = np.bincount(layout.bin_of_code, np.concatenate(typical.shares[: len(layout.usual)]), len(table))
    means = np.add.reduceat(table * shares[:, None], layout.bin_offsets[:-1])
    return np.ascontiguousarray(table - means[layout.variable_of_bin]), means.sum(axis=0)
