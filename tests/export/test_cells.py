"""SQL equals Python, cell by cell: each code has a score of its own, and what Python refuses has none."""

import unicodedata
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from brs.binning.coder import Coder
from brs.binning.variables import MISSING, UNREADABLE, Categorical, Numeric
from brs.errors import InputError
from brs.model import Bag, FoldModel, Model
from brs.models.smoother import Smoothed
from brs.models.stack import Stack
from brs.selection.pairs import NO_PAIRS
from brs.tables.cells import read_cells
from brs.tables.frames import FrameTable, to_arrow
from brs.tables.labels import Classes
from brs.tables.numbers import FORMS

EDGES = [-1234.5, -12, -2.5, -0.5, 0, 0.07, 0.1, 0.3, 0.5, 1, 1.5, 7, 12, 100, 1234, 1234.5, 2116, 1e15, 1e30]
NUMBER = Numeric("x", np.array(EDGES, float), ("10+", "refusé"), ("stray",), np.arange(3))
WORDS = ["gold", "zürich", "straße", "ελλάδα", "москва", "istanbul", "한국", "việt", "it's", "a\\b", "a\r\nb"]
WORDS += ["50%x", ":x", 'q": 1', "*/", "--", "{a,b}", "[0]", "?", "02116", "007", "1234567890123456789", "😀"]
CATEGORY = Categorical("x", (*WORDS, "1", "7", "0", "-2.5", "0.07", "1234.5", "1e-07", "1e+16"), np.arange(3))
TEXTS = [
    *(form.replace("n", n) for forms in FORMS.values() for form in forms for n in ("2.5", " 1,234.5 ")),
    *['="007"', '=" Gold"', '="1.5"', '=""', '="', "t", "F", "\uff11\uff0e\uff15", "\uffe5\uff17", "7\uff05"],
    *["", " ", "NA", "n/a", "NaN", "null", "None", "#N/A", "\\N", "<NA>", "-", "Unknown", "#DIV/0!", "stray"],
    *[
        "1",
        "1.0",
        "+1",
        "1e0",
        "1.",
        ".5",
        "-0",
        "-0.0",
        "TRUE",
        "false",
        "100%",
        "7 %",
        "$1",
        "12 €",
        "-$12",
    ],
    *[
        "1,234.5",
        "1 234.5",
        "1'234",
        "1,234",
        "1,23",
        "1,5",
        "1.281.501",
        "(2.5)",
        "2.5-",
        "\u22122.5",
        "(1,234.5)",
    ],
    *[
        "inf",
        "-Infinity",
        "1e39",
        "1e999",
        "-1e999",
        "1e-999",
        "1e1000",
        "1e",
        "1E-7",
        "1e\u22127",
        "0x10",
        "1_000",
        "+-1",
    ],
    *[
        "2116",
        "02116",
        "002116",
        "$007",
        "07.0",
        "1000000000000000",
        "999999999999999",
        "1234567890123456788",
    ],
    *[
        "10+",
        "REFUSÉ",
        " Gold",
        "gold\t",
        "\u00a0gold\u3000",
        "İSTANBUL",
        "ΕΛΛΆΔΑ",
        "unseen",
        "2020-01-01",
        "1-2",
    ],
    *[
        spelt(word)
        for word in WORDS
        for spelt in (str, str.upper, lambda w: unicodedata.normalize("NFD", w.upper()))
    ],
]


def model_of(variable):
    logits = np.linspace(-2, 2, variable.n_codes)
    fold = FoldModel(np.array([0]), NO_PAIRS, Smoothed(0, np.column_stack([0 * logits, logits])))
    bags, stack = (Bag("smoother", (fold,)),), Stack(np.ones(1), np.zeros(2))
    return Model(
        "y", "smoother", Classes((0, 1), 1), (variable,), np.zeros(1), bags, stack, np.ones(9), "id", 0.5
    )


def sql_codes(database, variable, values, kind=None, decimal="."):
    database.load(pd.DataFrame({"id": range(len(values)), "x": values}), types=kind and {"x": kind})
    scores = database.scores(model_of(variable), decimal=decimal).sort_values("id")["score"].to_numpy(float)
    codes = (np.log(scores / (1 - scores)) + 2) / 4 * (variable.n_codes - 1)
    return np.nan_to_num(codes.round(), nan=UNREADABLE).astype(int).tolist()


def assert_coded_alike(database, variable, values, kind=None, decimal="."):
    expected = variable.encode(read_cells([to_arrow(pd.Series(values))], ["x"], decimal).column(0)).tolist()
    found = sql_codes(database, variable, values, kind, decimal)
    assert [(value, a, b) for value, a, b in zip(values, found, expected, strict=True) if a != b] == []


