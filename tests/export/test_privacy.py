"""Neither a model's folder nor its SQL holds a value that is one customer's."""

from datetime import date
from functools import cache

import numpy as np
import pandas as pd
import pytest

from brs.binning.calendar import Calendar
from brs.export.statement import scoring_sql
from brs.scoring import Scoring
from brs.store.folder import load_model, save_model
from brs.tables.frames import FrameTable
from support import outcome_of

DAY = date(2024, 6, 30)
PRIVATE = {
    "fee": ["ann7@example.com", "+1 555 010 0142"],
    "paid": ["ask mrs okafor"],
    "seen": ["bob@example.com", "555-010-0177", "4915550100", "078-05-1120", "1987-02-30"],
    "tier": ["cy@example.com", "4915550199"],
}


@cache
def table():
    """Four rows for each customer, of whom the first few have a value of their own."""
    rng = np.random.default_rng(0)
    fee, paid, age, tier = rng.integers(1, 200, (4, 800))
    frame = pd.DataFrame(
        {
            "id": np.arange(800) // 4,
            "fee": fee.astype(str),
            "paid": [f"{n}.50 EUR" for n in paid],
            "seen": (pd.Timestamp(DAY) - pd.to_timedelta(age, "D")).astype(str),
            "tier": np.where(tier > 100, "gold", "tin"),
            "y": (fee + paid + age + tier + rng.normal(0, 40, 800) > 450).astype(int),
        }
    )
    for name, values in PRIVATE.items():
        frame.loc[: 4 * len(values) - 1, name] = np.repeat(values, 4)
    frame.loc[100:111, ["fee", "tier"]] = "refused"
    return frame


@cache
def model():
    return outcome_of(table(), "y", models=["rlr"], id="id", calendar=Calendar(as_of=DAY)).model


def test_only_shared_values_are_stored(tmp_path):
    save_model(model(), tmp_path / "model")
    assert set(model().columns) == set(PRIVATE)
    folder = b"".join(file.read_bytes() for file in (tmp_path / "model").iterdir()).decode("latin-1")
    for text in (folder, scoring_sql(model(), "duckdb", "customers")):
        assert [value for values in PRIVATE.values() for value in values if value in text] == []
        assert "refused" in text
    scoring = Scoring(load_model(tmp_path / "model"), FrameTable(table()), Calendar(as_of=DAY))
    scoring.probabilities()
    assert [notice for notice in scoring.notices() if "count as missing" in notice] == [
        "'fee': values that are not numbers, such as '+1 555 010 0142', count as missing.",
        "'paid': values that are not numbers in 'eur', such as 'ask mrs okafor', count as missing.",
        "'seen': values that are not dates, such as '1987-02-30', count as missing.",
    ]


def test_the_training_table_scores_as_if_those_values_were_blank(database):
    frame = table().assign(id=range(800))
    blanked = frame.replace({name: dict.fromkeys(PRIVATE[name]) for name in ("fee", "paid", "seen")})
    found, expected = (
        Scoring(model(), FrameTable(own), Calendar(as_of=DAY)).probabilities()[:, 1]
        for own in (frame, blanked)
    )
    assert found.tolist() == expected.tolist()
    database.load(frame)
    assert database.scores(model(), as_of=DAY).sort_values("id")["score"].tolist() == pytest.approx(
        expected, abs=1e-6
    )


def test_a_date_that_only_python_reads_is_never_taken_for_a_stray(database):
    dates = [
        "31/01/2024",
        "1. 2. 2024 10:00",
        "Wed, 31-1-24",
        "2024/1/31",
        "31 Jan 2024",
        "1/2024",
        "2024-01-31 9:00",
    ]
    database.load(table()[: len(dates)].assign(seen=dates))
    assert database.scores(model(), as_of=DAY)["score"].isna().tolist() == [True] * len(dates)


def test_a_level_of_one_shop_is_kept():
    frame = table().assign(id=np.arange(800) // 200, tier=np.repeat(["a", "b", "c", "d"], 200))
    variables = outcome_of(frame, "y", models=["rlr"], group="id").problem.sample.table.variables
    assert next(v.levels for v in variables if v.name == "tier") == ("a", "b", "c", "d")
