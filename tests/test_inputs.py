"""Tables as people have them, through each way in: a file, a DataFrame and the served model."""

import gzip
import io
import zipfile
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from brs import Notice, PropensityClassifier
from brs.binning.variables import Categorical, Numeric
from brs.errors import InputError
from brs.job import Job
from brs.scoring import Scoring
from brs.serving import ServedModel
from brs.tables.frames import FrameTable
from brs.tables.parts import FileTable
from brs.tables.writer import write_table
from brs.training.ingest import ingest
from brs.training.plan import plan_job
from brs.training.problem import binarize, pose
from support import outcome_of

N_ROWS = 400
ODD_NAMES = ["spend, €", "a[0]", "a0", 'it\'s "x"', "<b>"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"C{i:04d}" for i in range(N_ROWS)],
            "fee": np.round(rng.uniform(5, 2000, N_ROWS), 2),
            "calls": rng.poisson(2, N_ROWS),
            "tier": rng.choice(["gold", "1", "Zürich, Nord"], N_ROWS),
            "zip": rng.choice(["02116", "10001", "94110"], N_ROWS),
            "paper": rng.random(N_ROWS) < 0.5,
            "seen": pd.Timestamp("2024-06-30") - pd.to_timedelta(rng.integers(0, 300, N_ROWS), "D"),
            "unused": None,
        }
    )
    risk = frame.fee / 800 + frame.calls / 2 + (frame.tier == "1") + (frame.zip == "02116") + frame.paper
    risk += frame.seen < "2024-03-01"
    return frame.assign(churn=np.where(risk + rng.normal(size=N_ROWS) > 5, "yes", "no"))


@pytest.fixture(scope="module")
def model(table):
    model = outcome_of(table, models=["rlr"], id="id").model
    assert set(model.columns) == {"fee", "calls", "tier", "zip", "paper", "seen"}
    return model


@pytest.fixture
def rows(table):
    return table[:40].drop(columns="churn")


@pytest.fixture(params=["csv", "xlsx", "frame", "served", "posted"])
def score(request, model, tmp_path):
    def run(frame):
        if request.param == "served":
            return ServedModel(model).predict(frame.to_dict("records")).score.tolist()
        if request.param == "posted":
            return ServedModel(model).predict(posted(frame)).score.tolist()
        path = tmp_path / f"new.{request.param}"
        if request.param != "frame":
            (frame.to_csv if request.param == "csv" else frame.to_excel)(path, index=False)
        source = FrameTable(frame) if request.param == "frame" else FileTable([str(path)])
        return pa.Table.from_batches(Scoring(model, source).batches())["score"].to_pylist()

    return run


def posted(frame):
    """What MLflow makes of a CSV body."""
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


def scores_of(model, source):
    return Scoring(model, source).probabilities()[:, 1]


def posed(path, **flags):
    plan = plan_job(
        Job(data=[str(path)], **{"target": ["churn"], "id": "id"} | flags), FileTable([str(path)])
    )
    read = ingest(plan.table, plan.roles, {}, plan.calendar)
    binned = binarize(read, plan.settings, guard=True)
    return pose(read, binned, read.targets[0], plan.settings, 0, guard=True)


@pytest.fixture
def train(tmp_path):
    def run(frame, **flags):
        frame.to_csv(tmp_path / "t.csv", index=False)
        return posed(tmp_path / "t.csv", **flags)

    return run


def learnt(problem):
    coded = problem.sample.table
    pairs = zip(coded.variables, coded.codes, strict=True)
    codes = {v.name: (own.tolist(), getattr(v, "edges", own).tolist()) for v, own in pairs}
    return codes, problem.sample.labels.y.tolist()


def variable(problem, name):
    return next(v for v in problem.sample.table.variables if v.name == name)


