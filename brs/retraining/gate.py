"""The promotion gate: whether a new model may take the champion's place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from brs.arrays import Floats
from brs.binning.calendar import Calendar
from brs.errors import InputError, listing
from brs.evaluation.comparison import ALPHA
from brs.evaluation.delong import auc_standard_error, placements, variance_of_mean, z_score
from brs.evaluation.metrics import auc
from brs.model import Model
from brs.report.wording import without_cells
from brs.retraining.refitting import refitted_scores
from brs.retraining.rescoring import Rescored, rescore
from brs.retraining.seen import Seen, content_digests
from brs.retraining.verdict import Duel, Verdict
from brs.sample import Labels
from brs.tables.labels import label_keys
from brs.tables.source import Source, match_columns
from brs.training.outcome import Outcome

MIN_NEW_ROWS = 20  # Both in the commonest class and outside it.
ABOVE_CHANCE_Z = 1.645
BY_HAND = "If the new model is the right one, use `brs promote`."
NOTHING_LEARNT = "The new model has learnt nothing: its validated AUC is within chance of 0.5."


@dataclass(frozen=True)
class Champion:
    version: int
    model: Model
    seen: Seen | None  # Versions that were registered with format 1 have none.


def training_rows(outcome: Outcome) -> Seen:
    table = outcome.problem.sample.table
    contents = content_digests(outcome.model, (table.codes[v] for v in outcome.used), table.n_rows)
    return Seen.of(contents, outcome.problem.keys)


def judge(
    outcome: Outcome,
    champion: Champion | None,
    source: Source,
    calendar: Calendar,
    dropped: Sequence[str] = (),
) -> Verdict:
    """`source` is the challenger's table, and `dropped` the columns that it was denied."""
    if champion is None:
        return _verdict(outcome, None, True, "There was no champion.")
    ours, theirs = (set(label_keys(model.classes.labels)) for model in (outcome.model, champion.model))
    if (len(ours) == 2) != (len(theirs) == 2):
        why = f"The classes are now {listing(outcome.model.classes.labels)}, which needs other score columns."
        return _verdict(outcome, champion.version, False, f"{why} {BY_HAND}")
    found = match_columns(champion.model.columns, source)
    if barred := [name for name in found if name in dropped]:
        return _verdict(
            outcome, champion.version, True, f"The champion uses {listing(barred)}, which the job drops."
        )
    if ours != theirs:
        return _by_own_figures(outcome, champion, "The classes have changed.")
    try:
        rescored = rescore(outcome, champion.model, source, calendar)
    except InputError as error:
        return _by_own_figures(
            outcome, champion, f"The champion cannot read this table: {without_cells(str(error))}"
        )
    if rescored.emptied:
        why = f"The champion relies on {listing(rescored.emptied)}, now mostly empty."
        verdict = _by_own_figures(outcome, champion, why)
    elif champion.seen is None:
        verdict = _by_own_figures(outcome, champion, "The champion has no record of its training rows.")
    else:
        verdict = _on_new_rows(outcome, champion.version, champion.seen, rescored)
    return replace(verdict, drift=rescored.drift)


def without_new_rows(outcome: Outcome, champion: int) -> Verdict:
    why = f"Version {champion} was trained on this very table, so there are no new rows to compare them on."
    return _verdict(outcome, champion, False, f"{why} {BY_HAND}")


def _verdict(
    outcome: Outcome, champion: int | None, passes: bool, why: str, duel: Duel | None = None
) -> Verdict:
    learnt = outcome.learnt_something
    return Verdict(champion, passes and learnt, why if learnt else NOTHING_LEARNT, duel)


def _on_new_rows(outcome: Outcome, version: int, seen: Seen, rescored: Rescored) -> Verdict:
    problem, positive = outcome.problem, outcome.model.classes.positive
    new = seen.new_contents(rescored.contents, grouped=problem.keys is not None)
    strangers = new if problem.keys is None else new & seen.new_keys(problem.keys)
    # Changed rows of known customers count only where the champion would otherwise stay unopposed.
    fair = _enough(problem.sample.labels, strangers)
    if not fair and not _enough(problem.sample.labels, new):
        why = (
            f"Only {np.count_nonzero(new):,} rows are new to version {version}, too few to tell: "
            f"it takes {MIN_NEW_ROWS} in the commonest class and {MIN_NEW_ROWS} outside it. {BY_HAND}"
        )
        return _verdict(outcome, version, False, why)
    rows = np.flatnonzero(strangers if fair else new)
    labels = problem.sample.labels.take(rows)
    ours = refitted_scores(outcome, rows) if problem.by_time else outcome.chosen.probabilities[rows]
    duel = _duel(labels, ours, rescored.probabilities[rows], positive)
    kind = "rows that neither was fitted on" if fair else "new or changed rows, mostly of known customers"
    figures = (
        f"On {duel.n_rows:,} {kind}, the new model's {duel.measure} is {duel.challenger:.4f} "
        f"and version {version}'s is {duel.champion:.4f} (p = {duel.p_value:.2g})"
    )
    significant = duel.p_value < ALPHA
    if significant and not duel.ahead:
        return _verdict(outcome, version, False, f"{figures}: it is worse.", duel)
    margin = ABOVE_CHANCE_Z * auc_standard_error(labels, ours, positive)
    if auc(labels.y, ours, positive, labels.weights) - 0.5 <= margin:
        return _verdict(outcome, version, False, f"{figures}: it does not beat chance there.", duel)
    conclusion = "it is better" if significant else "it is fresher, and not shown to be worse"
    return _verdict(outcome, version, True, f"{figures}: {conclusion}.", duel)


def _enough(labels: Labels, rows: NDArray[np.bool_]) -> bool:
    counts = np.bincount(labels.y[rows], minlength=labels.n_classes)
    return bool(min(counts.max(), counts.sum() - counts.max()) >= MIN_NEW_ROWS)


def _duel(labels: Labels, ours: Floats, theirs: Floats, positive: int | None) -> Duel:
    """DeLong's test for two classes, and for more a paired test on the rows' log losses."""
    if positive is not None:
        a, b = (placements(labels, p, positive) for p in (ours, theirs))
        return Duel(len(labels), "AUC", a.auc, b.auc, a.against(b).p_value)
    losses = [-np.log(np.maximum(p[np.arange(len(labels)), labels.y], 1e-15)) for p in (ours, theirs)]
    challenger, champion = (float(np.average(own, weights=labels.weights)) for own in losses)
    z = z_score(challenger - champion, variance_of_mean(losses[0] - losses[1], labels) ** 0.5)
    return Duel(len(labels), "log loss", challenger, champion, float(2 * ndtr(-abs(z))))


def _by_own_figures(outcome: Outcome, champion: Champion, why: str) -> Verdict:
    """Where they cannot meet on the same rows: a broken export must not bring in a weaker model."""
    ours, theirs = outcome.model.validated_auc, champion.model.validated_auc
    passes = ours >= theirs - 2 * outcome.auc_error
    return _verdict(
        outcome,
        champion.version,
        passes,
        f"{why} So their validated AUCs decide: the new model's {ours:.4f} is "
        f"{'not ' if passes else ''}clearly below version {champion.version}'s {theirs:.4f}.",
    )
