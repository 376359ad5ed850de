from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logsumexp

import brs
from brs import threads
from brs.errors import InputError
from brs.explain.contributions import Explainer
from brs.model import FoldModel
from brs.models.catalog import COMMITTEE, TITLES
from brs.models.rlr import BinLinear
from brs.models.stack import Stack
from brs.scoring import Scoring
from brs.selection.ridge import Linear
from brs.tables.frames import FrameTable
from brs.training.assembly import assemble
from support import outcome_of

KINDS = [name for name in TITLES if name != COMMITTEE]
SMALL = {"folds": 2, "rf": {"n_estimators": 30}, "svm": {"c": [1], "gamma": [1], "max_rows": 600}}
FORMAT_1 = Path(__file__).parents[1] / "store" / "formats" / "1"


def planted(n_classes, n_rows=2400):
    """`driver` favours class 1, and `plan` less so. `a` and `b` matter only together."""
    rng = np.random.default_rng(n_classes)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 4)).round(2), columns=["driver", "a", "b", "noise"])
    frame["plan"] = rng.choice(["gold", "silver", "basic", None], n_rows)
    logits = rng.gumbel(size=(n_rows, n_classes))
    logits[:, 1] += 2 * frame.driver + 0.8 * np.sign(frame.a * frame.b) + 0.8 * (frame.plan == "gold") - 1
    logits[:, 2:] += 0.7 * (frame.plan == "basic").to_numpy()[:, None]
    return frame.assign(y=logits.argmax(axis=1))


@pytest.fixture(scope="module", params=[2, 4], ids=["two classes", "four classes"])
def trained(request):
    frame = planted(request.param)
    outcome = outcome_of(frame, "y", models=KINDS, method=SMALL)
    models = {c.name: assemble(outcome.problem, outcome.used, c, None)[0] for c in outcome.candidates}
    bags = tuple(models[kind].bags[0] for kind in KINDS)
    assert all(len(fold.pairs) for fold in bags[0].folds)
    stack = Stack(np.linspace(0.05, 0.2, len(bags)), np.arange(request.param) / 7)
    return frame, models | {COMMITTEE: replace(models["rlr"], bags=bags, stack=stack)}


def explain(model, frame, subject=1):
    (scored,) = Scoring(model, FrameTable(frame)).blocks()
    explainer, p = Explainer(model), scored.probabilities
    found = explainer.contributions(scored.codes, p, np.full(len(p), subject))
    log_odds = np.log(p[:, subject]) - logsumexp(np.log(np.delete(p, subject, axis=1)), axis=1)
    return pd.DataFrame(found, columns=explainer.columns), log_odds - explainer.baselines[subject]


