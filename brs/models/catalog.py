"""The table of models. A model is a module of this package with a `fit`, and one line here."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from brs.errors import InputError, suggestion

if TYPE_CHECKING:
    from brs.models.scorer import Findings, Fitting, Scorer

COMMITTEE = "committee"

TITLES = {
    "rlr": "Averaged RLR",
    "logitboost": "LogitBoost",
    "binary_rf": "BinaryRF",
    "rmnl": "Random MultiNomial Logit",
    "rnb": "Random Naive Bayes",
    "linear_svm": "Linear SVM",
    "rf": "Random forest",
    "mnl": "MultiNomial Logit",
    "nb": "Naive Bayes",
    "svm": "RBF SVM",
    "smoother": "One-variable smoother",
    COMMITTEE: "Committee",
}
DEFAULT_MODELS = ("rlr", "logitboost", "binary_rf", "rmnl", "rnb", COMMITTEE)


def check_models(names: Sequence[str] | str | None) -> tuple[str, ...]:
    """The chosen models in the table's order. The committee alone stands for the default ones."""
    listed = [names] if isinstance(names, str) else names or ()
    chosen = {name.strip().lower() for item in listed for name in item.split(",") if name.strip()}
    for name in sorted(chosen - TITLES.keys()):
        raise InputError(f"There is no model {name!r}. {suggestion(name, TITLES)}")
    return tuple(name for name in TITLES if name in chosen) if chosen - {COMMITTEE} else DEFAULT_MODELS


def fit_model(name: str, fitting: "Fitting") -> tuple["Scorer", "Findings"]:
    # Imported on demand, so that checking a name does not load XGBoost or Numba.
    return import_module(f"brs.models.{name}").fit(fitting)
