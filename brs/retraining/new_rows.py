"""Choosing the rows on which a new model and the champion are compared."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Index
from brs.model import Model
from brs.retraining.facts import Basis
from brs.retraining.gate import MIN_NEW_ROWS
from brs.retraining.seen import Seen
from brs.sample import Labels
from brs.tables.digests import Digests
from brs.training.problem import Problem

APPENDED = 0.8  # With a smaller share of new customers among the changed rows, a table is a new snapshot.


@dataclass(frozen=True)
class Unseen:
    basis: Basis
    new: Index  # All rows that bring news.
    tested: Index  # Those of them on which neither model has an advantage, if there are enough.
    enough: bool = True


def unseen_periods(problem: Problem, champion: Model) -> Unseen | None:
    """Return all rows whose time lies outside the champion's, or None if that is not on record."""
    span, timeline = champion.record and champion.record.time_span, problem.timeline
    if not span or not timeline or span.in_days != timeline.in_days:
        return None
    return _of_periods(problem, ~span.holds(timeline.times))


def unseen_rows(problem: Problem, champion: Model, seen: Seen, contents: Digests) -> Unseen:
    """Return the rows that the champion's digests do not know."""
    labels, new = problem.sample.labels, seen.new_contents(contents)
    if problem.timeline and not (champion.record and champion.record.time_span):
        # The champion has no record of its times, but it saw the periods whose rows it mostly knows.
        steps = problem.timeline.steps
        known = np.flatnonzero(2 * np.bincount(steps, ~new) > np.bincount(steps))
        if (periods := _of_periods(problem, steps > known.max(initial=-1))).enough:
            return periods
    strangers = new if problem.keys is None else new & seen.new_keys(problem.keys)
    if not _are_enough(labels, new):
        return Unseen("new rows", np.flatnonzero(new), np.flatnonzero(new), enough=False)
    # In a new snapshot, the rows that have changed are the active customers, and so no fair sample.
    snapshot = not problem.timeline and strangers.sum() < APPENDED * new.sum()
    news = np.flatnonzero(new | snapshot)
    if _are_enough(labels, strangers):
        return Unseen("new rows", news, np.flatnonzero(strangers))
    return Unseen("changed rows", news, np.flatnonzero(new))


def _of_periods(problem: Problem, new: NDArray[np.bool_]) -> Unseen:
    rows = np.flatnonzero(new)
    return Unseen("periods", rows, rows, _are_enough(problem.sample.labels, new))


def _are_enough(labels: Labels, rows: NDArray[np.bool_]) -> bool:
    counts = np.bincount(labels.y[rows], minlength=labels.n_classes)
    return bool(min(counts.max(), counts.sum() - counts.max()) >= MIN_NEW_ROWS)
