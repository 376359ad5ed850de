"""How much a model leans on a column: the AUC that held-out rows lose when that column is shuffled."""

from dataclasses import dataclass, replace

import numpy as np

from brs.arrays import Floats, Index
from brs.binning.table import Codes, take
from brs.binning.variables import bin_of_code
from brs.evaluation.metrics import auc
from brs.evaluation.thinning import thin
from brs.models.encodings import class_counts
from brs.models.scorer import probabilities_of
from brs.sample import Labels
from brs.threads import parallel_map
from brs.training.folds import Fold
from brs.training.problem import Problem
from brs.training.validation import Candidate

ROWS = 3000
MAX_COLUMNS = 10
MANY_CLASSES = 10  # Past this scoring is slow, and only enough columns are tried to see if one dominates.
MIN_LOSS = 0.0005  # A smaller one is noise, and would be shown as 0.000.
RARE_AUC = 0.9  # Customers are seldom this predictable.


@dataclass(frozen=True)
class Reliance:
    auc: float  # On the rows that were tried.
    losses: dict[str, float]  # Per column, largest first.
    alone: float = 0.5  # The AUC of the first column's bins by themselves.

    @property
    def columns(self) -> list[str]:
        """The columns without which the model is worse, the most needed first."""
        return [name for name, loss in self.losses.items() if loss >= MIN_LOSS]

    @property
    def dominant(self) -> str | None:
        """A column that makes the model rarely good, as one that is known only after the outcome would.

        Without it there are three times as many pairs in the wrong order. It is also worth three of any other
        column, or is rarely good alone: a second leak would cover for it.
        """
        if len(self.losses) < 2 or self.auc < RARE_AUC:
            return None
        (name, loss), (_, second), *_ = self.losses.items()
        needed = loss >= max(2 * (1 - self.auc), 0.05)
        return name if needed and ((loss >= 3 * second and loss >= 0.15) or self.alone >= RARE_AUC) else None


def measure_reliance(problem: Problem, candidate: Candidate, used: Index) -> Reliance:
    """Try the columns of the `used` variables that follow the scores most closely."""
    sample, stack = problem.sample, candidate.stack
    folds = [(i, fold) for i, fold in enumerate(problem.folds) if len(fold.held_out)]
    chosen = thin(problem.judged_labels, ROWS)
    rows = chosen.rows if isinstance(problem.judged, slice) else problem.judged[chosen.rows]
    time = problem.calendar.time  # Every age is made from it, and it is no predictor.
    columns = [[name for name in variable.columns if name != time] for variable in sample.table.variables]

    def held_out(i: int, fold: Fold) -> tuple[int, Index, Index, Codes]:
        places = np.minimum(np.searchsorted(fold.held_out, rows), len(fold.held_out) - 1)
        own = np.flatnonzero(fold.held_out[places] == rows)
        variables = candidate.members[0].bag.folds[i].variables  # A fold's members share them.
        return i, own, variables, take(sample.table.codes, variables, rows[own])

    parts = [part for part in (held_out(*pair) for pair in folds) if len(part[1])]

    def logits(shuffled: str | None) -> Floats:
        rng, out = np.random.default_rng(0), np.tile(stack.intercept, (len(rows), 1))
        for i, own, variables, original in parts:
            codes, moved = original.copy(), [shuffled in columns[v] for v in variables]
            codes[moved] = codes[moved][:, rng.permutation(len(own))]
            for member, weight in zip(candidate.members, stack.weights, strict=True):
                if weight:
                    model = replace(member.bag.folds[i], variables=np.arange(len(variables)))
                    out[own] += weight * model.logits(codes)
        return out

    def quality(own: Floats) -> float:
        labels, positive = chosen.labels, problem.target.classes.positive
        return auc(labels.y, probabilities_of(own), positive, labels.weights)

    intact = logits(None)
    count = MAX_COLUMNS if sample.labels.n_classes <= MANY_CLASSES else 3
    closest = used[np.argsort(-_explained(problem, used, rows, intact), kind="stable")]
    # The best-rated go in too: a column that acts only with another hardly follows the scores alone.
    ranked = np.column_stack([closest, used]).ravel()
    names = list(dict.fromkeys(name for v in ranked for name in columns[v]))[:count]
    before = quality(intact)
    losses = zip(names, parallel_map(lambda name: before - quality(logits(name)), names), strict=True)
    ordered = dict(sorted(losses, key=lambda pair: -pair[1]))
    first = [v for v in used if columns[v][0] == next(iter(ordered))]
    return Reliance(
        before, ordered, max((_auc_alone(problem, v, rows, chosen.labels) for v in first), default=0.5)
    )


def _auc_alone(problem: Problem, v: int, rows: Index, labels: Labels) -> float:
    """Return the AUC of the class rates in a variable's bins."""
    variable = problem.sample.table.variables[v]
    bins = bin_of_code(variable)[problem.sample.table.codes[v, rows]]
    counts = class_counts(bins, len(variable.bin_starts), labels)[bins]
    return auc(
        labels.y, counts / counts.sum(axis=1, keepdims=True), problem.target.classes.positive, labels.weights
    )


def _explained(problem: Problem, variables: Index, rows: Index, logits: Floats) -> Floats:
    """The logits' sum of squares between each variable's bins."""
    table = problem.sample.table
    centred = logits - logits.mean(axis=1, keepdims=True)
    centred = (centred - centred.mean(axis=0)).T[int(logits.shape[1] == 2) :].copy()

    def between(v: int) -> float:
        bins = bin_of_code(table.variables[v])[table.codes[v, rows]]
        sizes = np.maximum(np.bincount(bins), 1)
        return sum(float((np.bincount(bins, own) ** 2 / sizes).sum()) for own in centred)

    return np.array([between(v) for v in variables])
