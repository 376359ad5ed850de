"""Bringing the structure of a model of an earlier format up to date, as it is loaded."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from brs.binning.learn_dates import may_show_the_day
from brs.binning.recency import Recency, last_day
from brs.store.codec import Packer, unpack

MAX_AGE = 36_500  # Days. An edge beyond it lies towards a sentinel such as 9999-12-31.


def upgraded(
    structure: dict[str, Any], stored_format: int, arrays: dict[str, NDArray[Any]]
) -> dict[str, Any]:
    """Return a model's structure in the current format. Fields that were added since have defaults."""
    if stored_format != 2:  # Format 1 has no dates.
        return structure
    variables = structure["variables"]
    n_rows = unpack(structure["baseline"]["bins"], arrays, []).sum() / len(variables)
    variables = [_dated(node, n_rows, arrays) if node["is"] == "dated" else node for node in variables]
    return structure | {"variables": variables}


def _dated(node: dict[str, Any], n_rows: float, arrays: dict[str, NDArray[Any]]) -> dict[str, Any]:
    """Replace the clock and its lag by the column's recency. The edges of an age are about its quantiles."""
    edges, day = unpack(node["edges"], arrays, []), (node["clock"] or {}).get("day")
    edges, recency = edges[np.abs(edges) < MAX_AGE], None
    if node["measure"] == "age" and len(edges) > 1 and may_show_the_day(node["dates"][0]["name"]):
        if 0 < edges[0] <= 2 * np.median(np.diff(edges)):  # The first code reaches down to the day itself.
            edges = np.append(0, edges)
        places = np.linspace(0, len(edges) - 1, int(np.clip(n_rows, len(edges), 5000)))
        ages = np.floor(np.interp(places, np.arange(len(edges)), edges))
        recency = Recency.of(ages, day, None if day is None else day + last_day(-ages))
    return {key: value for key, value in node.items() if key != "clock"} | {
        "dates": [
            {key: value for key, value in column.items() if key != "leeway"} for column in node["dates"]
        ],
        "recency": Packer().pack(recency),
    }
