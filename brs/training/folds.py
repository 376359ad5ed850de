"""How rows are split for validation: at random, or so that later rows are scored by earlier ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from brs.arrays import Floats, Index
from brs.errors import InputError, listing
from brs.sample import Labels
from brs.settings import Settings
from brs.tables.cells import fold as fold_case
from brs.tables.dates import DateOrder, read_days
from brs.tables.labels import Target
from brs.tables.numbers import spelled_numbers

RETURNING_PARTS = 3
_YEAR, _MONTH = r"(?P<year>(?:19|20)\d\d)", r"(?P<step>0?[1-9]|1[0-2])"
_PERIODS = (
    rf"{_YEAR}\.{_MONTH}",
    rf"{_MONTH}\.{_YEAR}",
    rf"{_YEAR}[-_ ]?[hqmw](?P<step>\d\d?)",
    rf"[hqmw](?P<step>\d\d?)[-_ /]{_YEAR}",
)


@dataclass(frozen=True)
class Fold:
    number: int
    training: Index
    held_out: Index
    period: str | None = None  # The held-out rows' times.
    saved: bool = True  # Whether its models become part of the saved one.


@dataclass(frozen=True)
class Timeline:
    name: str
    steps: Index  # Per row: the rank of its time among the distinct ones.
    written: list[str]  # Per step.

    @classmethod
    def of(cls, name: str, times: pa.DictionaryArray, order: DateOrder | None) -> "Timeline":
        words = fold_case(times.dictionary)
        numbers, days = _period_numbers(words, name), read_days(words, name, order)
        values = numbers if np.isnan(numbers).sum() <= np.isnan(days).sum() else days
        if np.isnan(values).any():
            odd = times.dictionary[np.isnan(values).argmax()].as_py()
            raise InputError(
                f"The time column {name!r} needs a date or a number in every labelled row, but holds "
                f"{repr(odd[:80]) if odd.strip() else 'a blank'}."
            )
        _, first, steps = np.unique(values, return_index=True, return_inverse=True)
        return cls(name, steps[times.indices.to_numpy()], times.dictionary.take(first).to_pylist())

    def take(self, rows: Index) -> "Timeline":
        return Timeline(self.name, self.steps[rows], self.written)

    def describe(self, rows: Index) -> str:
        first, last = (
            self.written[step].strip() for step in (self.steps[rows].min(), self.steps[rows].max())
        )
        return first if first == last else f"{first} to {last}"

    def periods(self, count: int) -> Index:
        """Each row's period, of up to `count` that are about equal in size. Equal times are never parted."""
        sizes = np.bincount(self.steps)
        present = sizes > 0
        middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
        period = np.cumsum(present) if present.sum() <= count else (middles * count).astype(np.int64)
        return np.searchsorted(np.unique(period[present]), period)[self.steps]


def _period_numbers(words: pa.Array, name: str) -> Floats:
    """Numbers that rise with time, also for periods such as 2026.3, 03.2026 and 2026-Q1."""
    text = pd.Series(words.to_pylist())
    for pattern in _PERIODS:
        parts = text.str.extract(f"^{pattern}$").astype(float)
        if parts.notna().all(axis=None):
            return np.asarray(100 * parts["year"] + parts["step"])
    year_last = text.str.fullmatch(r"(\d{1,2}|\d{3,4})(19|20)\d\d").all()
    if year_last and not text.str.match(r"(19|20)\d\d[01]").all():
        raise InputError(
            f"The time column {name!r} holds {text[0]!r}. Write dates year first, as 2026-12-31."
        )
    return spelled_numbers(words, ".")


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
        names = listing(target.classes.labels[k] for k in sorted(confined))
        raise InputError(
            f"The class {names} of {target.name!r} is in too few groups to be both learnt and validated. "
            "Merge it with another, or blank its labels."
        )
    return folds


def forward_folds(
    labels: Labels, timeline: Timeline, target: Target, settings: Settings, seed: int
) -> tuple[Fold, ...]:
    """Each period is scored by the earlier ones. The last fold learns from all, and is the one saved."""
    rng = np.random.default_rng(seed)
    period = timeline.periods(settings.folds + 1)
    drawn = np.zeros(len(labels), np.bool_)
    drawn[labels.capped(settings.max_rows, rng)] = True  # Once, so that all folds thin the classes alike.
    part = labels.folds(RETURNING_PARTS, rng)
    folds: list[Fold] = []
    for now in range(1, period.max() + 1):
        earlier, held = period < now, period == now
        if labels.groups is not None:
            # A returning customer is either learnt from or held out. Holding all out could leave nobody.
            returning = np.isin(labels.groups, labels.groups[earlier])
            held &= ~returning | (part == now % RETURNING_PARTS)
            earlier &= ~np.isin(labels.groups, labels.groups[held])
        training, held_out = np.flatnonzero(earlier & drawn), np.flatnonzero(held)
        if len(held_out) and labels.take(training).counts().min() >= 2:
            folds.append(Fold(len(folds), training, held_out, timeline.describe(held_out), saved=False))
    judged = labels.take(np.concatenate([np.empty(0, np.int64), *(fold.held_out for fold in folds)]))
    if np.count_nonzero(judged.counts() >= 2) < 2:
        raise InputError(
            f"{target.name!r} cannot be validated by {timeline.name!r}: that needs every class in early rows "
            f"and two in later ones, and the times are {timeline.describe(np.arange(len(labels)))}. "
            "To split at random, give the column to --drop instead of --time."
        )
    return (*folds, Fold(len(folds), np.flatnonzero(drawn), np.empty(0, np.int64)))
