"""64-bit digests of rows. They are stored with registered models, so the arithmetic must never change."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from brs.kernels import kernel
from brs.tables.text_columns import TextColumns

Digests = NDArray[np.uint64]

BLANK = 0  # The digest of empty text.


@kernel(inline="always")
def _mixed(digest: np.uint64, value: np.uint64) -> np.uint64:
    """One round of SplitMix64."""
    x = (digest ^ value) + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel()
def _digest_text(data: NDArray[np.uint8], bounds: NDArray[np.int32], out: Digests) -> None:
    for row in range(len(out)):
        for at in range(bounds[row], bounds[row + 1]):
            out[row] = _mixed(out[row], np.uint64(data[at]))


@kernel()
def absorb(digests: Digests, values: NDArray[np.unsignedinteger]) -> None:
    """Mix one more value into each row's digest."""
    for row in range(len(digests)):
        digests[row] = _mixed(digests[row], np.uint64(values[row]))


def text_digests(text: pa.Array) -> Digests:
    out, column = np.full(len(text), BLANK, np.uint64), TextColumns.of([text])
    _digest_text(column.data, column.bounds, out)
    return out
