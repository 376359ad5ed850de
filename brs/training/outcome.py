"""What a training run leaves for one target: the model to save, and the evidence about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from brs.arrays import Floats, Index
from brs.binning.variables import MISSING, Numeric, bin_ranges
from brs.evaluation.comparison import compare_models
from brs.evaluation.delong import auc_standard_error
from brs.evaluation.importance import importance_table
from brs.evaluation.metrics import class_aucs
from brs.model import Bag, Model
from brs.models.catalog import COMMITTEE
from brs.models.encodings import class_counts
from brs.models.scorer import probabilities_of
from brs.models.stack import Stack
from brs.selection.pairs import table_with_pairs
from brs.selection.select import Selection
from brs.training.fitting import Fitted
from brs.training.problem import Problem
from brs.training.validation import Candidate, choose, validate

CHANCE_Z = 3.0  # The best of several models is judged, so the bar is above the usual 2.


@dataclass(frozen=True)
class Outcome:
    problem: Problem
    selections: tuple[Selection, ...]
    candidates: tuple[Candidate, ...]
    chosen: Candidate
    model: Model

    @property
    def learnt_something(self) -> bool:
        """Whether the saved model's validated AUC is clearly above one half."""
        y, positive = self.problem.sample.labels.y, self.model.classes.positive
        return self.chosen.metrics.auc - 0.5 > CHANCE_Z * auc_standard_error(
            y, self.chosen.probabilities, positive
        )

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """DeLong's test between every two models, on their out-of-fold scores."""
        labels, positive = self.model.classes.labels, self.model.classes.positive
        scores = {candidate.name: candidate.probabilities for candidate in self.candidates}
        table = compare_models(self.problem.sample.labels.y, scores, range(len(labels)))
        return table.assign(
            **{"class": [labels[k if positive is None else positive] for k in table["class"]]}
        )

    @cached_property
    def importances(self) -> dict[str, pd.DataFrame]:
        """Out-of-bag permutation importance for each model that measured it, over all folds' members."""
        tables = {}
        for candidate in self.candidates:
            parts = [
                pd.DataFrame(found.drops, columns=self._input_names(selection)[: found.drops.shape[1]])
                for found, selection in zip(candidate.findings, self.selections, strict=False)
                if found.drops is not None
            ]
            if parts:
                drops = pd.concat(parts)
                tables[candidate.name] = importance_table(drops.to_numpy(), list(drops.columns))
        return tables

    def _input_names(self, selection: Selection) -> list[str]:
        table = self.problem.sample.table.take(selection.kept, np.empty(0, np.int64))
        return [variable.name for variable in table_with_pairs(table, selection.pairs).variables]

    def class_aucs(self) -> pd.DataFrame:
        y = self.problem.sample.labels.y
        aucs = {c.name: class_aucs(y, c.probabilities).values() for c in self.candidates}
        return pd.DataFrame(
            {"class": self.model.classes.labels} | {name: list(v) for name, v in aucs.items()}
        )

    def searches(self) -> pd.DataFrame:
        rows = [
            (candidate.name, fold + 1, m, quality)
            for candidate in self.candidates
            for fold, found in enumerate(candidate.findings)
            for m, quality in found.search.items()
        ]
        return pd.DataFrame(rows, columns=["model", "fold", "m", "oob_wpcc"])

    def ratings(self) -> pd.DataFrame:
        """Every usable variable, best first: its mean rating over the folds, and how many folds kept it."""
        variables = self.problem.sample.table.variables
        kept = np.concatenate([selection.kept for selection in self.selections])
        table = pd.DataFrame(
            {
                "variable": [variable.name for variable in variables],
                "kind": ["number" if isinstance(v, Numeric) else "category" for v in variables],
                "rating": _mean_ratings(self.selections),
                "folds_kept": np.bincount(kept, minlength=len(variables)),
            }
        )
        return table.sort_values("rating", ascending=False, kind="stable", ignore_index=True)

    def bins(self) -> pd.DataFrame:
        """The bins of the model's variables: their rows, mean MVF ratio, and each class's share."""
        sample = self.problem.sample
        offsets = np.cumsum([0, *(len(variable.bin_starts) for variable in sample.table.variables)])
        ratios = np.mean([selection.ratios for selection in self.selections], axis=0)
        records = []
        for v in _used(self.selections):
            variable = sample.table.variables[v]
            counts = class_counts(sample.table.codes[v], variable.n_codes, sample.labels)
            by_bin = zip(
                bin_ranges(variable),
                np.add.reduceat(counts, variable.bin_starts),
                ratios[offsets[v] :],
                strict=False,
            )
            records += [
                (variable.name, variable.describe(*span), own.sum(), ratio, *own / own.sum())
                for span, own, ratio in by_bin
                if own.any()
            ]
        shares = [f"share_{label}" for label in self.model.classes.labels]
        return pd.DataFrame(records, columns=["variable", "bin", "rows", "ratio", *shares])


def conclude(
    problem: Problem, selections: tuple[Selection, ...], fitted: Sequence[Fitted], models: Sequence[str]
) -> Outcome:
    """Validate every model and the committee, and assemble the one to save."""
    candidates = validate(problem, fitted, committee=COMMITTEE in models)
    chosen = choose(candidates)
    table, classes = problem.sample.table, problem.target.classes
    used = _used(selections)
    position = np.zeros(len(table.variables), np.int64)
    position[used] = np.arange(len(used))
    voting = np.flatnonzero(chosen.stack.weights)
    scores = probabilities_of(chosen.stack.combine([member.logits for member in chosen.members]))
    model = Model(
        target=problem.target.name,
        kind=chosen.name,
        classes=classes,
        variables=tuple(table.variables[v] for v in used),
        missing_shares=np.array([np.mean(table.codes[v] == MISSING) for v in used]),
        bags=tuple(
            Bag(bag.name, tuple(replace(fold, variables=position[fold.variables]) for fold in bag.folds))
            for bag in (chosen.members[i].bag for i in voting)
        ),
        stack=Stack(chosen.stack.weights[voting], chosen.stack.intercept),
        decile_edges=np.quantile(scores[:, classes.positive or 0], np.arange(1, 10) / 10),
        id_column=problem.id_column,
        validated_auc=chosen.metrics.auc,
    )
    return Outcome(problem, selections, candidates, chosen, model)


def _mean_ratings(selections: Sequence[Selection]) -> Floats:
    return np.mean([selection.ratings for selection in selections], axis=0)


def _used(selections: Sequence[Selection]) -> Index:
    """The variables that any fold kept, best first."""
    kept = np.unique(np.concatenate([selection.kept for selection in selections]))
    return kept[np.argsort(-_mean_ratings(selections)[kept], kind="stable")]
