"""The trees of all forests and boosters in one form: each split asks whether an input is above a bound."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brs.arrays import Index
from brs.models.threshold_forest import Tree
from brs.models.tree_scoring import LEAF, Trees


@dataclass(frozen=True)
class Nodes:
    """Trees in pre-order, so that a split's first child is the next node."""

    tested: Index  # Per node: an input, or `LEAF`.
    bounds: Index  # Per node. A row whose input is above the bound takes the second child.

    @classmethod
    def of_bytes(cls, trees: Trees, n_inputs: int) -> "Nodes":
        """The inputs are the trees' own, then the same again less one, modulo 256."""
        is_split = trees.nodes != LEAF
        tested, bounds = trees.nodes.astype(np.int64), np.zeros(len(is_split), np.int64)
        tested[is_split] += n_inputs * trees.tests[:, 0].astype(np.int64)
        bounds[is_split] = trees.tests[:, 1]
        return cls(tested, bounds)

    @classmethod
    def of_thresholds(cls, trees: Sequence[Tree]) -> "Nodes":
        """Trees that scikit-learn grew depth first, on whole numbers."""
        tested = np.concatenate([tree.nodes[:, 0] for tree in trees]).astype(np.int64)
        bounds = np.concatenate([tree.thresholds for tree in trees]).clip(0).astype(np.int64)
        return cls(np.maximum(tested, LEAF), bounds)

    @property
    def is_split(self) -> np.ndarray:
        return self.tested != LEAF

    def links(self) -> tuple[Index, Index]:
        """The roots, and each node's second child, which means nothing for a leaf."""
        # Count the subtrees that are begun but not ended. The count at a split recurs at its second child,
        # and each root takes it to a new low.
        change = np.where(self.is_split, 1, -1)
        pending = np.cumsum(change) - change
        order = np.argsort(pending, kind="stable")
        second = np.empty_like(order)
        second[order] = np.roll(order, -1)
        return np.flatnonzero(np.diff(np.minimum.accumulate(pending), prepend=1)), second

    def depth(self) -> int:
        (level, second), is_split, depth = self.links(), self.is_split, 0
        while len(level := level[is_split[level]]):
            level, depth = np.concatenate([level + 1, second[level]]), depth + 1
        return depth
