"""Sampling weights: how many of the population each row stands for."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from brs.arrays import Floats
from brs.errors import InputError, cell
from brs.tables.cells import as_text, read_cells
from brs.tables.source import Block


def read_weights(column: pa.Array, name: str, block: Block, wanted: NDArray[np.bool_]) -> Floats:
    """The weights of a block's `wanted` rows, each of which must have one above zero."""
    weights = read_cells([column], [name], block.decimal).numbers[0]
    faulty = np.flatnonzero(wanted & ~(np.isfinite(weights) & (weights > 0)))
    if len(faulty):
        value = as_text(column, name)[faulty[0]].as_py()
        raise InputError(
            f"The weight {name!r} must be a number above 0, but {block.place(faulty[0])} has {cell(value)}. "
            "To leave a row out, blank its label."
        )
    return weights[wanted]
