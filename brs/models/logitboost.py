"""LogitBoost: Newton boosting of trees on the logistic loss, by XGBoost."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xgboost as xgb

from brs.binning.matrix import Floats
from brs.binning.table import Codes
from brs.binning.variables import Categorical, bin_of_code
from brs.models.encodings import Encoded, Encoding, TargetEncoder, Values, encode
from brs.models.scorer import Findings, Fitting, per_class
from brs.sample import Labels, Sample
from brs.settings import BoostSettings
from brs.threads import parallel_map

HELD_OUT = 0.15
MIN_ROWS_TO_HOLD_OUT = 5  # Of the second commonest class.
ROUNDS_WITHOUT_HOLDOUT = 50


@dataclass(frozen=True)
class Boosted:
    encoding: Encoding
    boosters: tuple[bytes, ...]  # In XGBoost's own UBJSON format.

    def logits(self, codes: Codes) -> Floats:
        values = np.ascontiguousarray(self.encoding.apply(codes).T)
        margins = [per_class(b.inplace_predict(values, predict_type="margin")) for b in self._loaded]
        return sum(margins[1:], margins[0]) / len(margins)

    @cached_property
    def _loaded(self) -> list[xgb.Booster]:
        return [xgb.Booster({"nthread": 1}, model_file=bytearray(raw)) for raw in self.boosters]


def fit(fitting: Fitting) -> tuple[Boosted, Findings]:
    return boost(fitting.sample, fitting.settings.logitboost, fitting.rng), Findings()


def boost(sample: Sample, settings: BoostSettings, rng: np.random.Generator) -> Boosted:
    def fit_one(unit: tuple[int, np.random.Generator]) -> bytes:
        return _train(values, sample.labels, unit[0], settings, unit[1])

    encoding, values = encode(_columns(sample, settings, rng), sample.table.codes)
    units = zip(sorted(settings.depths, reverse=True), rng.spawn(len(settings.depths)), strict=True)
    return Boosted(encoding, tuple(parallel_map(fit_one, units)))


def _columns(sample: Sample, settings: BoostSettings, rng: np.random.Generator) -> list[Encoded]:
    encoder = TargetEncoder(sample, rng)
    columns = []
    for v, variable in enumerate(sample.table.variables):
        # A category's codes are in order of frequency, so they are its frequency encoding too.
        index = bin_of_code(variable) if settings.inputs == "bins" else np.arange(variable.n_codes)
        columns.append(Encoded(v, np.where(index, index, np.nan)))
        if settings.inputs == "encodings" and isinstance(variable, Categorical) and variable.n_codes > 5:
            columns += encoder.columns(v)
    return columns


def _train(
    values: Values, labels: Labels, depth: int, settings: BoostSettings, rng: np.random.Generator
) -> bytes:
    log_prior = np.log(labels.prior())
    parameters: dict[str, Any] = {
        "tree_method": "hist",
        "nthread": 1,
        "seed": int(rng.integers(2**31)),
        "max_depth": depth,
        "eta": settings.learning_rate,
        "colsample_bynode": max(settings.column_share, min(3 / len(values), 1.0)),
        "lambda": settings.l2,
        "min_child_weight": min(1.0, len(labels) / 200),
    }
    if labels.n_classes == 2:
        parameters |= {"objective": "binary:logistic", "base_score": float(labels.prior()[1])}
    else:
        parameters |= {
            "objective": "multi:softprob",
            "num_class": labels.n_classes,
            "base_score": (log_prior - log_prior.mean()).tolist(),
            "eta": min(2 * settings.learning_rate, 1.0),
        }
    held = labels.positions(rng) < HELD_OUT
    if np.sort(labels.take(np.flatnonzero(held)).counts())[-2] < MIN_ROWS_TO_HOLD_OUT or held.all():
        training = xgb.QuantileDMatrix(values.T, labels.y, nthread=1)
        return bytes(
            xgb.train(parameters, training, min(ROUNDS_WITHOUT_HOLDOUT, settings.max_rounds)).save_raw()
        )
    training = xgb.QuantileDMatrix(values.T[~held], labels.y[~held], nthread=1)
    watched = xgb.DMatrix(values.T[held], labels.y[held], nthread=1)
    booster = xgb.train(
        parameters,
        training,
        settings.max_rounds,
        evals=[(watched, "held")],
        early_stopping_rounds=max(round(1.5 / parameters["eta"]), 5),
        verbose_eval=False,
    )
    return bytes(booster[: booster.best_iteration + 1].save_raw())
