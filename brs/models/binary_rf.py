"""BinaryRF: the bit-set forest on the bins that the filter rated best."""

from dataclasses import dataclass

import numpy as np

from brs.binning.matrix import Floats
from brs.binning.table import Codes, Index
from brs.binning.variables import bin_ranges
from brs.models.bitset_forest import Bits, Forest, grow_forest
from brs.models.scorer import Findings, Fitting


@dataclass(frozen=True)
class BinForest:
    features: Index  # Per bit: a variable, and the first and last code at which the bit is set.
    forest: Forest

    def logits(self, codes: Codes) -> Floats:
        return self.forest.logits(bits_of(self.features, codes))


def bits_of(features: Index, codes: Codes) -> Bits:
    bits = np.empty((len(features), codes.shape[1]), np.bool_)
    for out, (variable, first, last) in zip(bits, features.tolist(), strict=True):
        np.less_equal(codes[variable] - np.uint16(first), last - first, out=out)  # Lower codes wrap around.
    return bits


def best_bins(fitting: Fitting) -> Index:
    table, selection = fitting.sample.table, fitting.selection
    ranges = np.array(
        [(v, *span) for v, variable in enumerate(table.variables) for span in bin_ranges(variable)]
    )
    order = np.argsort(-selection.kept_ratios, kind="stable")
    count = fitting.settings.binary_rf.n_bins * (fitting.sample.labels.n_classes - 1)
    return ranges[order[selection.kept_bins[order]][:count] if selection.kept_bins.any() else order[:count]]


def fit(fitting: Fitting) -> tuple[BinForest, Findings]:
    labels, settings = fitting.sample.labels, fitting.settings.binary_rf
    features = best_bins(fitting)
    bits = bits_of(features, fitting.sample.table.codes)
    grown = grow_forest(bits, labels, settings, fitting.rng)
    findings = grown.findings(bits, features[:, 0], labels) if fitting.settings.importance else Findings()
    return BinForest(features, grown.forest), findings
