"""What a training run leaves for one target: the model to save, and the evidence about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from brs.arrays import Index
from brs.binning.variables import Categorical
from brs.evaluation.bin_rates import Bin, shown_bins
from brs.evaluation.comparison import compare_models
from brs.evaluation.delong import Placements, auc_standard_error
from brs.evaluation.importance import importance_table
from brs.evaluation.metrics import measure, rankings
from brs.evaluation.profit import Campaign, Stakes
from brs.evaluation.thinning import Thinned, thin
from brs.model import Model
from brs.models.catalog import COMMITTEE
from brs.selection.pairs import table_with_pairs
from brs.selection.select import Selection
from brs.training.assembly import assemble, centred, mean_ratings, used_variables
from brs.training.fitting import Fitted
from brs.training.problem import Problem
from brs.training.validation import Candidate, choose, validate

CHANCE_Z = 3.0  # The best of several models is judged, so the bar is above the usual 2.
SIZEABLE_CLASS = 20
TESTED_SCORES = 500_000
MIN_TESTED_ROWS = 50_000
DESCRIBED_ROWS = 100_000


@dataclass(frozen=True)
class Outcome:
    problem: Problem
    selections: tuple[Selection, ...]
    candidates: tuple[Candidate, ...]
    chosen: Candidate
    model: Model
    campaign: Campaign | None

    @cached_property
    def tested(self) -> Thinned:
        """The judged rows that tests of significance use: all of them, unless the table is tall."""
        labels = self.problem.judged_labels
        return thin(labels, max(TESTED_SCORES // labels.n_classes, MIN_TESTED_ROWS))

    @cached_property
    def auc_error(self) -> float:
        """The standard error of the saved model's validated AUC."""
        labels, scores = self.tested.labels, self.chosen.probabilities[self.tested.rows]
        return auc_standard_error(labels.y, scores, self.model.classes.positive, labels.weights)

    @cached_property
    def learnt_something(self) -> bool:
        """Whether the saved model's validated AUC is clearly above one half."""
        labels = self.tested.labels
        sizeable = np.flatnonzero(labels.counts() >= SIZEABLE_CLASS)
        if self.model.classes.positive is not None or len(sizeable) in (0, labels.n_classes):
            return self.chosen.metrics.auc - 0.5 > CHANCE_Z * self.auc_error
        # The AUC of a class of a few rows is noise, and would drown what was learnt about the others.
        scores = self.chosen.probabilities[self.tested.rows]
        placed = [Placements.of(labels.y == k, scores[:, k], labels.weights) for k in sizeable]
        return sum(own.auc - 0.5 for own in placed) > CHANCE_Z * sum(own.variance**0.5 for own in placed)

    @cached_property
    def used(self) -> Index:
        """Where the saved model's variables are in the problem's table."""
        return used_variables(self.problem, self.selections)

    def periods(self) -> pd.DataFrame:
        """With a time column: each validated period's rows and the saved kind of model's AUC on them."""
        records, positive = [], self.model.classes.positive
        for fold in self.problem.folds:
            if fold.period is not None:
                some = thin(self.problem.sample.labels.take(fold.held_out), DESCRIBED_ROWS)
                rows = self.problem.among_judged(replace(fold, held_out=fold.held_out[some.rows]))
                y, weights, scores = some.labels.y, some.labels.weights, self.chosen.probabilities[rows]
                rate = np.nan if positive is None else np.average(y == positive, weights=weights)
                auc = measure(y, scores, positive, weights).auc
                error = auc_standard_error(y, scores, positive, weights)
                records.append((fold.period, len(fold.held_out), rate, auc, error))
        return pd.DataFrame(records, columns=["period", "rows", "positive_rate", "auc", "standard_error"])

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """DeLong's test between every two models, on their out-of-fold scores."""
        labels, positive = self.model.classes.labels, self.model.classes.positive
        scores = {candidate.name: candidate.probabilities for candidate in self.candidates}
        judged = self.tested.labels
        if len(judged) < len(self.problem.judged_labels):
            scores = {name: own[self.tested.rows] for name, own in scores.items()}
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
        labels, classes = self.tested.labels, self.model.classes

        def by_class(candidate: Candidate) -> list[float]:
            if classes.positive is not None:
                return [candidate.metrics.auc] * 2
            ranked = rankings(labels.y, candidate.probabilities[self.tested.rows], None, labels.weights)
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
                "kind": ["category" if isinstance(v, Categorical) else "number" for v in variables],
                "rating": mean_ratings(self.selections),
                "folds_kept": np.bincount(kept, minlength=len(variables)),
            }
        )
        return table.sort_values("rating", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def shown_bins(self) -> dict[str, list[Bin]]:
        """Per variable of the model, best first. A tall table's counts are estimated from a sample."""
        table, some = self.problem.sample.table, thin(self.problem.sample.labels, DESCRIBED_ROWS)
        offsets = np.cumsum([0, *(len(variable.bin_starts) for variable in table.variables)])
        ratios = np.mean([selection.ratios for selection in self.selections], axis=0)
        return {
            table.variables[v].name: shown_bins(
                table.variables[v], table.codes[v].take(some.rows), table.whole[v], some, ratios[offsets[v] :]
            )
            for v in self.used
        }

    def bins(self) -> pd.DataFrame:
        """The bins of the model's variables: their rows, mean MVF ratio, and each class's share."""
        records = [
            (variable, own.name, own.rows, own.ratio, *(own.population / own.population.sum()).tolist())
            for variable, bins in self.shown_bins.items()
            for own in bins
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
    model = centred(problem, selections, model)
    return Outcome(problem, selections, candidates, chosen, model, campaign)
