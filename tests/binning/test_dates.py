from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import brs
from brs.binning.calendar import Calendar
from brs.binning.coder import Coder
from brs.binning.dated import moves_with_the_clock
from brs.binning.table import bin_table
from brs.binning.variables import MISSING, Categorical
from brs.errors import InputError
from brs.settings import BinningSettings
from brs.tables.cells import read_cells
from brs.tables.dates import day_number, day_of, read_days
from brs.tables.frames import FrameTable
from brs.tables.spool import Spool

EXPORTED = date(2024, 6, 30)
FORMATS = [
    *["%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%d 23:59:59.123", "%Y-%m-%dT00:00:00Z", "%Y-%m-%d 00:30:00+02"],
    *["%d/%m/%Y", "%m/%d/%Y", "%-m/%-d/%y 3:05 PM", "%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y 10:00", "%d/%m/%y"],
    *["%d %b %Y", "%b %d, %Y", "%A, %B %-d, %Y", "%d-%b-%y", "%d%b%Y:10:00:00", "%b %e %Y 12:00AM"],
    *["%a, %d %b %Y 10:00:00 GMT", "%a %b %e 14:45:49 CEST %Y", "%Y%m%d"],
]


def customers(n_rows=400, day=EXPORTED):
    rng = np.random.default_rng(0)

    def ago(low, high):
        return pd.Timestamp(day) - pd.to_timedelta(rng.integers(low, high, n_rows), "D")

    frame = pd.DataFrame({"seen": ago(0, 200), "birth": ago(6600, 33_000), "paid_to": ago(-2000, 0)})
    frame.loc[0, "seen"] = pd.Timestamp(day)
    frame.loc[1:20, "seen"] = pd.NaT
    return frame.rename(columns={"paid_to": "contractEnd"})


def spelt(frame, pattern):
    return frame.apply(lambda column: column.dt.strftime(pattern))


def compact(column):
    return column.dt.strftime("%Y%m%d").astype(float)


def learn(frame, categorical=(), **calendar):
    spool, table = Spool(), FrameTable(frame)
    for block in table.blocks(table.columns):
        spool.append(read_cells(block.columns, table.columns, "."))
    binned = bin_table(spool, table.columns, BinningSettings(), categorical, calendar=Calendar(**calendar))
    spool.close()
    return binned


def code(binned, frame, **calendar):
    table = FrameTable(frame)
    coder = Coder(binned.table.variables, table, Calendar(**calendar))
    return np.hstack([coder.codes(block) for block in table.blocks(coder.columns)])


def notices(binned, frame):
    table = FrameTable(frame)
    coder = Coder(binned.table.variables, table)
    coder.codes(next(table.blocks(coder.columns)))
    return " ".join(coder.notices())


def names(binned):
    return [variable.name for variable in binned.table.variables]


@pytest.fixture(scope="module")
def typed():
    return learn(customers())


def test_dates_give_ages_weekdays_and_gaps(typed):
    assert names(typed) == [
        *(f"{name}: {what}" for name in ("seen", "birth", "contractEnd") for what in ("days ago", "weekday")),
        *["birth: days to seen", "birth: days to contractEnd", "seen: days to contractEnd"],
    ]
    age, weekday = typed.table.variables[:2]
    assert day_of(age.recency.day) == EXPORTED
    assert "2024-06-30" in typed.notices[0]
    assert age.edges[0] == 0.5
    assert weekday.describe(*[typed.table.codes[1, 0]] * 2) == "Sunday"
    assert [v.name for v in typed.table.variables if moves_with_the_clock(v)] == names(typed)[:6:2]


@pytest.mark.parametrize("pattern", FORMATS)
def test_every_spelling_gives_the_same_variables_and_codes(typed, pattern):
    text = spelt(customers(), pattern)
    binned = learn(text)
    assert names(binned) == names(typed)
    for own, other in zip(binned.table.variables, typed.table.variables, strict=True):
        assert own.edges.tolist() == other.edges.tolist()
    for codes in (binned.table.codes, code(typed, text), code(binned, customers())):
        assert np.array_equal(codes, typed.table.codes)


