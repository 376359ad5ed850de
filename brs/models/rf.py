"""The random forest, ordinary or balanced, on the bins' indices."""

from dataclasses import dataclass

from brs.arrays import Floats
from brs.binning.table import Codes
from brs.binning.variables import bin_of_code
from brs.models.encodings import Encoded, Encoding, encode
from brs.models.scorer import Findings, Fitting
from brs.models.threshold_forest import ThresholdForest, grow_forest


@dataclass(frozen=True)
class IndexForest:
    encoding: Encoding
    forest: ThresholdForest

    def logits(self, codes: Codes) -> Floats:
        return self.forest.logits(self.encoding.apply(codes))


def fit(fitting: Fitting) -> tuple[IndexForest, Findings]:
    table, settings = fitting.sample.table, fitting.settings
    columns = [Encoded(v, bin_of_code(variable).astype(float)) for v, variable in enumerate(table.variables)]
    encoding, values = encode(columns, table.codes)
    forest, findings = grow_forest(
        values, fitting.sample.labels, settings.rf, fitting.rng, importance=settings.importance
    )
    return IndexForest(encoding, forest), findings
