"""Every kind of scorer as the same three steps: look up inputs, add up terms, and link the sums to logits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from brs.arrays import Floats, Index
from brs.binning.matrix import BinLayout
from brs.errors import InputError
from brs.export.trees import Nodes
from brs.model import Model
from brs.models.binary_rf import BinForest, bits_of
from brs.models.encodings import Encoding
from brs.models.ensemble import Member
from brs.models.logitboost import Boosted
from brs.models.rf import IndexForest
from brs.models.rlr import BinLinear
from brs.models.rmnl import Logits
from brs.models.rnb import Bayes
from brs.models.scorer import Scorer, per_class
from brs.models.smoother import Smoothed
from brs.models.tree_scoring import LEAF
from brs.selection.pairs import PAIR_BINS

Pair = tuple[int, int, int, int]  # Two variables, and the last code of each one's lower half.

# What a sum's terms are: an input times its weight, the weight that an input picks, or a tree's leaf.
Terms = Literal["products", "lookups", "leaves"]
# What the sums are: logits; members' logits, whose probabilities are averaged; or the classes' shares,
# where the first class has what the others leave of its sum.
Link = Literal["logits", "votes", "shares"]


@dataclass(frozen=True)
class Input:
    variable: int
    values: np.ndarray  # Per code.


@dataclass(frozen=True)
class Sum:
    bias: float
    terms: range  # Of the part's inputs, or of its trees.
    weights: Floats  # Per input, per bin or per leaf, by the kind of term.


@dataclass(frozen=True)
class Part:
    """One fold's scorer."""

    terms: Terms
    link: Link
    inputs: list[Input]
    sums: list[Sum]  # Member by member, one per class.
    nodes: Nodes | None = None
    tree_order: Index | None = None  # The trees as the sums count them, if not as they are stored.

    def roots(self) -> Index:
        assert self.nodes is not None
        roots = self.nodes.links()[0]
        return roots if self.tree_order is None else roots[self.tree_order]


@dataclass(frozen=True)
class Voice:
    """The folds of one kind of model, each of whose logits counts `weight` times."""

    name: str
    weight: float
    parts: list[Part]


@dataclass(frozen=True)
class Formula:
    pairs: list[Pair]  # Their joint codes are numbered on from the model's variables.
    voices: list[Voice]
    intercept: Floats


def formula_of(model: Model) -> Formula:
    n_codes, pairs = [variable.n_codes for variable in model.variables], dict[Pair, int]()
    voices, intercept = [], model.stack.intercept.astype(np.float64)
    for bag, weight in zip(model.bags, model.stack.weights / [len(b.folds) for b in model.bags], strict=True):
        parts = []
        for fold in bag.folds:
            own = fold.variables.tolist()
            for a, b, cut_a, cut_b in fold.pairs.tolist():
                own.append(pairs.setdefault((own[a], own[b], cut_a, cut_b), len(n_codes) + len(pairs)))
            sizes = [n_codes[v] if v < len(n_codes) else len(PAIR_BINS) for v in own]
            part = _part(fold.scorer, sizes, bag.name)
            parts.append(replace(part, inputs=[Input(own[i.variable], i.values) for i in part.inputs]))
            if isinstance(fold.scorer, BinForest | IndexForest):
                intercept = intercept + weight * fold.scorer.forest.correction
        voices.append(Voice(bag.name, float(weight), parts))
    return Formula(list(pairs), voices, intercept)