@pytest.mark.parametrize(
    "convert",
    [
        lambda c: c.dt.date,
        lambda c: c.dt.tz_localize("Asia/Tokyo", nonexistent="shift_forward"),
        lambda c: c.astype(pd.ArrowDtype(pa.date32())),
        lambda c: c.dt.to_period("D"),
        lambda c: compact(c).astype("Int64"),
        lambda c: compact(c).fillna(0).astype("int32"),
    ],
)
def test_typed_dates_are_dates(typed, convert):
    assert np.array_equal(learn(customers().apply(convert)).table.codes, typed.table.codes)


def test_a_column_of_either_order_needs_the_setting_and_remembers_it():
    frame = pd.DataFrame({"d": [f"0{d}/0{m}/2024" for d in range(1, 9) for m in range(1, 6)]})
    with pytest.raises(InputError, match=r"'d'.*'01/02/2024'.*--date-order"):
        learn(frame)
    binned = learn(frame, order="month-first")
    assert np.array_equal(code(binned, frame[1:2]), binned.table.codes[:, 1:2])
    with pytest.raises(InputError, match=r"row 1 .*'31/01/2024', which is not month-first.*--date-order"):
        code(binned, pd.DataFrame({"d": ["31/01/2024"]}))
    with pytest.raises(InputError, match="both '31/01/2024' and '01/31/2024'"):
        learn(pd.DataFrame({"d": ["31/01/2024", "01/31/2024"]}))
    with pytest.raises(InputError, match="but --date-order is month-first"):
        learn(pd.DataFrame({"d": ["31/01/2024"]}), order="month-first")


def test_an_order_that_neither_training_nor_the_table_shows_is_not_guessed(typed):
    row = pd.DataFrame({"seen": ["03/04/2024"], "birth": [None], "contractEnd": [None]})
    with pytest.raises(InputError, match="--date-order"):
        code(typed, row)
    assert np.array_equal(code(typed, row, order="day-first"), code(typed, row.assign(seen="2024-04-03")))


def test_placeholders_and_sentinels_do_not_move_the_day():
    text = spelt(customers(), "%Y-%m-%d")
    text.loc[30:35, "seen"] = ["?", "0000-00-00", "never", "0", "9999-12-31", "2025-06-01"]
    binned = learn(text)
    assert day_of(binned.table.variables[0].recency.day) == EXPORTED
    assert binned.table.codes[0, 30:36].tolist() == [MISSING] * 4 + [1, 2]
    assert "2 values that are not dates" in binned.notices[0]
    assert np.array_equal(code(binned, text), binned.table.codes)
    for odd in ("45000", "2024-02-30"):
        with pytest.raises(InputError, match=f"'seen' held dates in training, but row 1 .* has '{odd}'"):
            code(binned, text.assign(seen=odd))


def test_a_later_export_gets_the_same_ages(typed):
    later = customers(day=EXPORTED + timedelta(350))
    assert np.array_equal(code(typed, later, as_of=EXPORTED + timedelta(350)), typed.table.codes)
    for rows in (later, later[:1]):
        with pytest.raises(InputError, match=r"seems to describe 2025-06-15.*'seen'.*--as-of"):
            code(typed, rows)


def test_after_an_as_of_in_training_scoring_counts_from_today():
    binned = learn(customers(), as_of=EXPORTED)
    fresh = customers(day=date.today())
    assert np.array_equal(code(binned, fresh)[0], binned.table.codes[0])
    assert str(date.today()) in notices(binned, fresh)


