"""A forest over balanced random sets, on any matrix of bits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.binning.matrix import Floats
from brs.binning.table import Index
from brs.evaluation.importance import out_of_bag_quality, rescored_drops
from brs.models.bitset_kernels import BLOCK_WORDS, LEAF, Words, grow_trees, sum_leaves
from brs.models.scorer import Findings, log_of
from brs.sample import Labels
from brs.selection.random_sets import RandomSet, draw_sets, prior_correction
from brs.settings import ForestSettings
from brs.threads import parallel_map, slices

Bits = NDArray[np.bool_]  # Shape (features, rows).


@dataclass(frozen=True)
class Trees:
    nodes: NDArray[np.int32]
    leaves: NDArray[np.float32]  # Each leaf's class shares, without the first class's.
    n_trees: int

    @classmethod
    def join(cls, parts: list["Trees"]) -> "Trees":
        nodes, leaves = np.concatenate([p.nodes for p in parts]), np.concatenate([p.leaves for p in parts])
        return cls(nodes, leaves, sum(part.n_trees for part in parts))

    def shares(self, bits: Bits) -> Floats:
        """The trees' mean class shares, shape (rows, classes)."""

        def score(rows: slice) -> Floats:
            block = bits[:, rows]
            out = np.zeros((block.shape[1], self.leaves.shape[1]))
            present = pack(np.ones((1, block.shape[1]), np.bool_), BLOCK_WORDS)[0]
            sum_leaves(pack(block, BLOCK_WORDS), present, self.nodes, self.leaves, out)
            return out / self.n_trees

        others = np.concatenate(parallel_map(score, slices(bits.shape[1], 64 * BLOCK_WORDS)))
        return np.column_stack([1 - others.sum(axis=1), others])


@dataclass(frozen=True)
class Forest:
    trees: Trees
    correction: Floats  # From the sets' class rates to the true ones.

    def logits(self, bits: Bits) -> Floats:
        # As if one more tree had voted evenly: no class is ruled out because a few trees never met it.
        return (
            log_of(self.trees.shares(bits) + 1 / (self.trees.n_trees * len(self.correction)))
            + self.correction
        )


def pack(bits: Bits, n_words: int | None = None) -> Words:
    """Row r becomes bit r % 64 of word r // 64."""
    packed = np.packbits(bits, axis=1, bitorder="little")
    out = np.zeros((len(bits), 8 * (-(-bits.shape[1] // 64) if n_words is None else n_words)), np.uint8)
    out[:, : packed.shape[1]] = packed
    return out.view("<u8")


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
            pairs, parallel_map(lambda p: p[1].shares(bits[:, p[0]]), pairs), strict=True
        ):
            votes[rows] += shares
        logits = np.where(votes.any(axis=1)[:, None], log_of(votes) + self.forest.correction, np.nan)
        return out_of_bag_quality(labels, logits)[0]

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
    counts = np.empty((len(random_set.rows) + 20_000, labels.n_classes), np.int32)
    nodes = np.empty(2 * len(counts), np.int32)
    parts: list[Trees] = []
    while remaining := settings.n_trees - sum(part.n_trees for part in parts):
        n_trees, n_nodes, n_leaves = grow_trees(
            packed,
            np.concatenate(present),
            class_words,
            remaining,
            settings.max_depth,
            settings.min_rows,
            float(settings.min_improvement),
            fewest,
            most,
            state,
            nodes,
            counts,
        )
        shares = counts[:n_leaves, 1:] / counts[:n_leaves].sum(axis=1, keepdims=True)
        parts.append(Trees(nodes[:n_nodes].copy(), shares.astype(np.float32), n_trees))
    return Trees.join(parts)
