"""Checks on what users pass to the measures. NumPy would broadcast or misalign it without a word."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brs.arrays import Floats
from brs.errors import InputError


def as_labels(values: ArrayLike) -> NDArray[Any]:
    """A label per row, which may come as a table of one column."""
    labels = np.asarray(values)
    if not labels.ndim or labels.shape[1:] not in ((), (1,)):
        raise InputError(f"Give one label per row, not an array of shape {labels.shape}.")
    return labels.ravel()


def as_probabilities(values: ArrayLike, n_rows: int, n_classes: int) -> Floats:
    scores = np.asarray(values, np.float64)
    if scores.shape != (n_rows, n_classes):
        raise InputError(
            f"The labels need probabilities of shape {n_rows, n_classes}, with a column per class, "
            f"not {scores.shape}."
        )
    if np.isnan(scores).any():
        raise InputError("Some probabilities are NaN. Leave those rows out.")
    return scores