@pytest.mark.parametrize("variable", [NUMBER, CATEGORY], ids=["number", "category"])
@pytest.mark.parametrize("decimal", ".,")
def test_text_as_people_write_it(database, variable, decimal):
    rng = np.random.default_rng(0)
    pieces = [*"001257.,-+ e()%$€'\u00a0\u2212", "234", ",234", ".234", "12", *"\uff10\uff11\uff0c\uff0d"]
    drawn = ["".join(rng.choice(pieces, size)) for size in rng.integers(1, 7, 6000)]
    assert_coded_alike(database, variable, [*TEXTS, None, *drawn], decimal=decimal)


@pytest.mark.parametrize("kind", ["DOUBLE PRECISION", "NUMERIC(12, 3)"])
@pytest.mark.parametrize("decimal", [",", None])
def test_stored_numbers_have_no_mark(database, kind, decimal):
    assert_coded_alike(database, NUMBER, [1.234, -1.234, 12.001], kind, decimal)


@pytest.mark.parametrize("telling", ["1.5", "0.123", "$1,234.50", "1,234,567", "1234.567", "(2.5) "])
def test_by_default_a_point_is_read_where_the_table_shows_one(database, telling):
    values = [telling, "1.234", "1,234", "7", None]
    assert sql_codes(database, NUMBER, values, decimal=None) == sql_codes(database, NUMBER, values)


@pytest.mark.parametrize(
    ("variable", "values"),
    [
        (NUMBER, ["1.234", "7"]),
        (NUMBER, ["1,234 €", "7"]),
        (NUMBER, ["1.234", "12,5", "1.234.567", "0.5"]),
        (CATEGORY, ["-2,5", "7"]),
    ],
)
def test_by_default_a_table_that_may_have_decimal_commas_gets_no_scores(database, variable, values):
    assert set(sql_codes(database, variable, values, decimal=None)) == {UNREADABLE}
    assert_coded_alike(database, variable, values, decimal=",")


@pytest.mark.parametrize("variable", [NUMBER, CATEGORY], ids=["number", "category"])
@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("BIGINT", [0, 1, 7, -12, 2116, 10**15, 10**16, 1234567890123456789, -(2**63)]),
        (
            "DOUBLE PRECISION",
            [-0.0, 1.0, 0.1 + 0.2, 0.3, 1e-7, 1e16, 2116.0, np.inf, -np.inf, np.nan, 5e-324],
        ),
        ("BOOLEAN", [True, False, None]),
        ("NUMERIC(12, 3)", ["1.000", "0.070", "-2.500", "1234.500", "0.301"]),
    ],
)
def test_typed_columns(database, variable, kind, values):
    assert_coded_alike(database, variable, values, kind)


@pytest.mark.parametrize(
    "variable",
    [Numeric("x", np.array([0.5]), (), (), np.arange(3)), Categorical("x", ("t", "f"), np.arange(3))],
    ids=["number", "category"],
)
def test_truth_as_postgres_writes_it(database, variable):
    assert_coded_alike(database, variable, ["t", "F", "true", "0", "1", "x"])
    assert_coded_alike(database, variable, [True, False, None], "BOOLEAN")


def test_values_at_an_edge_and_one_bit_from_it(database):
    rng = np.random.default_rng(0)
    short = np.array([float(Decimal(int(n)) / 10**9) for n in rng.integers(-(10**13), 10**13, 3000)])
    edges = np.unique([*short, *np.nextafter(short[:1000], -np.inf), *np.exp(rng.normal(0, 30, 1000))])
    variable = Numeric("x", edges, (), (), np.arange(3))
    assert_coded_alike(
        database, variable, [*edges, *np.nextafter(edges, np.inf), *np.nextafter(edges, -np.inf)]
    )
    assert_coded_alike(database, variable, list(map(repr, short.tolist())))


@pytest.mark.parametrize("database", ["duckdb", "postgres"], indirect=True)
def test_a_boolean_column_has_the_levels_that_its_file_had(database):
    variable = Categorical("x", ("no", "yes"), np.arange(3))
    assert sql_codes(database, variable, [True, False, None], "BOOLEAN") == [2, 1, 0]
    assert sql_codes(database, variable, ["Yes", "true"]) == [2, variable.rare]


@pytest.mark.parametrize("database", ["duckdb"], indirect=True)
def test_single_precision_keeps_its_value(database):
    assert_coded_alike(database, NUMBER, np.array([0.1, 0.3, 0.07], np.float32), "FLOAT")


def test_a_category_with_as_many_levels_as_there_may_be(database):
    variable = Categorical("x", tuple(f"{'' if i % 2 else 'a'}{i}" for i in range(20_000)), np.arange(3))
    assert_coded_alike(database, variable, ["A0", "19999.0", "a19998", "20001", "b"])


