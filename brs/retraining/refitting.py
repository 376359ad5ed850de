"""The extra fits that make a comparison with the champion fair."""

import math
from dataclasses import replace

import numpy as np

from brs.arrays import Floats, Index
from brs.models.catalog import COMMITTEE
from brs.models.scorer import probabilities_of
from brs.retraining.recipe import Recipe
from brs.sample import Sample
from brs.tables.source import Source
from brs.threads import parallel_map
from brs.training.fitting import fit_fold, fit_folds, select_fold, select_variables
from brs.training.folds import Fold, can_learn
from brs.training.ingest import ingest
from brs.training.outcome import Outcome
from brs.training.problem import Problem, binarize, pose
from brs.training.validation import choose, validate

MAX_HELD_OUT = 0.15  # Of the table, in one refit. With fewer rows to learn from, the new model looks worse.
MAX_PARTS = 5


def refitted_scores(outcome: Outcome, rows: Index, *, alone: bool = False) -> Floats:
    """Score each part of `rows` by a fit on all other rows, or if `alone` on the other parts only.

    Scores from validation by time come from fits that stop a whole period earlier, and so know less of the
    present than the champion does. Like the champion, these fits know the scored customers' earlier rows.
    """
    problem, chosen, labels = outcome.problem, outcome.chosen, outcome.problem.sample.labels
    n_parts = min(max(math.ceil(len(rows) / len(labels) / MAX_HELD_OUT), 2), MAX_PARTS)
    part = labels.take(rows).folds(3 if alone else n_parts, np.random.default_rng(problem.seed))
    if alone:
        pool = rows[labels.take(rows).capped(problem.settings.max_rows, np.random.default_rng(problem.seed))]
    else:
        pool = problem.folds[-1].training
    out = np.tile(labels.rates(), (len(rows), 1))

    def score(number: int) -> None:
        held = rows[part == number]
        training = np.setdiff1d(pool, held, assume_unique=True)
        if not can_learn(labels.take(training)):
            return
        fold = Fold(len(problem.folds) + number, training, held, saved=False)
        selection = select_fold(problem, fold)
        logits = [
            fit_fold(problem, fold, selection, member.bag.name).logits if weight else np.zeros(1)
            for member, weight in zip(chosen.members, chosen.stack.weights, strict=True)
        ]
        out[part == number] = probabilities_of(chosen.stack.combine(logits))

    parallel_map(score, np.unique(part).tolist())
    return out


def scores_on_same_folds(problem: Problem, recipe: Recipe, source: Source) -> Floats:
    """Return the out-of-fold scores that another recipe gets on this problem's rows and folds."""
    roles, time = problem.roles, problem.calendar.time
    others = {*roles.targets, roles.id, roles.group, roles.weight, time}
    features = tuple(name for name in source.columns if name in recipe.features and name not in others)
    roles = replace(roles, features=features, time=time, categorical=recipe.categorical, keep=recipe.keep)
    ingested = ingest(source, roles, {}, problem.calendar)
    binned = binarize(ingested, recipe.settings, guard=True)
    table = pose(ingested, binned, problem.target, recipe.settings, problem.seed, guard=True).sample.table
    problem = replace(problem, sample=Sample(table, problem.sample.labels), settings=recipe.settings)
    selections = select_variables(problem)
    fitted = [fit_folds(problem, selections, name) for name in recipe.models if name != COMMITTEE]
    return choose(validate(problem, fitted, committee=COMMITTEE in recipe.models)).probabilities
