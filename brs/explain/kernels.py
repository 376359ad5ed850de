"""The loops behind contributions. Each adds up a row's terms in one order, whatever rows are beside it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.kernels import kernel
from brs.models.tree_scoring import LEAF

INPUT, SHIFT, BOUND, SECOND = range(4)  # The fields of a node. Its first child is the next node.

_ROWS_IN_CACHE = 512


@kernel()
def add_lookups(cells: NDArray[np.int32], table: Floats, weights: Floats, out: Floats) -> None:
    """`out[row, v] += table[cells[v, row]] @ weights[row]`"""
    for row in range(len(out)):
        for v in range(len(cells)):
            term, cell = 0.0, cells[v, row]
            for i in range(weights.shape[1]):
                term += table[cell, i] * weights[row, i]
            out[row, v] += term


@kernel()
def add_products(
    values: NDArray[np.float32], means: Floats, variables: Index, coef: Floats, weights: Floats, out: Floats
) -> None:
    """`out[row, variables[c]] += (values[c, row] - means[c]) * (weights[row] @ coef[:, c])`"""
    slopes = np.empty(len(means))
    for row in range(len(out)):
        for column in range(len(slopes)):
            slopes[column] = 0
        for i in range(len(coef)):
            weight, own = weights[row, i], coef[i]
            for column in range(len(slopes)):
                slopes[column] += weight * own[column]
        for column in range(len(slopes)):
            out[row, variables[column]] += (values[column, row] - means[column]) * slopes[column]


@kernel()
def weigh_branches(
    nodes: NDArray[np.int32],
    wrap: int,
    variables: Index,
    offsets: Index,
    lookups: NDArray[Any],
    starts: Index,
    shares: Floats,
    chances: Floats,
    roots: Index,
) -> None:
    """Fill in each split's `SECOND`, and the chance of going there given the splits above it.

    Variable v's codes have `shares[starts[v]:starts[v + 1]]`. Those that can still reach the current
    node are kept together, as `order[low[v]:high[v]]`.
    """
    order, low, high = np.arange(len(shares)), starts[:-1].copy(), starts[1:].copy()
    path = np.empty((len(nodes), 4), np.int64)  # A split, and where its children's codes start and end.
    depth = tree = 0
    for node in range(len(nodes)):
        if not depth:
            roots[tree] = node
            tree += 1
        tested = nodes[node, INPUT]
        if tested != LEAF:
            v = variables[tested]
            middle, shift, first, second = low[v], offsets[tested] - starts[v], 0.0, 0.0
            for at in range(low[v], high[v]):
                code = order[at]
                if ((np.int64(lookups[shift + code]) - nodes[node, SHIFT]) & wrap) > nodes[node, BOUND]:
                    second += shares[code]
                else:
                    first += shares[code]
                    order[at], order[middle] = order[middle], code
                    middle += 1
            chances[node] = second / (first + second) if first + second else 0.5
            path[depth, 0], path[depth, 1], path[depth, 2], path[depth, 3] = node, low[v], middle, high[v]
            high[v] = middle
            depth += 1
            continue
        while depth:
            split = path[depth - 1, 0]
            v = variables[nodes[split, INPUT]]
            high[v] = path[depth - 1, 3]
            if not nodes[split, SECOND]:
                nodes[split, SECOND], low[v] = node + 1, path[depth - 1, 2]
                break
            low[v] = path[depth - 1, 1]
            depth -= 1


@kernel()
def average_leaves(nodes: NDArray[np.int32], chances: Floats, values: NDArray[np.float32]) -> None:
    """Give each split the expected value of the leaves below it."""
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node, INPUT] != LEAF:
            for k in range(values.shape[1]):
                first = values[node + 1, k]
                values[node, k] = first + chances[node] * (values[nodes[node, SECOND], k] - first)


@kernel()
def add_paths(
    inputs: NDArray[Any],
    nodes: NDArray[np.int32],
    wrap: int,
    variables: Index,
    values: NDArray[np.float32],
    roots: Index,
    outputs: NDArray[np.int32],
    weights: Floats,
    out: Floats,
) -> None:
    """Credit each split's variable with the change in expected value from the split to the row's child.

    `inputs` has shape (rows, inputs). Rows go down a tree side by side, so that none waits for the last.
    """
    rows, places = np.empty(_ROWS_IN_CACHE, np.uint32), np.empty(_ROWS_IN_CACHE, np.uint32)
    for start in range(0, len(out), _ROWS_IN_CACHE):
        for tree in range(len(roots)):
            count = np.int64(
                min(_ROWS_IN_CACHE, len(out) - start) if nodes[roots[tree], INPUT] != LEAF else 0
            )
            output = np.uint32(outputs[tree])
            for i in range(count):
                rows[i], places[i] = start + i, roots[tree]
            while count:
                kept = np.uint64(0)
                for i in range(count):
                    row, node = rows[i], places[i]
                    tested = np.uint32(nodes[node, INPUT])
                    passes = ((np.int64(inputs[row, tested]) - nodes[node, SHIFT]) & wrap) > nodes[
                        node, BOUND
                    ]
                    child = np.uint32(node + 1 + passes * (nodes[node, SECOND] - node - 1))
                    change = (np.float64(values[child, 0]) - values[node, 0]) * weights[row, output]
                    for k in range(1, values.shape[1]):
                        change += (np.float64(values[child, k]) - values[node, k]) * weights[row, output + k]
                    out[row, np.uint64(variables[tested])] += change
                    rows[kept], places[kept] = row, child
                    kept += np.uint64(nodes[child, INPUT] != LEAF)
                count = np.int64(kept)