def _part(scorer: Scorer, n_codes: list[int], name: str) -> Part:
    match scorer:
        case BinLinear(layout, linear):
            sums = _relative(
                per_class(linear.coef).T, per_class(linear.intercept[None])[0], len(layout.usual)
            )
            return Part("lookups", "logits", _bins(layout), sums)
        case Smoothed(variable, table):
            sums = _relative(table.T, np.zeros(table.shape[1]), 1)
            return Part("lookups", "logits", [Input(variable, np.arange(len(table)))], sums)
        case Bayes(layout, members):
            sums = list(_members(members, layout.bin_offsets, len(layout.usual)))
            return Part("lookups", "votes", _bins(layout), sums)
        case Logits(encoding, offsets, members):
            sums = list(_members(members, offsets, len(encoding.variables)))
            return Part("products", "votes", _encoded(encoding, np.float64), sums)
        case Boosted():
            return _booster(scorer)
        case BinForest(features, forest):
            codes = np.broadcast_to(np.arange(max(n_codes), dtype=np.uint16), (len(n_codes), max(n_codes)))
            bits = zip(features[:, 0].tolist(), bits_of(features, codes), strict=True)
            inputs = [Input(v, own[: n_codes[v]].astype(np.int64)) for v, own in bits]
            nodes, n_trees = Nodes.of_bytes(forest.trees, len(inputs)), len(forest.trees)
            return _forest(inputs, nodes, forest.trees.leaves, n_trees, 1 / n_trees)
        case IndexForest(encoding, forest):
            nodes = Nodes.of_thresholds(forest.trees)
            shares = np.vstack([tree.leaves for tree in forest.trees]).T[1:]
            return _forest(_encoded(encoding, np.int64), nodes, shares, len(forest.trees), 1.0)
    raise InputError(f"The model {name!r} cannot be written as SQL. Train without it, by --models.")


def _encoded(encoding: Encoding, dtype: type) -> list[Input]:
    return [Input(v, encoding.lookup(i).astype(dtype)) for i, v in enumerate(encoding.variables.tolist())]


def _bins(layout: BinLayout) -> list[Input]:
    runs = np.split(layout.bin_of_code.astype(np.int64), layout.code_offsets[1:-1])
    return [Input(v, bins) for v, bins in enumerate(runs)]


def _constant(value: float) -> Sum:
    return Sum(float(value), range(0), np.empty(0))


def _relative(weights: Floats, bias: Floats, n_inputs: int) -> list[Sum]:
    """Logits less the first class's, which then costs nothing."""
    others = zip(bias[1:] - bias[0], weights[1:] - weights[0], strict=True)
    return [_constant(0), *(Sum(float(b), range(n_inputs), w) for b, w in others)]


def _members(members: Sequence[Member], offsets: Index, n_inputs: int) -> Iterator[Sum]:
    for member in members:
        used = np.repeat(np.isin(np.arange(len(offsets) - 1), member.features), np.diff(offsets))
        yield from _relative(member.coef.astype(float) * used, member.intercept.astype(float), n_inputs)


def _booster(scorer: Boosted) -> Part:
    ranks, outputs = _encoded(scorer.ranks, np.int64), scorer.trees.outputs
    inputs = [*ranks, *(Input(rank.variable, (rank.values - 1) % 256) for rank in ranks)]
    inputs, nodes = _tested(inputs, Nodes.of_bytes(scorer.trees, len(ranks)))
    base, order = np.atleast_1d(scorer.base).tolist(), np.argsort(outputs, kind="stable")
    starts = np.searchsorted(outputs[order], np.arange(len(base) + 1)).tolist()
    leaves = scorer.trees.leaves[0].astype(float)
    sums = [Sum(bias, range(starts[k], starts[k + 1]), leaves) for k, bias in enumerate(base)]
    return Part("leaves", "logits", inputs, [_constant(0), *sums] if len(sums) == 1 else sums, nodes, order)


def _forest(inputs: list[Input], nodes: Nodes, shares: np.ndarray, n_trees: int, vote: float) -> Part:
    """Each tree has one `vote`, and one more is spread evenly. `shares` lacks the first class."""
    inputs, nodes = _tested(inputs, nodes)
    even = vote / (len(shares) + 1)
    sums = [
        _constant(vote * (n_trees + 1)),
        *(Sum(even, range(n_trees), vote * own) for own in shares.astype(float)),
    ]
    return Part("leaves", "shares", inputs, sums, nodes)


def _tested(inputs: list[Input], nodes: Nodes) -> tuple[list[Input], Nodes]:
    """Without the inputs that no split tests."""
    used = np.unique(nodes.tested[nodes.is_split])
    tested = np.where(nodes.is_split, np.searchsorted(used, nodes.tested), LEAF)
    return [inputs[i] for i in used], replace(nodes, tested=tested)
