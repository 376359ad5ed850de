"""Propensity scoring for wide, messy, imbalanced customer tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from brs.errors import InputError as InputError
    from brs.estimators.propensity import PropensityClassifier as PropensityClassifier
    from brs.estimators.propensity import load as load

# Imported on first use, so that the command line starts without NumPy, scikit-learn or XGBoost.
_HOMES = {
    "InputError": "errors",
    "PropensityClassifier": "estimators.propensity",
    "load": "estimators.propensity",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'brs' has no attribute {name!r}")
    return getattr(import_module(f"brs.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
