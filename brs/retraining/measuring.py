"""Measuring the facts that the gate decides on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from brs.arrays import Floats, Index
from brs.binning.dated import moves_with_the_clock
from brs.errors import InputError, listing
from brs.evaluation.delong import auc_standard_error, placements, variance_of_mean, z_score
from brs.evaluation.drift import Drift
from brs.evaluation.metrics import auc
from brs.model import Model
from brs.retraining.facts import Basis, Comparison, Estimate, Facts, NewRows, PairedTest, Rate
from brs.retraining.gate import MIN_NEW_ROWS, Verdict, decide, has_collapsed
from brs.retraining.new_rows import Unseen, unseen_periods, unseen_rows
from brs.retraining.recipe import Recipe
from brs.retraining.refitting import refitted_scores, scores_on_same_folds
from brs.retraining.rescoring import class_order, rescore
from brs.retraining.seen import Seen
from brs.sample import Labels
from brs.tables.labels import label_keys
from brs.tables.source import Source, match_columns
from brs.training.outcome import Outcome
from brs.training.problem import Problem


@dataclass(frozen=True)
class Champion:
    version: int
    model: Model
    seen: Seen | None  # Versions that were registered with format 1 have none.
    recipe: Recipe | None = None  # Those of formats 1 and 2 have none.
    gate_auc: float | None = None
    same_data: bool = False
    same_settings: bool = True


@dataclass(frozen=True)
class Judgement:
    facts: Facts
    drift: Drift | None = None  # On the champion's bins: of the new periods, or else of the whole table.

    @property
    def verdict(self) -> Verdict:
        return decide(self.facts)


def own_facts(outcome: Outcome) -> Facts:
    """Return the facts that need no champion."""
    relied_on = outcome.reliance.columns
    return Facts(
        Estimate(outcome.model.validated_auc, outcome.auc_error),
        outcome.learnt_something,
        top_column=next(iter(relied_on), None),
    )


def judge(
    outcome: Outcome, champion: Champion, source: Source, dropped: Sequence[str] = (), *, refit: bool = True
) -> Judgement:
    """Hold a new model against the champion. `source` is its table, and `dropped` the columns it was denied.

    Without `refit`, a change of settings or columns alone is judged by validated AUCs, which costs nothing.
    """
    problem, used = outcome.problem, match_columns(champion.model.columns, source)
    barred = {*dropped, *(problem.leaking if champion.same_data else ())}
    facts = replace(
        own_facts(outcome),
        champion=champion.version,
        champion_auc=champion.model.validated_auc,
        champion_gate_auc=champion.gate_auc,
        dropped=tuple(name for name in used if name and name in barred),
        leaking=tuple(name for name in used if name and name in problem.leaking - barred),
    )
    ours, theirs = (set(label_keys(model.classes.labels)) for model in (outcome.model, champion.model))
    if (len(ours) == 2) != (len(theirs) == 2):
        why = f"The classes are now {listing(outcome.model.classes.labels)}, which needs other score columns."
        return Judgement(replace(facts, obstacle=why))
    if ours != theirs:
        return Judgement(replace(facts, unpaired="The classes have changed."))

    unseen, rescored = unseen_periods(problem, champion.model), None
    try:
        rescored = rescore(outcome, champion.model, source, unseen.new if unseen and unseen.enough else None)
    except InputError as error:
        facts = replace(facts, lost=f"The champion cannot read this table: {error.public}")
    if rescored and rescored.emptied:
        facts = replace(facts, lost=f"The champion relies on {listing(rescored.emptied)}, now mostly empty.")
    if not (unseen and unseen.enough) and rescored and champion.seen:
        by_rows = unseen_rows(problem, champion.model, champion.seen, rescored.contents)
        unseen = unseen if unseen and not by_rows.enough and len(unseen.new) > len(by_rows.new) else by_rows
    scores = None if rescored is None or facts.lost else rescored.probabilities
    new = unseen.new if unseen else np.empty(0, np.int64)
    facts = replace(
        facts,
        # Another horizon or day lets in other rows of the same file.
        same_data=champion.same_data and not len(new),
        n_new=len(new),
        rates=tuple(_rates(outcome, champion.model, scores, new)),
    )
    if facts.dropped and scores is not None:
        labels, positive = problem.sample.labels, outcome.model.classes.positive
        facts = replace(facts, champion_table_auc=auc(labels.y, scores, positive, labels.weights))
    if unseen and unseen.enough:
        facts = _on_new_rows(facts, outcome, unseen, scores)
    elif unseen is None:
        facts = replace(facts, unpaired="The champion has no record of its training rows.")
    elif not (facts.dropped or facts.leaking or facts.lost):
        facts = _on_same_folds(facts, outcome, champion, source, refit)
    return Judgement(facts, rescored.drift if rescored else None)


def _on_new_rows(facts: Facts, outcome: Outcome, unseen: Unseen, champion_scores: Floats | None) -> Facts:
    problem, positive = outcome.problem, outcome.model.classes.positive
    labels = problem.sample.labels.take(unseen.new)

    def quality(scores: Floats) -> float:
        return auc(labels.y, scores, positive, labels.weights)

    scores = (
        refitted_scores(outcome, unseen.new) if problem.by_time else outcome.chosen.probabilities[unseen.new]
    )
    error = auc_standard_error(labels, scores, positive)
    theirs = None if champion_scores is None else quality(champion_scores[unseen.new])
    ours = quality(scores)
    new_rows = NewRows(Estimate(ours, error), theirs)
    if has_collapsed(Estimate(max(ours, theirs or 0), error), facts.champion_auc):
        # New rows that follow a pattern of their own show a real change. Broken ones follow none.
        new_rows = replace(new_rows, alone=quality(refitted_scores(outcome, unseen.new, alone=True)))
    if champion_scores is None:
        return replace(facts, new_rows=new_rows)
    tested = np.searchsorted(unseen.new, unseen.tested)
    comparison = _compare(
        unseen.basis, labels.take(tested), scores[tested], champion_scores[unseen.tested], positive
    )
    return replace(facts, new_rows=new_rows, comparison=comparison)


def _on_same_folds(facts: Facts, outcome: Outcome, champion: Champion, source: Source, refit: bool) -> Facts:
    """Judge a change of settings or columns, where there are too few new rows."""
    recipe, problem = champion.recipe, outcome.problem
    other_recipe = recipe is not None and recipe != Recipe.of(outcome)
    if champion.same_settings and not other_recipe:
        return facts
    if recipe is None or not refit:
        return replace(facts, unpaired="The settings or columns have changed, but too few rows are new.")
    scores = outcome.chosen.probabilities
    try:
        theirs = scores_on_same_folds(problem, recipe, source) if other_recipe else scores
    except InputError as error:
        return replace(facts, unpaired=f"The champion's settings fail here: {error.public}")
    positive = outcome.model.classes.positive
    return replace(facts, comparison=_compare("folds", problem.judged_labels, scores, theirs, positive))


def _compare(basis: Basis, labels: Labels, ours: Floats, theirs: Floats, positive: int | None) -> Comparison:
    """Run DeLong's test for two classes, and a paired test on the rows' log losses for any number."""
    ranking = None
    if positive is not None:
        a, b = (placements(labels, p, positive) for p in (ours, theirs))
        ranking = PairedTest("AUC", a.auc, b.auc, a.against(b).p_value)
    losses = [-np.log(np.maximum(p[np.arange(len(labels)), labels.y], 1e-15)) for p in (ours, theirs)]
    challenger, champion = (float(np.average(loss, weights=labels.weights)) for loss in losses)
    z = z_score(challenger - champion, variance_of_mean(losses[0] - losses[1], labels) ** 0.5)
    log_loss = PairedTest("log loss", challenger, champion, float(2 * ndtr(-abs(z))))
    return Comparison(basis, len(labels), ranking, log_loss)


def _rates(outcome: Outcome, champion: Model, scores: Floats | None, new: Index) -> Iterator[Rate]:
    """Yield each class's rate in the latest period, in the new rows and in the whole table."""
    problem, classes, record = outcome.problem, outcome.model.classes, champion.record
    order = class_order(outcome.model, champion)
    old = np.setdiff1d(np.arange(len(problem.table_rows)), new, assume_unique=True)
    # A champion that counts all ages from one day mis-ages the rows of earlier months.
    mis_aged = problem.by_time and any(map(moves_with_the_clock, champion.variables))
    for where, rows, latest in _parts(problem, new):
        labels, recorded = problem.sample.labels.take(rows), None
        if record:
            recorded = (record.latest_rates if latest else record.rates)[order]
        elif latest and len(old):  # The rows that it knows stand in for the record that it lacks.
            recorded = problem.sample.labels.take(old).rates()
        elif mis_aged:
            continue
        predicted = None if scores is None else np.average(scores[rows], axis=0, weights=labels.weights)
        weights = np.ones(len(labels)) if labels.weights is None else labels.weights
        observed, n_effective = labels.rates(), weights.sum() ** 2 / (weights @ weights)
        for k in range(labels.n_classes) if classes.positive is None else [classes.positive]:
            known = [float(rates[k]) for rates in (observed, recorded, predicted) if rates is not None]
            # The largest variance among them, so that a class that has vanished still has an error.
            error = (max(rate * (1 - rate) for rate in known) / n_effective) ** 0.5
            yield Rate(
                f"The class {classes.labels[k]!r}",
                where,
                Estimate(known[0], float(error)),
                None if recorded is None else float(recorded[k]),
                None if predicted is None else float(predicted[k]),
            )


def _parts(problem: Problem, new: Index) -> Iterator[tuple[str, Index | slice, bool]]:
    """Yield rows in words, the rows, and whether they follow the champion's latest period."""
    latest = np.intersect1d(new, problem.latest_rows, assume_unique=True)
    if problem.timeline and len(latest) >= MIN_NEW_ROWS:
        yield f"the rows of {problem.timeline.describe(latest)}", latest, True
    if len(new) >= MIN_NEW_ROWS:
        yield "the new rows", new, True
    yield "the table", slice(None), False
