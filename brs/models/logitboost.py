"""LogitBoost: Newton boosting of trees on the logistic loss, by XGBoost."""

from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats
from brs.binning.table import Codes
from brs.binning.variables import Categorical, bin_of_code
from brs.models.booster_trees import convert
from brs.models.encodings import Encoded, Encoding, TargetEncoder, encode
from brs.models.scorer import Findings, Fitting, per_class
from brs.models.tree_scoring import Trees
from brs.sample import Sample
from brs.settings import BoostSettings


@dataclass(frozen=True)
class Boosted:
    ranks: Encoding
    trees: Trees
    base: Floats
    booster: bytes  # The same trees in XGBoost's UBJSON format, for its own tools, on the columns below.
    columns: Encoding

    def logits(self, codes: Codes) -> Floats:
        return per_class(self.trees.sums(self.ranks.apply(codes)) + self.base)


def fit(fitting: Fitting) -> tuple[Boosted, Findings]:
    return boost(fitting.sample, fitting.settings.logitboost, fitting.rng)


def boost(sample: Sample, settings: BoostSettings, rng: np.random.Generator) -> tuple[Boosted, Findings]:
    from brs.models.booster_training import train  # Scoring has no need of XGBoost.

    encoding, values = encode(_columns(sample, settings, rng), sample.table.codes)
    booster, base, chosen = train(values.T, sample.labels, settings, rng)
    ranks, trees = convert(booster.save_raw("json"), encoding)
    return Boosted(ranks, trees, base, bytes(booster.save_raw("ubj")), encoding), Findings(chosen)


def _columns(sample: Sample, settings: BoostSettings, rng: np.random.Generator) -> list[Encoded]:
    encoder = TargetEncoder(sample, rng)
    coded, columns = encoder.coded_categories(), []
    for v, variable in enumerate(sample.table.variables):
        # A category's codes are in order of frequency, so they are its frequency encoding too.
        index = bin_of_code(variable) if settings.inputs == "bins" else np.arange(variable.n_codes)
        columns.append(Encoded(v, np.where(index, index, np.nan)))
        if settings.inputs == "encodings" and (
            v in coded or (isinstance(variable, Categorical) and variable.n_codes > 5)
        ):
            columns += encoder.columns(v)
    return columns
