"""The challenger's scores on new rows, where it was validated by time."""

import numpy as np

from brs.arrays import Floats, Index
from brs.models.scorer import probabilities_of
from brs.threads import parallel_map
from brs.training.fitting import fit_fold, select_fold
from brs.training.folds import Fold
from brs.training.outcome import Outcome


def refitted_scores(outcome: Outcome, rows: Index) -> Floats:
    """Score each half of `rows` by a fit on everything else.

    Its scores from validation come from fits that stop a whole period earlier, and so know less of the
    present than the champion does.
    """
    problem, chosen = outcome.problem, outcome.chosen
    half = problem.sample.labels.take(rows).folds(2, np.random.default_rng(problem.seed))
    out = np.empty((len(rows), problem.sample.labels.n_classes))

    def score(number: int) -> None:
        held = rows[half == number]
        training = np.setdiff1d(problem.folds[-1].training, held, assume_unique=True)
        fold = Fold(len(problem.folds) + number, training, held, saved=False)
        selection = select_fold(problem, fold)
        logits = [
            fit_fold(problem, fold, selection, member.bag.name).logits if weight else np.zeros(1)
            for member, weight in zip(chosen.members, chosen.stack.weights, strict=True)
        ]
        out[half == number] = probabilities_of(chosen.stack.combine(logits))

    parallel_map(score, np.unique(half).tolist())
    return out
