"""Whether a loaded model's parts fit each other.

Digests only show that a folder is as it was written. The kernels do not check their indices, so those that
reach one are checked here; any other misfit raises an exception when two rows are scored.
"""

from dataclasses import fields
from typing import Any, get_args

import numpy as np

from brs.arrays import Index
from brs.binning.strays import Tolerance
from brs.binning.variables import UNREADABLE, Numeric, Variable
from brs.model import Model
from brs.selection.pairs import PAIR_BINS
from brs.store.codec import kind_of
from brs.tables.numbers import CURRENCIES
from brs.tables.source import DecimalMark


def check_model(model: Model) -> None:
    """Raise an exception, of whatever type, if scoring could leave an array's bounds or fail."""
    for variable in model.variables:
        _check_variable(variable)
    sizes, n_classes = np.array([variable.n_codes for variable in model.variables]), len(model.classes.labels)
    _require(model.missing_shares.shape == sizes.shape, "its variables")
    _require(model.classes.positive in (None, *range(n_classes)), "its classes")
    for fold in (fold for bag in model.bags for fold in bag.folds):
        _require(_within(fold.variables, len(sizes)), "a fold's variables")
        own = np.append(sizes[fold.variables], np.full(len(fold.pairs), len(PAIR_BINS)))
        _check_part(fold.scorer, own, n_classes, 0)
    scores = model.probabilities(np.column_stack([0 * sizes, sizes - 1]).astype(np.uint16))
    _require(scores.shape == (2, n_classes) and np.isfinite(scores).all(), "its scores")


def _check_variable(variable: Variable) -> None:
    starts = variable.bin_starts
    sound = variable.n_codes < UNREADABLE and _rises_from_zero(starts) and starts[-1] < variable.n_codes
    if isinstance(variable, Numeric):
        sound = sound and variable.edges.ndim == 1 and (variable.edges[1:] >= variable.edges[:-1]).all()
        sound = sound and variable.tolerance in get_args(Tolerance) and isinstance(variable.unit, str)
        sound = sound and variable.decimal in get_args(DecimalMark) and variable.currency in ("", *CURRENCIES)
    _require(
        sound and all(isinstance(name, str) for name in variable.columns), f"the variable {variable.name!r}"
    )


def _check_part(part: Any, sizes: Index, n_classes: int, n_inputs: int) -> None:
    """`sizes` counts each variable's codes, and `n_inputs` the part's inputs or coefficients."""
    if isinstance(part, tuple):
        for item in part:
            _check_part(item, sizes, n_classes, n_inputs)
    if not hasattr(part, "__dataclass_fields__"):
        return
    sound = True
    match kind := kind_of(part):
        case "encoding":
            sound = _within(part.variables, len(sizes)) and part.offsets.shape == part.variables.shape
            sound = sound and _within(part.offsets, len(part.lookups) + 1 - sizes[part.variables])
        case "bin_layout":
            n, bins = len(part.usual), part.bin_offsets
            sound = np.array_equal(part.code_offsets, np.cumsum([0, *sizes[:n]])) and len(bins) == n + 1
            sound = sound and part.bin_of_code.shape == (part.code_offsets[-1],) and _rises_from_zero(bins)
            sound = sound and _within(part.bin_of_code, bins[-1]) and _within(part.usual, bins[-1])
        case "bin_linear":
            sound = len(part.layout.usual) == len(sizes) and len(part.linear.coef) == part.layout.n_bins
        case "boosted":
            n_inputs = len(part.ranks.variables)
        case "bin_forest":
            n_inputs = len(part.features)
        case "index_forest":
            n_inputs = len(part.encoding.variables)
        case "bayes":
            n_inputs = part.layout.n_bins
        case "logits":
            n_inputs = len(part.encoding.variables)
            sound = (
                part.encoding.lookups.dtype == np.float32 and part.offsets[-1] - part.offsets[0] == n_inputs
            )
        case "member":
            sound = part.coef.shape == (n_classes, n_inputs) and part.intercept.shape == (n_classes,)
        case "trees":
            sound = _are_trees(part, n_inputs, n_classes)
        case "tree":
            sound = _is_tree(part, n_inputs)
    _require(sound, f"a part of the kind {kind!r}")
    for field in fields(part):
        _check_part(getattr(part, field.name), sizes, n_classes, n_inputs)


def _are_trees(trees: Any, n_inputs: int, n_classes: int) -> bool:
    # In pre-order, a tree ends where its leaves first outnumber its splits.
    splits, n_trees = trees.nodes >= 0, len(trees.outputs)
    balance = np.cumsum(np.where(splits, -1, 1))
    return (
        _within(trees.nodes + 1, n_inputs + 1)
        and _within(trees.outputs, n_classes)
        and balance[-1] == n_trees > balance[:-1].max(initial=0)
        and trees.tests.shape == (splits.sum(), 2)
        and trees.leaves.shape[1:] == (len(splits) - splits.sum(),)
    )


def _is_tree(tree: Any, n_inputs: int) -> bool:
    n_nodes = len(tree.nodes)
    at = np.flatnonzero(tree.nodes[:, 0] >= 0)
    return (
        n_nodes > 0
        and (tree.nodes.shape, tree.thresholds.shape) == ((n_nodes, 3), (n_nodes,))
        and _within(tree.nodes[at, 0], n_inputs)
        and _within(np.delete(tree.nodes[:, 1], at), len(tree.leaves))
        and all(_within(tree.nodes[at, child] - at - 1, n_nodes - at - 1) for child in (1, 2))  # No loops.
    )


def _within(indices: np.ndarray, stop: Any) -> bool:
    return indices.ndim == 1 and indices.dtype.kind == "i" and bool(((indices >= 0) & (indices < stop)).all())


def _rises_from_zero(starts: Index) -> bool:
    return starts[0] == 0 and bool((starts[1:] > starts[:-1]).all())


def _require(sound: object, what: str) -> None:
    if not sound:
        raise ValueError(f"something is out of range in {what}")