SAME_ROWS = {
    "columns reordered, extra and in capitals": lambda f: (
        f.iloc[:, ::-1].rename(columns=str.upper).assign(x=1)
    ),
    "an unused column absent": lambda f: f.drop(columns="unused"),
    "a column that was empty is filled": lambda f: f.assign(unused="now"),
    "levels respelt": lambda f: f.assign(tier=f.tier.replace({"gold": " Gold", "1": "1.0"})),
    "a level as a number": lambda f: f.assign(tier=f.tier.astype(object).replace({"1": 1})),
    "postcodes without their zero": lambda f: f.assign(zip=f.zip.astype(int)),
    "numbers as text": lambda f: f.assign(
        fee=f.fee.map("${:,.2f}".format), calls=f.calls.map(" {}.0".format)
    ),
    "full-width digits": lambda f: f.assign(calls=[chr(0xFF10 + n) for n in f.calls]),
    "truth as t and f": lambda f: f.assign(paper=np.where(f.paper, "t", "f")),
    "dates day first": lambda f: f.assign(seen=f.seen.dt.strftime("%d/%m/%Y")),
    "dates month first": lambda f: f.assign(seen=f.seen.dt.strftime("%m/%d/%Y")),
    "dates as numbers": lambda f: f.assign(seen=f.seen.dt.strftime("%Y%m%d").astype(int)),
    "dates in words": lambda f: f.assign(seen=f.seen.dt.strftime("%d %b %Y")),
}


@pytest.mark.parametrize("change", SAME_ROWS)
def test_the_same_rows_get_the_same_scores(model, score, rows, change):
    assert_allclose(score(SAME_ROWS[change](rows)), scores_of(model, FrameTable(rows)), rtol=1e-12)


def test_a_row_alone_scores_as_in_a_batch(score, rows):
    assert score(rows[7:8]) == pytest.approx(score(rows)[7:8], rel=1e-12)


def test_refusals_name_the_column_and_the_cell(score, rows):
    with pytest.raises(InputError, match="no column 'calls'"):
        score(rows.drop(columns="calls"))
    with pytest.raises(InputError, match=r"'fee'.*row 2 of .* has '1\.281\.501'"):
        score(rows[:2].assign(fee=[1.5, "1.281.501"]))


def test_blanks_are_missing_and_extremes_are_finite(score, rows):
    cells = [None, " ", "NA", "?", "Unknown", 0, np.inf, 1e39, 9999999999, -np.inf]
    scores = score(rows.iloc[[0] * 10].assign(calls=cells))
    assert len(set(scores[:5])) == len(set(scores[6:9])) == 1
    assert scores[0] != scores[5] == scores[9]
    assert all(0 < own < 1 for own in scores)


def test_unseen_levels_are_rare_and_reported_as_are_emptied_columns(model, score, rows):
    assert score(rows.assign(tier="new")) == score(rows.assign(tier="newer"))
    scoring = Scoring(model, FrameTable(rows.assign(tier="new", fee=None)))
    scoring.probabilities()
    notices = " ".join(scoring.notices())
    assert "40 in 'tier'" in notices
    assert "'fee': filled in training, but empty" in notices


@pytest.mark.parametrize("out", ["s.csv", "s.xlsx", "s.parquet"])
def test_ids_are_written_back_unchanged(model, rows, tmp_path, out):
    ids = ["007", "7", "1234567890123456789", "02116", "+33612345678", "=1+1"]
    rows[:6].assign(id=ids).to_csv(tmp_path / "new.csv", index=False)
    write_table(Scoring(model, FileTable([str(tmp_path / "new.csv")])).batches(), tmp_path / out)
    (block,) = FileTable([str(tmp_path / out)]).blocks(["id"])
    assert block.columns[0].to_pylist() == [*ids[:5], "'=1+1" if out == "s.csv" else "=1+1"]
    assert ServedModel(model).predict(rows[:6].assign(id=ids)).id.tolist() == ids


def test_a_blank_in_each_column_changes_no_served_score(model, score, rows):
    holed = rows.convert_dtypes().mask(np.eye(*rows.shape, dtype=bool))
    assert_allclose(score(holed), scores_of(model, FrameTable(holed)), rtol=1e-12)


