"""Bagging with random features (Prinzie and Van den Poel), for any additive kind of member."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from brs.binning.matrix import Floats
from brs.binning.table import Index
from brs.evaluation.importance import Judge, out_of_bag_quality
from brs.models.additive import Design, Floats32
from brs.models.scorer import Findings, log_of, softmax_in_place
from brs.models.search import feature_range, search_m
from brs.sample import Labels
from brs.settings import EnsembleSettings
from brs.threads import parallel_map, slices

SCORING_ROWS = 8192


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

    def permutation(self, n_rows: int) -> Index:
        return np.random.default_rng([self.seed, 1]).permutation(n_rows)

    def permutation_drops(self, learner: Learner) -> Floats:
        """The loss of out-of-bag wPCC when each of the member's features is permuted; NaN for the others.

        Logits are a sum of one term per feature, so permuting a feature only swaps its own term.
        """
        member, rows = self.member, self.out_of_bag(learner.design.n_rows)
        drops = np.full(learner.design.n_features, np.nan)
        if len(rows) < 2:
            return drops
        judge, design = Judge(learner.labels.take(rows)), learner.design.take(rows)
        permuted = design.take(self.permutation(len(rows)))
        logits, negated = member.logits(design), -member.coef
        before = judge(logits)
        for feature in member.features[:, None]:
            swapped = logits.copy()
            design.add_terms(feature, negated, swapped)
            permuted.add_terms(feature, member.coef, swapped)
            drops[feature] = before - judge(swapped)
        return drops


@dataclass(frozen=True)
class Grown:
    bagged: list[Bagged]
    m: tuple[int, int]  # The fewest and most features that a member may have drawn.
    search: dict[int, float]  # Out-of-bag wPCC at each m that was tried.

    @property
    def members(self) -> tuple[Member, ...]:
        return tuple(bagged.member for bagged in self.bagged)

    def findings(self, learner: Learner, importance: bool) -> Findings:
        chosen = {"m": self.m[0] if self.m[0] == self.m[1] else self.m}
        if not importance:
            return Findings(chosen, search=self.search)
        drops = np.array(parallel_map(lambda bagged: bagged.permutation_drops(learner), self.bagged))
        return Findings(chosen, out_of_bag(self.bagged, learner)[0], drops, self.search)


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

    def attempt(m: int) -> tuple[list[Bagged], float]:
        bagged = _bag(
            learner, seeds, (m, m), settings.best_share
        )  # The same bootstraps, for a paired comparison.
        return bagged, out_of_bag(bagged, learner)[1]

    best, bagged, search = search_m(n_features, attempt)
    return Grown(bagged, (best, best), search)


def out_of_bag(bagged: list[Bagged], learner: Learner) -> tuple[float, float]:
    """The error rate and wPCC when each row is classified by the members that did not see it."""
    design = learner.design
    left_out = [np.packbits(bootstrap(b.seed, design.n_rows) == 0) for b in bagged]

    def score(rows: slice) -> Floats:
        part = design.take(rows)
        total = np.zeros((len(bagged[0].member.intercept), part.n_rows))
        for one, out in zip(bagged, left_out, strict=True):
            total += one.member.probabilities(part) * np.unpackbits(out[rows.start // 8 :], count=part.n_rows)
        return total.T

    votes = np.concatenate(parallel_map(score, slices(design.n_rows, SCORING_ROWS)))
    return out_of_bag_quality(learner.labels, log_of(votes), votes.any(axis=1))


def _bag(learner: Learner, seeds: list[list[int]], m: tuple[int, int], best_share: float) -> list[Bagged]:
    design = learner.design

    def fit(pair: list[int]) -> Bagged:
        rng = np.random.default_rng(pair[1])
        features = np.sort(rng.permutation(design.n_features)[: rng.integers(m[0], m[1] + 1)])
        return Bagged(learner.fit(features, bootstrap(pair[0], design.n_rows)), pair[0])

    def quality(bagged: Bagged) -> float:
        rows = bagged.out_of_bag(design.n_rows)
        return Judge(learner.labels.take(rows))(bagged.member.logits(design)[:, rows])

    everyone = parallel_map(fit, seeds)
    if best_share == 1:
        return everyone
    ranked = np.argsort(np.negative(parallel_map(quality, everyone)), kind="stable")
    return [everyone[i] for i in ranked[: max(round(best_share * len(everyone)), 1)]]
