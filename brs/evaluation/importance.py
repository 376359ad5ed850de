"""Out-of-bag performance and permutation importance, as in Prinzie and Van den Poel."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from brs.arrays import Floats, Index
from brs.evaluation.metrics import wpcc_of_counts
from brs.kernels import kernel
from brs.sample import Labels

MAX_RESCORED_ROWS = 4096


@kernel()
def _count_correct(
    logits: NDArray[np.float32], shift: NDArray[np.float32], y: NDArray[np.int32], out: Index
) -> None:
    best = np.empty(len(y), np.float32)
    winner = np.empty(len(y), np.int32)
    for k in range(len(logits)):
        own, offset = logits[k], shift[k]
        for row in range(len(y)):
            value = own[row] + offset
            higher = (k == 0) | (value > best[row])
            best[row] = value if higher else best[row]
            winner[row] = k if higher else winner[row]
    for row in range(len(y)):
        out[np.uint32(y[row])] += winner[row] == y[row]


class Judge:
    """The wPCC of logits on some rows: what picks members, m and blocks, and what a permutation lowers.

    A row goes to its most probable class. With two classes the rarer would then hardly ever be chosen and
    all models would tie, so it is chosen whenever it is more probable than its base rate.
    """

    def __init__(self, labels: Labels) -> None:
        self._y, self._counts = labels.y, labels.counts()
        self._shift = (-np.log(labels.prior()) * (labels.n_classes == 2)).astype(np.float32)

    def __call__(self, logits: NDArray[np.floating]) -> float:
        """`logits` has shape (classes, rows)."""
        correct = np.zeros(len(self._counts), np.int64)
        _count_correct(np.ascontiguousarray(logits, np.float32), self._shift, self._y, correct)
        return wpcc_of_counts(correct, self._counts)


def out_of_bag_quality(labels: Labels, logits: Floats, scored: ArrayLike) -> tuple[float, float]:
    """The error rate and wPCC of logits with shape (rows, classes), over the rows that were `scored`."""
    rows = np.flatnonzero(scored)
    if not len(rows):
        return np.nan, np.nan
    return float(np.mean(logits[rows].argmax(axis=1) != labels.y[rows])), Judge(labels.take(rows))(
        logits[rows].T
    )


def rescored_drops(
    logits_of: Callable[[NDArray[Any]], Floats],
    values: NDArray[Any],
    feature_of_input: Index,
    used: NDArray[np.integer],
    labels: Labels,
    rows: Index,
    rng: np.random.Generator,
) -> Floats:
    """One member's loss of wPCC on its out-of-bag `rows`, when each feature that it uses is permuted.

    `values` has shape (inputs, rows), and a feature's inputs move together. Other features get NaN.
    """
    drops = np.full(feature_of_input.max() + 1, np.nan)
    rows = rng.permutation(rows)[:MAX_RESCORED_ROWS]
    if len(rows) < 2:
        return drops
    own, judge = values.take(rows, axis=1), Judge(labels.take(rows))
    before = judge(logits_of(own).T)
    for feature in np.unique(feature_of_input[used]):
        inputs = np.flatnonzero(feature_of_input == feature)
        original = own[inputs]
        own[inputs] = original[:, rng.permutation(len(rows))]
        drops[feature] = before - judge(logits_of(own).T)
        own[inputs] = original
    return drops


def importance_table(drops: Floats, names: Sequence[object]) -> pd.DataFrame:
    """From drops of shape (members, features): each feature's mean over the members that use it, and z.

    z is that mean over its standard error. Rows are ranked by it, so `head(20)` is the slides' table.
    """
    frame = pd.DataFrame(drops)
    mean, error = frame.mean().fillna(0.0), frame.sem()
    z = (mean / error.where(error > 0)).fillna(0.0)
    table = pd.DataFrame({"variable": names, "z": z, "wpcc_drop": mean, "members": frame.count()})
    table = table.sort_values(["z", "wpcc_drop"], ascending=False, kind="stable")
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    return table
