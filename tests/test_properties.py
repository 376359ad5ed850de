"""What must not change a score, tried on tables that a seed makes up."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from brs.scoring import Scoring
from brs.store.folder import load_model, save_model
from brs.tables import delimited, frames
from brs.tables.frames import FrameTable
from brs.tables.parts import FileTable
from support import outcome_of

N_ROWS = 300


def random_table(rng, n_classes):
    """Columns of every kind, with blanks. Each tells something about the label."""
    y = rng.integers(n_classes, size=N_ROWS)

    def column(kind):
        x = y + rng.normal(size=N_ROWS) * rng.uniform(1, 2)
        level = np.rint(x).astype(int)
        values = {
            "real": lambda: np.round(x * 10.0 ** rng.integers(-2, 7), 5),
            "count": lambda: np.maximum(level, 0),
            "flag": lambda: x > 0.5,
            "word": lambda: rng.permutation(["é", 'a "b"', "c, d", "e\nf", "007", "7", "=x", "-"])[level % 8],
            "capped": lambda: np.where(level > 1, "many", np.round(x, 1).astype(str)),
            "date": lambda: pd.Timestamp("2020-01-01") + pd.to_timedelta(np.rint(90 * x), "D"),
        }[kind]()
        return pd.Series(values).mask(rng.random(N_ROWS) < rng.choice([0, 0.05, 0.4]))

    kinds = ["real", "count", "flag", "word", "capped", "date"] * 2
    columns = {f"{kind} {i}": column(kind) for i, kind in enumerate(rng.permutation(kinds))}
    return pd.DataFrame({"id": [f"r{i}" for i in range(N_ROWS)]} | columns | {"churn": y})


@pytest.fixture(
    scope="module",
    params=[(0, 2, None), (1, 3, ["logitboost"]), (2, 2, ["binary_rf"]), (3, 3, ["rmnl"]), (4, 2, ["rnb"])],
    ids=str,
)
def case(request):
    seed, n_classes, models = request.param
    frame = random_table(np.random.default_rng(seed), n_classes)
    model = outcome_of(frame, models=models, id="id", method={"folds": 2}).model
    expected = scores(model, FrameTable(frame))
    assert len(np.unique(expected[:, 0])) > N_ROWS / 2
    return model, frame, expected


def scores(model, source):
    return Scoring(model, source).probabilities()


def test_row_and_column_order(case):
    model, frame, expected = case
    rows, columns = (np.random.default_rng(0).permutation(size) for size in frame.shape)
    assert_allclose(scores(model, FrameTable(frame.iloc[rows, columns])), expected[rows], rtol=1e-9)


@pytest.mark.parametrize("size", [1, 7, 64])
def test_batch_size(case, size, monkeypatch):
    model, frame, expected = case
    monkeypatch.setattr(frames, "rows_per_block", lambda _: size)
    assert_allclose(scores(model, FrameTable(frame[: 10 * size])), expected[: 10 * size], rtol=1e-9)


WRITERS = {
    "t.csv": lambda f, path: f.to_csv(path, index=False),
    "t.tsv.gz": lambda f, path: f.to_csv(
        path, index=False, sep="\t", encoding="utf-16", date_format="%d/%m/%Y"
    ),
    "t.txt": lambda f, path: f.to_csv(path, sep="|", quoting=1, na_rep="NULL", date_format="%b %d, %Y"),
    "t.parquet": lambda f, path: f.to_parquet(path, row_group_size=50),
    "t.xlsx": lambda f, path: f.to_excel(path, engine_kwargs={"options": {"strings_to_formulas": False}}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_file_format(case, name, tmp_path, monkeypatch):
    model, frame, expected = case
    monkeypatch.setattr(delimited, "MAX_BLOCK_BYTES", 8000)
    monkeypatch.setattr(delimited, "TAIL_CHARACTERS", 1000)
    WRITERS[name](frame, tmp_path / name)
    assert_allclose(scores(model, FileTable([str(tmp_path / name)])), expected, rtol=1e-9)


def test_saving_and_loading(case, tmp_path):
    model, frame, expected = case
    save_model(model, tmp_path / "first")
    loaded = load_model(tmp_path / "first")
    assert_array_equal(scores(loaded, FrameTable(frame)), expected)
    save_model(loaded, tmp_path / "second")
    assert (tmp_path / "first/model.json").read_text() == (tmp_path / "second/model.json").read_text()
