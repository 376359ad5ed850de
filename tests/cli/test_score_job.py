"""`brs score JOB.toml`, which needs no server."""

import pandas as pd
import pytest

from support import Shell

JOB = """data = "customers.csv"
target = ["churn", "internet"]
id = "customer_id"
preset = "fast"
models = "rlr"
[score]
data = "today.csv"
out = "scores.csv"
"""


@pytest.fixture(scope="module")
def shell(tmp_path_factory, customers):
    shell = Shell(tmp_path_factory.mktemp("job"))
    customers.to_csv(shell.folder / "customers.csv", index=False)
    customers[:300].to_csv(shell.folder / "today.csv", index=False)
    (shell.folder / "both.toml").write_text(JOB)
    shell.run("train", "both.toml")
    return shell.setting(PREFECT_API_URL="http://127.0.0.1:1/api")


def test_several_targets_go_into_one_file_or_into_one_each(shell):
    shell.run("score", "both.toml")
    together = pd.read_csv(shell.folder / "scores.csv")
    shell.run("score", "both.toml", "--out", "{target}.csv")
    churn, internet = (
        pd.read_csv(shell.folder / f"{name}.csv", index_col=0) for name in ("churn", "internet")
    )
    assert list(together)[:3] == ["customer_id", "churn_score", "churn_decile"]
    assert together.equals(churn.add_prefix("churn_").join(internet.add_prefix("internet_")).reset_index())


def test_a_table_takes_several_targets_twice(shell):
    for _ in range(2):
        shell.run("score", "both.toml", "--out", "sqlite:///crm.db", "--table", "scores")
    assert len(pd.read_sql("SELECT churn_score FROM scores", f"sqlite:///{shell.folder}/crm.db")) == 300


def test_an_emptied_column_leaves_the_old_scores(shell, customers):
    customers.assign(contract=None).to_csv(shell.folder / "bad.csv", index=False)
    (shell.folder / "old.csv").write_text("old")
    assert "'contract', which is mostly empty" in shell.refusal(
        "score", "both.toml", "bad.csv", "--out", "old.csv"
    )
    assert (shell.folder / "old.csv").read_text() == "old"


def test_what_is_missing_is_named(shell):
    (shell.folder / "bare.toml").write_text(JOB.partition("[score]")[0])
    assert "no [score] section" in shell.refusal("score", "bare.toml")
    assert "has no model yet" in shell.refusal("score", "bare.toml", "today.csv", "--out", "s.csv")
    assert "--out" in shell.refusal("score", "both-churn", "today.csv")
