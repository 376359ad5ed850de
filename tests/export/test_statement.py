"""SQL equals Python, for whole models."""

from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy

from brs.binning.calendar import Calendar
from brs.binning.dated import Dated
from brs.errors import InputError
from brs.export import unrolled
from brs.export.statement import scoring_sql
from brs.models.catalog import COMMITTEE, TITLES
from brs.models.stack import Stack
from brs.scoring import Scoring
from brs.store.folder import load_model, save_model
from brs.synthetic import telecom_customers
from brs.tables.frames import FrameTable
from brs.training.assembly import assemble
from snapshots import TODAY, exported_at_month_end, snapshot
from support import Shell, outcome_of

STORED = Path(__file__).parents[1] / "store" / "formats" / "1"
SMALL = {
    "binary_rf": {"n_sets": 2, "n_trees": 3},
    "rf": {"n_estimators": 4},
    "logitboost": {"max_rounds": 20},
}
AWKWARD = ["spend, €", "a[0]", 'it\'s "x"', "<b>", "two\nlines", "100% :x", "back\\", "-- */ ;", "word", "t"]


def assert_same(found, model, frame, calendar=None):
    expected = Scoring(model, FrameTable(frame), calendar).table().to_pandas()
    if model.id_column:
        found, expected = (own.sort_values(own.columns[0], ignore_index=True) for own in (found, expected))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=0, atol=1e-6)


def as_text(frame):
    return frame.astype(object).where(frame.notna(), "NA").map(str)


