import numpy as np
from numpy.testing import assert_allclose

from brs.binning.cuts import quantile_edges, quantile_runs, subinterval_edges


def test_quantile_edges_lie_halfway_between_equal_runs():
    assert quantile_edges(np.arange(100.0), np.ones(100, int), 4).tolist() == [24.5, 49.5, 74.5]


def test_a_frequent_value_stands_alone_and_the_others_share_the_rest():
    weights = np.array([1] * 20 + [500] + [1] * 20)
    assert quantile_runs(weights, 5).tolist() == [0, 10, 20, 21, 31]


def test_neighbouring_floats_and_infinities_are_told_apart():
    values = np.array([-np.inf, 1.0, np.nextafter(1.0, 2), 1e39, np.inf])
    edges = quantile_edges(values, np.ones(5, int), 255)
    assert np.isfinite(edges).all()
    assert np.searchsorted(edges, values).tolist() == [0, 1, 2, 3, 4]


def test_subintervals_are_thousandths_of_the_range_merged_by_weight():
    values = np.array([0, *np.arange(1.5, 999), 1000])
    assert_allclose(subinterval_edges(values, np.ones(1000, int), 4), [250, 500, 750])


def test_subintervals_cannot_split_what_lies_within_a_thousandth():
    values = np.append(np.arange(100.0), 1e6)
    assert (subinterval_edges(values, np.ones(101, int), 10) > 99).all()
