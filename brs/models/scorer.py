"""What every final model is given, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats
from brs.binning.table import Codes
from brs.sample import Sample
from brs.selection.select import Selection
from brs.settings import Settings

SMALLEST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Fitting:
    sample: Sample  # One fold's training rows and kept variables, best first.
    selection: Selection
    settings: Settings
    rng: np.random.Generator


@dataclass(frozen=True)
class Findings:
    """What a fit has learnt about itself, beside the model. None of it is needed for scoring."""

    chosen: Mapping[str, object] = field(default_factory=dict)  # Settings that the data decided.
    oob_error: float | None = None
    drops: Floats | None = None  # Permutation drops, shape (members, variables); NaN where not used.
    search: Mapping[int, float] = field(default_factory=dict)  # Out-of-bag wPCC at each m that was tried.


class Scorer(Protocol):
    def logits(self, codes: Codes) -> Floats:
        """Shape (rows, classes): log-probabilities at the true class rates, give or take a row's constant."""


def per_class(scores: NDArray[np.floating]) -> Floats:
    """Scores with a column per class, where two classes may have come with one: the second's log-odds."""
    scores = scores.astype(np.float64, copy=False).reshape(len(scores), -1)
    return np.hstack([-scores, scores]) / 2 if scores.shape[1] == 1 else scores


def log_of(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))


def softmax_in_place(logits: NDArray[np.floating]) -> NDArray[np.floating]:
    """Turn logits of shape (classes, rows) into probabilities, and return each row's log normaliser."""
    top = logits.max(axis=0)
    logits -= top
    np.exp(logits, out=logits)
    total = logits[0].copy()
    for row in logits[1:]:  # NumPy's own sum adds in another order when there is only one row.
        total += row
    logits /= total
    return top + np.log(total)


def probabilities_of(logits: Floats) -> Floats:
    """Softmax for shape (rows, classes)."""
    out = np.array(logits.T, np.float64, order="C")
    softmax_in_place(out)
    return out.T
