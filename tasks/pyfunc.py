"""Wrapping a model folder as an MLflow model that takes raw columns."""

import shutil
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

import brs
from brs.model import Model
from brs.store.folder import save_model

# What scoring imports. Our own code travels with the model: its name must never be looked up on PyPI.
REQUIREMENTS = (
    "joblib",
    "numba",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "scikit-learn",
    "scipy",
    "threadpoolctl",
)
PARAMETERS = [
    ParamSpec("reasons", "long", 0),
    ParamSpec("as_of", "string", ""),
    ParamSpec("date_order", "string", ""),
]


def _outputs(model: Model) -> Schema:
    """Return the columns that every answer has. Unity Catalog registers no model without them."""
    if model.classes.positive is not None:
        return Schema([ColSpec("double", "score"), ColSpec("long", "decile")])
    return Schema(
        [
            *(ColSpec("double", f"p_{label}") for label in model.classes.labels),
            ColSpec(AnyType(), "prediction"),
        ]
    )


def save_pyfunc(model: Model, path: Path) -> None:
    """The model has no input signature: MLflow would drop or cast columns that our own reader understands."""
    requirements = [f"{name}=={version(name)}" for name in REQUIREMENTS]
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, warnings.catch_warnings():
        # An example would be a customer's row.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        code, data = Path(scratch, "brs"), Path(scratch, "model")
        shutil.copytree(Path(brs.__file__).parent, code, ignore=shutil.ignore_patterns("__pycache__"))
        save_model(model, data)
        mlflow.pyfunc.save_model(
            str(path),
            loader_module="brs.serving",
            data_path=str(data),
            code_paths=[str(code)],
            pip_requirements=requirements,
            signature=ModelSignature(outputs=_outputs(model), params=ParamSchema(PARAMETERS)),
            metadata={"target": model.target, "columns": model.columns, "id": model.id_column},
        )
