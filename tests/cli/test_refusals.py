"""What must cost nothing: help, and settings that are wrong."""

import re

import pytest

from support import Shell, trained

TRAIN = ("train", "customers.csv", "--target", "churn")


@pytest.fixture
def shell(tmp_path, customers):
    customers.head(200).to_csv(tmp_path / "customers.csv", index=False)
    (tmp_path / "job.toml").write_text('data = "customers.csv"\ntargett = "churn"\n')
    return Shell(tmp_path)


def run_watching_imports(shell, *words, status=0):
    done = shell.setting(PYTHONPROFILEIMPORTTIME="1").run(*words, status=status)
    packages = set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE))
    assert "brs" in packages
    return packages, [line for line in done.stderr.splitlines() if not line.startswith("import time:")]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (("train", "customers.csv", "--target", "chrun"), "Did you mean 'churn'?"),
        ((*TRAIN, "--models", "rlr,logitbost"), "Did you mean 'logitboost'?"),
        (("train", "job.toml"), "'targett'. Did you mean 'target'?"),
        ((*TRAIN, "--positive", "maybe"), "maybe"),
        ((*TRAIN, "--out", "customers.csv"), "it is a file"),
        ((*TRAIN, "--preset", "slow"), "slow"),
        (("train", "absent.csv", "--target", "churn"), "absent.csv"),
        (("train", "--target", "churn"), "Name the table"),
    ],
)
def test_bad_settings_are_refused_before_anything_starts(shell, words, expected):
    packages, (message,) = run_watching_imports(shell, *words, status=2)
    assert expected in message
    assert not packages & {"prefect", "mlflow"}
    assert not shell.home.exists()


def test_help_imports_nothing_heavy(shell):
    packages, _ = run_watching_imports(shell, "--help")
    assert not packages & {"prefect", "mlflow", "numpy", "pandas"}


def test_scoring_a_folder_needs_neither_prefect_nor_mlflow(shell, tmp_path_factory):
    model = trained(tmp_path_factory).shell.folder / "v1"
    packages, _ = run_watching_imports(shell, "score", model, "customers.csv", "--out", "scores.csv")
    assert not packages & {"prefect", "mlflow"}
    assert not shell.home.exists()


def test_a_name_in_an_empty_home_points_to_brs_home(shell):
    assert "BRS_HOME" in shell.refusal("score", "telecom", "customers.csv", "--out", "scores.csv")
    assert not shell.home.exists()
