"""Turning XGBoost's trees into `Trees` on codes, which score several times faster and need no XGBoost."""

import json
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.kernels import kernel
from brs.models.encodings import Encoding
from brs.models.tree_scoring import LEAF, Trees

RANKS = 254  # Thresholds per input. A byte also holds "below them all" and "missing".


@kernel()
def _pre_order(left: Index, right: Index, roots: Index, out: Index) -> int:
    waiting = np.empty(len(left) + 1, np.int64)
    count = 0
    for root in roots:
        waiting[0], depth = root, 1
        while depth:
            depth -= 1
            node = out[count] = waiting[depth]
            count += 1
            if left[node] >= 0:
                waiting[depth], waiting[depth + 1] = root + right[node], root + left[node]
                depth += 2
    return count


def convert(model: bytes | bytearray, encoding: Encoding) -> tuple[Encoding, Trees]:
    """A booster given in XGBoost's JSON format, without its base score.

    An input of the result is a column's rank among the thresholds that the trees use on it, from 1,
    and 0 where it is missing.
    """
    booster = json.loads(model)["learner"]["gradient_booster"]["model"]
    trees = booster["trees"]

    def joined(key: str, dtype: type) -> NDArray[Any]:
        return np.fromiter(chain.from_iterable(tree[key] for tree in trees), dtype)

    left = joined("left_children", np.int64)
    roots = np.cumsum([0, *(len(tree["left_children"]) for tree in trees[:-1])])
    order = np.empty(len(left), np.int64)
    order = order[: _pre_order(left, joined("right_children", np.int64), roots, order)]
    is_split, numbers = left[order] >= 0, joined("split_conditions", np.float32)[order]
    columns, thresholds = joined("split_indices", np.int64)[order[is_split]], numbers[is_split]
    inputs, ranks = np.empty(len(columns), np.int32), np.empty(len(columns), np.int64)
    variables: list[int] = []
    lookups: list[Floats] = []
    for column in np.unique(columns):
        splits, values = np.flatnonzero(columns == column), encoding.lookup(column)
        distinct, rank = np.unique(thresholds[splits], return_inverse=True)
        inputs[splits], ranks[splits] = len(lookups) + rank // RANKS, rank % RANKS
        for start in range(0, len(distinct), RANKS):
            passed = np.searchsorted(distinct[start : start + RANKS], values, side="right")
            lookups.append(np.where(np.isnan(values), 0, 1 + passed))
            variables.append(int(encoding.variables[column]))
    # XGBoost goes right at x >= threshold. A shift of one wraps "missing" round to the highest rank.
    shift = 1 - joined("default_left", np.int64)[order[is_split]]
    nodes = np.full(len(order), LEAF, np.int32)
    nodes[is_split] = inputs
    tests = np.column_stack([shift, ranks + 1 - shift]).astype(np.uint8)
    outputs, leaves = np.array(booster["tree_info"], np.int32), numbers[None, ~is_split]
    return Encoding.of(variables, lookups, np.uint8), Trees(nodes, tests, leaves, outputs)
