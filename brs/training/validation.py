"""Calibration, the committee, and every model's measures, all from out-of-fold scores."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats, Index
from brs.evaluation.metrics import Metrics, measure
from brs.models.catalog import COMMITTEE
from brs.models.scorer import Findings, probabilities_of
from brs.models.stack import Stack, fit_stack
from brs.threads import parallel_map
from brs.training.fitting import Fitted
from brs.training.problem import Problem


@dataclass(frozen=True)
class Candidate:
    """A model that could be saved: one calibrated member, or the committee."""

    name: str
    members: tuple[Fitted, ...]
    stack: Stack
    probabilities: Floats  # Out of fold.
    metrics: Metrics
    seconds: float

    @property
    def findings(self) -> tuple[Findings, ...]:
        return self.members[0].findings if len(self.members) == 1 else ()

    @property
    def chosen_by_fold(self) -> dict[str, list[object]]:
        """The settings that each fold's data decided, such as m."""
        keys = dict.fromkeys(key for fold in self.findings for key in fold.chosen)
        return {key: [fold.chosen.get(key) for fold in self.findings] for key in keys}

    @property
    def oob_error(self) -> float | None:
        errors = [fold.oob_error for fold in self.findings if fold.oob_error is not None]
        return float(np.mean(errors)) if errors else None

    @property
    def weights(self) -> dict[str, float]:
        return {m.bag.name: float(w) for m, w in zip(self.members, self.stack.weights, strict=True)}


def validate(problem: Problem, fitted: Sequence[Fitted], *, committee: bool) -> tuple[Candidate, ...]:
    lineups = {member.bag.name: (member,) for member in fitted}
    teams = lineups | ({COMMITTEE: tuple(fitted)} if committee and len(fitted) > 1 else {})
    # One at a time: on a tall table each holds several copies of the scores.
    return tuple(judge(problem, name, members) for name, members in teams.items())


def choose(candidates: Sequence[Candidate]) -> Candidate:
    """The committee, unless a member beats it on both AUC and log loss; without one, the best AUC."""
    committee = next((c for c in candidates if c.name == COMMITTEE), None)
    rivals = [
        c
        for c in candidates
        if committee is None
        or (c.metrics.auc > committee.metrics.auc and c.metrics.log_loss < committee.metrics.log_loss)
    ]
    return max(rivals, key=lambda c: c.metrics.auc) if rivals or committee is None else committee


def judge(problem: Problem, name: str, members: tuple[Fitted, ...]) -> Candidate:
    """Calibrate one member or weigh several, and measure that on rows that did not set the weights."""
    started = time.perf_counter()
    labels, logits = problem.judged_labels, [member.logits for member in members]
    weights = None if labels.weights is None else labels.weights / labels.weights.mean()
    probabilities = np.empty(logits[0].shape)
    if problem.by_time:  # There may be just one period, and no other to fit a stack on.
        part = labels.folds(problem.settings.folds, np.random.default_rng(problem.seed))
        parts = [np.flatnonzero(part == number) for number in np.unique(part)]
    else:
        parts = [fold.held_out for fold in problem.folds]

    def cross_fit(rows: Index) -> None:
        stack = fit_stack(logits, labels, rows=np.delete(np.arange(len(labels)), rows), weights=weights)
        probabilities[rows] = probabilities_of(stack.combine([own[rows] for own in logits]))

    parallel_map(cross_fit, parts)
    stack = fit_stack(logits, labels, weights=weights)
    metrics = measure(labels.y, probabilities, problem.target.classes.positive, labels.weights)
    seconds = time.perf_counter() - started if name == COMMITTEE else members[0].seconds
    return Candidate(name, members, stack, probabilities, metrics, seconds)