def test_served_ids_stay_whole_beside_a_blank_and_are_never_rounded(model, rows):
    served, long = ServedModel(model), 1234567890123456789
    assert list(map(str, served.predict(posted(rows[:2].assign(id=["7", None]))).id)) == ["7", "None"]
    records = [row | {"id": own} for row, own in zip(rows.to_dict("records"), [long, None], strict=False)]
    assert served.predict(records).id.tolist() == [long, None]
    assert served.predict(posted(rows[:1].assign(id=long))).id.tolist() == [long]
    with pytest.raises(InputError, match="JSON strings"):
        served.predict(posted(rows[:2].assign(id=[str(long), None])))


def test_a_request_gives_its_day_and_its_date_order(model, rows):
    served, later = ServedModel(model), rows.assign(seen=rows.seen + pd.Timedelta(days=364))
    with pytest.raises(InputError, match="as-of"):
        served.predict(later, {"as_of": "", "date_order": ""})
    expected = served.predict(rows, {"as_of": "2024-06-30"})
    pd.testing.assert_frame_equal(served.predict(later, {"as_of": "2025-06-29"}), expected)
    pd.testing.assert_frame_equal(
        served.predict(rows.assign(seen="03/04/2024"), {"date_order": "day-first"}),
        served.predict(rows.assign(seen="2024-04-03")),
    )
    for name in ("as_of", "date_order"):
        with pytest.raises(InputError, match=f"{name} is 'soon'"):
            served.predict(rows, {name: "soon"})


def test_a_model_with_a_time_scores_a_table_of_one_day_without_it(table, rows):
    months = np.resize([20240630, 20240731, 20240831], N_ROWS)
    served = ServedModel(outcome_of(table.assign(month=months), models=["rlr"], id="id", time="month").model)
    pd.testing.assert_frame_equal(
        served.predict(rows, {"as_of": "2024-07-31", "reasons": 5}),
        served.predict(rows.assign(month=20240731), {"reasons": 5}),
    )
    with pytest.raises(InputError, match=r"seems to describe.*--as-of"):
        served.predict(rows.assign(seen=rows.seen + pd.Timedelta(days=200)))


