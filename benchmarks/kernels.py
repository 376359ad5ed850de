"""Each part against the way that scikit-learn would do it, on the same cores."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from joblib import Parallel, cpu_count, delayed
from scipy.special import expit
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import StandardScaler

import brs
from benchmarks.suite import auc, print_table, tasks, timed
from brs.sample import Labels
from brs.selection.random_sets import draw_sets
from brs.selection.ridge import TOLERANCE
from brs.settings import SetSettings

Rows = Iterator[list[object]]


def run(data: Path) -> None:
    # The rival's workers warn for each member that it has not converged.
    os.environ["PYTHONWARNINGS"] = "ignore"
    rows = (row for part in (ridge(), forest(), ensembles(data)) for row in part)
    print_table("Parts", ["Work", "brs", "scikit-learn", "Ratio", "Quality: brs / scikit-learn"], rows)


def line(work: str, ours: float, theirs: float, quality: str) -> list[object]:
    return [work, f"{ours:.2f} s", f"{theirs:.1f} s", f"{theirs / ours:.1f}x", quality]


def paper_sets(y: np.ndarray) -> list[np.ndarray]:
    sets = draw_sets(Labels(y.astype(np.int32), 2), SetSettings(n_sets=100), np.random.default_rng(0))
    return [random_set.rows for random_set in sets]


def ridge() -> Rows:
    """3,200 variables of 2 to 4 bins, most of them dominated by one bin, as binned sparse counts are."""
    rng, n_rows = np.random.default_rng(0), 50_000
    widths = rng.integers(2, 5, 3200)
    bins = np.empty((len(widths), n_rows), np.int32)
    for out, width in zip(bins, widths, strict=True):
        out[:] = rng.integers(1, width, n_rows) * (rng.random(n_rows) < 0.01 + rng.beta(0.5, 3))
    y = rng.random(n_rows) < expit((bins[:40] > 0).T @ rng.normal(0, 0.6, 40) - 3)
    columns = (bins.T + (np.cumsum(widths) - widths).astype(np.int32)).ravel()
    X = sp.csr_matrix((np.ones(len(columns)), columns, np.arange(n_rows + 1) * len(widths)))
    selector = brs.MeanVarianceSelector(n_sets=100, phi=0.01, n_bins=145, random_state=0)
    selector.fit(X[:1000], y[:1000])
    ours = timed(selector.fit, X, y)[1]

    def solve(rows: np.ndarray, solver: str) -> np.ndarray:
        return Ridge(0.01 * len(rows), solver=solver, tol=TOLERANCE).fit(X[rows], 2.0 * y[rows] - 1).coef_

    sets = paper_sets(y)
    fastest = min(("sparse_cg", "lsqr"), key=lambda solver: timed(solve, sets[0], solver)[1])
    w, theirs = timed(Parallel(-1, prefer="threads"), (delayed(solve)(rows, fastest) for rows in sets))
    mean = np.mean(w, axis=0)
    gap = np.linalg.norm(selector.coefficients_.mean(axis=0) - mean) / np.linalg.norm(mean)
    yield line(
        f"100 ridge fits, {X.shape[1]:,} bins ({fastest})", ours, theirs, f"coefficients differ by {gap:.1%}"
    )


def forest() -> Rows:
    """The paper's appetency case in size: 50,000 rows, 145 bins and about 890 positives."""
    rng = np.random.default_rng(0)
    X = rng.random((100_000, 145)) < rng.uniform(0.05, 0.5, 145)
    risk = X[:, :30] @ rng.normal(0, 0.6, 30) + 1.5 * (X[:, 30] & X[:, 31]) + rng.logistic(size=len(X))
    y = risk > np.quantile(risk, 1 - 890 / 50_000)
    (train, test), (known, truth) = np.split(X.astype(np.float32), 2), np.split(y, 2)
    brs.BinaryRandomForest(n_sets=2, n_trees=2).fit(train, known).predict_proba(test[:10])
    model, fit = timed(brs.BinaryRandomForest(random_state=0).fit, train, known)
    p, score = timed(model.predict_proba, test)
    settings = {"max_depth": 14, "max_features": 15, "min_samples_split": 100, "bootstrap": False}

    def grow(rows: np.ndarray, seed: int) -> RandomForestClassifier:
        return RandomForestClassifier(400, **settings, random_state=seed).fit(train[rows], known[rows])

    forests, their_fit = timed(
        Parallel(-1), (delayed(grow)(rows, i) for i, rows in enumerate(paper_sets(known)))
    )
    votes, their_score = timed(
        Parallel(-1, prefer="threads"), (delayed(f.predict_proba)(test) for f in forests)
    )
    quality = f"AUC {auc(truth, p):.4f} / {auc(truth, np.mean(votes, axis=0)):.4f}"
    yield line("BinaryRF, 100 x 400 trees: fit", fit, their_fit, quality)
    yield line("BinaryRF: score 50,000 rows", score, their_score, quality)


def ensembles(data: Path) -> Rows:
    """On otto. Both sides of RNB get the same MDL intervals, and both sides of RMNL the same scaling."""
    train, test = (tasks(data)["otto"].load(part) for part in ("train", "test"))
    y, truth = (np.unique(split.y, return_inverse=True)[1] for split in (train, test))
    pairs = [
        ("RMNL", brs.RandomMultinomialLogit, LogisticRegression(), StandardScaler(), 48),
        ("RNB", brs.RandomNaiveBayes, CategoricalNB(), brs.MDLDiscretizer(), 42),
    ]
    for name, kind, member, prepare, m in pairs:
        X, X_test = prepare.fit_transform(train.X, y), prepare.transform(test.X)
        kind(2, importance=True).fit(X[:500], y[:500]).predict_proba(X[:10])
        model = kind(100, max_features=m, random_state=0)
        rival = BaggingClassifier(member, 100, max_features=m, n_jobs=cpu_count(), random_state=0)
        fit, their_fit = (timed(one.fit, X, y)[1] for one in (model, rival))
        (p, score), (q, their_score) = (timed(one.predict_proba, X_test) for one in (model, rival))
        quality = f"AUC {auc(truth, p):.4f} / {auc(truth, q):.4f}"
        yield line(
            f"{name}, 100 members of {m}: fit and score", fit + score, their_fit + their_score, quality
        )
        ours = timed(model.set_params(importance=True).fit, X, y)[1] - fit
        rows = slice(round(len(y) / np.e))  # As many rows as a member has out of bag.
        found, theirs = timed(
            permutation_importance, rival, X_test[rows], truth[rows], n_repeats=1, random_state=0
        )
        ranks = (model.importance_table_["wpcc_drop"].sort_index(), found.importances_mean)
        shared = len(set.intersection(*(set(np.argsort(-np.asarray(rank))[:20]) for rank in ranks)))
        yield line(f"{name}: permutation importance", ours, theirs, f"{shared} of the top 20 shared")
