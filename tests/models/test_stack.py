import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from brs.models.scorer import per_class, probabilities_of
from brs.models.stack import fit_stack
from brs.sample import Labels


def test_the_stack_is_logistic_regression_without_negative_weights():
    rng = np.random.default_rng(0)
    scores = rng.normal(1, 1, (5000, 3))
    y = (rng.random(5000) < expit(scores @ [1.0, 0.4, -0.5] - 3)).astype(np.int32)
    logits = [per_class(column) for column in scores.T]
    stack = fit_stack(logits, Labels(y, 2))
    rival = LogisticRegression(tol=1e-10).fit(scores[:, :2], y)
    np.testing.assert_allclose(stack.weights, [*rival.coef_[0], 0], atol=2e-3)
    np.testing.assert_allclose(
        probabilities_of(stack.combine(logits)), rival.predict_proba(scores[:, :2]), atol=1e-3
    )