def text(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def binary(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(frame, buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("t.csv", text(frame))


def aligned(frame, edge):
    """As psql and mysql print a result."""
    cells = [frame.columns, *frame.astype(object).fillna("").astype(str).to_numpy()]
    lines = [edge + "|".join(f" {cell:<20} " for cell in row) + edge for row in cells]
    rule = ("+" * len(edge)).join(["", "+".join("-" * 22 for _ in frame), ""])
    body = [lines[0], rule, *lines[1:]]
    return "\n".join(
        [rule, *body, rule, "400 rows in set (0.01 sec)"] if edge else [*body, "(400 rows)", "", ""]
    )


def sqlcmd(frame):
    header, body = text(frame.assign(paper=frame.paper.astype(int)), sep=";", na_rep="NULL").split("\n", 1)
    return f"{header}\n{';'.join('-' * len(name) for name in frame)}\n{body}\n(400 rows affected)\n"


def r_table(frame, header):
    body = text(frame.set_axis(map(str, range(1, 401))), index=True, header=False, quoting=2, na_rep="NA")
    return header + ",".join(f'"{name}"' for name in frame) + "\n" + body


EXPORTS = {
    "semicolons.csv": lambda f: text(f, sep=";", decimal=",", date_format="%d.%m.%Y").encode("cp1252"),
    "sep line.csv": lambda f: "sep=;\r\n" + text(f, sep=";", decimal=",", lineterminator="\r\n"),
    "unicode text.txt": lambda f: text(f, sep="\t", date_format="%-m/%-d/%y").encode("utf-16"),
    "warehouse.csv": lambda f: text(f, date_format="%Y%m%d"),
    "bom.csv": lambda f: text(f).encode("utf-8-sig"),
    "report.csv": lambda f: (
        f"Customers\nExported,1 July\n\n{text(f)},,,,,,,,\nTotal,9,8,,,,,,\n\nFor internal use"
    ),
    "empty rows.csv": lambda f: text(f).replace("\n", "\n\n"),
    "zeros guarded.csv": lambda f: text(f.assign(zip='="' + f.zip + '"')),
    "joined.csv": lambda f: text(f[:100]) + text(f[100:250]) + text(f[250:]),
    "t.csv.gz": lambda f: gzip.compress(text(f).encode()),
    "t.zip": lambda f: binary(lambda buffer: zipped(f, buffer)),
    "t.xlsx": lambda f: binary(lambda buffer: f.to_excel(buffer, index=False, startrow=2, startcol=1)),
    "t.parquet": lambda f: f.set_axis(f.id.to_numpy()).to_parquet(),
    "pandas index.csv": lambda f: text(f, index=True),
    "r write.csv": lambda f: r_table(f, '"",'),
    "r write table.txt": lambda f: r_table(f, ""),
    "psql.txt": lambda f: aligned(f, ""),
    "mysql.txt": lambda f: aligned(f, "|"),
    "mysql batch.tsv": lambda f: text(f, sep="\t", na_rep="\\N", date_format="%Y-%m-%d %H:%M:%S"),
    "sqlcmd.csv": sqlcmd,
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_trains_and_scores_as_the_clean_file(table, model, train, tmp_path, name):
    content = EXPORTS[name](table)
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    assert learnt(posed(tmp_path / name)) == learnt(train(table))
    assert_allclose(scores_of(model, FileTable([str(tmp_path / name)])), scores_of(model, FrameTable(table)))


def test_a_model_from_a_postgres_file_scores_a_querys_booleans(table):
    dumped = table.assign(paper=np.where(table.paper, "t", "f"))
    model = outcome_of(dumped, models=["rlr"], id="id").model
    assert "paper" in model.columns
    assert_allclose(scores_of(model, FrameTable(table)), scores_of(model, FrameTable(dumped)))


FRAMES = {
    "nullable": lambda f: f.convert_dtypes(),
    "arrow": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda f: f.astype(object),
    "categories": lambda f: f.astype("category"),
    "sparse": lambda f: f.astype({"calls": pd.SparseDtype(float)}),
    "decimals": lambda f: f.assign(fee=f.fee.map(lambda fee: Decimal(str(fee)))),
    "mixed": lambda f: f.assign(calls=[str(n) if n % 2 == 1 else n for n in f.calls]),
    "index repeats": lambda f: f.set_axis([0] * len(f)),
    "in chunks": lambda f: pa.concat_tables([pa.table(f[:9]), pa.table(f[9:])]).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_every_kind_of_frame_works_and_is_left_alone(table, model, kind):
    plain = table.mask(
        (table.index % 7 == 0)[:, None] & table.columns.isin(["calls", "tier", "paper", "seen"])
    )
    frame = FRAMES[kind](plain)
    before = frame.copy()
    assert_allclose(ServedModel(model).predict(frame).score, scores_of(model, FrameTable(plain)))
    fitted = [outcome_of(own, models=["rlr"], id="id").model for own in (frame, plain)]
    assert_allclose(*(scores_of(own, FrameTable(frame)) for own in fitted))
    pd.testing.assert_frame_equal(frame, before)


def test_a_duration_is_days_in_any_unit(table):
    waited = pd.to_timedelta(table.calls, "D")
    model = outcome_of(table.assign(calls=waited.dt.as_unit("s")), models=["rlr"], id="id").model
    expected = scores_of(model, FrameTable(table))
    assert_allclose(scores_of(model, FrameTable(table.assign(calls=waited.dt.as_unit("ns")))), expected)


def test_placeholders_and_extremes_leave_a_number_column_its_resolution(table, train):
    odd = [" ", "NA", "?", "Unknown", "inf", "-inf", "1e39", "9999999999"]
    problem = train(table.assign(fee=[*odd * 3, *table.fee[24:]]))
    assert isinstance(variable(problem, "fee"), Numeric)
    assert np.count_nonzero(variable(problem, "fee").edges < 2000) > 200
    assert isinstance(variable(problem, "zip"), Categorical)


def test_a_column_with_a_unit_scores_as_its_numbers_and_refuses_another(table, model, rows):
    def priced(frame, unit):
        return frame.assign(fee=frame.fee.map(f"{{:,.2f}} {unit}".format))

    in_euros = outcome_of(priced(table, "EUR"), models=["rlr"], id="id").model
    for frame in (rows, priced(rows, "EUR")):
        assert_allclose(scores_of(in_euros, FrameTable(frame)), scores_of(model, FrameTable(rows)))
    for unit in ("USD", "$"):
        with pytest.raises(InputError, match="'fee' held numbers in 'eur' in training, but row 1"):
            scores_of(in_euros, FrameTable(priced(rows, unit)))
    with pytest.warns(
        Notice, match="'fee' is not read as numbers, because its numbers have more than one unit"
    ):
        mixed = pd.concat([priced(table[:200], "EUR"), priced(table[200:], "USD")])
        PropensityClassifier(models=["nb"]).fit(mixed[["fee", "calls"]], mixed.churn)


def test_odd_headers_survive_and_equal_ones_are_refused(table, train):
    frame = table.rename(columns=dict(zip(["fee", "calls", "tier", "zip", "paper"], ODD_NAMES, strict=True)))
    assert set(ODD_NAMES) <= set(learnt(train(frame))[0])
    model = outcome_of(frame, models=["logitboost"], id="id").model
    assert set(ODD_NAMES) <= set(model.columns)
    twice = frame.rename(columns={"a0": "a[0]"})
    for run in (train, ServedModel(replace(model, id_column=None)).predict):
        with pytest.raises(InputError, match=r"more than one column named 'a\[0\]'"):
            run(twice)


@pytest.mark.parametrize("spellings", [("1", "0", "0.0"), ("Yes", "NO", "no ")])
def test_blank_labels_are_left_out_and_spellings_merge(table, train, spellings):
    labels = np.where(table.churn == "yes", spellings[0], np.resize(spellings[1:], N_ROWS))
    labels[:10] = ""
    target = train(table.assign(churn=labels), positive=spellings[0]).target
    assert len(target.classes.labels) == 2
    assert (target.y == target.classes.positive).tolist() == (table.churn == "yes")[10:].tolist()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"] * N_ROWS, "only one class"),
        (np.linspace(0, 1, N_ROWS), "continuous"),
        ([*"ab" * 199, *"ac"], "'c'"),
    ],
)
def test_targets_that_cannot_be_learnt_are_refused_by_cause(table, train, labels, message):
    with pytest.raises(InputError, match=message):
        train(table.assign(churn=labels))
    with pytest.raises(InputError, match=message):
        PropensityClassifier().fit(table[["fee"]], labels)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_labels_file_is_read_in_any_encoding_and_must_be_whole(table, train, tmp_path, encoding):
    labels, path = table.churn.replace("yes", "résilié").tolist(), tmp_path / "churn.txt"
    path.write_text("\r\n".join(labels), encoding)
    problem = train(table.drop(columns="churn"), labels=[str(path)])
    assert problem.target.classes.labels == ("no", "résilié")
    assert learnt(problem) == learnt(train(table))
    path.write_text("\n".join(labels[:-1]), encoding)
    with pytest.raises(InputError, match=r"400 rows, but there are 399"):
        train(table.drop(columns="churn"), labels=[str(path)])


def test_leaks_and_sorted_ids_are_set_aside_unless_kept(table, train):
    frame = table.sort_values("churn").assign(n=range(N_ROWS), flag=lambda f: f.churn == "yes")
    assert {"n", "flag"} <= set(train(frame).set_aside)
    assert not {"n", "flag"} & set(train(frame, keep=["n", "flag"]).set_aside)


def test_a_date_that_only_leavers_have_is_set_aside_with_all_that_is_made_from_it(table, train):
    problem = train(
        table.assign(left=(table.seen + pd.to_timedelta(table.calls, "D")).where(table.churn == "yes"))
    )
    assert not [v.name for v in problem.sample.table.variables if "left" in v.columns]


@pytest.mark.parametrize("name", ["bom.csv", "t.csv.gz", "t.zip", "t.xlsx", "t.parquet"])
def test_a_file_that_is_cut_off_is_never_trained_on(table, tmp_path, name):
    (tmp_path / name).write_bytes(EXPORTS[name](table)[:-25])
    with pytest.raises(InputError, match=name):
        posed(tmp_path / name)
