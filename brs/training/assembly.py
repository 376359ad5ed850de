"""From a validated candidate to the model that is saved."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from brs.arrays import Floats, Index
from brs.binning.dated import Dated, witness
from brs.binning.variables import MISSING
from brs.evaluation.drift import bin_counts, score_counts
from brs.evaluation.metrics import Ranking
from brs.evaluation.profit import Campaign, Stakes, plan_campaign
from brs.explain.contributions import Explainer
from brs.model import Bag, Baseline, Model
from brs.models.scorer import probabilities_of
from brs.models.stack import Stack
from brs.selection.select import Selection
from brs.training.problem import Problem
from brs.training.record import Record, TimeSpan, content_digests
from brs.training.validation import Candidate

BASELINE_ROWS = 200_000
CENTRING_ROWS = 2048


def assemble(
    problem: Problem, used: Index, candidate: Candidate, stakes: Stakes | None
) -> tuple[Model, Campaign | None]:
    """Build the model from the `used` variables, in that order."""
    table, classes = problem.sample.table, problem.target.classes
    position = np.zeros(len(table.variables), np.int64)
    position[used] = np.arange(len(used))

    def saved(bag: Bag) -> Bag:
        models = (model for model, fold in zip(bag.folds, problem.folds, strict=True) if fold.saved)
        return Bag(bag.name, tuple(replace(model, variables=position[model.variables]) for model in models))

    voting, labels = np.flatnonzero(candidate.stack.weights), problem.judged_labels
    probabilities = probabilities_of(candidate.stack.combine([member.logits for member in candidate.members]))
    edges, campaign = np.empty(0), None
    if classes.positive is not None:
        scores = probabilities[:, classes.positive]
        edges = np.quantile(scores, np.arange(1, 10) / 10, method="inverted_cdf", weights=labels.weights)
        if stakes:
            campaign = plan_campaign(Ranking(labels.y == classes.positive, scores, labels.weights), stakes)
    model = Model(
        target=problem.target.name,
        kind=candidate.name,
        classes=classes,
        variables=tuple(table.variables[v] for v in used),
        missing_shares=np.array(
            [np.average(table.codes[v] == MISSING, weights=problem.sample.labels.weights) for v in used]
        ),
        bags=tuple(saved(candidate.members[i].bag) for i in voting),
        stack=Stack(candidate.stack.weights[voting], candidate.stack.intercept),
        decile_edges=edges,
        id_column=problem.roles.id,
        validated_auc=candidate.metrics.auc,
        contact_above=campaign.cutoff if campaign else None,
        record=_record(problem, used),
    )

    def bins(rows: Index) -> Floats:
        some = problem.sample.take(used, rows[_spread_rows(len(rows), BASELINE_ROWS)])
        return bin_counts(model, some.table.codes, some.labels.weights)

    baseline = Baseline(
        bins(np.arange(table.n_rows)),
        score_counts(model, probabilities, labels.weights),
        latest_bins=bins(problem.latest_rows) if problem.by_time else None,
    )
    return replace(model, baseline=baseline), campaign


def centred(problem: Problem, used: Index, model: Model) -> Model:
    """The model with its columns' mean contributions on real rows, where they move together."""
    if model.classes.positive is None or model.baseline is None:
        return model
    rows = _spread_rows(problem.sample.table.n_rows, CENTRING_ROWS)
    some = problem.sample.take(used, rows)
    codes = some.table.codes
    found = Explainer(model).contributions(codes, model.probabilities(codes), np.ones(len(rows), np.int64))
    means = np.average(found, axis=0, weights=some.labels.weights)
    return replace(model, baseline=replace(model.baseline, contributions=means))


def mean_ratings(selections: Sequence[Selection]) -> Floats:
    return np.mean([selection.ratings for selection in selections], axis=0)


def used_variables(problem: Problem, selections: Sequence[Selection]) -> Index:
    """Return the variables that any saved fold kept, best-rated first.

    Any age brings along the one that shows which day a table describes.
    """
    pairs, variables = zip(selections, problem.folds, strict=True), problem.sample.table.variables
    kept = np.unique(np.concatenate([selection.kept for selection, fold in pairs if fold.saved]))
    has_ages = any(isinstance(v := variables[i], Dated) and v.measure == "age" for i in kept)
    if has_ages and (shown := witness(variables)):
        kept = np.union1d(kept, [i for i, variable in enumerate(variables) if variable is shown])
    return kept[np.argsort(-mean_ratings(selections)[kept], kind="stable")]


def _record(problem: Problem, used: Index) -> Record:
    table, labels, timeline = problem.sample.table, problem.sample.labels, problem.timeline
    digests = content_digests(
        (table.variables[v] for v in used), (table.codes[v] for v in used), table.n_rows
    )
    if problem.copies is not None:
        digests = digests[np.unique(problem.copies, return_index=True)[1]]
    span, horizon = None, problem.calendar.horizon
    if timeline:
        span = TimeSpan(
            timeline.name,
            float(timeline.times.min()),
            float(timeline.times.max()),
            timeline.in_days,
            horizon and horizon + problem.calendar.lead,
        )
    return Record(
        np.sort(digests.astype(np.uint32)), labels.rates(), labels.take(problem.latest_rows).rates(), span
    )


def _spread_rows(n_rows: int, count: int) -> Index:
    rng = np.random.default_rng(0)
    return np.sort(rng.choice(n_rows, min(n_rows, count), replace=False, shuffle=False))
