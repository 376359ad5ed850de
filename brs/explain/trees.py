"""Contributions of boosters and forests: along a row's path, each split moves the tree's expected value.

Expectations are over independent variables, so trees that add up one effect per variable give back exactly
those effects. Of an interaction, the variable that is asked about last gets the larger part.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats
from brs.binning.table import Codes
from brs.explain import kernels
from brs.explain.secants import exp_slope
from brs.explain.typical import Typical
from brs.models.encodings import Encoding
from brs.models.scorer import per_class
from brs.models.tree_scoring import LEAF, Trees

if TYPE_CHECKING:
    from brs.models.binary_rf import BinForest
    from brs.models.logitboost import Boosted
    from brs.models.rf import IndexForest
    from brs.models.threshold_forest import Tree

CENTRING_ROWS = 1024  # Shared among the classes.
FEWEST_CENTRING_ROWS = 64


class Paths:
    """Trees with an expected value at every node. `inputs` gives what they test, from codes."""

    def __init__(self, trees: Trees, inputs: Encoding, typical: Typical) -> None:
        self._inputs, self._outputs = inputs, trees.outputs
        self._wrap = int(np.iinfo(trees.tests.dtype).max)
        is_leaf = trees.nodes == LEAF
        self._nodes = np.zeros((len(is_leaf), 4), np.int32)
        self._nodes[:, kernels.INPUT] = trees.nodes
        self._nodes[~is_leaf, kernels.SHIFT : kernels.BOUND + 1] = trees.tests
        self._roots, chances = np.empty(len(trees), np.int64), np.empty(len(is_leaf))
        kernels.weigh_branches(
            self._nodes,
            self._wrap,
            inputs.variables,
            inputs.offsets.astype(np.int64),
            inputs.lookups,
            np.cumsum([0, *map(len, typical.shares)]),
            np.concatenate(typical.shares),
            chances,
            self._roots,
        )
        self._values = np.empty((len(is_leaf), len(trees.leaves)), np.float32)
        self._values[is_leaf] = trees.leaves.T
        kernels.average_leaves(self._nodes, chances, self._values)
        self.expected = np.zeros(trees.outputs.max() + len(trees.leaves))  # Of `Trees.sums`.
        np.add.at(
            self.expected, trees.outputs[:, None] + np.arange(len(trees.leaves)), self._values[self._roots]
        )

    def attribute(self, codes: Codes, weights: Floats, out: Floats) -> None:
        """`weights` has shape (outputs, rows)."""
        kernels.add_paths(
            np.ascontiguousarray(self._inputs.apply(codes).T),
            self._nodes,
            self._wrap,
            self._inputs.variables,
            self._values,
            self._roots,
            self._outputs,
            np.ascontiguousarray(weights.T),
            out,
        )


class BoostedPart:
    def __init__(self, scorer: "Boosted", typical: Typical) -> None:
        self._paths = Paths(scorer.trees, scorer.ranks, typical)
        self.reference = per_class((self._paths.expected + scorer.base)[None])[0]

    def attribute(self, codes: Codes, direction: Floats, out: Floats) -> None:
        self._paths.attribute(codes, direction[1:] if len(self._paths.expected) == 1 else direction, out)


class _ForestPart(ABC):
    """A forest's logits are the log of its trees' votes, plus a correction per class.

    The log of the mean vote is above the mean of the logs, so every variable would lower more often than
    it raises. Its mean contribution to made-up rows therefore moves into the reference.
    """

    def __init__(self, scorer: "BinForest | IndexForest", votes: Floats, typical: Typical) -> None:
        self._scorer, self._logs = scorer, np.log(votes)[:, None]
        codes = typical.rows(max(CENTRING_ROWS // (len(votes) - 1), FEWEST_CENTRING_ROWS))
        slopes, unit = self._slopes(codes), np.eye(len(votes))[:, :, None]
        self._means = np.zeros((len(votes), len(codes)))  # Against the first class, per variable.
        for k in range(1, len(votes)):
            out = np.zeros(codes.shape[::-1])
            self._attribute_votes(codes, (unit[k] - unit[0]) * slopes, out)
            self._means[k] = out.mean(axis=0)
        self.reference = np.log(votes) + scorer.forest.correction + self._means.sum(axis=1)

    def attribute(self, codes: Codes, direction: Floats, out: Floats) -> None:
        self._attribute_votes(codes, direction * self._slopes(codes), out)
        for weights, means in zip(direction[1:], self._means[1:], strict=True):
            out -= np.outer(weights, means)

    @abstractmethod
    def _attribute_votes(self, codes: Codes, weights: Floats, out: Floats) -> None: ...

    def _slopes(self, codes: Codes) -> Floats:
        """Of each class's logit against its votes."""
        return 1 / exp_slope((self._scorer.logits(codes) - self._scorer.forest.correction).T, self._logs)


class BinForestPart(_ForestPart):
    def __init__(self, scorer: "BinForest", typical: Typical) -> None:
        trees, n_classes = scorer.forest.trees, len(scorer.forest.correction)
        bits = [np.zeros(len(typical.shares[v])) for v in scorer.features[:, 0]]
        for own, (_, first, last) in zip(bits, scorer.features, strict=True):
            own[first : last + 1] = 1
        self._paths = Paths(trees, Encoding.of(scorer.features[:, 0].tolist(), bits, np.uint8), typical)
        self._n_trees, others = len(trees), self._paths.expected
        votes = np.append(len(trees) - others.sum(), others) + 1 / n_classes
        super().__init__(scorer, votes / len(trees), typical)

    def _attribute_votes(self, codes: Codes, weights: Floats, out: Floats) -> None:
        # The first class has the votes that the others leave.
        self._paths.attribute(codes, (weights[1:] - weights[0]) / self._n_trees, out)


class IndexForestPart(_ForestPart):
    def __init__(self, scorer: "IndexForest", typical: Typical) -> None:
        own = scorer.encoding
        inputs = Encoding(own.variables, own.offsets, own.lookups.astype(np.uint16))
        self._paths = Paths(Trees.join([_on_indices(tree) for tree in scorer.forest.trees]), inputs, typical)
        super().__init__(scorer, self._paths.expected + 1 / len(scorer.forest.correction), typical)

    def _attribute_votes(self, codes: Codes, weights: Floats, out: Floats) -> None:
        self._paths.attribute(codes, weights, out)


def _on_indices(tree: "Tree") -> Trees:
    """scikit-learn numbers nodes in pre-order too. Its inputs here are bins' indices, which may pass 255."""
    is_split = tree.nodes[:, 0] >= 0
    bounds = tree.thresholds[is_split].astype(np.uint16)
    tests: NDArray[Any] = np.column_stack([np.zeros_like(bounds), bounds])
    return Trees(np.where(is_split, tree.nodes[:, 0], LEAF), tests, tree.leaves.T, np.zeros(1, np.int32))
