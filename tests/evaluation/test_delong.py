import numpy as np
import pytest
from scipy.stats import norm

import brs


def quadratic(y, a, b):
    wins = [(s[y == 1, None] > s[y == 0]) + 0.5 * (s[y == 1, None] == s[y == 0]) for s in (a, b)]
    covariance = sum(np.cov([w.mean(axis=axis) for w in wins]) / wins[0].shape[1 - axis] for axis in (0, 1))
    z = (wins[0].mean() - wins[1].mean()) / np.sqrt(
        covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1]
    )
    return wins[0].mean(), wins[1].mean(), z, 2 * norm.sf(abs(z))


@pytest.mark.parametrize("decimals", [0, 1, 12])
def test_it_agrees_with_the_quadratic_formula_ties_included(decimals):
    rng = np.random.default_rng(decimals)
    y, shared = (rng.random(400) < 0.2).astype(int), rng.normal(size=400)
    a, b = (np.round(gap * y + shared + rng.normal(size=400), decimals) for gap in (1.2, 0.8))
    result = brs.delong_test(y, a, b)
    assert (result.auc_a, result.auc_b, result.z, result.p_value) == pytest.approx(quadratic(y, a, b))


def test_equal_rankings_do_not_differ_and_one_positive_is_refused():
    assert brs.delong_test([0, 0, 1, 1], [1, 3, 2, 4], [10, 30, 20, 40]).p_value == 1
    with pytest.raises(brs.InputError, match="two rows of class 1"):
        brs.delong_test([0, 0, 0, 1], [1, 2, 3, 4], [4, 3, 2, 1])


def test_models_are_compared_class_by_class():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=900)
    weak = rng.normal(size=(900, 3)) + 0.3 * np.eye(3)[y]
    strong = weak + np.eye(3)[y] * [0, 0, 1.5]
    table = brs.compare_models(np.array(list("abc"))[y], {"weak": weak, "strong": strong})
    assert table.set_index("class")["significant"].to_dict() == {"a": False, "b": False, "c": True}
    assert table["z"].iloc[2] == pytest.approx(quadratic((y == 2).astype(int), weak[:, 2], strong[:, 2])[2])


def test_classes_name_the_columns_where_the_rows_lack_one():
    y = np.array([1, 2] * 10)
    table = brs.compare_models(y, {"right": np.eye(3)[y], "wrong": np.eye(3)[3 - y]}, classes=[0, 1, 2])
    assert table[["class", "auc_a", "auc_b"]].to_numpy().tolist() == [[1, 1, 0], [2, 1, 0]]


def test_copies_within_a_group_add_no_evidence():
    rng = np.random.default_rng(0)
    y, scores = rng.integers(2, size=300), {name: rng.dirichlet([1, 1], 300) for name in "ab"}
    once = brs.compare_models(y, scores)
    rows = np.tile(np.arange(300), 9)
    copies = {name: p[rows] for name, p in scores.items()}
    grouped, naive = (brs.compare_models(y[rows], copies, groups=own) for own in (rows, None))
    assert grouped.standard_error[0] == pytest.approx(once.standard_error[0], rel=0.01)
    assert naive.standard_error[0] == pytest.approx(once.standard_error[0] / 3, rel=0.01)
