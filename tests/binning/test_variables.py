import numpy as np
import pyarrow as pa
import pytest

from brs.binning.variables import UNREADABLE, Categorical, Numeric, bin_of_code, bin_ranges
from brs.tables.cells import read_cells


def encode(variable, cells):
    return variable.encode(read_cells([pa.array(cells)], ["x"], ".").column(0)).tolist()


@pytest.mark.parametrize("n_edges", [0, 1, 2, 3, 4, 255, 256])
def test_numbers_are_coded_as_by_a_plain_search(n_edges):
    edges = np.arange(float(n_edges))
    numbers = np.concatenate([edges, edges + 0.5, [-np.inf, np.inf]])
    variable = Numeric("x", edges, (), (), np.arange(2))
    assert encode(variable, numbers) == (np.searchsorted(edges, numbers) + 1).tolist()


def test_text_in_a_number_column():
    variable = Numeric("x", np.array([0.5, 5]), ("10+",), ("oops",), np.array([0, 1, 3, 4]))
    cells = ["", "0", "?", "oops", "10+", "007", "1.281.501"]
    assert encode(variable, cells) == [0, 1, 0, 0, 4, 3, UNREADABLE]
    assert bin_of_code(variable).tolist() == [0, 1, 1, 2, 3]
    assert [variable.describe(*run) for run in bin_ranges(variable)] == ["missing", "<= 5", "> 5", "10+"]


def test_levels_are_found_however_they_are_written():
    variable = Categorical("x", ("gold", "1", "007", "7", "02116", "0"), np.arange(8))
    cells = [" Gold", "1.0", "007", "7", "02116", "2116", "-0.0", "new", ""]
    assert encode(variable, cells) == [1, 2, 3, 4, 5, 5, 6, variable.rare, 0]
    assert encode(variable, [1, 7, None]) == [2, 4, 0]