def coder_code(variable, value, decimal):
    table = FrameTable(pd.DataFrame({"x": [value]}))
    try:
        return Coder([variable], table).codes(replace(next(table.blocks(["x"])), decimal=decimal))[0, 0]
    except InputError:
        return UNREADABLE


def number(value):
    """The code of a value in `NUMBER`."""
    return 1 + int(np.searchsorted(EDGES, value))


REFUSED = dict.fromkeys(["1.28.501", "$1.28.501"], UNREADABLE)
READINGS = {
    "no strays": (NUMBER, {"stray": MISSING, "oops": UNREADABLE, "$(12.00)": number(-12), "€ -": number(0)}),
    "remarks": (
        replace(NUMBER, tolerance="remarks"),
        {
            "oops": MISSING,
            "ann7@example.com": MISSING,
            "555-0142": UNREADABLE,
            "12 usd": UNREADABLE,
            **REFUSED,
        },
    ),
    "text": (
        replace(NUMBER, tolerance="text"),
        {
            "oops": MISSING,
            "+1 (555) 010-0142": MISSING,
            "...": MISSING,
            "10+": NUMBER.n_ranges + 1,
            **REFUSED,
        },
    ),
    "a sign": (
        replace(NUMBER, currency="€", tolerance="remarks"),
        {"€12": number(12), "12": number(12), "$12": UNREADABLE, "(£12)": UNREADABLE, "in $": MISSING},
    ),
    "a suffix": (
        replace(NUMBER, unit="eur"),
        {"1,234.50 EUR": number(1234.5), "1.234 eur": number(1.234), "EUR (12)": number(-12), "7": number(7)}
        | {None: MISSING, "?": MISSING, "REFUSÉ": NUMBER.n_ranges + 2}
        | dict.fromkeys(["12 USD", "$12", "7%", "1,5 EUR", "12 euro", "EUR"], UNREADABLE),
    ),
    "a prefix and commas": (
        replace(NUMBER, unit="r$", decimal=",", tolerance="text"),
        {"R$ 1.234": number(1234), "-R$ 2,50": number(-2.5), "R$ -": number(0), "555-0142": MISSING}
        | dict.fromkeys(["R$ 12.50", "R$ 1,2,3", "$ 12"], UNREADABLE),
    ),
    "a plural": (
        replace(NUMBER, unit="days"),
        {"1 Day": number(1), "12days": number(12), "1 week": UNREADABLE},
    ),
    "a clock": (
        replace(NUMBER, unit="h:mm:ss"),
        {"12:00:00": number(0.5), "12:00:00.001": number(0.6), "168:00:00": number(7), "7": number(7)}
        | dict.fromkeys(["12:00", "1:2:3", ":00:00", "12:00:00 pm", "a:bc:de"], UNREADABLE),
    ),
    "a short clock": (replace(NUMBER, unit="h:mm"), {"2:24": number(0.1), "2:24:00": UNREADABLE}),
    "an older model's levels": (
        Categorical("x", ("12 days", "$(12.50)", "-12.5", "$ -", "9.989999771118164"), np.arange(3)),
        {"12 Days": 1, "12": 6, " $(12.50)": 2, "-12.5": 3, "$ -": 4, "0": 6, "9.989999771118164": 5},
    ),
    "an older model's words": (
        replace(NUMBER, words=("$ -",), strays=("$(1.00)",)),
        {"$ -": NUMBER.n_ranges + 1, "$(1.00)": MISSING, "0": number(0)},
    ),
}


@pytest.mark.parametrize(("case", "decimal"), [*((case, ".") for case in READINGS), ("a suffix", ",")])
def test_strays_and_units(database, case, decimal):
    variable, codes = READINGS[case]
    assert {value: coder_code(variable, value, decimal) for value in codes} == codes
    assert dict(zip(codes, sql_codes(database, variable, list(codes), decimal=decimal), strict=True)) == codes


def test_a_units_own_mark_casts_no_doubt_on_the_table(database):
    variable = replace(NUMBER, unit="r$", decimal=",")
    assert sql_codes(database, variable, ["R$ 1,50"], decimal=None) == [number(1.5)]
    assert sql_codes(database, variable, [0.1 + 0.2], decimal=None) == [number(0.4)]


def test_levels_in_single_precision(database):
    variable = Categorical("x", ("9.99", "19.99"), np.arange(3))
    values = np.array([9.99, 19.99, 9.98], np.float32).astype(float)
    for kind in ("REAL", "DOUBLE PRECISION"):
        assert sql_codes(database, variable, values, kind) == [1, 2, variable.rare]
