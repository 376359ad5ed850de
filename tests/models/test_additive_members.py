import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import StandardScaler

import brs
from brs.evaluation.importance import Judge
from brs.models.additive import Design
from brs.models.ensemble import bootstrap, grow, out_of_bag, vote
from brs.models.multinomial_logit import LogitLearner
from brs.models.naive_bayes import BayesLearner
from brs.models.search import search_grid, search_m
from brs.sample import Labels
from brs.settings import EnsembleSettings


def numbers(n_classes, n_rows=1500):
    X, y = make_classification(
        n_rows, 12, n_informative=5, n_redundant=3, n_classes=n_classes, shuffle=False, random_state=0
    )
    return StandardScaler().fit_transform(X), y.astype(np.int32)


def categories(X):
    return np.digitize(X, [-0.8, 0, 0.8])


def learner_of(kind, X, y, **options):
    labels = Labels(y, y.max() + 1)
    if kind == "mnl":
        return LogitLearner(Design(np.ascontiguousarray(X.T, np.float32), np.arange(13)), labels, **options)
    bins = np.ascontiguousarray((categories(X) + 4 * np.arange(12)).T, np.uint32)
    return BayesLearner(Design(bins, 4 * np.arange(13)), labels)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(("tol", "within"), [({"tol": 1e-9}, 1e-3), ({}, 0.03)])
def test_a_logit_member_is_logistic_regression_on_its_bootstrap(n_classes, tol, within):
    X, y = numbers(n_classes)
    learner, features, weights = (
        learner_of("mnl", X, y, **tol),
        np.array([0, 1, 2, 5, 6, 9]),
        bootstrap(1, len(y)),
    )
    rival = LogisticRegression(tol=1e-10, max_iter=2000).fit(
        X[:, features].repeat(weights, axis=0), y.repeat(weights)
    )
    ours = vote((learner.fit(features, weights),), learner.design)
    np.testing.assert_allclose(ours, rival.predict_proba(X[:, features]), atol=within)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_bayes_member_is_categorical_nb_on_its_bootstrap(n_classes):
    X, y = numbers(n_classes)
    learner, features, weights = learner_of("nb", X, y), np.array([1, 3, 4, 10]), bootstrap(2, len(y))
    rival = CategoricalNB(alpha=1).fit(categories(X)[:, features], y, weights)
    ours = vote((learner.fit(features, weights),), learner.design)
    np.testing.assert_allclose(ours, rival.predict_proba(categories(X)[:, features]), atol=1e-5)


def test_the_plain_estimators_equal_scikit_learns():
    X, y = numbers(3)
    ours, rival = (
        brs.MultinomialLogit().fit(3 * X + 1, y),
        LogisticRegression(tol=1e-10, max_iter=2000).fit(X, y),
    )
    np.testing.assert_allclose(ours.predict_proba(3 * X + 1), rival.predict_proba(X), atol=2e-3)
    levels = pd.DataFrame(categories(X)).astype("category")
    expected = CategoricalNB().fit(categories(X), y).predict_proba(categories(X))
    np.testing.assert_allclose(brs.NaiveBayes().fit(levels, y).predict_proba(levels), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["mnl", "nb"])
def test_swapping_a_term_equals_permuting_and_rescoring(kind):
    learner = learner_of(kind, *numbers(4))
    for bagged in grow(learner, EnsembleSettings(n_estimators=3), np.random.default_rng(0)).bagged:
        rows = bagged.out_of_bag(learner.design.n_rows)
        y, expected = learner.labels.y[rows], np.full(12, np.nan)
        before = brs.wpcc(y, bagged.member.logits(learner.design.take(rows)).argmax(axis=0))
        for feature in bagged.member.features:
            design = learner.design.take(rows)
            design.values[feature] = design.values[feature, bagged.permutation(len(rows))]
            expected[feature] = before - brs.wpcc(y, bagged.member.logits(design).argmax(axis=0))
        assert np.nanmax(expected) > 0.02
        np.testing.assert_allclose(bagged.permutation_drops(learner), expected, atol=1e-9)


