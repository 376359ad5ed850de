"""The slides' search over m, the number of random features."""

import math
from collections.abc import Callable
from typing import TypeVar

from brs.errors import InputError

Fit = TypeVar("Fit")

PATIENCE = 3


def search_grid(n_features: int) -> list[int]:
    """Multiples of a third of the root of the number of features."""
    step = max(round(math.sqrt(n_features) / 3), 1)
    return list(range(step, n_features + 1, step))


def search_m(
    n_features: int, attempt: Callable[[int], tuple[Fit, float]]
) -> tuple[int, Fit, dict[int, float]]:
    """Climb the grid until three values in a row do no better: the best m, its fit, and every m's quality."""
    tried: dict[int, float] = {}
    for m in search_grid(n_features):
        fit, tried[m] = attempt(m)
        leader = max(tried, key=tried.__getitem__)
        if leader == m:
            best = fit
        elif sum(other > leader for other in tried) >= PATIENCE:
            break
    return leader, best, tried


def feature_range(max_features: object, n_features: int) -> tuple[int, int]:
    """The fewest and most features that a setting of m means. A root or a share gives at least two."""
    match max_features:
        case None:
            fewest = most = n_features
        case "sqrt":
            fewest = most = max(round(math.sqrt(n_features)), 2)
        case int(count) if count >= 1:
            fewest = most = count
        case float(share) if 0 < share <= 1:
            fewest = most = max(math.ceil(share * n_features), 2)
        case (int(fewest), int(most)) if 1 <= fewest <= most:
            pass
        case _:
            raise InputError(
                f"max_features is a count, a share up to 1 or a rising range, not {max_features!r}."
            )
    return min(fewest, n_features), min(most, n_features)
