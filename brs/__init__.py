"""Propensity scoring for wide, messy, imbalanced customer tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from brs.errors import InputError as InputError
    from brs.errors import Notice as Notice
    from brs.estimators.binning import Binarizer as Binarizer
    from brs.estimators.binning import MDLDiscretizer as MDLDiscretizer
    from brs.estimators.coded import LogitBoost as LogitBoost
    from brs.estimators.coded import NaiveBayes as NaiveBayes
    from brs.estimators.coded import OneVariableSmoother as OneVariableSmoother
    from brs.estimators.coded import RandomNaiveBayes as RandomNaiveBayes
    from brs.estimators.forests import BinaryRandomForest as BinaryRandomForest
    from brs.estimators.forests import RandomForest as RandomForest
    from brs.estimators.linear import BalancedRandomSets as BalancedRandomSets
    from brs.estimators.linear import MeanVarianceSelector as MeanVarianceSelector
    from brs.estimators.linear import RLRClassifier as RLRClassifier
    from brs.estimators.logits import RBFSVM as RBFSVM
    from brs.estimators.logits import MultinomialLogit as MultinomialLogit
    from brs.estimators.logits import RandomMultinomialLogit as RandomMultinomialLogit
    from brs.estimators.propensity import PropensityClassifier as PropensityClassifier
    from brs.estimators.propensity import load as load
    from brs.evaluation.comparison import compare_models as compare_models
    from brs.evaluation.delong import delong_test as delong_test
    from brs.evaluation.metrics import class_aucs as class_aucs
    from brs.evaluation.metrics import pcc as pcc
    from brs.evaluation.metrics import proportional_chance as proportional_chance
    from brs.evaluation.metrics import wpcc as wpcc

# Imported on first use, so that the command line starts without NumPy, scikit-learn or XGBoost.
_HOMES = {
    "InputError": "errors",
    "Notice": "errors",
    "PropensityClassifier": "estimators.propensity",
    "load": "estimators.propensity",
    "Binarizer": "estimators.binning",
    "MDLDiscretizer": "estimators.binning",
    "RLRClassifier": "estimators.linear",
    "BalancedRandomSets": "estimators.linear",
    "MeanVarianceSelector": "estimators.linear",
    "BinaryRandomForest": "estimators.forests",
    "RandomForest": "estimators.forests",
    "MultinomialLogit": "estimators.logits",
    "RandomMultinomialLogit": "estimators.logits",
    "RBFSVM": "estimators.logits",
    "LogitBoost": "estimators.coded",
    "NaiveBayes": "estimators.coded",
    "RandomNaiveBayes": "estimators.coded",
    "OneVariableSmoother": "estimators.coded",
    "pcc": "evaluation.metrics",
    "wpcc": "evaluation.metrics",
    "class_aucs": "evaluation.metrics",
    "proportional_chance": "evaluation.metrics",
    "delong_test": "evaluation.delong",
    "compare_models": "evaluation.comparison",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'brs' has no attribute {name!r}")
    return getattr(import_module(f"brs.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
