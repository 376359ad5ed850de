"""The measures that every model is given. For more than two classes, ranks are one-against-rest means."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brs.arrays import Floats
from brs.errors import InputError
from brs.evaluation.arguments import as_labels, as_probabilities

Classes = NDArray[np.int32]


@dataclass(frozen=True)
class Metrics:
    auc: float
    average_precision: float
    log_loss: float
    brier: float
    top_decile_lift: float
    pcc: float
    wpcc: float

    def as_dict(self) -> dict[str, float]:
        return asdict(self)


class Ranking:
    """One class against the rest: its hits and the rows at each distinct score, highest score first.

    Rows with equal scores count as one step, so nothing here depends on the order of the rows.
    """

    def __init__(self, hits: NDArray[np.bool_], scores: Floats, weights: Floats | None = None) -> None:
        order = np.argsort(-scores)
        ordered = scores[order]
        ends = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]), len(scores) - 1)
        self.scores = ordered[ends]
        self.rows = np.append(0, ends + 1 if weights is None else np.cumsum(weights[order])[ends])
        self.hits = np.append(0, np.cumsum((hits if weights is None else hits * weights)[order])[ends])

    def auc(self) -> float:
        misses = self.rows - self.hits
        return float(np.trapezoid(self.hits / self.hits[-1], misses / misses[-1]))

    def average_precision(self) -> float:
        return float(np.diff(self.hits) @ (self.hits[1:] / self.rows[1:]) / self.hits[-1])

    def lift(self, share: float = 0.1) -> float:
        """The hit rate in the top `share` of the rows over that of all rows; a tie at the edge is shared."""
        return float(np.interp(share * self.rows[-1], self.rows, self.hits) / (share * self.hits[-1]))


def rankings(
    y: Classes, scores: Floats, positive: int | None = None, weights: Floats | None = None
) -> dict[int, Ranking]:
    """A ranking for the `positive` class, or else for each class that has rows on both sides.

    A single column of scores belongs to class 1.
    """
    columns = {1: scores[:, 0]} if scores.shape[1] == 1 else dict(enumerate(scores.T))
    wanted = columns if positive is None else [positive]
    return {k: Ranking(y == k, columns[k], weights) for k in wanted if 0 < np.count_nonzero(y == k) < len(y)}


def auc(y: Classes, scores: Floats, positive: int | None = None, weights: Floats | None = None) -> float:
    return _mean(Ranking.auc, rankings(y, scores, positive, weights))


def class_aucs(y_true: ArrayLike, probabilities: ArrayLike) -> dict[object, float]:
    """Each class's AUC against the rest. `probabilities` has a column per class, in sorted order."""
    classes, y = np.unique(as_labels(y_true), return_inverse=True)
    scores = as_probabilities(probabilities, len(y), len(classes))
    return {classes.tolist()[k]: ranking.auc() for k, ranking in rankings(y.astype(np.int32), scores).items()}


def proportional_chance(y_true: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """Morrison's (1969) criterion: the PCC of guessing at the class rates, the sum of their squares."""
    sizes = np.bincount(np.unique(as_labels(y_true), return_inverse=True)[1], sample_weight)
    return float(((sizes / sizes.sum()) ** 2).sum())


def pcc(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The share of rows correctly classified."""
    return float(np.mean(_correct(y_true, y_pred)))


def wpcc(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Weighted PCC: the classes' recalls, weighted by 1 - f_k, where f_k is class k's share of the rows.

    >>> wpcc(["a", "a", "a", "b"], ["a", "a", "b", "b"])  # 1/4 * 2/3 + 3/4 * 1
    0.9166666666666666
    """
    _, y = np.unique(as_labels(y_true), return_inverse=True)
    return wpcc_of_counts(np.bincount(y, _correct(y_true, y_pred)), np.bincount(y))


def wpcc_of_counts(correct: NDArray[np.number], counts: NDArray[np.number]) -> float:
    """wPCC from each class's count of correct rows and of all rows."""
    present = counts > 0
    recalls = correct[present] / counts[present]
    weights = 1 - counts[present] / counts.sum()
    return float(weights @ recalls / weights.sum() if weights.any() else recalls.sum())


def measure(
    y: Classes, probabilities: Floats, positive: int | None, weights: Floats | None = None
) -> Metrics:
    """Each row counts as often as its weight says."""
    ranked = rankings(y, probabilities, positive, weights)
    own = probabilities[np.arange(len(y)), y]
    squared_error = np.average(
        np.einsum("rk,rk->r", probabilities, probabilities) - 2 * own + 1, weights=weights
    )
    correct = probabilities.argmax(axis=1) == y
    return Metrics(
        auc=_mean(Ranking.auc, ranked),
        average_precision=_mean(Ranking.average_precision, ranked),
        log_loss=float(-np.average(np.log(np.maximum(own, 1e-15)), weights=weights)),
        brier=float(squared_error / 2 if probabilities.shape[1] == 2 else squared_error),
        top_decile_lift=_mean(Ranking.lift, ranked),
        pcc=float(np.average(correct, weights=weights)),
        wpcc=wpcc_of_counts(
            np.bincount(y, correct if weights is None else correct * weights), np.bincount(y, weights)
        ),
    )


def _correct(y_true: ArrayLike, y_pred: ArrayLike) -> NDArray[np.bool_]:
    truth, predicted = as_labels(y_true), as_labels(y_pred)
    if len(truth) != len(predicted):
        raise InputError(f"There are {len(truth):,} labels, but {len(predicted):,} predictions.")
    return truth == predicted


def _mean(measure: Callable[[Ranking], float], ranked: dict[int, Ranking]) -> float:
    return float(np.mean([measure(ranking) for ranking in ranked.values()])) if ranked else float("nan")
