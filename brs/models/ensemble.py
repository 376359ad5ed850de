"""Bagging with random features (Prinzie and Van den Poel), for any additive kind of member."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from brs.arrays import Floats, Index
from brs.evaluation.importance import Judge, out_of_bag_quality
from brs.models.additive import Design, Floats32, Mask
from brs.models.scorer import Findings, log_of, softmax_in_place
from brs.models.search import feature_range, search_m
from brs.sample import Labels
from brs.settings import EnsembleSettings
from brs.threads import parallel_map, slices

SCORING_CELLS = 500_000


@dataclass(frozen=True)
class Member:
    features: Index
    coef: Floats32  # Shape (classes, coefficients); zero outside the member's features.
    intercept: Floats32

    def logits(self, design: Design) -> Floats32:
        """Shape (classes, rows)."""
        return Panel.of([self], design.n_features).logits(design)[:, 0]


@dataclass(frozen=True)
class Panel:
    """Members side by side, to be scored together."""

    features: Mask  # Shape (members, features).
    coef: Floats32  # Shape (classes, members, coefficients).
    intercept: Floats32

    @classmethod
    def of(cls, members: Sequence[Member], n_features: int) -> "Panel":
        features = np.zeros((len(members), n_features), np.bool_)
        for own, member in zip(features, members, strict=True):
            own[member.features] = True
        return cls(
            features, np.stack([m.coef for m in members], 1), np.stack([m.intercept for m in members], 1)
        )

    def logits(self, design: Design) -> Floats32:
        """Shape (classes, members, rows)."""
        out = np.repeat(self.intercept[:, :, None], design.n_rows, axis=2)
        design.add_terms(self.features, self.coef, out)
        return out

    def votes(self, design: Design, voting: Mask | None = None) -> Floats:
        """The members' summed probabilities, shape (rows, classes). `voting` has shape (members, rows)."""

        def score(rows: slice) -> Floats:
            p = self.logits(design.take(rows))
            softmax_in_place(p)
            if voting is not None:
                p *= voting[:, rows]
            total = np.zeros(p[:, 0].shape)
            for member in range(p.shape[1]):
                total += p[:, member]
            return total.T

        size = min(max(SCORING_CELLS // self.intercept.size, 512), 4096)
        return np.concatenate(parallel_map(score, slices(design.n_rows, size)))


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
        panel = Panel.of([member], design.n_features)
        logits, negated = panel.logits(design), -panel.coef
        before = judge(logits[:, 0])
        for feature in member.features:
            swapped, alone = logits.copy(), np.arange(design.n_features)[None] == feature
            design.add_terms(alone, negated, swapped)
            permuted.add_terms(alone, panel.coef, swapped)
            drops[feature] = before - judge(swapped[:, 0])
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
    return Panel.of(members, design.n_features).votes(design) / len(members)


def grow(learner: Learner, settings: EnsembleSettings, rng: np.random.Generator) -> Grown:
    seeds = rng.integers(2**63, size=(settings.n_estimators, 2)).tolist()
    n_features = learner.design.n_features
    if settings.max_features != "search":
        m = feature_range(settings.max_features, n_features)
        return Grown(_bag(learner, seeds, m, settings.best_share), m, {})

    def attempt(m: int) -> tuple[list[Bagged], float]:
        # The same bootstraps, for a paired comparison.
        bagged = _bag(learner, seeds, (m, m), settings.best_share)
        return bagged, out_of_bag(bagged, learner)[1]

    best, bagged, search = search_m(n_features, attempt)
    return Grown(bagged, (best, best), search)


def out_of_bag(bagged: list[Bagged], learner: Learner) -> tuple[float, float]:
    """The error rate and wPCC when each row is classified by the members that did not see it."""
    design = learner.design
    left_out = np.array([bootstrap(one.seed, design.n_rows) == 0 for one in bagged])
    votes = Panel.of([one.member for one in bagged], design.n_features).votes(design, left_out)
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
