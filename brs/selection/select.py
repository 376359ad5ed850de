"""The selection step, on one fold of a coded table."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.binning.matrix import BinLayout
from brs.sample import Sample
from brs.selection.filtering import mean_variance_filter
from brs.selection.pairs import NO_PAIRS, PAIR_BINS, find_pairs
from brs.settings import Settings


@dataclass(frozen=True)
class Selection:
    phi: float
    ratios: Floats  # Per bin of the whole table.
    ratings: Floats  # Per variable of the whole table.
    kept: Index  # Variables, best first.
    pairs: Index  # See `find_pairs`. Their variables are numbered within `kept`.
    kept_ratios: Floats  # Per bin of the kept variables and then of the pairs.
    kept_bins: NDArray[np.bool_]  # Likewise: the bins that passed the trimming and the filter.


def select(sample: Sample, rows: Index, settings: Settings, rng: np.random.Generator) -> Selection:
    """Rate every variable on `rows` alone, and choose those that the final models get."""
    layout = BinLayout.of(sample.table)
    matrix = layout.matrix(sample.table.codes, rows)
    untrimmed = matrix.sizes() >= settings.binning.min_bin_rows(len(rows))
    found = mean_variance_filter(
        matrix, sample.labels.take(rows), layout.bin_offsets, settings.selection, rng, untrimmed
    )
    own = settings.selection
    pairs = find_pairs(sample, rows, own.max_pairs, rng) if own.max_pairs else NO_PAIRS
    partners = pairs[:, :2].ravel()
    kept = np.concatenate([found.kept, partners[~np.isin(partners, found.kept)]])
    position = np.zeros(len(found.ratings), np.int64)
    position[kept] = np.arange(len(kept))
    bins = np.concatenate([np.arange(*layout.bin_offsets[v : v + 2]) for v in kept])
    joint = np.tile(PAIR_BINS, len(pairs))
    return Selection(
        found.phi,
        found.ratios,
        found.ratings,
        kept,
        np.hstack([position[pairs[:, :2]], pairs[:, 2:]]),
        np.append(found.ratios[bins], joint * found.ratios.max()),
        np.append(found.kept_bins[bins], joint),
    )
