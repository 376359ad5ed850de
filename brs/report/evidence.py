"""What a run's out-of-fold scores and ratings show, measured once for every rendering."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from brs.evaluation import details
from brs.evaluation.confusion import Confusion, measure_confusion
from brs.evaluation.gains import Gains, measure_gains
from brs.evaluation.reliance import Reliance
from brs.threads import parallel_map
from brs.training.outcome import Outcome


@dataclass(frozen=True)
class Evidence:
    n_rows: int  # That have out-of-fold scores.
    auc_error: float
    learnt: bool
    gains: dict[int, Gains]  # Of the positive class, or else of each class that has rows on both sides.
    confusion: Confusion | None  # For more than two classes.
    first_choice: Gains | None  # Likewise: whether the most probable class is right, by its probability.
    reliance: Reliance | None  # None if nothing was learnt.
    periods: pd.DataFrame
    comparisons: pd.DataFrame
    class_aucs: pd.DataFrame
    ratings: pd.DataFrame
    importances: dict[str, pd.DataFrame]


def gather(outcome: Outcome) -> Evidence:
    labels, probabilities = outcome.problem.judged_labels, outcome.chosen.probabilities
    positive, learnt = outcome.model.classes.positive, outcome.learnt_something
    confusion = first_choice = None
    if positive is None:
        confusion = measure_confusion(labels, probabilities)
        labels, probabilities = outcome.tested.labels, probabilities[outcome.tested.rows]
        right = probabilities.argmax(axis=1) == labels.y
        if right.any():
            first_choice = measure_gains(right, probabilities.max(axis=1), labels.weights, labels.groups)
    classes = np.flatnonzero(labels.counts()).tolist() if positive is None else [positive]
    gains = parallel_map(
        lambda k: measure_gains(labels.y == k, probabilities[:, k], labels.weights, labels.groups), classes
    )
    return Evidence(
        n_rows=len(outcome.problem.judged_labels),
        auc_error=outcome.auc_error,
        learnt=learnt,
        gains=dict(zip(classes, gains, strict=True)),
        confusion=confusion,
        first_choice=first_choice,
        reliance=outcome.reliance if learnt else None,
        periods=outcome.periods(),
        comparisons=details.comparisons(outcome),
        class_aucs=details.class_aucs(outcome),
        ratings=details.ratings(outcome),
        importances=details.importances(outcome),
    )
