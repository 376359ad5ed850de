"""Decision trees on bit sets: a feature is a bit per row, a node is a mask, and a count is AND + popcount.

A tree is its nodes in pre-order, each holding a feature's number or LEAF. After a split comes the side
where the feature is 0.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from brs.kernels import kernel
from brs.models.tree_scoring import LEAF

Words = NDArray[np.uint64]


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@kernel(inline="always")
def _count_both(a: Words, b: Words) -> int:
    total = 0
    for word in range(len(a)):
        total += _popcount(a[word] & b[word])
    return total


@kernel(inline="always")
def _below(state: Words, bound: int) -> Any:
    """A random number below `bound`, from the high bits of a 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(((state[0] >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@kernel()
def grow_trees(
    bits: Words,
    rows: Words,
    class_words: NDArray[np.int64],
    n_trees: int,
    max_depth: int,
    min_rows: int,
    min_improvement: float,
    fewest_features: int,
    most_features: int,
    state: Words,
    nodes: NDArray[np.int32],
    leaves: NDArray[np.int32],
) -> tuple[int, int, int]:
    """Grow trees by Gini impurity, for as long as the buffers surely have room for another.

    `bits` has shape (features, words), `rows` marks the rows in use, and class k has the words from
    `class_words[k]`. `leaves` receives each leaf's class counts. Returns the trees, nodes and leaves made.
    """
    n_features, n_words = bits.shape
    n_classes = len(class_words) - 1
    masks = np.empty((max_depth + 1, n_words), np.uint64)
    counts = np.empty((max_depth + 1, n_classes), np.int64)
    depths = np.empty(max_depth + 1, np.int64)
    ones = np.empty((2, n_classes), np.int64)  # The candidate's counts, and the best one's.
    features = np.empty(n_features, np.int64)
    for feature in range(n_features):
        features[feature] = feature
    most_leaves = min(_count_both(rows, rows), 1 << min(max_depth, 40))
    grown = n_nodes = n_leaves = 0
    while grown < n_trees and n_leaves + most_leaves <= len(leaves):
        grown += 1
        top = depths[0] = 0
        for word in range(n_words):
            masks[0, word] = rows[word]
        for k in range(n_classes):
            own = rows[class_words[k] : class_words[k + 1]]
            counts[0, k] = _count_both(own, own)
        while top >= 0:
            mask, size, squares = masks[top], 0, 0
            for k in range(n_classes):
                size += counts[top, k]
                squares += counts[top, k] * counts[top, k]
            # Gini impurity times rows is size - purity, so the best split has the largest summed purity.
            purity = squares / size
            best, best_purity = LEAF, purity + max(min_improvement * (size - purity), 1e-9)
            if depths[top] < max_depth and size >= min_rows and squares < size * size:
                wanted = fewest_features + _below(state, most_features - fewest_features + 1)
                for drawn in range(n_features):
                    pick = drawn + _below(state, n_features - drawn)
                    feature = features[pick]
                    features[pick], features[drawn] = features[drawn], feature
                    n_ones = squares_one = squares_zero = 0
                    for k in range(n_classes):
                        one = 0
                        if counts[top, k]:
                            start, stop = class_words[k], class_words[k + 1]
                            one = _count_both(mask[start:stop], bits[feature, start:stop])
                        ones[0, k] = one
                        n_ones += one
                        squares_one += one * one
                        squares_zero += (counts[top, k] - one) * (counts[top, k] - one)
                    if n_ones == 0 or n_ones == size:
                        continue  # Constant in this node, so it does not count as tried.
                    split_purity = squares_one / n_ones + squares_zero / (size - n_ones)
                    if split_purity > best_purity:
                        best, best_purity = feature, split_purity
                        for k in range(n_classes):
                            ones[1, k] = ones[0, k]
                    wanted -= 1
                    if wanted == 0:
                        break
            nodes[n_nodes] = best
            n_nodes += 1
            if best == LEAF:
                for k in range(n_classes):
                    leaves[n_leaves, k] = counts[top, k]
                n_leaves += 1
                top -= 1
                continue
            zeros, chosen = masks[top + 1], bits[best]
            for word in range(n_words):
                zeros[word] = mask[word] & ~chosen[word]
                mask[word] &= chosen[word]
            for k in range(n_classes):
                counts[top + 1, k] = counts[top, k] - ones[1, k]
                counts[top, k] = ones[1, k]
            depths[top] = depths[top + 1] = depths[top] + 1
            top += 1
    return grown, n_nodes, n_leaves