def random_table(seed, n_rows, n_classes):
    """Columns of many kinds under awkward names, two of which matter only together."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(len(AWKWARD), n_rows))
    signal = 1.5 * np.sign(x[0] * x[1]) + x[2] + (x[3] > 0) + x[4] + rng.logistic(size=n_rows) / 2
    columns = [
        x[0].round(2),
        np.exp(4 * x[1]),
        np.array(AWKWARD)[np.clip(2 * x[2] + 5, 0, 9).astype(int)],
        np.where(x[3] > 0, np.nan, x[5].round(1)),
        (3 * x[4]).astype(int),
        x[5] > 0,
        np.array(["02116", "2116", "7", "1.5", "Ünï", "", "?"])[rng.integers(7, size=n_rows)],
        np.where(x[7] > 1, "10+", (5 * x[7]).astype(int).astype(str)),
        [f"level {n}" for n in rng.geometric(0.02, n_rows)],
        x[9] * 1e-7,
    ]
    ranks = signal.argsort().argsort() * n_classes // n_rows
    labels = np.array(["it's", "b %s :x", 'c"', "d\\"])[ranks]
    return pd.DataFrame({"score": np.arange(n_rows), **dict(zip(AWKWARD, columns, strict=True)), "y": labels})


@cache
def every_scorer(n_classes):
    """A committee in which every kind of model but the SVM has a say."""
    frame = random_table(n_classes, 900, n_classes)
    names = [name for name in TITLES if name not in ("svm", COMMITTEE)]
    outcome = outcome_of(frame, "y", models=names, method=SMALL, id="score")
    models = [assemble(outcome.problem, outcome.used, c, None)[0] for c in outcome.candidates]
    bags = tuple(model.bags[0] for model in models)
    assert all(len(fold.pairs) for fold in bags[0].folds)
    stack = Stack(np.linspace(0.05, 0.2, len(bags)), np.linspace(0.3, -0.3, n_classes))
    return replace(
        models[0], kind=COMMITTEE, bags=bags, stack=stack, contact_above=0.4 if n_classes == 2 else None
    )


@cache
def telecom():
    return outcome_of(telecom_customers(1500), models=["rlr"], id="customer_id").model


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("written", [pd.DataFrame.copy, as_text])
def test_every_kind_of_scorer_equals_python(database, n_classes, written):
    frame = written(random_table(100 + n_classes, 200, n_classes))
    database.load(frame)
    assert_same(database.scores(every_scorer(n_classes)), every_scorer(n_classes), frame)


def test_a_default_model_of_the_public_table_equals_python(database, public_data):
    model = kdd09(public_data)
    frame = pd.read_csv(public_data / "kdd09" / "test.csv.gz", nrows=200)
    database.load(frame)
    if database.engine == "postgres":
        database.connection.execute("SET jit = on")
    assert_same(database.scores(model), model, frame)


@cache
def kdd09(folder):
    frame = pd.read_csv(folder / "kdd09" / "train.csv.gz", nrows=3000)
    unused = ["appetency", "upselling", "sample_weight"]
    return outcome_of(frame.drop(columns=unused), preset="default", id="orig_row").model


def test_a_stored_model_is_refused_only_for_its_svm(database):
    model, frame = load_model(STORED / "model"), pd.read_csv(STORED / "rows.csv")
    with pytest.raises(InputError, match="'svm' cannot be written as SQL"):
        database.scores(model)
    kept = [i for i, bag in enumerate(model.bags) if bag.name != "svm"]
    stack = replace(model.stack, weights=model.stack.weights[kept])
    model = replace(model, bags=tuple(model.bags[i] for i in kept), stack=stack)
    database.load(frame)
    assert_same(database.scores(model), model, frame)


@pytest.mark.parametrize("kind", ["logitboost", "binary_rf"])
def test_trees_without_a_split(database, kind):
    frame = pd.DataFrame({"x": [1, 2] * 6, "y": [0, 0, 1, 1] * 3})
    model = outcome_of(frame, "y", models=[kind], method={"binary_rf": {"min_improvement": 0.99}}).model
    database.load(frame)
    found = database.scores(model)["score"]
    np.testing.assert_allclose(found, Scoring(model, FrameTable(frame)).probabilities()[:, 1], atol=1e-6)


def test_without_an_id_rows_keep_their_order_and_a_key_can_be_named(database):
    model, frame = replace(telecom(), id_column=None), telecom_customers(50, seed=2)
    database.load(frame)
    assert_same(database.scores(model), model, frame)
    assert_same(database.scores(model, id_column="customer_id"), telecom(), frame)


def test_contact_follows_the_cut_off_and_an_unreadable_row_gets_nothing(database):
    frame = as_text(telecom_customers(60, seed=2))
    frame.loc[0, "monthly_fee"] = "1.281.501"
    database.load(frame)
    found = database.scores(replace(telecom(), contact_above=0.07)).set_index("customer_id").sort_index()
    assert found.iloc[0].isna().all()
    assert found["contact"][1:].tolist() == (found["score"][1:] > 0.07).tolist()
    assert set(found["contact"][1:]) == {0, 1}


def test_the_statement_can_be_wrapped_and_reads_a_table_in_a_schema(database):
    frame = telecom_customers(20, seed=2)
    database.load(frame)
    schema = "ATTACH ':memory:' AS crm" if database.engine == "sqlite" else "CREATE SCHEMA crm"
    database.connection.execute(schema)
    database.connection.execute('CREATE TABLE crm."it\'s a.b; --" AS SELECT * FROM customers')
    statement = scoring_sql(telecom(), database.engine, 'crm."it\'s a.b; --"')
    database.connection.execute(f"CREATE TABLE scores AS SELECT * FROM ({statement}) AS own")
    assert_same(database.run("SELECT * FROM scores"), telecom(), frame)


def test_nothing_in_the_code_or_the_values_looks_like_a_parameter(database):
    frame = random_table(5, 20, 4).rename(columns={"100% :x": "plain"})
    model = every_scorer(4)
    renamed = (replace(v, name="plain") if v.name == "100% :x" else v for v in model.variables)
    model = replace(model, variables=tuple(renamed), classes=replace(model.classes, labels=(1, 2, 3, 4)))
    statement = scoring_sql(model, database.engine, "customers")
    assert "%" not in statement and not sqlalchemy.text(statement).compile().params
    database.load(frame)
    assert_same(database.run(statement), model, frame)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_postgres_drivers_take_no_name_for_a_parameter(database, postgres):
    frame, engine = random_table(5, 20, 4), sqlalchemy.create_engine(postgres, poolclass=sqlalchemy.NullPool)
    database.load(frame, '"top 5%"')
    statement = scoring_sql(every_scorer(4), "postgres", "top 5%")
    with engine.connect() as connection:
        connection.exec_driver_sql("SET jit = off")
        for own in (statement, sqlalchemy.text(statement)):
            assert_same(pd.read_sql_query(own, connection), every_scorer(4), frame)


def test_an_absent_column_is_an_error_and_an_empty_table_has_no_scores(database):
    frame = telecom_customers(5)
    database.load(frame[:0])
    assert database.scores(telecom()).empty
    database.load(frame.drop(columns="contract"))
    with pytest.raises(Exception, match="contract"):
        database.scores(telecom())


def test_what_an_engine_cannot_run_is_refused(monkeypatch):
    with pytest.raises(InputError, match="not a table's name"):
        scoring_sql(telecom(), "duckdb", "a..b")
    with pytest.raises(InputError, match="cannot tell the columns 'contract', 'Contract' apart"):
        scoring_sql(telecom(), "duckdb", "customers", id_column="Contract")
    monkeypatch.setattr(unrolled, "MAX_COLUMNS", 10)
    with pytest.raises(InputError, match="SQLite allows 10"):
        scoring_sql(telecom(), "sqlite", "customers")


def subscriptions(seed, today):
    rng = np.random.default_rng(seed)
    age, gap = rng.integers(0, 900, 800), rng.integers(0, 200, 800)
    joined = [today - timedelta(int(days)) for days in age + gap]
    seen = [today - timedelta(int(days)) for days in age]
    weekend = np.array([day.weekday() > 4 for day in joined])
    frame = pd.DataFrame({"id": range(800), "joined": map(str, joined), "seen": map(str, seen)})
    frame.loc[::9, "seen"] = None
    return frame.assign(y=(age / 300 + gap / 50 + 2 * weekend + rng.logistic(size=800) > 5).astype(int))


@cache
def dated():
    model = outcome_of(subscriptions(0, date.today() - timedelta(40)), "y", models=["rlr"], id="id").model
    assert {v.measure for v in model.variables if isinstance(v, Dated)} == {"age", "gap", "weekday"}
    return model


@pytest.mark.parametrize("kind", ["TEXT", "DATE", "TIMESTAMP"])
def test_dates_equal_python(database, kind):
    frame = subscriptions(1, date.today() - timedelta(45))[:100]
    if kind != "DATE":
        frame["joined"] += " 23:59:58"
    if kind == "TEXT":
        frame.loc[1:5, "seen"] = ["?", "0000-00-00", "infinity", "1900-01-01T10:00:00Z", " 9999-12-31"]
    database.load(frame, types={"joined": kind, "seen": kind})
    assert_same(database.scores(dated()), dated(), frame)
    later = date.today() + timedelta(300)
    assert_same(database.scores(dated(), as_of=later), dated(), frame, Calendar(as_of=later))


def compact(seed):
    frame = subscriptions(seed, date.today() - timedelta(40))
    for column in ("joined", "seen"):
        frame[column] = frame[column].str.replace("-", "").astype(float)
    frame.loc[1:2, "joined"] = [0, 99999999]
    return frame


@cache
def compactly_dated():
    model = outcome_of(compact(0), "y", models=["rlr"], id="id").model
    assert all(isinstance(variable, Dated) for variable in model.variables)
    return model


@pytest.mark.parametrize("kind", ["BIGINT", "DOUBLE PRECISION", "NUMERIC(12, 2)", "TEXT"])
def test_dates_as_whole_numbers_equal_python(database, kind):
    frame = compact(1)[:100]
    if kind == "BIGINT":
        frame = frame.astype("Int64")
    database.load(
        as_text(frame) if kind == "TEXT" else frame, types={"id": "BIGINT", "joined": kind, "seen": kind}
    )
    assert_same(database.scores(compactly_dated()), compactly_dated(), frame)


@cache
def timed():
    frame = subscriptions(0, date(2025, 1, 1)).dropna()
    model = outcome_of(frame, "y", models=["rlr"], id="id", time="seen").model
    assert any(variable.time for variable in model.variables)
    return model


@pytest.mark.parametrize("as_of", [None, date(2024, 3, 1)])
def test_the_as_of_day_stands_in_for_a_missing_time(database, as_of):
    frame = subscriptions(1, date(2025, 1, 1))[:100]
    database.load(frame)
    assert_same(database.scores(timed(), as_of=as_of), timed(), frame, Calendar(as_of=as_of))
    if as_of:
        database.connection.execute("CREATE VIEW now AS SELECT id, joined, NULL AS seen FROM customers")
        found = database.scores(timed(), "now", as_of=as_of)
        assert_same(found, timed(), frame.drop(columns="seen"), Calendar(as_of=as_of))


def test_dates_that_are_not_iso_or_lie_past_the_day_get_no_score(database):
    frame = subscriptions(1, date.today() - timedelta(45))[:7]
    frame["seen"] = ["2020-01-31", "31/01/2020", "soon", "2020-01-31 bc", "2020-02-30", "20201301", "202013"]
    database.load(frame)
    assert database.scores(dated()).sort_values("id")["score"].isna().tolist() == [False] + [True] * 6
    future = subscriptions(1, date.today() + timedelta(600))[:100]
    with pytest.raises(InputError, match="--as-of"):
        Scoring(dated(), FrameTable(future)).probabilities()
    database.load(future)
    assert database.scores(dated())["score"].isna().all()


@pytest.mark.parametrize("n_rows", [1, 10, 400])
@pytest.mark.parametrize("days_ago", [0, 4, 40, 300, 3000])
def test_the_tables_day_is_found_as_in_python(database, days_ago, n_rows):
    frame = subscriptions(1, date.today() - timedelta(days_ago))[:n_rows]
    database.load(frame)
    try:
        Scoring(dated(), FrameTable(frame)).probabilities()
    except InputError:
        assert days_ago > 40 and database.scores(dated())["score"].isna().all()
    else:
        assert_same(database.scores(dated()), dated(), frame)


@pytest.mark.parametrize("pattern", ["%Y%m", "%Y-%m"])
def test_months_and_a_relative_day(database, pattern):
    frame = subscriptions(1, date.today())[:100]
    frame["joined"] = pd.to_datetime(frame["joined"]).dt.strftime(pattern)
    database.load(frame)
    calendar = Calendar(as_of=date.today() - timedelta(9))
    assert_same(database.scores(dated(), as_of="today-9d"), dated(), frame, calendar)


def test_snapshots_that_are_named_after_their_month(database):
    table = exported_at_month_end()
    model = outcome_of(table, "lapsed", models=["rlr"], id="customer_id", time="month").model
    rows = snapshot(TODAY)[:90].assign(month=np.resize([table.month.max(), f"{TODAY:%Y%m}", None], 90))
    rows["last_purchase"] = rows.last_purchase.astype(str)
    database.load(rows)
    assert_same(database.scores(model), model, rows)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_postgres_dates_do_not_depend_on_its_date_style(database):
    frame = subscriptions(1, date.today())[:50]
    database.load(frame, types={"joined": "DATE", "seen": "TIMESTAMP"})
    database.connection.execute("SET DateStyle = 'SQL, DMY'")
    assert_same(database.scores(dated()), dated(), frame)


def test_the_command_prints_the_statement_alone(tmp_path):
    shell, model = Shell(tmp_path).setting(PYTHONIOENCODING="ascii"), replace(every_scorer(2), id_column=None)
    save_model(model, tmp_path / "model")
    done = shell.run("export", "./model", "--sql", "sqlite", "--table", "customers")
    assert done.stdout == scoring_sql(model, "sqlite", "customers") + "\n"
    assert "no id" in done.stderr
    assert "2026-12-31" in shell.refusal(
        "export", "./model", "--sql", "sqlite", "--table", "t", "--as-of", "x"
    )
