"""BinaryRF: the bit-set forest on the bins that the filter rated best."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats, Index
from brs.binning.table import Codes
from brs.binning.variables import Numeric, Variable, bin_ranges
from brs.models.bitset_forest import Bits, Forest, grow_forest
from brs.models.scorer import Findings, Fitting

Feature = tuple[int, int, int]  # A variable, and the first and last code at which the bit is set.


@dataclass(frozen=True)
class BinForest:
    features: Index  # A `Feature` per row.
    forest: Forest

    def logits(self, codes: Codes) -> Floats:
        return self.forest.logits(bits_of(self.features, codes))


def fit(fitting: Fitting) -> tuple[BinForest, Findings]:
    labels, settings = fitting.sample.labels, fitting.settings.binary_rf
    features = _best_features(fitting)
    bits = bits_of(features, fitting.sample.table.codes)
    grown = grow_forest(bits, labels, settings, fitting.rng)
    findings = grown.findings(bits, features[:, 0], labels) if fitting.settings.importance else Findings()
    return BinForest(features, grown.forest), findings


def bits_of(features: Index, codes: Codes) -> Bits:
    bits = np.empty((len(features), codes.shape[1]), np.bool_)
    for out, (variable, first, last) in zip(bits, features.tolist(), strict=True):
        np.less_equal(codes[variable] - np.uint16(first), last - first, out=out)  # Lower codes wrap around.
    return bits


def _best_features(fitting: Fitting) -> Index:
    """The best bins, without those that split the rows just as a better one does."""
    table, selection, settings = fitting.sample.table, fitting.selection, fitting.settings.binary_rf
    bins = [(v, *span) for v, variable in enumerate(table.variables) for span in bin_ranges(variable)]
    order = np.argsort(-selection.kept_ratios, kind="stable")
    distinct: dict[int, Feature] = {}
    wanted = settings.n_bins * (fitting.sample.labels.n_classes - 1)
    for own in (bins[i] for i in order[selection.kept_bins[order] | ~selection.kept_bins.any()]):
        features = [own, *(_beyond(own, table.variables[own[0]]) if settings.edges else ())]
        before = len(distinct)
        for feature, bits in zip(features, bits_of(np.array(features), table.codes), strict=True):
            distinct.setdefault(zlib.crc32(np.packbits(bits ^ bits[0]).data), feature)
        wanted -= len(distinct) > before
        if not wanted:
            break
    return np.array(list(distinct.values()))


def _beyond(own: Feature, variable: Variable) -> Iterator[Feature]:
    """For a bin of numbers: the bits "above its lower edge" and "above its upper edge"."""
    v, first, last = own
    if isinstance(variable, Numeric) and first > 0:
        yield from (
            (v, start, variable.n_ranges) for start in (first, last + 1) if start <= variable.n_ranges
        )
