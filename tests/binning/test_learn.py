import numpy as np
import pyarrow as pa
import pytest

from brs.binning.learn import MIXED_UNITS, learn_variable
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
    assert (learnt.variable.words, learnt.variable.strays) == (("refused",), ())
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


@pytest.mark.parametrize(
    ("spelt", "unit", "decimal"),
    [
        ("{:.2f} EUR".format, "eur", "."),
        ("R$ {:,.2f}".format, "r$", "."),
        ("CHF{:.1f}".format, "chf", "."),
        ("₩{:,.0f}".format, "₩", "."),
        ("{:.0f} m2".format, "m2", "."),
        ("{:.0f}km/h".format, "km/h", "."),
        (lambda v: f"{v:.0f} day{'s' * (v != 1)}" if v else "0", "days", "."),
        (lambda v: f"({-v:,.2f}) kr." if v < 0 else f"{v:,.2f} kr.", "kr.", "."),
        (lambda v: f"{v:.2f} zł".replace(".", ","), "zł", ","),
        (lambda v: f"{v:,.0f} km".replace(",", "."), "km", ","),
    ],
)
def test_amounts_in_one_unit_are_their_numbers(spelt, unit, decimal):
    values = [1.0, *map(float, range(-400, 3000, 20))]
    learnt, bare = learn([*map(spelt, values), "?"]), learn([*values, None])
    assert (learnt.variable.unit, learnt.variable.decimal, learnt.notice) == (unit, decimal, None)
    assert learnt.variable.edges.tolist() == bare.variable.edges.tolist()
    assert learnt.codes.tolist() == bare.codes.tolist()


@pytest.mark.parametrize("seconds", ["", ":00", ":00.000"])
def test_a_clock_counts_in_days_as_a_duration_does(seconds):
    minutes = np.arange(0, 2000, 13)
    learnt = learn([f"{m // 60:02}:{m % 60:02}{seconds}" for m in minutes])
    assert learnt.variable.edges == pytest.approx(learn(minutes * np.timedelta64(60, "s")).variable.edges)


def test_amounts_in_doubt_get_a_message():
    assert "decimal mark" in learn([f"{i / 1000:.3f} kg" for i in range(1000, 1100)]).notice
    with pytest.raises(InputError, match=r"'1\.281\.501 eur' in row 201"):
        learn([f"{n} EUR" for n in [*NUMBERS, "1.281.501"]])


@pytest.mark.parametrize(
    "spellings", [("{} EUR", "{} USD"), ("{}k", "{}"), ("{} EUR", "${}"), ("${}", "€{}")]
)
def test_mixed_units_are_not_numbers(spellings):
    cells = [spellings[i % 2].format(n) for i, n in enumerate(NUMBERS)]
    assert learn(cells) == MIXED_UNITS
    repeated = learn(cells * 3)
    assert isinstance(repeated.variable, Categorical)
    assert MIXED_UNITS in repeated.notice


@pytest.mark.parametrize(
    "levels",
    [
        ["3g", "4g", "5g"],
        ["36 months", "60 months"],
        [f"plan {i}" for i in range(30)],
        [f"c{i}" for i in range(30)],
    ],
)
def test_codes_stay_levels(levels):
    learnt = learn(levels * 5)
    assert (set(learnt.variable.levels), learnt.notice) == (set(levels), None)


def test_levels_are_the_same_in_single_and_double_precision():
    double = np.repeat([9.99, 19.99, 0.1, 5], 3)
    forms = [double, double.astype(np.float32), double.astype(str)]
    for trained in forms:
        variable = learn(trained, categorical=True).variable
        assert variable.levels == ("0.1", "19.99", "5", "9.99")
        for scored in forms:
            column = read_cells([pa.array(scored[::3])], ["x"], ".").column(0)
            assert variable.encode(column).tolist() == [4, 2, 1, 3]
