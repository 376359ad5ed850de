"""One naive Bayes model, with Laplace estimates on MDL intervals."""

import numpy as np

from brs.models.naive_bayes import BayesLearner
from brs.models.rnb import Bayes, binned_design, mdl_layout
from brs.models.scorer import Findings, Fitting
from brs.sample import Sample


def fit(fitting: Fitting) -> tuple[Bayes, Findings]:
    return naive_bayes(fitting.sample), Findings()


def naive_bayes(sample: Sample, alpha: float = 1.0) -> Bayes:
    layout = mdl_layout(sample)
    design = binned_design(layout, sample.table.codes)
    learner = BayesLearner(design, sample.labels, alpha)
    return Bayes(layout, (learner.fit(np.arange(design.n_features), np.ones(design.n_rows, np.int64)),))
