"""From the ingested table to one target's problem: binarization, guards and folds."""

import zlib
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pyarrow as pa

from brs.arrays import Index
from brs.binning.calendar import Calendar
from brs.binning.customers import are_shops
from brs.binning.table import Binned, bin_table, no_usable_column
from brs.errors import InputError
from brs.sample import Labels, Sample
from brs.settings import Settings
from brs.tables.dates import day_of
from brs.tables.digests import Digests
from brs.tables.labels import UNLABELLED, Target
from brs.threads import Spread, stream_map
from brs.training.copies import find_copies, with_copies_grouped
from brs.training.folds import Fold, forward_folds, random_folds
from brs.training.guards import leaks
from brs.training.ingest import Ingested, Roles
from brs.training.timeline import Timeline


@dataclass(frozen=True)
class Problem:
    target: Target
    sample: Sample
    folds: tuple[Fold, ...]
    settings: Settings
    seed: int
    set_aside: dict[str, str]
    roles: Roles
    table_rows: Index  # Where the sample's rows are in the table that was read.
    keys: Digests | None  # Of each row's group or id.
    timeline: Timeline | None
    copies: Index | None  # A number per row that its copies share.
    calendar: Calendar
    day: date | None  # That the table describes, or its latest time.
    leaking: frozenset[str]  # The columns that were set aside as leaks.
    notices: tuple[str, ...]

    def rng(self, step: str, fold: Fold) -> np.random.Generator:
        """Random numbers for one step on one fold, whatever else is run and in whichever order."""
        return np.random.default_rng([self.seed, zlib.crc32(step.encode()), fold.number])

    @property
    def by_time(self) -> bool:
        return self.timeline is not None

    @cached_property
    def judged(self) -> Index | slice:
        """The rows that have out-of-fold scores: all, or with a time column the later ones."""
        return (
            np.sort(np.concatenate([fold.held_out for fold in self.folds])) if self.by_time else slice(None)
        )

    @cached_property
    def judged_labels(self) -> Labels:
        return self.sample.labels.take(self.judged)

    @cached_property
    def periods(self) -> Index:
        """Each row's period. Without a time column there is one."""
        timeline = self.timeline
        return timeline.periods(self.settings.folds) if timeline else np.zeros(len(self.table_rows), np.int64)

    @cached_property
    def latest_rows(self) -> Index:
        """The rows of the latest period, or without a time column all."""
        return np.flatnonzero(self.periods == self.periods.max())

    def among_judged(self, fold: Fold) -> Index:
        """Where a fold's held-out rows are among the out-of-fold scores."""
        return (
            fold.held_out if isinstance(self.judged, slice) else np.searchsorted(self.judged, fold.held_out)
        )


def binarize(ingested: Ingested, settings: Settings, *, guard: bool, spread: Spread = stream_map) -> Binned:
    """Code every column. No label is looked at, so all targets and folds share the result."""
    roles, groups = ingested.roles, ingested.groups
    if roles.group and groups is not None and are_shops(groups):
        groups = None
    with closing(ingested.spool) as spool:
        binned = bin_table(
            spool,
            roles.spooled,
            settings.binning,
            roles.categorical,
            roles.keep,
            calendar=ingested.calendar,
            drop_row_numbers=guard,
            groups=groups,
            spread=spread,
        )
    pa.default_memory_pool().release_unused()  # Training has no more use for Arrow.
    return binned


def pose(
    ingested: Ingested, binned: Binned, target: Target, settings: Settings, seed: int, *, guard: bool
) -> Problem:
    """Take the target's labelled rows, set leaking columns aside if asked to `guard`, and draw the folds."""
    labels = Labels(target.y, len(target.classes.labels), ingested.groups, ingested.weights)
    sample, rows = Sample(binned.table, labels), np.flatnonzero(target.y != UNLABELLED)
    if len(rows) < len(labels):
        sample = sample.take(rows=rows)
    suspects = leaks(sample, binned.late) if guard else {}
    kept = {v.name for v in sample.table.variables if ingested.roles.keep.issuperset(v.columns[:1])}
    set_aside = binned.set_aside | {name: why for name, why in suspects.items() if name not in kept}
    usable = np.flatnonzero([variable.name not in set_aside for variable in sample.table.variables])
    if not len(usable):
        raise no_usable_column(set_aside)
    leaking = frozenset(v.columns[0] for v in sample.table.variables if v.name in set_aside).difference(
        sample.table.variables[v].columns[0] for v in usable
    )
    if len(usable) < len(sample.table.variables):
        sample = sample.take(usable)
    notices = []
    calendar, timeline = ingested.calendar, ingested.timeline and ingested.timeline.take(rows)
    copies = find_copies(sample, timeline.steps if timeline and ingested.groups is not None else None)
    if copies is not None:
        sample = replace(sample, labels=with_copies_grouped(sample.labels, copies))
        notices.append(
            f"{len(copies) - copies.max() - 1:,} rows repeat another row, so each stays in one fold with its "
            "copies. Did a join fan out, or were rows oversampled?"
        )
    day = calendar.as_of if binned.day is None else day_of(binned.day)
    if timeline:
        folds = forward_folds(sample.labels, timeline, target, settings, seed, calendar.horizon, copies)
    else:
        _check_outcomes_are_known(day, calendar.horizon)
        folds = random_folds(sample.labels, target, settings, seed)
    return Problem(
        target,
        sample,
        folds,
        settings,
        seed,
        set_aside,
        ingested.roles,
        np.flatnonzero(ingested.labelled)[rows],
        ingested.keys if ingested.keys is None or len(rows) == len(labels) else ingested.keys[rows],
        timeline,
        copies,
        calendar,
        day,
        leaking,
        tuple(notices),
    )


def _check_outcomes_are_known(day: date | None, horizon: int | None) -> None:
    """Refuse a table without times whose one day is less than the horizon ago."""
    if not horizon:
        return
    if day is None:
        raise InputError("A horizon needs the day that each row describes. Give --time or --as-of.")
    if day > date.today() - timedelta(horizon):
        raise InputError(
            f"The table describes {day}, less than the horizon ago, so its outcomes are not known yet. "
            f"Train on a table of today-{horizon}d or earlier."
        )
