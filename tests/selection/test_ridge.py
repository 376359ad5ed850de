import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import Ridge

import brs
from brs.binning.matrix import BinMatrix
from brs.estimators.matrices import as_matrix
from brs.selection.ridge import PlainMatrix, RidgeProblem, signs


def one_hot(rng, n_rows=1500, widths=(2, 5, 9, 3, 12, 4, 7, 2)):
    blocks = [np.eye(w)[rng.choice(w, n_rows, p=rng.dirichlet(np.ones(w)))] for w in widths]
    return np.hstack(blocks)


def closed_form(X, targets, phi, xi):
    design = np.column_stack([X, np.ones(len(X))])
    penalty = np.diag([*[phi * xi.sum()] * X.shape[1], 0])
    solution = np.linalg.solve(
        design.T @ (design * xi[:, None]) + penalty, design.T @ (targets * xi[:, None])
    )
    return solution[:-1], solution[-1]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("solver", ["conjugate_gradients", "steepest_descent"])
def test_both_solvers_reach_the_closed_form_on_the_skipping_matrix(solver, n_classes):
    rng = np.random.default_rng(0)
    X = one_hot(rng)
    matrix = as_matrix(sp.csr_matrix(X))
    assert isinstance(matrix, BinMatrix)
    assert len(matrix.indices) < 0.75 * X.sum()
    rows = np.sort(rng.permutation(len(X))[:900])
    targets, xi = signs(rng.integers(n_classes, size=900), n_classes), rng.uniform(0.2, 3, 900)
    linear, _ = getattr(RidgeProblem(matrix, rows, targets, xi), solver)(0.01, 1e-10, 50_000)
    coef, intercept = closed_form(X[rows], targets, 0.01, xi)
    np.testing.assert_allclose(linear.coef, coef, atol=1e-7)
    np.testing.assert_allclose(linear.intercept, intercept, atol=1e-7)
    np.testing.assert_allclose(linear.scores(matrix), X @ coef + intercept, atol=1e-6)


def test_inactive_columns_are_as_if_absent():
    rng = np.random.default_rng(1)
    X = one_hot(rng)
    active, targets = rng.random(X.shape[1]) < 0.5, signs(rng.integers(2, size=len(X)), 2)
    problem = RidgeProblem(as_matrix(sp.csr_matrix(X)), np.arange(len(X)), targets, active=active)
    linear, _ = problem.conjugate_gradients(0.1, 1e-10)
    np.testing.assert_allclose(
        linear.coef[active], closed_form(X[:, active], targets, 0.1, np.ones(len(X)))[0], atol=1e-8
    )
    assert not linear.coef[~active].any()


def test_a_binary_matrix_that_is_not_one_hot_is_left_as_it_is():
    rng = np.random.default_rng(2)
    X = np.array([rng.permutation(30) < 10 for _ in range(1500)], float)
    assert isinstance(as_matrix(sp.csr_matrix(X)), PlainMatrix)


@pytest.mark.parametrize("solver", ["cg", "steepest"])
def test_estimator_equals_ridge_and_weights_equal_repeats(solver):
    rng = np.random.default_rng(3)
    X = rng.normal(1, 1, (300, 6))
    y, repeats = (X[:, 0] + rng.normal(size=300) > 1.5).astype(int), rng.integers(0, 4, 300)
    weighted = brs.RLRClassifier(0.05, solver=solver, tol=1e-9).fit(X, y, repeats)
    ridge = Ridge(0.05 * repeats.sum()).fit(X.repeat(repeats, axis=0), 2 * y.repeat(repeats) - 1)
    np.testing.assert_allclose(weighted.coef_[0], ridge.coef_, atol=1e-6)
    np.testing.assert_allclose(weighted.regression(X)[:, 0], ridge.predict(X), atol=1e-6)
