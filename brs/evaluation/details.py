"""A run's tables on its models and its variables, for the report and for `PropensityClassifier`."""

import numpy as np
import pandas as pd

from brs.binning.variables import Categorical
from brs.evaluation.bin_rates import Bin, shown_bins
from brs.evaluation.comparison import compare_models
from brs.evaluation.importance import importance_table
from brs.evaluation.metrics import rankings
from brs.evaluation.thinning import thin
from brs.selection.pairs import table_with_pairs
from brs.selection.select import Selection
from brs.training.assembly import mean_ratings
from brs.training.outcome import DESCRIBED_ROWS, Outcome
from brs.training.validation import Candidate

BinsByVariable = dict[str, list[Bin]]


def comparisons(outcome: Outcome) -> pd.DataFrame:
    """DeLong's test between every two models, on their out-of-fold scores."""
    labels, positive = outcome.model.classes.labels, outcome.model.classes.positive
    scores = {candidate.name: candidate.probabilities for candidate in outcome.candidates}
    judged = outcome.tested.labels
    if len(judged) < len(outcome.problem.judged_labels):
        scores = {name: own[outcome.tested.rows] for name, own in scores.items()}
    table = compare_models(judged.y, scores, range(len(labels)), judged.weights, judged.groups)
    return table.assign(**{"class": [labels[k if positive is None else positive] for k in table["class"]]})


def class_aucs(outcome: Outcome) -> pd.DataFrame:
    """A row per class and a column per model."""
    labels, classes = outcome.tested.labels, outcome.model.classes

    def by_class(candidate: Candidate) -> list[float]:
        if classes.positive is not None:
            return [candidate.metrics.auc] * 2
        ranked = rankings(labels.y, candidate.probabilities[outcome.tested.rows], None, labels.weights)
        return [ranked[k].auc() if k in ranked else np.nan for k in range(labels.n_classes)]

    return pd.DataFrame({"class": classes.labels} | {c.name: by_class(c) for c in outcome.candidates})


def searches(outcome: Outcome) -> pd.DataFrame:
    """The out-of-bag wPCC at each m that a model tried in a fold."""
    rows = [
        (candidate.name, fold + 1, m, quality)
        for candidate in outcome.candidates
        for fold, found in enumerate(candidate.findings)
        for m, quality in found.search.items()
    ]
    return pd.DataFrame(rows, columns=["model", "fold", "m", "oob_wpcc"])


def importances(outcome: Outcome) -> dict[str, pd.DataFrame]:
    """Out-of-bag permutation importance for each model that measured it, over all folds' members."""

    def input_names(selection: Selection) -> list[str]:
        table = outcome.problem.sample.table.take(selection.kept, np.empty(0, np.int64))
        return [variable.name for variable in table_with_pairs(table, selection.pairs).variables]

    tables = {}
    for candidate in outcome.candidates:
        parts = [
            pd.DataFrame(found.drops, columns=input_names(selection)[: found.drops.shape[1]])
            for found, selection in zip(candidate.findings, outcome.selections, strict=False)
            if found.drops is not None
        ]
        if parts:
            drops = pd.concat(parts)
            tables[candidate.name] = importance_table(drops.to_numpy(), list(drops.columns))
    return tables


def ratings(outcome: Outcome) -> pd.DataFrame:
    """Every usable variable, best first: its mean rating over the folds, and how many folds kept it."""
    variables = outcome.problem.sample.table.variables
    kept = np.concatenate([selection.kept for selection in outcome.selections])
    table = pd.DataFrame(
        {
            "variable": [variable.name for variable in variables],
            "kind": ["category" if isinstance(v, Categorical) else "number" for v in variables],
            "rating": mean_ratings(outcome.selections),
            "folds_kept": np.bincount(kept, minlength=len(variables)),
        }
    )
    return table.sort_values("rating", ascending=False, kind="stable", ignore_index=True)


def bins_by_variable(outcome: Outcome) -> BinsByVariable:
    """Per variable of the model, best first. A tall table's counts are estimated from a sample."""
    table, some = outcome.problem.sample.table, thin(outcome.problem.sample.labels, DESCRIBED_ROWS)
    offsets = np.cumsum([0, *(len(variable.bin_starts) for variable in table.variables)])
    ratios = np.mean([selection.ratios for selection in outcome.selections], axis=0)
    return {
        table.variables[v].name: shown_bins(
            table.variables[v], table.codes[v].take(some.rows), table.whole[v], some, ratios[offsets[v] :]
        )
        for v in outcome.used
    }


def bin_shares(outcome: Outcome, bins: BinsByVariable) -> pd.DataFrame:
    """A row per bin: its rows, its mean MVF ratio, and each class's share."""
    records = [
        (variable, own.name, own.rows, own.ratio, *(own.population / own.population.sum()).tolist())
        for variable, shown in bins.items()
        for own in shown
    ]
    shares = [f"share_{label}" for label in outcome.model.classes.labels]
    return pd.DataFrame(records, columns=["variable", "bin", "rows", "ratio", *shares])
