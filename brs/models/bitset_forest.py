"""A forest over balanced random sets, on any matrix of bits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.evaluation.importance import out_of_bag_quality, rescored_drops
from brs.models.bitset_kernels import Words, grow_trees
from brs.models.scorer import Findings, log_of
from brs.models.tree_scoring import LEAF, Trees
from brs.sample import Labels
from brs.selection.random_sets import RandomSet, draw_sets, prior_correction
from brs.settings import ForestSettings
from brs.threads import parallel_map

Bits = NDArray[np.bool_]  # Shape (features, rows).


@dataclass(frozen=True)
class Forest:
    trees: Trees  # A leaf holds its class shares, without the first class's.
    correction: Floats  # From the sets' class rates to the true ones.

    def logits(self, bits: Bits) -> Floats:
        # As if one more tree had voted evenly: no class is ruled out because a few trees never met it.
        return (
            log_of(class_shares(self.trees, bits) + 1 / (len(self.trees) * len(self.correction)))
            + self.correction
        )


def class_shares(trees: Trees, bits: Bits) -> Floats:
    """The trees' mean class shares, shape (rows, classes)."""
    others = trees.sums(bits.view(np.uint8)) / len(trees)
    return np.column_stack([1 - others.cumsum(axis=1)[:, -1], others])


def pack(bits: Bits) -> Words:
    """Row r becomes a bit of word r // 64."""
    packed = np.packbits(bits, axis=1)
    out = np.zeros((len(bits), 8 * -(-bits.shape[1] // 64)), np.uint8)
    out[:, : packed.shape[1]] = packed
    return out.view(np.uint64)


@dataclass(frozen=True)
class GrownForest:
    forest: Forest
    sets: list[RandomSet]
    trees: list[Trees]  # Per set.
    seeds: Words

    def out_of_bag_error(self, bits: Bits, labels: Labels) -> float:
        """Each row is classified by the sets that left it out."""
        votes = np.zeros((len(labels), labels.n_classes))
        pairs = [
            (s.left_out, trees) for s, trees in zip(self.sets, self.trees, strict=True) if len(s.left_out)
        ]
        for (rows, _), shares in zip(
            pairs, parallel_map(lambda p: class_shares(p[1], bits[:, p[0]]), pairs), strict=True
        ):
            votes[rows] += shares
        return out_of_bag_quality(labels, log_of(votes) + self.forest.correction, votes.any(axis=1))[0]

    def findings(self, bits: Bits, feature_of_bit: Index, labels: Labels) -> Findings:
        """Out-of-bag error and permutation drops, where a member is one set's trees."""

        def drops(i: int) -> Floats:
            trees, rng = self.trees[i], np.random.default_rng(self.seeds[i])
            member, used = Forest(trees, self.forest.correction), trees.nodes[trees.nodes != LEAF]
            return rescored_drops(
                member.logits, bits, feature_of_bit, used, labels, self.sets[i].left_out, rng
            )

        found = np.array(parallel_map(drops, range(len(self.sets))))
        return Findings(oob_error=self.out_of_bag_error(bits, labels), drops=found)


def grow_forest(
    bits: Bits, labels: Labels, settings: ForestSettings, rng: np.random.Generator
) -> GrownForest:
    sets = draw_sets(labels, settings, rng)
    seeds = rng.integers(2**63, size=len(sets), dtype=np.uint64)
    trees = parallel_map(lambda i: _grow(bits, labels, sets[i], settings, seeds[[i]]), range(len(sets)))
    return GrownForest(Forest(Trees.join(trees), prior_correction(labels, sets)), sets, trees, seeds)


def _grow(bits: Bits, labels: Labels, random_set: RandomSet, settings: ForestSettings, state: Words) -> Trees:
    # Each class starts on a word of its own, so a class's count is a popcount over a range of words.
    by_class = np.split(random_set.rows, np.cumsum(labels.take(random_set.rows).counts())[:-1])
    packed = np.hstack([pack(bits.take(rows, axis=1)) for rows in by_class])
    present = [pack(np.ones((1, len(rows)), np.bool_))[0] for rows in by_class]
    class_words = np.cumsum([0, *map(len, present)])
    fewest, most = sorted(max(count, 1) for count in settings.max_features)
    min_rows = max(settings.min_rows, round(settings.min_share * len(random_set.rows)))
    min_rows = min(min_rows, max(len(random_set.rows) // 4, 2))  # Else a small set would never split.
    counts = np.empty((len(random_set.rows) + 20_000, labels.n_classes), np.int32)
    nodes = np.empty(2 * len(counts), np.int32)
    parts: list[Trees] = []
    while remaining := settings.n_trees - sum(map(len, parts)):
        n_trees, n_nodes, n_leaves = grow_trees(
            packed,
            np.concatenate(present),
            class_words,
            remaining,
            settings.max_depth,
            min_rows,
            float(settings.min_improvement),
            fewest,
            most,
            state,
            nodes,
            counts,
        )
        shares = counts[:n_leaves, 1:] / counts[:n_leaves].sum(axis=1, keepdims=True)
        is_set = np.zeros((n_nodes - n_leaves, 2), np.uint8)  # Every split tests x > 0.
        parts.append(
            Trees(
                nodes[:n_nodes].copy(),
                is_set,
                shares.T.astype(np.float32, order="C"),
                np.zeros(n_trees, np.int32),
            )
        )
    return Trees.join(parts)
