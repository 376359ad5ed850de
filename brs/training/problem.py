"""From the ingested table to one target's problem: binarization, guards and folds."""

import zlib
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from brs.arrays import Index
from brs.binning.table import Binned, bin_table, no_usable_column
from brs.errors import InputError, listing
from brs.sample import Labels, Sample
from brs.settings import Settings
from brs.tables.labels import UNLABELLED, Target
from brs.training.guards import leaks
from brs.training.ingest import Ingested


@dataclass(frozen=True)
class Fold:
    number: int
    training: Index
    held_out: Index


@dataclass(frozen=True)
class Problem:
    target: Target
    sample: Sample
    folds: tuple[Fold, ...]
    settings: Settings
    seed: int
    set_aside: dict[str, str]
    id_column: str | None

    def rng(self, step: str, fold: Fold) -> np.random.Generator:
        """Random numbers for one step on one fold, whatever else is run and in whichever order."""
        return np.random.default_rng([self.seed, zlib.crc32(step.encode()), fold.number])


def binarize(ingested: Ingested, settings: Settings) -> Binned:
    """Code every column. No label is looked at, so all targets and folds share the result."""
    roles = ingested.roles
    with closing(ingested.spool) as spool:
        binned = bin_table(spool, roles.features, settings.binning, roles.categorical, roles.keep)
    pa.default_memory_pool().release_unused()  # Training has no more use for Arrow.
    return binned


def pose(
    ingested: Ingested, binned: Binned, target: Target, settings: Settings, seed: int, *, guard: bool
) -> Problem:
    """Take the target's labelled rows, set leaking columns aside if asked to `guard`, and draw the folds."""
    sample = Sample(binned.table, Labels(target.y, len(target.classes.labels), ingested.groups))
    if (target.y == UNLABELLED).any():
        sample = sample.take(rows=np.flatnonzero(target.y != UNLABELLED))
    set_aside = dict(binned.set_aside)
    if guard:
        suspects = leaks(sample) | dict.fromkeys(binned.identifiers, "a row number or an id")
        set_aside |= {name: why for name, why in suspects.items() if name not in ingested.roles.keep}
    usable = np.flatnonzero([variable.name not in set_aside for variable in sample.table.variables])
    if not len(usable):
        raise no_usable_column(set_aside)
    if len(usable) < len(sample.table.variables):
        sample = sample.take(usable)
    rng = np.random.default_rng(seed)
    fold_of_row = sample.labels.folds(settings.folds, rng)

    def fold(number: int) -> Fold:
        # All folds thin the classes alike, so calibration on held-out rows restores the true rates.
        others = np.flatnonzero(fold_of_row != number)
        training = others[sample.labels.take(others).capped(settings.max_rows, rng)]
        return Fold(number, training, np.flatnonzero(fold_of_row == number))

    folds = tuple(map(fold, np.flatnonzero(np.bincount(fold_of_row)).tolist()))
    if len(folds) < 2:
        raise InputError(
            f"The rows of {target.name!r} cannot be split for validation: there are too few groups."
        )
    confined = {k for own in folds for k in np.flatnonzero(sample.labels.take(own.training).counts() == 0)}
    if confined:
        names = listing(target.classes.labels[k] for k in sorted(confined))
        raise InputError(
            f"The class {names} of {target.name!r} is in too few groups to be both learnt and validated. "
            "Merge it with another, or blank its labels."
        )
    return Problem(target, sample, folds, settings, seed, set_aside, ingested.roles.id)
