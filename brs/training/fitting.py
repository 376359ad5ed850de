"""The steps that see labels, each run inside every fold: selection, then a final model."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from brs.model import SCORING_ROWS, Bag, FoldModel
from brs.models.catalog import fit_model
from brs.models.scorer import Findings, Fitting
from brs.selection.pairs import table_with_pairs
from brs.selection.select import Selection, select
from brs.threads import parallel_map, slices
from brs.training.folds import Fold
from brs.training.problem import Problem


@dataclass(frozen=True)
class FoldFit:
    model: FoldModel
    findings: Findings
    logits: NDArray[np.float32]  # Of the held-out rows.


@dataclass(frozen=True)
class Fitted:
    bag: Bag  # A model for every fold, saved or not.
    logits: NDArray[np.float32]  # Out of fold, shape (judged rows, classes).
    findings: tuple[Findings, ...]  # Per fold.
    seconds: float


def select_fold(problem: Problem, fold: Fold) -> Selection:
    """Random-set RLR and mean-variance filtering, on one fold's training rows."""
    return select(problem.sample, fold.training, problem.settings, problem.rng("selection", fold))


def fit_fold(problem: Problem, fold: Fold, selection: Selection, name: str) -> FoldFit:
    """Fit one kind of model on one fold, and score the rows that the fold held out."""
    sample = problem.sample.take(selection.kept, fold.training)
    sample = replace(sample, table=table_with_pairs(sample.table, selection.pairs))
    scorer, findings = fit_model(name, Fitting(sample, selection, problem.settings, problem.rng(name, fold)))
    model = FoldModel(selection.kept, selection.pairs, scorer)
    logits = np.empty((len(fold.held_out), sample.labels.n_classes), np.float32)
    for part in slices(len(fold.held_out), SCORING_ROWS):
        logits[part] = model.logits(problem.sample.table.codes, fold.held_out[part])
    return FoldFit(model, findings, logits)


def join_folds(problem: Problem, name: str, fits: Iterable[FoldFit], seconds: float) -> Fitted:
    labels, models, findings = problem.judged_labels, [], []
    logits = np.empty((len(labels), labels.n_classes), np.float32)
    for fold, fit in zip(problem.folds, fits, strict=True):
        logits[problem.among_judged(fold)] = fit.logits
        models.append(fit.model)
        findings.append(fit.findings)
    return Fitted(Bag(name, tuple(models)), logits, tuple(findings), seconds)


def select_variables(problem: Problem) -> tuple[Selection, ...]:
    return tuple(parallel_map(lambda fold: select_fold(problem, fold), problem.folds))


def fit_folds(problem: Problem, selections: tuple[Selection, ...], name: str) -> Fitted:
    started = time.perf_counter()
    units = zip(problem.folds, selections, strict=True)
    fits = parallel_map(lambda unit: fit_fold(problem, *unit, name), units)
    return join_folds(problem, name, fits, time.perf_counter() - started)
