"""How rows are split for validation: at random, or so that later rows are scored by earlier ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Index
from brs.errors import InputError, as_cell, listing
from brs.sample import Labels
from brs.settings import Settings
from brs.tables.labels import Target
from brs.training.timeline import Timeline

CUSTOMER_PARTS = 3
MIN_TRAINING = 0.4  # Of the last period's training rows. A fold with fewer would understate the saved model.


@dataclass(frozen=True)
class Fold:
    number: int
    training: Index
    held_out: Index
    period: int | None = None  # With a time column: which of `Timeline.periods` the held-out rows are in.
    saved: bool = True  # Whether its models become part of the saved one.


def random_folds(labels: Labels, target: Target, settings: Settings, seed: int) -> tuple[Fold, ...]:
    rng = np.random.default_rng(seed)
    fold_of_row = labels.folds(settings.folds, rng)

    def fold(number: int) -> Fold:
        # All folds thin the classes alike, so calibration on held-out rows restores the true rates.
        others = np.flatnonzero(fold_of_row != number)
        training = others[labels.take(others).capped(settings.max_rows, rng)]
        return Fold(number, training, np.flatnonzero(fold_of_row == number))

    folds = tuple(map(fold, np.flatnonzero(np.bincount(fold_of_row)).tolist()))
    if len(folds) < 2:
        raise InputError(
            f"The rows of {target.name!r} cannot be split for validation: there are too few groups."
        )
    confined = {k for own in folds for k in np.flatnonzero(labels.take(own.training).counts() == 0)}
    if confined:
        names = as_cell(listing(target.classes.labels[k] for k in sorted(confined)))
        raise InputError(
            f"The class {names} of {target.name!r} is in too few groups to be both learnt and validated. "
            "Merge it with another, or blank its labels."
        )
    return folds


def forward_folds(
    labels: Labels,
    timeline: Timeline,
    target: Target,
    settings: Settings,
    seed: int,
    horizon: int | None = None,
    copies: Index | None = None,
) -> tuple[Fold, ...]:
    """Score each period by the earlier ones. The last fold learns from all, and is the one saved.

    With a `horizon`, a fold learns only outcomes that were known when its period began, as in real use.
    Without one, a customer's outcomes may overlap, so nobody is on both sides. Neither are `copies`.
    """
    rng = np.random.default_rng(seed)
    period = timeline.periods(settings.folds)
    drawn = np.zeros(len(labels), np.bool_)
    drawn[labels.capped(settings.max_rows, rng)] = True  # Once, so that all folds thin the classes alike.
    splits = [
        (np.flatnonzero(earlier & drawn), np.flatnonzero(held), now)
        for now in range(1, period.max() + 1)
        for earlier, held in _splits(
            period, now, timeline, horizon, copies if horizon else labels.groups, seed
        )
    ]
    splits = [split for split in splits if len(split[1]) and can_learn(labels.take(split[0]))]
    enough = MIN_TRAINING * max((len(training) for training, _, _ in splits), default=0)
    folds = [
        Fold(number, training, held_out, now, saved=False)
        for number, (training, held_out, now) in enumerate(s for s in splits if len(s[0]) >= enough)
    ]
    judged = labels.take(np.concatenate([np.empty(0, np.int64), *(fold.held_out for fold in folds)]))
    if not can_learn(judged):
        gap = f" at least {horizon:,} days later" if horizon else ""
        raise InputError(
            f"{target.name!r} cannot be validated by {timeline.name!r}: that needs two classes both in early "
            f"rows and in later ones{gap}, and the times are {timeline.describe()}. "
            "To split at random, give the column to --drop, and not to --time."
        )
    return (*folds, Fold(len(folds), np.flatnonzero(drawn), np.empty(0, np.int64)))


def can_learn(labels: Labels) -> bool:
    """Whether two classes have two rows each. A third may be one that appears only later."""
    return bool(np.count_nonzero(labels.counts() >= 2) >= 2)


def _splits(
    period: Index, now: int, timeline: Timeline, horizon: int | None, apart: Index | None, seed: int
) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.bool_]]]:
    """Yield the rows to learn from and to hold out for one period. Rows alike in `apart` stay on one side."""
    earlier, held = period < now, period == now
    if horizon:
        days = np.floor(timeline.times)
        earlier &= days + horizon <= days[held].min()
    if apart is None:
        yield earlier, held
        return
    parts = [held]
    if CUSTOMER_PARTS * np.isin(apart[earlier], apart[held]).sum() > earlier.sum():
        # Holding all out would leave too little to learn from. New and returning customers are drawn alike.
        part = np.random.default_rng(seed).permutation(apart.max() + 1)[apart] % CUSTOMER_PARTS
        # The latest period says most about the next, so all its parts get a turn.
        turns = range(CUSTOMER_PARTS) if now == period.max() else [now % CUSTOMER_PARTS]
        parts = [held & (part == turn) for turn in turns]
    for rows in parts:
        yield earlier & ~np.isin(apart, apart[rows]), rows
