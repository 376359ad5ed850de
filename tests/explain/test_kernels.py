"""The kernels against plain twins, and the secants against their definitions."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from brs.explain import kernels
from brs.explain.secants import log_sum_exp_slopes, min_slopes
from brs.explain.trees import Paths
from brs.explain.typical import Typical
from brs.models.encodings import Encoding
from brs.models.tree_scoring import LEAF, Trees

N_CODES = (9, 12, 6)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_lookups_and_products(rng):
    weights, out = rng.normal(size=(30, 4)), np.zeros((30, 3))
    cells, table = rng.integers(11, size=(3, 30), dtype=np.int32), rng.normal(size=(11, 4))
    kernels.add_lookups(cells, table, weights, out)
    assert_allclose(out, np.einsum("vri,ri->rv", table[cells], weights))
    values, means = rng.normal(size=(5, 30)).astype(np.float32), rng.normal(size=5)
    variables, coef, out = np.array([0, 0, 1, 2, 2]), rng.normal(size=(4, 5)), np.zeros((30, 3))
    kernels.add_products(values, means, variables, coef, weights, out)
    assert_allclose(out, ((values.T - means) * (weights @ coef)) @ np.eye(3)[variables])


def random_nodes(rng, depth):
    if not depth or rng.random() < 0.15:
        return [LEAF]
    return [rng.integers(5), *random_nodes(rng, depth - 1), *random_nodes(rng, depth - 1)]


def test_paths_against_means_over_every_possible_row(rng):
    typical = Typical(tuple(rng.dirichlet(np.ones(n)) for n in N_CODES))
    owners = [0, 0, 1, 1, 2]  # Two inputs from one variable are not independent.
    inputs = Encoding.of(owners, [rng.integers(6, size=N_CODES[v]) for v in owners], np.uint8)
    nodes = np.concatenate([random_nodes(rng, depth) for depth in (5, 0, 6, 3, 4)], dtype=np.int32)
    tests = rng.integers([2, 5], size=(np.count_nonzero(nodes != LEAF), 2)).astype(np.uint8)
    leaves = rng.normal(size=(2, np.count_nonzero(nodes == LEAF))).astype(np.float32)
    trees = Trees(nodes, tests, leaves, np.array([0, 1, 0, 1, 0], np.int32))
    codes = np.array(list(product(*map(range, N_CODES))), np.uint16).T.copy()
    chance = np.prod([shares[own] for shares, own in zip(typical.shares, codes, strict=True)], axis=0)
    x, weights = inputs.apply(codes), rng.normal(size=(3, codes.shape[1]))
    expected, remaining = np.zeros(codes.shape[::-1]), (iter(nodes), iter(tests), iter(leaves.T))

    def descend(rows, output):
        """The mean of the leaves that `rows` reach."""
        if (tested := next(remaining[0])) == LEAF:
            return next(remaining[2])
        shift, bound = next(remaining[1])
        passes = x[tested] - shift > bound
        sides = [rows & ~passes, rows & passes]
        means = [descend(side, output) for side in sides]
        mean = sum(chance[s].sum() * m for s, m in zip(sides, means, strict=True)) / max(
            chance[rows].sum(), 1e-99
        )
        for side, own in zip(sides, means, strict=True):
            expected[side, owners[tested]] += (own - mean) @ weights[output : output + 2, side]
        return mean

    for output in trees.outputs:
        descend(chance > 0, output)
    paths, found = Paths(trees, inputs, typical), np.zeros(expected.shape)
    paths.attribute(codes, weights, found)
    assert_allclose(paths.expected, chance @ trees.sums(x), atol=1e-6)
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("scale", [0, 1e-12, 1, 500])
def test_secants_leave_nothing_over_and_keep_signs(rng, scale):
    x0 = rng.normal(size=5)
    change = scale * rng.normal(size=(5, 200))
    x = x0[:, None] + change
    for slopes, function in [(log_sum_exp_slopes(x, x0[:, None]), logsumexp), (min_slopes(x, x0), np.min)]:
        assert_allclose((slopes * change).sum(axis=0), function(x, axis=0) - function(x0), atol=1e-10)
        assert_allclose(slopes.sum(axis=0), 1)
        assert slopes.min() >= 0
