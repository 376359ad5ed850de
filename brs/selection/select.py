"""The selection step, on one fold of a coded table."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.binning.matrix import BinLayout, Floats
from brs.binning.table import Index
from brs.sample import Sample
from brs.selection.filtering import mean_variance_filter
from brs.settings import Settings


@dataclass(frozen=True)
class Selection:
    phi: float
    ratios: Floats  # Per bin of the whole table.
    ratings: Floats  # Per variable of the whole table.
    kept: Index  # Variables, best first.
    kept_ratios: Floats  # Per bin of the kept variables, in their order.
    kept_bins: NDArray[np.bool_]  # Likewise: the bins that passed the trimming and the filter.


def select(sample: Sample, rows: Index, settings: Settings, rng: np.random.Generator) -> Selection:
    """Rate every variable on `rows` alone, and choose those that the final models get."""
    layout = BinLayout.of(sample.table)
    matrix = layout.matrix(sample.table.codes, rows)
    untrimmed = matrix.sizes() >= settings.binning.min_bin_rows(len(rows))
    found = mean_variance_filter(
        matrix, sample.labels.take(rows), layout.bin_offsets, settings.selection, rng, untrimmed
    )
    bins = np.concatenate([np.arange(*layout.bin_offsets[v : v + 2]) for v in found.kept])
    return Selection(
        found.phi, found.ratios, found.ratings, found.kept, found.ratios[bins], found.kept_bins[bins]
    )
