"""What a training run leaves for one target: the model to save, and the evidence about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from brs.arrays import Index
from brs.binning.variables import Numeric, bin_ranges
from brs.evaluation.comparison import compare_models
from brs.evaluation.delong import auc_standard_error
from brs.evaluation.importance import importance_table
from brs.evaluation.metrics import measure, rankings
from brs.evaluation.profit import Campaign, Stakes
from brs.model import Model
from brs.models.catalog import COMMITTEE
from brs.models.encodings import class_counts
from brs.selection.pairs import table_with_pairs
from brs.selection.select import Selection
from brs.training.assembly import assemble, mean_ratings, used_variables
from brs.training.compact import compact_model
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
    campaign: Campaign | None

    @cached_property
    def learnt_something(self) -> bool:
        """Whether the saved model's validated AUC is clearly above one half."""
        labels, positive = self.problem.judged_labels, self.model.classes.positive
        error = auc_standard_error(labels.y, self.chosen.probabilities, positive, labels.weights)
        return self.chosen.metrics.auc - 0.5 > CHANCE_Z * error

    @cached_property
    def used(self) -> Index:
        """Where the saved model's variables are in the problem's table."""
        return used_variables(self.problem, self.selections)

    def periods(self) -> pd.DataFrame:
        """With a time column: each validated period's rows and the saved kind of model's AUC on them."""
        records = []
        for fold in self.problem.folds:
            if fold.period is not None:
                rows = self.problem.among_judged(fold)
                own, positive = self.problem.judged_labels.take(rows), self.model.classes.positive
                metrics = measure(own.y, self.chosen.probabilities[rows], positive, own.weights)
                rate = np.nan if positive is None else np.average(own.y == positive, weights=own.weights)
                records.append((fold.period, len(rows), rate, metrics.auc))
        return pd.DataFrame(records, columns=["period", "rows", "positive_rate", "auc"])

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """DeLong's test between every two models, on their out-of-fold scores."""
        labels, positive = self.model.classes.labels, self.model.classes.positive
        scores = {candidate.name: candidate.probabilities for candidate in self.candidates}
        judged = self.problem.judged_labels
        table = compare_models(judged.y, scores, range(len(labels)), judged.weights)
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
        labels, classes = self.problem.judged_labels, self.model.classes

        def by_class(candidate: Candidate) -> list[float]:
            if classes.positive is not None:
                return [candidate.metrics.auc] * 2
            ranked = rankings(labels.y, candidate.probabilities, None, labels.weights)
            return [ranked[k].auc() if k in ranked else np.nan for k in range(labels.n_classes)]

        return pd.DataFrame({"class": classes.labels} | {c.name: by_class(c) for c in self.candidates})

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
                "rating": mean_ratings(self.selections),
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
        for v in self.used:
            variable = sample.table.variables[v]
            counts = class_counts(sample.table.codes[v], variable.n_codes, sample.labels)
            weights = sample.labels.weights
            population = (
                counts
                if weights is None
                else class_counts(sample.table.codes[v], variable.n_codes, sample.labels, weights)
            )
            by_bin = zip(
                bin_ranges(variable),
                np.add.reduceat(counts.sum(axis=1), variable.bin_starts),
                np.add.reduceat(population, variable.bin_starts),
                ratios[offsets[v] :],
                strict=False,
            )
            records += [
                (variable.name, variable.describe(*span), n_rows, ratio, *own / own.sum())
                for span, n_rows, own, ratio in by_bin
                if own.any()
            ]
        shares = [f"share_{label}" for label in self.model.classes.labels]
        return pd.DataFrame(records, columns=["variable", "bin", "rows", "ratio", *shares])


def conclude(
    problem: Problem,
    selections: tuple[Selection, ...],
    fitted: Sequence[Fitted],
    models: Sequence[str],
    stakes: Stakes | None = None,
) -> Outcome:
    """Validate every model and the committee, and assemble the one to save."""
    candidates = validate(problem, fitted, committee=COMMITTEE in models)
    chosen = choose(candidates)
    model, campaign = assemble(problem, selections, chosen, stakes)
    compact = compact_model(problem, model, candidates, lambda c: assemble(problem, selections, c, stakes)[0])
    return Outcome(problem, selections, candidates, chosen, replace(model, compact=compact), campaign)