@pytest.mark.parametrize("kind", TITLES)
def test_they_sum_to_the_log_odds_of_any_class(trained, kind):
    frame, models = trained
    odd = pd.DataFrame(
        {"driver": [np.nan, np.inf, -1e39], "plan": ["unseen", None, "gold"], "a": [9, 0, None]}
    )
    for subject in (0, frame.y.max()):
        found, expected = explain(models[kind], pd.concat([frame[:300], odd]), subject)
        assert_allclose(found.sum(axis=1), expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("kind", TITLES)
def test_the_planted_driver_comes_first_with_its_sign(trained, kind):
    frame, models = trained
    found, _ = explain(models[kind], frame)
    clear, sizes = frame.driver.abs() > 1, found.abs().mean()
    assert (found[clear].abs().idxmax(axis=1) == "driver").mean() > 0.95
    assert (np.sign(found.driver) == np.sign(frame.driver))[clear].mean() > 0.99
    assert sizes.noise < 0.12 * sizes.driver
    # Measured from the average customer, a column raises about as much as it lowers.
    # The odds against several classes are not linear in their logits, so there it holds less closely.
    assert found.mean().abs().max() < (0.1 if frame.y.max() == 1 else 0.25) * sizes.driver
    if kind != "smoother":
        assert found.plan[frame.plan == "gold"].mean() > 0 > found.plan[frame.plan == "basic"].mean()


@pytest.mark.parametrize("kind", ["rlr", "rmnl", "logitboost", "binary_rf"])
def test_both_variables_of_a_pair_share_its_effect(trained, kind):
    frame, models = trained
    found, _ = explain(models[kind], frame)
    for column in "ab":
        assert np.corrcoef(found[column], np.sign(frame.a * frame.b))[0, 1] > 0.5
    assert found.a.abs().mean() == pytest.approx(found.b.abs().mean(), rel=0.35)


def test_a_column_that_the_model_ignores_gets_nothing(trained):
    frame, models = trained
    found, _ = explain(models["smoother"], frame)
    assert not found.drop(columns="driver").to_numpy().any()


def test_a_pair_that_reads_one_half_only_credits_that_variable(trained):
    frame, models = trained
    model = models["rlr"]
    fold = model.bags[0].folds[0]
    layout, linear = fold.scorer.layout, fold.scorer.linear
    coef = np.zeros_like(linear.coef)
    coef[layout.bin_offsets[len(fold.variables)] + np.array([3, 4]), 0] = 1  # The first half is high.
    only = FoldModel(fold.variables, fold.pairs, BinLinear(layout, Linear(coef, linear.intercept)))
    found, expected = explain(replace(model, bags=(replace(model.bags[0], folds=(only,)),)), frame, 0)
    first = model.variables[fold.variables[fold.pairs[0, 0]]].name
    assert np.ptp(expected) > 0.5
    assert_allclose(found[first], expected, atol=1e-9)
    assert_allclose(found.drop(columns=first), 0, atol=1e-9)


def test_a_row_gets_the_same_alone_in_any_order_and_on_any_threads(trained):
    frame, models = trained
    everyone = models[COMMITTEE]
    # The SVM's products are by BLAS, whose last digits depend on the batch.
    kept = [bag.name != "svm" for bag in everyone.bags]
    bags = tuple(bag for bag, keep in zip(everyone.bags, kept, strict=True) if keep)
    model = replace(everyone, bags=bags, stack=replace(everyone.stack, weights=everyone.stack.weights[kept]))
    expected = explain(model, frame)[0].to_numpy()
    with threads.budget(3):
        assert_array_equal(explain(model, frame[::-1])[0], expected[::-1])
    assert_array_equal(explain(model, frame[2100:2101])[0], expected[2100:2101])
    assert_allclose(
        explain(models["svm"], frame[7:8])[0], explain(models["svm"], frame[:9])[0][7:8], atol=1e-9
    )


def test_a_vote_below_the_smallest_probability_still_adds_up(trained):
    frame, models = trained
    (bag,) = models["rmnl"].bags

    def sharpened(fold):
        members = tuple(replace(member, coef=6 * member.coef) for member in fold.scorer.members)
        return replace(fold, scorer=replace(fold.scorer, members=members))

    model = replace(models["rmnl"], bags=(replace(bag, folds=tuple(map(sharpened, bag.folds))),))
    found, expected = explain(model, frame)
    assert np.ptp(expected) > 20
    assert_allclose(found.sum(axis=1), expected, atol=2e-5, rtol=0)


def test_the_estimator_gives_a_column_for_each_of_its_inputs():
    X = planted(3, 600).assign(constant=1).set_axis(np.arange(600)[::-1])
    y = X.pop("y").map({0: "x", 1: "y", 2: "z"})
    estimator = brs.PropensityClassifier(preset="fast", models=["rlr"], random_state=0).fit(X, y)
    shouted = X.iloc[:, ::-1].rename(columns=str.upper)
    found, p = estimator.contributions(shouted), estimator.predict_proba(X)
    assert list(found) == [*shouted, "(baseline)"] and found.index.equals(X.index)
    assert not found.CONSTANT.any() and found.iloc[:, :-1].abs().mean().idxmax() == "DRIVER"
    assert_allclose(expit(found.sum(axis=1)), p.max(axis=1))
    of_z = estimator.contributions(X, label="z")
    assert_allclose(expit(of_z.sum(axis=1)), p[:, 2])
    assert of_z["(baseline)"].nunique() == 1
    with pytest.raises(InputError, match="no class 'w'"):
        estimator.contributions(X, label="w")


def test_a_model_without_a_record_of_training_is_refused_but_still_scores():
    old, rows = brs.load(FORMAT_1 / "model"), pd.read_csv(FORMAT_1 / "rows.csv")
    for ask in (old.contributions, lambda rows: old.scores(rows, reasons=1)):
        with pytest.raises(InputError, match=r"earlier version.*Train it again"):
            ask(rows)
    assert old.scores(rows, top=2).contact.sum() == 2


def test_columns_that_move_together_still_average_zero():
    X = planted(2, 1500)
    y = X.pop("y")
    X["twin"] = X.driver + X.noise / 10
    estimator = brs.PropensityClassifier(preset="fast", models=["binary_rf"], random_state=0).fit(X, y)
    for label in (0, 1):
        found = estimator.contributions(X, label=label)
        assert_allclose(found[X.columns].mean(), 0, atol=1e-9)
        assert_allclose(expit(found.sum(axis=1)), estimator.predict_proba(X)[:, label])
