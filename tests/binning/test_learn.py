import numpy as np
import pyarrow as pa
import pytest

from brs.binning.learn import learn_variable
from brs.binning.variables import Categorical, Numeric, bin_of_code
from brs.errors import InputError
from brs.settings import BinningSettings
from brs.tables.cells import read_cells

NUMBERS = [str(i / 2) for i in range(1, 201)]


def learn(cells, decimal=".", settings=None, **options):
    column = read_cells([pa.array(cells)], ["x"], decimal).column(0)
    return learn_variable("x", column, settings or BinningSettings(), **options)


def test_placeholders_leave_a_number_column():
    learnt = learn(NUMBERS + [" ", "NA", "?", "Unknown"] * 30)
    assert isinstance(learnt.variable, Numeric)
    assert learnt.codes.tolist() == [*range(1, 201), *[0] * 120]
    assert learnt.notice is None


def test_recurring_text_gets_a_code_and_stray_text_a_notice():
    learnt = learn([*NUMBERS, *["refused"] * 5, "oops"])
    assert (learnt.variable.words, learnt.variable.strays) == (("refused",), ("oops",))
    assert learnt.codes[-2:].tolist() == [201, 0]
    assert "'oops'" in learnt.notice


def test_numbers_in_doubt_are_refused_with_column_row_and_value():
    with pytest.raises(InputError, match=r"'x' holds '1\.281\.501' in row 201"):
        learn([*NUMBERS, "1.281.501"])
    with pytest.raises(InputError, match=r"'1,234' in row 2.*--decimal"):
        learn(["5", "1,234"], decimal=None)


def test_categories():
    assert learn(["02116", "10001", "10001"] * 5).variable.levels == ("10001", "02116")
    assert learn(["1", "1.0", "2"] * 5, categorical=True).variable.levels == ("1", "2")
    learnt = learn([" Gold", "gold", "?"] * 5 + ["tin"])
    assert isinstance(learnt.variable, Categorical)
    assert learnt.codes[-4:].tolist() == [1, 1, 2, learnt.variable.rare]


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ([""] * 200, "empty"),
        (["0"] * 200, "constant"),
        (["x"] * 200, "constant"),
        (["3"] * 200, "constant"),
        ([""] * 198 + ["1", "2"], "nearly empty"),
        (["3"] * 198 + ["1", "2"], "nearly constant"),
        ([f"c{i}" for i in range(200)], "its values hardly repeat: an id or free text"),
    ],
)
def test_useless_columns_are_set_aside_with_the_reason(cells, reason):
    assert learn(cells, min_filled=3) == reason


def test_missingness_alone_is_a_variable_unless_zeros_are_empty():
    assert learn(["0", ""] * 50).codes[:2].tolist() == [1, 0]
    assert learn(["0", ""] * 50, settings=BinningSettings(zeros_are_empty=True)) == "nearly empty"


def test_extremes_cost_the_other_values_no_resolution():
    codes = learn([*NUMBERS, "inf", "-inf", "1e39", "9999999999"]).codes
    assert len(set(codes.tolist())) == 204


def test_a_frequent_value_has_a_bin_to_itself():
    learnt = learn([0] * 1000 + list(range(1, 901)))
    sizes = np.bincount(bin_of_code(learnt.variable)[learnt.codes])
    assert sizes[:2].tolist() == [0, 1000]
    assert sizes[2:] == pytest.approx([100] * 9, abs=5)


def test_row_numbers_are_recognised_and_measurements_are_not():
    assert learn(np.arange(500)).identifier
    assert not learn(np.random.default_rng(0).integers(0, 10**7, 500)).identifier