def test_ages_are_counted_from_each_rows_time(typed):
    shift = pd.to_timedelta(np.arange(400) % 5 * 28, "D")
    frame = customers().assign(month=pd.Timestamp(EXPORTED)).apply(lambda column: column + shift)
    binned = learn(frame, time="month")
    assert names(binned) == names(typed)
    assert binned.table.variables[0].columns == ("seen", "month")
    assert not any(map(moves_with_the_clock, binned.table.variables))
    assert np.array_equal(binned.table.codes, typed.table.codes)
    assert np.array_equal(code(binned, frame), typed.table.codes)


@pytest.mark.parametrize(
    "values",
    [
        ["1.2.10", "1.3.11", "2.1.12"],
        ["10.14.16", "10.15.17", "10.11.12"],
        ["20261231", "20260101", "20250505"],
        ["may", "june", "july"],
        list(range(20240101, 20240113)),
        list(range(20240101, 20240400)),
        list(range(19_000_101, 21_000_000, 10_007)),
        [20_000_000, 20_500_000, 20_100_000, 20_250_000, 19_990_000, 20_101_010],
        ["2018-19", "2019-20", "2011-12"],
        ["20-45-77", "01-02-03", "40-47-84"],
    ],
)
def test_codes_and_versions_are_not_dates(values):
    assert names(learn(pd.DataFrame({"x": values * 20}))) == ["x"]


def test_numbers_as_dates_may_have_sentinels_and_a_typing_error():
    numbers = customers().apply(compact)
    numbers.loc[30:35, "seen"] = [0, 99999999, -1, 20240230, 99991231, 19000101]
    binned = learn(numbers)
    age = binned.table.variables[0]
    assert day_of(age.recency.day) == EXPORTED
    assert binned.table.codes[0, 30:36].tolist() == [MISSING] * 4 + [1, age.n_ranges]
    assert "1 values that are not dates, such as '20240230'" in binned.notices[0]
    assert np.array_equal(code(binned, numbers), binned.table.codes)
    assert code(binned, numbers[:1].assign(seen="00000000"))[0, 0] == MISSING
    assert "'20241301', count as missing" in notices(binned, numbers.assign(seen=20241301))
    with pytest.raises(InputError, match=r"held dates in training, but row 1 .* has '20241301'"):
        code(learn(numbers.drop(33)), numbers.assign(seen=20241301))


def test_a_few_numbers_are_dates_if_their_name_or_role_says_so(typed):
    frame = customers().apply(compact)
    assert np.array_equal(learn(frame.assign(t=20240630), time="t").table.codes, typed.table.codes)
    assert day_of(learn(frame.assign(SnapshotDate=20240701)).table.variables[0].recency.day) == date(
        2024, 7, 1
    )


def test_an_as_of_day_stands_in_for_a_missing_time(typed):
    frame = customers().assign(month=pd.Timestamp(EXPORTED))
    binned = learn(frame, time="month")
    for rows in (customers(), frame.assign(month=None), frame):
        assert np.array_equal(code(binned, rows, as_of=EXPORTED), typed.table.codes)
    assert np.array_equal(code(binned, frame, as_of=date(2025, 1, 1)), typed.table.codes)
    assert np.array_equal(code(binned, customers()), typed.table.codes)
    assert "no 'month'" in notices(binned, frame.assign(month=None))


