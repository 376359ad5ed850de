"""Which differences between models are significant: DeLong's test for each pair, class by class."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from brs.evaluation.arguments import as_labels, as_probabilities
from brs.evaluation.delong import Placements
from brs.threads import parallel_map

ALPHA = 0.05
COLUMNS = ["class", "model_a", "model_b", "auc_a", "auc_b", "standard_error", "z", "p_value"]


def compare_models(
    y_true: ArrayLike,
    probabilities: Mapping[str, ArrayLike],
    classes: Sequence[object] | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> pd.DataFrame:
    """A row per class and pair of models, with both AUCs, the p-value and whether it is below .05.

    Each model's probabilities have a column per class: those of `classes`, by default the sorted labels.
    Two classes share one AUC, so only the second is listed. The p-values are not adjusted for their number.
    Rows of one of `groups` count as one draw.
    """
    y = as_labels(y_true)
    labels = np.unique(y).tolist() if classes is None else list(classes)
    weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
    units = None if groups is None else pd.factorize(as_labels(groups), use_na_sentinel=False)[0]
    scores = {name: as_probabilities(p, len(y), len(labels)) for name, p in probabilities.items()}

    def test(k: int) -> list[tuple[object, ...]]:
        hits = y == labels[k]
        if not 1 < np.count_nonzero(hits) < len(y) - 1:
            return []
        placed = {name: Placements.of(hits, p[:, k], weights, units) for name, p in scores.items()}
        return [
            (labels[k], a, b, *asdict(placed[a].against(placed[b])).values())
            for a, b in combinations(placed, 2)
        ]

    parts = parallel_map(test, range(int(len(labels) == 2), len(labels)))
    table = pd.DataFrame([row for part in parts for row in part], columns=COLUMNS)
    return table.assign(significant=table["p_value"] < ALPHA)


def against(comparisons: pd.DataFrame, model: str, other: str) -> tuple[int, int, int]:
    """In how many classes `model` is significantly above `other`, in how many below, and of how many."""
    ahead = comparisons[(comparisons["model_a"] == model) & (comparisons["model_b"] == other)]
    behind = comparisons[(comparisons["model_a"] == other) & (comparisons["model_b"] == model)]
    z = np.concatenate([ahead["z"][ahead["significant"]], -behind["z"][behind["significant"]]])
    return int(np.count_nonzero(z > 0)), int(np.count_nonzero(z < 0)), len(ahead) + len(behind)
