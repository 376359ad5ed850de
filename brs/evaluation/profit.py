"""Whom it pays to contact, given what a response is worth and what a contact costs."""

from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats
from brs.evaluation.metrics import Ranking

CURVE_POINTS = 201


@dataclass(frozen=True)
class Stakes:
    value: float  # Of one response, before the cost of the contact.
    cost: float


@dataclass(frozen=True)
class Campaign:
    """The best campaign on the ranked rows, each counted as often as its weight says."""

    stakes: Stakes
    cutoff: float  # Contact the rows that score above it.
    population: float
    contacts: float
    responses: float
    profit: float
    curve: Floats  # The profit at evenly spaced shares contacted, from nobody to everybody.


def plan_campaign(ranking: Ranking, stakes: Stakes) -> Campaign:
    profits = stakes.value * ranking.hits - stakes.cost * ranking.rows
    best = int(profits.argmax())
    if best in (0, len(ranking.scores)):
        cutoff = float(best == 0)
    else:
        cutoff = float(ranking.scores[best - 1 : best + 1].mean())
    curve = np.interp(np.linspace(0, ranking.rows[-1], CURVE_POINTS), ranking.rows, profits)
    return Campaign(
        stakes, cutoff, ranking.rows[-1], ranking.rows[best], ranking.hits[best], profits[best], curve
    )
