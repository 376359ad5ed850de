from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import brs
from brs.binning.calendar import Calendar
from brs.models.catalog import DEFAULT_MODELS
from brs.report import markdown
from brs.report.artifacts import write_artifacts
from brs.report.summary import summarise
from brs.settings import make_settings
from brs.tables.frames import FrameTable
from brs.training.fitting import fit_folds, select_variables
from brs.training.ingest import Roles, ingest
from brs.training.problem import binarize, pose
from brs.training.validation import choose
from support import outcome_of


def problem_of(frame, settings):
    roles = Roles(tuple(frame.columns.drop("churn")), ("churn",))
    ingested = ingest(FrameTable(frame), roles, {}, Calendar())
    return pose(
        ingested,
        binarize(ingested, settings, guard=True),
        ingested.targets[0],
        settings,
        0,
        guard=True,
    )


def test_a_folds_scores_do_not_depend_on_its_own_labels(customers):
    problem = problem_of(customers, make_settings("fast", {"selection": {"min_variables": 8}}))
    held, y = problem.folds[0].held_out, problem.sample.labels.y.copy()
    y[held] = 1 - y[held]
    flipped = replace(problem, sample=replace(problem.sample, labels=replace(problem.sample.labels, y=y)))
    for name in DEFAULT_MODELS[:-1]:
        a, b = (fit_folds(p, select_variables(p), name).logits for p in (problem, flipped))
        np.testing.assert_array_equal(a[held], b[held])
        assert not np.array_equal(a, b)


@pytest.mark.parametrize(
    ("member", "saved"), [((0.81, 0.29), "rmnl"), ((0.81, 0.31), "committee"), ((0.79, 0.29), "committee")]
)
def test_a_member_replaces_the_committee_only_if_better_on_both_measures(member, saved):
    pairs = {"rmnl": member, "committee": (0.8, 0.3)}
    candidates = [
        SimpleNamespace(name=n, metrics=SimpleNamespace(auc=a, log_loss=b)) for n, (a, b) in pairs.items()
    ]
    assert choose(candidates).name == saved


def test_leaks_and_row_numbers_are_set_aside_but_strong_columns_stay(customers):
    rng, churned = np.random.default_rng(0), customers["churn"] == "yes"
    X = customers.drop(columns="churn").assign(
        computed=churned + rng.normal(0, 0.05, 2500),
        left_on=pd.Series(rng.integers(300, size=2500)).where(churned & (rng.random(2500) < 0.9)),
        row=rng.permutation(4000)[:2500],
        strong=churned + rng.normal(0, 0.45, 2500),
        cents=rng.permutation(np.unique(rng.integers(10**9, size=2600)))[:2500],
    )
    model = brs.PropensityClassifier(models=["nb"], guard_leaks=True, random_state=0).fit(
        X, churned.rename(None)
    )
    reasons = {name: model.set_aside_.get(name, "")[:12] for name in X.columns[-5:]}
    assert reasons == {
        "computed": "leak: alone ",
        "left_on": "leak: it is ",
        "row": "a row number",
        "strong": "",
        "cents": "",
    }
    assert model.set_params(keep=["computed"]).fit(X, churned.rename(None)).selected_[0] == "computed"


@pytest.mark.parametrize(("classes", "lacking"), [("abc", ["c"]), ("abcd", ["c", "d"])])
def test_a_column_that_is_blank_for_whole_classes_is_set_aside(classes, lacking):
    rng = np.random.default_rng(0)
    y, values = pd.Series(rng.choice(list(classes), 600)), pd.Series(rng.random(600))
    frame = pd.DataFrame(
        {
            "paid": values.mask(y.isin(lacking)),
            "patchy": values.mask(y.isin(lacking) | (rng.random(600) < 0.05)),
            "often_blank": values.mask(rng.random(600) < np.where(y.isin(lacking), 0.7, 0.1)),
            "churn": y,
        }
    )
    reason = "leak: it is filled for some classes only"
    assert problem_of(frame, make_settings("fast")).set_aside == {"paid": reason, "patchy": reason}


def test_the_summary_says_when_nothing_was_learnt(customers):
    shuffled = customers.assign(churn=np.random.default_rng(0).permutation(customers["churn"]))
    assert "Nothing was learnt" in summarise(outcome_of(shuffled)).notices[0]
    assert summarise(outcome_of(customers)).notices == ()


def test_the_paper_preset_has_the_papers_settings():
    paper = make_settings("paper")
    assert (paper.binning.cuts, paper.binning.n_bins, paper.binning.min_filled_share) == (
        "subintervals",
        10,
        0.01,
    )
    s, f = paper.selection, paper.binary_rf
    assert (s.positive_share, s.k, s.n_sets, s.phi, s.rating, s.n_bins) == (0.9, 1, 100, 0.01, "sum", 145)
    assert (f.max_depth, f.max_features, f.min_improvement, f.min_rows, f.n_sets, f.n_trees) == (
        14,
        (12, 17),
        0.001,
        100,
        100,
        400,
    )


