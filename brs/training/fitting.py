"""The steps that see labels, each run inside every fold: selection, then a final model."""

import time
from dataclasses import dataclass, replace

import numpy as np

from brs.arrays import Floats
from brs.model import SCORING_ROWS, Bag, FoldModel
from brs.models.catalog import fit_model
from brs.models.scorer import Findings, Fitting
from brs.selection.pairs import table_with_pairs
from brs.selection.select import Selection, select
from brs.threads import parallel_map, slices
from brs.training.problem import Fold, Problem


@dataclass(frozen=True)
class Fitted:
    bag: Bag
    logits: Floats  # Out of fold, shape (rows, classes).
    findings: tuple[Findings, ...]  # Per fold.
    seconds: float


def select_variables(problem: Problem) -> tuple[Selection, ...]:
    """Random-set RLR and mean-variance filtering, on each fold's training rows."""

    def on(fold: Fold) -> Selection:
        return select(problem.sample, fold.training, problem.settings, problem.rng("selection", fold))

    return tuple(parallel_map(on, problem.folds))


def fit_folds(problem: Problem, selections: tuple[Selection, ...], name: str) -> Fitted:
    """Fit one kind of model on each fold, and score the rows that the fold held out."""
    started = time.perf_counter()
    labels, codes = problem.sample.labels, problem.sample.table.codes
    logits = np.empty((len(labels), labels.n_classes))

    def on(unit: tuple[Fold, Selection]) -> tuple[FoldModel, Findings]:
        fold, selection = unit
        sample = problem.sample.take(selection.kept, fold.training)
        sample = replace(sample, table=table_with_pairs(sample.table, selection.pairs))
        fitting = Fitting(sample, selection, problem.settings, problem.rng(name, fold))
        scorer, findings = fit_model(name, fitting)
        model = FoldModel(selection.kept, selection.pairs, scorer)
        for part in slices(len(fold.held_out), SCORING_ROWS):
            logits[fold.held_out[part]] = model.logits(codes, fold.held_out[part])
        return model, findings

    models, findings = zip(*parallel_map(on, zip(problem.folds, selections, strict=True)), strict=True)
    return Fitted(Bag(name, models), logits, findings, time.perf_counter() - started)
