"""A row's log-odds, as the average customer's plus one contribution per column."""

from importlib import import_module

import numpy as np

from brs.arrays import Floats, Index
from brs.binning.table import Codes, take
from brs.explain.part import Part
from brs.explain.secants import log_sum_exp, log_sum_exp_slopes, total
from brs.explain.typical import Typical
from brs.model import FoldModel, Model
from brs.selection.pairs import with_pairs
from brs.threads import parallel_map, slices

UNIT_ROWS = 2048
PAIR_ROWS = 128

# By name, as in a model folder, so that no model pays for importing what only another kind needs.
PARTS = {
    "BinLinear": "additive.BinLinearPart",
    "Logits": "additive.LogitsPart",
    "Bayes": "additive.BayesPart",
    "Smoothed": "additive.SmoothedPart",
    "Boosted": "trees.BoostedPart",
    "BinForest": "trees.BinForestPart",
    "IndexForest": "trees.IndexForestPart",
    "EncodedMachine": "machine.MachinePart",
}


class Explainer:
    """What is worked out once per model. It can then explain any rows, from any thread."""

    def __init__(self, model: Model) -> None:
        self.model, typical = model, Typical.of(model)
        self.columns = list(dict.fromkeys(variable.columns[0] for variable in model.variables))
        place = {name: i for i, name in enumerate(self.columns)}
        self._column_of = [place[variable.columns[0]] for variable in model.variables]
        self._parts = parallel_map(
            lambda fold: _FoldPart(fold, typical), [fold for bag in model.bags for fold in bag.folds]
        )
        sizes = [len(bag.folds) for bag in model.bags]
        self._weights = np.repeat(model.stack.weights / sizes, sizes)
        self._reference = self._weights @ [part.reference for part in self._parts] + model.stack.intercept
        # Per class, the average customer's log-odds of that class against the rest.
        self.baselines = np.array(
            [own - log_sum_exp(np.delete(self._reference, k)) for k, own in enumerate(self._reference)]
        )
        self._means = model.baseline.contributions if model.baseline else None
        if self._means is not None:
            self.baselines += np.array([-1, 1]) * self._means.sum()

    def subjects(self, probabilities: Floats) -> Index:
        """The class that each row's reasons are about: the positive one, or else the predicted one."""
        positive = self.model.classes.positive
        return probabilities.argmax(axis=1) if positive is None else np.full(len(probabilities), positive)

    def contributions(self, codes: Codes, probabilities: Floats, subjects: Index) -> Floats:
        """Shape (rows, `columns`). With its subject's baseline, a row sums to that class's log-odds."""

        def explain(rows: slice) -> Floats:
            direction = self._direction(probabilities[rows], subjects[rows])
            by_variable = np.zeros((len(codes), direction.shape[1]))
            for weight, part in zip(self._weights, self._parts, strict=True):
                by_variable[part.fold.variables] += part.shares(codes[:, rows], weight * direction).T
            by_column = np.zeros((len(self.columns), direction.shape[1]))
            for column, own in zip(self._column_of, by_variable, strict=True):
                by_column[column] += own
            if self._means is not None:
                by_column -= np.outer(self._means, direction[1])
            return by_column.T

        parts = parallel_map(explain, slices(codes.shape[1], UNIT_ROWS))
        return np.concatenate([np.empty((0, len(self.columns))), *parts])

    def _direction(self, probabilities: Floats, subjects: Index) -> Floats:
        """What each class's logit is worth to the subject's log-odds, shape (classes, rows)."""
        n_rows, n_classes = probabilities.shape
        rows, places = np.arange(n_rows), np.arange(n_classes - 1)[:, None]
        rivals = places + (places >= subjects)
        logs = np.log(np.maximum(probabilities[rows, rivals], np.finfo(np.float64).tiny))
        direction = np.ones((n_classes, n_rows))
        direction[rivals, rows] = -log_sum_exp_slopes(logs, self._reference[rivals])
        return direction


class _FoldPart:
    """One fold's scorer, with the contribution of each pair handed back to its two variables.

    Each gets the effect that its own half has on average, and half of what is left: their Shapley values.
    """

    def __init__(self, fold: FoldModel, typical: Typical) -> None:
        self.fold, own = fold, typical.within(fold)
        module, name = PARTS[type(fold.scorer).__name__].split(".")
        self._part: Part = getattr(import_module(f"brs.explain.{module}"), name)(fold.scorer, own)
        self.reference = self._part.reference
        self._leads = [self._lead(i, own) for i in range(len(fold.pairs))]

    def shares(self, codes: Codes, direction: Floats) -> Floats:
        """Shape (rows, the fold's variables), from the codes of all the model's variables."""
        own, n_kept = with_pairs(take(codes, self.fold.variables), self.fold.pairs), len(self.fold.variables)
        out = np.zeros(own.shape[::-1])
        self._part.attribute(own, direction, out)
        for joint, (pair, leads) in enumerate(zip(self.fold.pairs, self._leads, strict=True), n_kept):
            lead = total(direction * leads[own[joint] - 1].T)
            out[:, pair[0]] += (out[:, joint] + lead) / 2
            out[:, pair[1]] += (out[:, joint] - lead) / 2
        return out[:, :n_kept]

    def _lead(self, pair: int, typical: Typical) -> Floats:
        """Per combination of a pair and per class: the effect of its first half less that of its second."""
        codes = np.tile(typical.rows(PAIR_ROWS), 4)
        codes[len(self.fold.variables) + pair] = np.repeat([1, 2, 3, 4], PAIR_ROWS)
        means = self.fold.scorer.logits(codes).reshape(2, 2, PAIR_ROWS, -1).mean(axis=2)
        means = means - means[0, 0]  # So that a pair which the scorer ignores gives exact zeros.
        first, second = typical.halves(self.fold.pairs[pair])
        return ((second @ means)[:, None] - first @ means.swapaxes(0, 1)).reshape(4, -1)