def test_a_paper_run_leaves_its_figures_tables_and_verdicts(customers, tmp_path):
    small = {"n_estimators": 20}
    method = {
        "folds": 2,
        "binary_rf": {"n_sets": 10, "n_trees": 10},
        "rmnl": small,
        "rnb": small,
        "rf": {"n_estimators": 10},
    }
    frame = customers.rename(columns={"contract": "<b>=[x](y)|"})
    outcome = outcome_of(frame, preset="paper", method=method, models=[*DEFAULT_MODELS, "rf"])
    summary = summarise(outcome)
    text = markdown.render(summary)
    write_artifacts(outcome, summary, tmp_path)
    assert [selection.kept_bins.sum() for selection in outcome.selections] == [145, 145]
    for name, panels in {"ratios.svg": 1, "model_against_model.svg": 6}.items():
        assert len(ElementTree.parse(tmp_path / name).findall("{http://www.w3.org/2000/svg}svg")) == panels
    assert "Permutation importance in rf" in (tmp_path / "report.html").read_text(encoding="utf-8")
    for model in ("binary_rf", "rmnl", "rnb", "rf"):
        assert "<b>=[x](y)|" in pd.read_csv(tmp_path / f"importance_{model}.csv")["variable"][:5].tolist()
    assert set(pd.read_csv(tmp_path / "search_m.csv")["model"]) == {"rmnl", "rnb", "rf"}
    assert len(pd.read_csv(tmp_path / "significance.csv")) == 21
    assert (pd.read_csv(tmp_path / "bins.csv").groupby("variable")["rows"].sum() == 2500).all()
    assert all(row.name in summary.significance for row in summary.models)
    assert "<b>" not in text
    assert "[x]" not in text


def test_a_very_rare_class_does_not_make_ordinary_columns_look_like_leaks():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(20_000, 2)), columns=["full", "patchy"])
    X.loc[rng.random(len(X)) < 0.1, "patchy"] = np.nan
    y = (X["full"] + rng.normal(size=len(X))).rank() > len(X) - 50
    model = brs.PropensityClassifier(models=["binary_rf"], guard_leaks=True, random_state=0).fit(
        X, y.rename(None)
    )
    assert model.set_aside_ == {}
    assert model.model_.validated_auc > 0.85
    forest = brs.BinaryRandomForest(n_trees=5, random_state=0).fit(X[["full"]], y)
    assert forest.predict_proba(pd.DataFrame({"full": [-2, 3]}))[:, 1].argmax() == 1


def test_a_leak_is_found_on_a_small_table(customers):
    small = customers[:300].assign(churn=["yes"] * 90 + ["no"] * 210)
    small["computed"] = (small["churn"] == "yes") + np.random.default_rng(0).normal(0, 0.01, 300)
    assert problem_of(small, make_settings()).set_aside["computed"].startswith("leak")


def test_a_date_that_leaks_takes_all_that_is_made_from_it(customers):
    rng, end = np.random.default_rng(0), pd.Timestamp("2024-12-31")
    ago = np.where(customers["churn"] == "yes", rng.integers(100, 300, 2500), rng.integers(0, 90, 2500))
    dated = customers.assign(
        last_bill=(end - pd.to_timedelta(ago, "D")).strftime("%Y-%m-%d"),
        joined=(end - pd.to_timedelta(rng.integers(300, 3000, 2500), "D")).strftime("%Y-%m-%d"),
    )
    problem = problem_of(dated, make_settings())
    columns = {name for variable in problem.sample.table.variables for name in variable.columns}
    assert "joined" in columns and "last_bill" not in columns
    assert problem.set_aside["joined: days to last_bill"] == "leak: it is made from 'last_bill'"


def test_groups_that_hide_a_class_are_refused_and_blank_groups_are_no_group():
    X, y = np.random.default_rng(0).normal(size=(300, 2)), np.array(["a", "b", "c"]).repeat(100)
    model = brs.PropensityClassifier(models=["nb"], random_state=0)
    with pytest.raises(brs.InputError, match=r"class 'c' .* too few groups"):
        model.fit(X, y, groups=[*map(str, range(200)), *["north"] * 100])
    assert len(model.fit(X, y, groups=[*map(str, range(200)), *["NA"] * 100]).classes_) == 3


def test_intervals_are_categories_and_a_bad_m_is_refused_at_once(customers):
    X = pd.DataFrame({"tenure": pd.cut(customers["tenure_months"], [0, 6, 24, 999])})
    model = brs.NaiveBayes().fit(X, customers["churn"])
    assert len(np.unique(model.predict_proba(X)[:, 1])) == 3
    assert model.predict_proba(X[:0]).shape == (0, 2)
    with pytest.raises(brs.InputError, match="max_features"):
        make_settings(overrides={"rmnl": {"max_features": 1.5}})
