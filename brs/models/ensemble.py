"""Bagging with random features (Prinzie and Van den Poel), for any additive kind of member."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from brs.binning.matrix import Floats
from brs.binning.table import Index
from brs.errors import InputError
from brs.evaluation.metrics import wpcc_of_counts
from brs.models.additive import Design, Floats32
from brs.models.scorer import softmax_in_place
from brs.sample import Labels
from brs.settings import EnsembleSettings
from brs.threads import parallel_map, slices

SCORING_ROWS = 8192
SEARCH_PATIENCE = 3


@dataclass(frozen=True)
class Member:
    features: Index
    coef: Floats32  # Shape (classes, coefficients); zero outside the member's features.
    intercept: Floats32

    def logits(self, design: Design) -> Floats32:
        return design.logits(self.features, self.coef, self.intercept)

    def probabilities(self, design: Design) -> Floats32:
        logits = self.logits(design)
        softmax_in_place(logits)
        return logits


class Learner(Protocol):
    design: Design
    labels: Labels

    def fit(self, features: Index, weights: Index) -> Member:
        """Fit on some features, with each row counted as often as `weights` says."""


@dataclass(frozen=True)
class Bagged:
    """A member with the seed of its bootstrap sample, which is cheaper to draw again than to keep."""

    member: Member
    seed: int

    def out_of_bag(self, n_rows: int) -> Index:
        return np.flatnonzero(bootstrap(self.seed, n_rows) == 0)


@dataclass(frozen=True)
class Grown:
    bagged: list[Bagged]
    m: tuple[int, int]  # The fewest and most features that a member may have drawn.
    search: dict[int, float]  # Out-of-bag wPCC at each m that was tried.

    @property
    def members(self) -> tuple[Member, ...]:
        return tuple(bagged.member for bagged in self.bagged)


def bootstrap(seed: int, n_rows: int) -> Index:
    return np.bincount(np.random.default_rng(seed).integers(n_rows, size=n_rows), minlength=n_rows)


def vote(members: tuple[Member, ...], design: Design) -> Floats:
    """Adjusted majority voting: the mean of the members' probabilities, shape (rows, classes)."""

    def score(rows: slice) -> Floats:
        part = design.take(rows)
        total = np.zeros((len(members[0].intercept), part.n_rows))
        for member in members:
            total += member.probabilities(part)
        return total.T / sum(total[1:], total[0])[:, None]

    return np.concatenate(parallel_map(score, slices(design.n_rows, SCORING_ROWS)))


def grow(learner: Learner, settings: EnsembleSettings, rng: np.random.Generator) -> Grown:
    seeds = rng.integers(2**63, size=(settings.n_estimators, 2)).tolist()
    n_features = learner.design.n_features
    if settings.max_features != "search":
        m = feature_range(settings.max_features, n_features)
        return Grown(_bag(learner, seeds, m, settings.best_share), m, {})
    # Every m gets the same bootstrap samples, so that their comparison is paired.
    search: dict[int, float] = {}
    for count in search_grid(n_features):
        bagged = _bag(learner, seeds, (count, count), settings.best_share)
        search[count] = scored_wpcc(learner.labels, out_of_bag_votes(bagged, learner.design))
        leader = max(search, key=search.__getitem__)
        if leader == count:
            best = bagged
        elif sum(tried > leader for tried in search) >= SEARCH_PATIENCE:
            break
    return Grown(best, (leader, leader), search)


def search_grid(n_features: int) -> list[int]:
    """The slides' values of m: multiples of a third of the root of the number of features."""
    step = max(round(math.sqrt(n_features) / 3), 1)
    return list(range(step, n_features + 1, step))


def feature_range(max_features: object, n_features: int) -> tuple[int, int]:
    match max_features:
        case "sqrt":
            fewest = most = round(math.sqrt(n_features))
        case int(count) if count >= 1:
            fewest = most = count
        case float(share) if 0 < share <= 1:
            fewest = most = math.ceil(share * n_features)
        case (int(fewest), int(most)) if 1 <= fewest <= most:
            pass
        case _:
            raise InputError(
                f"max_features is a count, a share up to 1 or a rising range, not {max_features!r}."
            )
    return min(fewest, n_features), min(most, n_features)


def out_of_bag_votes(bagged: list[Bagged], design: Design) -> Floats:
    """Each row's mean probabilities from the members that did not see it; NaN if all did."""
    left_out = [np.packbits(bootstrap(b.seed, design.n_rows) == 0) for b in bagged]

    def score(rows: slice) -> Floats:
        part = design.take(rows)
        total = np.zeros((len(bagged[0].member.intercept), part.n_rows))
        for one, out in zip(bagged, left_out, strict=True):
            total += one.member.probabilities(part) * np.unpackbits(out[rows.start // 8 :], count=part.n_rows)
        with np.errstate(invalid="ignore"):
            return (total / total.sum(axis=0)).T

    return np.concatenate(parallel_map(score, slices(design.n_rows, SCORING_ROWS)))


def scored_wpcc(labels: Labels, scores: NDArray[np.floating]) -> float:
    """The wPCC of scores with shape (rows, classes), over the rows that have any."""
    scored = ~np.isnan(scores[:, 0])
    y = labels.y[scored]
    correct = np.bincount(y, scores[scored].argmax(axis=1) == y, labels.n_classes)
    return wpcc_of_counts(correct, np.bincount(y, minlength=labels.n_classes))


def _bag(learner: Learner, seeds: list[list[int]], m: tuple[int, int], best_share: float) -> list[Bagged]:
    design = learner.design

    def fit(pair: list[int]) -> Bagged:
        rng = np.random.default_rng(pair[1])
        features = np.sort(rng.permutation(design.n_features)[: rng.integers(m[0], m[1] + 1)])
        return Bagged(learner.fit(features, bootstrap(pair[0], design.n_rows)), pair[0])

    def quality(bagged: Bagged) -> float:
        rows = bagged.out_of_bag(design.n_rows)
        return scored_wpcc(learner.labels.take(rows), bagged.member.logits(design).T[rows])

    everyone = parallel_map(fit, seeds)
    if best_share == 1:
        return everyone
    ranked = np.argsort(np.negative(parallel_map(quality, everyone)), kind="stable")
    return [everyone[i] for i in ranked[: max(round(best_share * len(everyone)), 1)]]