@pytest.mark.parametrize("kind", ["mnl", "nb"])
def test_votes_out_of_bag_error_and_the_best_tenth(kind):
    learner = learner_of(kind, *numbers(4))
    everyone = grow(learner, EnsembleSettings(n_estimators=30, max_features=4), np.random.default_rng(0))
    p = np.array([vote((member,), learner.design) for member in everyone.members])
    np.testing.assert_allclose(vote(everyone.members, learner.design), p.mean(axis=0), atol=1e-6)
    out = np.array([bootstrap(bagged.seed, 1500) == 0 for bagged in everyone.bagged])
    predicted, y = (p * out[:, :, None]).sum(axis=0).argmax(axis=1), learner.labels.y
    assert out_of_bag(everyone.bagged, learner) == pytest.approx(
        (np.mean(predicted != y), brs.wpcc(y, predicted))
    )
    quality = [brs.wpcc(y[rows], own[rows].argmax(axis=1)) for own, rows in zip(p, out, strict=True)]
    tenth = grow(
        learner, EnsembleSettings(n_estimators=30, max_features=4, best_share=0.1), np.random.default_rng(0)
    )
    assert [b.seed for b in tenth.bagged] == [everyone.bagged[i].seed for i in np.argsort(quality)[::-1][:3]]


def test_m_can_vary_between_members_or_be_searched():
    X, y = numbers(3)
    varied = brs.RandomNaiveBayes(40, max_features=(2, 5), random_state=0).fit(X, y)
    assert {len(member.features) for member in varied.members_} == {2, 3, 4, 5}
    searched = brs.RandomMultinomialLogit(10, max_features="search", random_state=0).fit(X, y)
    assert searched.search_[searched.max_features_] == max(searched.search_.values())
    assert {len(member.features) for member in searched.members_} == {searched.max_features_}


def test_the_search_takes_the_slides_steps_and_stops_past_the_peak():
    assert search_grid(441)[:3] == [7, 14, 21]
    assert search_grid(89)[:3] == [3, 6, 9]
    best, fit, tried = search_m(89, lambda m: (f"fit {m}", -abs(m - 48)))
    assert (best, fit, max(tried)) == (48, "fit 48", 57)


@pytest.mark.parametrize("model", [brs.RandomMultinomialLogit, brs.RandomNaiveBayes, brs.RandomForest])
def test_importance_puts_informative_columns_first(model):
    X, y = numbers(3, 3000)
    frame = pd.DataFrame(X).add_prefix("v").assign(v11=0.0).iloc[:, ::-1]
    fitted = model(40, importance=True, random_state=0).fit(frame, y)
    assert set(fitted.importance_table_["variable"][:5]) <= {f"v{i}" for i in range(8)}
    assert fitted.importances_[0] == 0
    assert 0 < fitted.oob_error_ < 0.5


def test_the_wrapper_takes_the_blocks_that_help():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 44))).add_prefix("v")
    y = np.digitize(frame["v0"] + frame["v1"] + frame["v2"] + rng.normal(0, 0.3, 600), [-0.7, 0.7])
    blocks = {"noise": [f"v{i}" for i in range(4, 44)], "order": ["v1"], "duration": ["v2", 3]}
    model = brs.MultinomialLogit(blocks, random_state=0).fit(frame, y)
    assert sorted(model.blocks_) == ["duration", "order"]
    assert model.coef_[:, 0].any()
    assert not model.coef_[:, 4:].any()
    with pytest.raises(brs.InputError, match="Did you mean 'v10'"):
        brs.MultinomialLogit({"a": ["V10"]}).fit(frame, y)


def test_a_rare_class_is_judged_against_its_base_rate():
    y = np.array([0] * 98 + [1] * 2, np.int32)
    positive = np.where(y, 0.2, 0.01)
    assert Judge(Labels(y, 2))(np.log([1 - positive, positive])) == 1
