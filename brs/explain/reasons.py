"""Each row's strongest contributions, in the table's own words: "tenure = 2, raises"."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.binning.coder import Coder
from brs.binning.table import Codes
from brs.binning.variables import MISSING
from brs.explain.contributions import Explainer
from brs.tables.cells import as_text

NEGLIGIBLE = 1e-6  # In log-odds. What is smaller is rounding, and no reason.


class Reasons:
    """For one table, whose blocks hold the columns that `coder` reads."""

    def __init__(self, explainer: Explainer, count: int, coder: Coder) -> None:
        self._explainer, self._count, self._names = explainer, count, coder.columns
        places = coder.position
        self._places = [places[column] for column in explainer.columns]
        # The variables that show whether a cell was read as missing. One made from two columns does not.
        self._witnesses = {
            places[variable.columns[0]]: v
            for v, variable in enumerate(explainer.model.variables)
            if len(variable.columns) == 1
        }

    def of(self, cells: Sequence[pa.Array], codes: Codes, probabilities: Floats) -> list[pa.Array]:
        """`count` columns of text, strongest first. They are null where a row has no more reasons."""
        explainer, n_rows = self._explainer, len(probabilities)
        contributions = explainer.contributions(codes, probabilities, explainer.subjects(probabilities))
        picks = strongest(contributions, self._count)
        texts, positions, filled = [pa.array([], pa.string())], np.full(picks.shape, -1), 0
        for column in np.unique(picks[picks >= 0]).tolist():
            ranks, rows = np.nonzero(picks == column)
            facts = self._facts(self._places[column], cells, codes, rows)
            effects = pc.if_else(contributions[rows, column] > 0, "raises", "lowers")
            texts.append(pc.binary_join_element_wise(facts, effects, ", "))
            positions[ranks, rows] = np.arange(filled, filled + len(rows))
            filled += len(rows)
        text = pa.concat_arrays(texts)
        found = [text.take(pa.array(own, mask=own < 0)) for own in positions]
        return found + [pa.nulls(n_rows, pa.string())] * (self._count - len(found))

    def _facts(self, place: int, cells: Sequence[pa.Array], codes: Codes, rows: Index) -> pa.Array:
        name, own = self._names[place], cells[place].take(rows)
        values = pc.utf8_trim_whitespace(as_text(own, name))
        if pa.types.is_timestamp(own.type):  # How pandas holds a plain date.
            values = pc.replace_substring_regex(values, r"( 00:00:00)?(\.0+)?$", "")
        witness = self._witnesses.get(place)
        missing = pc.equal(values, "") if witness is None else codes[witness, rows] == MISSING
        return pc.if_else(missing, f"{name} is missing", pc.binary_join_element_wise(name, values, " = "))


def strongest(contributions: Floats, count: int) -> NDArray[np.int64]:
    """Each row's columns by falling size, and of equals the first; then -1. Shape (up to `count`, rows)."""
    sizes, rows = np.abs(contributions, order="C"), np.arange(len(contributions))
    picks = np.empty((min(count, sizes.shape[1]), len(sizes)), np.int64)
    for out in picks:
        best = sizes.argmax(axis=1)
        out[:] = np.where(sizes[rows, best] > NEGLIGIBLE, best, -1)
        sizes[rows, best] = 0
    return picks
