"""Scoring many trees on blocks of rows, for the bit-set forest and the boosters alike.

Each row of a block carries the number of the first leaf that it can still reach. A split moves the rows
that are at its own first leaf, and pass its test, on to its second child's first leaf. Taken in pre-order,
every split is thus one branch-free pass over bytes, which the compiler turns into vector instructions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.kernels import kernel
from brs.threads import parallel_map, slices

BLOCK_ROWS = 2048
LEAF = -1


@kernel()
def _link(nodes: NDArray[np.int32], links: NDArray[np.uint32], ends: Index) -> None:
    """From nodes in pre-order: each split's own first leaf and its second child's, and where trees end."""
    waiting = np.empty(len(links) + 1, np.int64)
    depth = split = leaf = tree = 0
    for node in nodes:
        if node != LEAF:
            links[split, 0] = leaf
            waiting[depth] = split
            depth += 1
            split += 1
        elif depth:
            leaf += 1
            depth -= 1
            links[waiting[depth], 1] = leaf
        else:
            ends[tree] = split
            tree += 1
            leaf = 0


@kernel()
def _sum_leaves(
    inputs: NDArray[np.uint8],
    tested: NDArray[np.uint32],
    tests: NDArray[np.uint8],
    links: NDArray[Any],
    ends: Index,
    outputs: NDArray[np.int32],
    leaves: NDArray[np.float32],
    at: NDArray[Any],
    out: NDArray[np.float64],
) -> None:
    start = 0
    for tree in range(len(ends)):
        for row in range(len(at)):
            at[row] = 0
        for split in range(start, ends[tree]):
            own, shift, bound = inputs[tested[split]], tests[split, 0], tests[split, 1]
            here, there = links[split, 0], links[split, 1]
            for row in range(len(at)):
                leaf = at[row]
                at[row] = there if (leaf == here) & (np.uint8(own[row] - shift) > bound) else leaf
        for k in range(len(leaves)):
            total, values = out[outputs[tree] + k], leaves[k, start + tree :]
            for row in range(len(at)):
                total[row] += values[at[row]]
        start = ends[tree]


@dataclass(frozen=True)
class Trees:
    """Trees over inputs that are bytes. A row takes a split's second child if `(x - shift) % 256 > bound`."""

    nodes: NDArray[np.int32]  # All trees in pre-order: the input that a split tests, or `LEAF`.
    tests: NDArray[np.uint8]  # Per split: shift and bound.
    leaves: NDArray[np.float32]  # Shape (values per leaf, leaves).
    outputs: NDArray[np.int32]  # Per tree: the output that its leaves' first value adds to.

    @classmethod
    def join(cls, parts: Sequence["Trees"]) -> "Trees":
        return cls(
            np.concatenate([part.nodes for part in parts]),
            np.concatenate([part.tests for part in parts]),
            np.hstack([part.leaves for part in parts]),
            np.concatenate([part.outputs for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.outputs)

    def sums(self, inputs: NDArray[np.uint8]) -> Floats:
        """The sums of the leaves that rows reach, shape (rows, outputs), from shape (inputs, rows)."""
        tested, links, ends = self._linked

        def score(rows: slice) -> Floats:
            block = np.ascontiguousarray(inputs[:, rows])
            out = np.zeros((self.outputs.max() + len(self.leaves), block.shape[1]))
            at = np.empty(block.shape[1], links.dtype)
            _sum_leaves(block, tested, self.tests, links, ends, self.outputs, self.leaves, at, out)
            return out.T

        return np.concatenate(parallel_map(score, slices(inputs.shape[1], BLOCK_ROWS)))

    @cached_property
    def _linked(self) -> tuple[NDArray[np.uint32], NDArray[Any], Index]:
        links, ends = np.empty((len(self.tests), 2), np.uint32), np.empty(len(self), np.int64)
        _link(self.nodes, links, ends)
        narrow = links.astype(np.min_scalar_type(links.max(initial=0)))
        return self.nodes[self.nodes != LEAF].astype(np.uint32), narrow, ends