@pytest.mark.parametrize("n_rows", [12, 40, 100, 400])
def test_a_random_split_of_one_export_is_never_refused(n_rows):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        ago = {
            "signup": rng.uniform(0, 3000, n_rows),
            "fading": 3000 - rng.exponential(300, n_rows),
            "peaked": rng.normal(2000, 400, n_rows),
            "sparse": np.where(rng.random(n_rows) < 0.15, rng.uniform(0, 2000, n_rows), np.nan),
            "paid_to": rng.uniform(-700, 100, n_rows) - (date.today() - EXPORTED).days,
        }
        for name, days in ago.items():
            frame = pd.DataFrame({name: pd.Timestamp(EXPORTED) - pd.to_timedelta(days.round(), "D")})
            training, test = frame[: n_rows * 2 // 3], frame[n_rows * 2 // 3 :]
            binned = learn(training)
            if binned.table.variables:
                batch, last = code(binned, test), test[name].fillna(training[name].min()).argmax()
                assert np.array_equal(batch[0] == MISSING, test[name].isna())
                if name not in ("fading", "peaked"):  # Alone, a far outlier looks like a later export.
                    assert np.array_equal(code(binned, test[last : last + 1]), batch[:, last : last + 1])


def test_the_few_future_dates_of_a_sorted_table_are_no_later_export(monkeypatch):
    frame = customers(3000)[["seen"]]
    frame.loc[2995:, "seen"] = pd.Timestamp("2026-01-01")
    binned = learn(frame)
    monkeypatch.setattr("brs.tables.frames.rows_per_block", lambda _: 100)
    assert np.array_equal(code(binned, frame), binned.table.codes)


def test_a_word_that_many_rows_share_lets_no_other_in():
    text = spelt(customers(), "%Y-%m-%d")
    text.loc[30:35, "seen"] = "never"
    binned = learn(text)
    assert code(binned, text)[0, 30] == MISSING
    with pytest.raises(InputError, match="held dates in training"):
        code(binned, text.assign(seen="soon"))


def test_a_column_with_remarks_takes_new_ones_but_no_broken_date():
    text = spelt(customers(), "%Y-%m-%d")
    text.loc[30:31, "seen"] = ["never", "ask Ann"]
    binned = learn(text)
    assert code(binned, text[:1].assign(seen="on leave"))[0, 0] == MISSING
    assert "'on leave', count as missing" in notices(binned, text.assign(seen="on leave"))
    with pytest.raises(InputError, match="held dates in training"):
        code(binned, text.assign(seen="3 mai 2024"))


@pytest.mark.parametrize(("name", "step"), [("left", 5), ("churn_date", 1)])
def test_the_date_of_a_later_outcome_does_not_move_the_day(name, step):
    left = pd.Series(pd.Timestamp(EXPORTED) + pd.to_timedelta(np.arange(400) % 90, "D"))[::step]
    assert day_of(learn(customers().assign(**{name: left})).table.variables[0].recency.day) == EXPORTED


def test_names_stay_unique_and_a_date_can_be_a_category():
    frame = pd.DataFrame({"d": ["2024-01", "2024-02"] * 20, "d: days ago": range(40), "on": "2024-03-05"})
    binned = learn(frame)
    assert names(binned) == ["d: days ago", "d: days ago (2)"]
    assert binned.set_aside == {"on": "constant"}
    assert isinstance(learn(frame, ["d"]).table.variables[0], Categorical)


def test_times_of_day_and_zones_order_a_time_column():
    words = ["2024-06-30 12:00:00+02:00", "30/06/2024 12:30 AM", "2024-06-30T06:00:01.5-0130", "soon"]
    hours = 24 * (read_days(pa.array(words), "t", None) - day_number(EXPORTED))
    assert hours == pytest.approx([10, 0.5, 7.5 + 1.5 / 3600, np.nan], nan_ok=True)


def test_estimators_learn_from_dates_and_save_them(tmp_path):
    frame = customers()
    y = (frame.seen > "2024-05-01").to_numpy() ^ (np.arange(400) % 10 == 0)
    model = brs.PropensityClassifier(preset="fast", models=["rlr"], as_of=EXPORTED, random_state=0).fit(
        frame, y
    )
    model.save(tmp_path / "m")
    scores = brs.load(tmp_path / "m").predict_proba(frame, as_of=EXPORTED)
    assert np.array_equal(scores, model.predict_proba(frame, as_of=EXPORTED))
    assert roc_auc_score(y, scores[:, 1]) > 0.85
    assert brs.Binarizer().fit(frame).transform(frame).sum(axis=1).min() == 9
    assert roc_auc_score(y, brs.LogitBoost().fit(frame, y).predict_proba(frame)[:, 1]) > 0.85
