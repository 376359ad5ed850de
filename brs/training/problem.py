"""From the ingested table to one target's problem: binarization, guards and folds."""

import zlib
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from brs.arrays import Index
from brs.binning.calendar import Calendar
from brs.binning.table import Binned, bin_table, no_usable_column
from brs.sample import Labels, Sample
from brs.settings import Settings
from brs.tables.dates import DateOrder
from brs.tables.digests import Digests
from brs.tables.labels import UNLABELLED, Target
from brs.threads import Spread, stream_map
from brs.training.folds import Fold, Timeline, forward_folds, random_folds
from brs.training.guards import leaks
from brs.training.ingest import Ingested


@dataclass(frozen=True)
class Problem:
    target: Target
    sample: Sample
    folds: tuple[Fold, ...]
    settings: Settings
    seed: int
    set_aside: dict[str, str]
    id_column: str | None
    table_rows: Index  # Where the sample's rows are in the table that was read.
    keys: Digests | None  # Of each row's group or id.

    def rng(self, step: str, fold: Fold) -> np.random.Generator:
        """Random numbers for one step on one fold, whatever else is run and in whichever order."""
        return np.random.default_rng([self.seed, zlib.crc32(step.encode()), fold.number])

    @property
    def by_time(self) -> bool:
        return not self.folds[0].saved

    @cached_property
    def judged(self) -> Index | slice:
        """The rows that have out-of-fold scores: all, or with a time column the later ones."""
        return (
            np.sort(np.concatenate([fold.held_out for fold in self.folds])) if self.by_time else slice(None)
        )

    @cached_property
    def judged_labels(self) -> Labels:
        return self.sample.labels.take(self.judged)

    def among_judged(self, fold: Fold) -> Index:
        """Where a fold's held-out rows are among the out-of-fold scores."""
        return (
            fold.held_out if isinstance(self.judged, slice) else np.searchsorted(self.judged, fold.held_out)
        )


def binarize(
    ingested: Ingested, settings: Settings, calendar: Calendar, *, guard: bool, spread: Spread = stream_map
) -> Binned:
    """Code every column. No label is looked at, so all targets and folds share the result."""
    roles = ingested.roles
    with closing(ingested.spool) as spool:
        binned = bin_table(
            spool,
            roles.features,
            settings.binning,
            roles.categorical,
            roles.keep,
            calendar=calendar,
            drop_row_numbers=guard,
            spread=spread,
        )
    pa.default_memory_pool().release_unused()  # Training has no more use for Arrow.
    return binned


def pose(
    ingested: Ingested,
    binned: Binned,
    target: Target,
    settings: Settings,
    seed: int,
    *,
    guard: bool,
    date_order: DateOrder | None = None,
) -> Problem:
    """Take the target's labelled rows, set leaking columns aside if asked to `guard`, and draw the folds."""
    labels = Labels(target.y, len(target.classes.labels), ingested.groups, ingested.weights)
    sample, rows = Sample(binned.table, labels), np.flatnonzero(target.y != UNLABELLED)
    if len(rows) < len(labels):
        sample = sample.take(rows=rows)
    suspects = leaks(sample) if guard else {}
    kept = {v.name for v in sample.table.variables if ingested.roles.keep.issuperset(v.columns[:1])}
    set_aside = binned.set_aside | {name: why for name, why in suspects.items() if name not in kept}
    usable = np.flatnonzero([variable.name not in set_aside for variable in sample.table.variables])
    if not len(usable):
        raise no_usable_column(set_aside)
    if len(usable) < len(sample.table.variables):
        sample = sample.take(usable)
    if ingested.roles.time:
        timeline = Timeline.of(ingested.roles.time, ingested.times, date_order).take(rows)
        folds = forward_folds(sample.labels, timeline, target, settings, seed)
    else:
        folds = random_folds(sample.labels, target, settings, seed)
    table_rows = np.flatnonzero(ingested.labelled)[rows]
    keys = ingested.keys if ingested.keys is None or len(rows) == len(labels) else ingested.keys[rows]
    return Problem(target, sample, folds, settings, seed, set_aside, ingested.roles.id, table_rows, keys)
