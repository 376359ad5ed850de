"""Training one XGBoost booster, with its depth and length chosen by quick pilots inside the training rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xgboost as xgb
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.sample import Labels
from brs.settings import BoostSettings

HELD_OUT = 0.25
ENOUGH_HELD_OUT = 300  # Rows outside the commonest class. With fewer, pilots run on more parts.
MIN_HELD_OUT = 5
PILOT_SPEED = 4  # A pilot's steps are this much longer than the final booster's.
PATIENCE = 1.5  # Lengths are rounds times step size.
MORE_DATA = 1.15  # The final booster sees more rows than a pilot, and can go further.
LONG_WAY = 14.0
UNFINISHED = 1.5  # How much further than a pilot that was still learning.
PILOT_ROWS = 50_000
LENGTH_WITHOUT_PILOT = 3.0


@dataclass(frozen=True)
class Pilot:
    loss: float  # The best on the held-out rows,
    length: float  # and how far boosting had gone by then.
    finished: bool


class Trial:
    """Quick boosters on most of the rows, stopped by the loss on the others."""

    def __init__(
        self,
        x: NDArray[np.float32],
        labels: Labels,
        rows: Index,
        held: Index,
        parameters: dict[str, Any],
    ) -> None:
        y, w = labels.y, None if labels.weights is None else labels.weights_within_classes()
        self._training = xgb.QuantileDMatrix(
            x[rows], y[rows], weight=None if w is None else w[rows], nthread=1, max_bin=parameters["max_bin"]
        )
        self._watched = xgb.DMatrix(x[held], y[held], weight=None if w is None else w[held], nthread=1)
        self._parameters = parameters | {"eta": _pilot_step(parameters)}

    def pilot(self, depth: int, limit: float) -> Pilot:
        eta = self._parameters["eta"]
        rounds, patience = math.ceil(limit / eta), max(round(PATIENCE / eta), 5)
        booster = xgb.train(
            self._parameters | {"max_depth": depth},
            self._training,
            rounds,
            evals=[(self._watched, "held")],
            early_stopping_rounds=patience,
            verbose_eval=False,
        )
        return Pilot(
            booster.best_score, (booster.best_iteration + 1) * eta, booster.num_boosted_rounds() < rounds
        )

    def choose(self, depths: Sequence[int], limit: float) -> tuple[int, Pilot]:
        """Shallow trees, unless they are still learning after a long way and deeper ones get further."""
        depth, best = depths[0], self.pilot(depths[0], min(LONG_WAY, limit) if depths[1:] else limit)
        if best.finished or not depths[1:]:
            return depth, best
        pilots = {deeper: self.pilot(deeper, limit) for deeper in depths[1:]}
        deeper = min(pilots, key=lambda key: pilots[key].loss)
        if pilots[deeper].loss < best.loss:
            return deeper, pilots[deeper]
        return depth, replace(best, length=UNFINISHED * best.length)


def train(
    x: NDArray[np.float32], labels: Labels, settings: BoostSettings, rng: np.random.Generator
) -> tuple[xgb.Booster, Floats, dict[str, object]]:
    """The booster on all of `x` (rows, columns), its base log-odds, and what the pilots chose."""
    log_prior, binary = np.log(labels.prior()), labels.n_classes == 2
    base = np.diff(log_prior) if binary else log_prior - log_prior.mean()
    share = max(settings.column_share, min(4 / x.shape[1], 1.0))
    parameters: dict[str, Any] = {
        "tree_method": "hist",
        "nthread": 1,
        "seed": int(rng.integers(2**31)),
        "max_bin": settings.max_bin,
        "eta": min(settings.learning_rate * (1 if binary else 3), 1.0),
        "subsample": 0.8,
        "colsample_bytree": math.sqrt(share),
        "colsample_bynode": math.sqrt(share),
        "lambda": settings.l2 if binary else settings.l2 / 3,
        "min_child_weight": min(1.0, len(labels) / 200),
        "objective": "binary:logistic" if binary else "multi:softprob",
        "base_score": float(labels.prior()[1]) if binary else base.tolist(),
    } | ({} if binary else {"num_class": labels.n_classes})
    depth, length = settings.depths[0], LENGTH_WITHOUT_PILOT
    rows = (
        np.flatnonzero(labels.positions(rng) * len(labels) < PILOT_ROWS)
        if len(labels) > PILOT_ROWS
        else np.arange(len(labels))
    )
    if parts := _held_out(labels.take(rows), rng):
        limit = settings.max_rounds * _pilot_step(parameters)
        trials = (Trial(x, labels, rows[~held], rows[held], parameters) for held in parts)
        depth, first = next(trials).choose(settings.depths, limit)
        lengths = [first.length, *(trial.pilot(depth, limit).length for trial in trials)]
        length = MORE_DATA * float(np.mean(lengths)) * (len(labels) / len(rows)) ** 0.25
    weights = None if labels.weights is None else labels.weights_within_classes()
    everything = xgb.QuantileDMatrix(x, labels.y, weight=weights, nthread=1, max_bin=settings.max_bin)
    rounds = min(math.ceil(length / parameters["eta"]), settings.max_rounds)
    eta = min(length / rounds, _pilot_step(parameters))  # A long way in few rounds takes longer steps.
    booster = xgb.train(parameters | {"max_depth": depth, "eta": eta}, everything, rounds)
    return booster, base, {"depth": depth, "rounds": rounds}


def _held_out(labels: Labels, rng: np.random.Generator) -> list[NDArray[np.bool_]]:
    part = labels.folds(round(1 / HELD_OUT), rng)
    informative = labels.y != labels.counts().argmax()
    parts, found = [], 0
    for number in np.unique(part):
        count = int(informative[part == number].sum())
        if found < ENOUGH_HELD_OUT and count >= MIN_HELD_OUT and (part != number).any():
            parts.append(part == number)
            found += count
    return parts


def _pilot_step(parameters: dict[str, Any]) -> float:
    return float(max(min(PILOT_SPEED * parameters["eta"], 0.3), parameters["eta"]))
