"""How a new model compares with the champion."""

from dataclasses import dataclass

from brs.evaluation.drift import Drift


@dataclass(frozen=True)
class Duel:
    """Both models on rows that neither was fitted on."""

    n_rows: int
    measure: str  # "AUC" for two classes, and "log loss" for more.
    challenger: float
    champion: float
    p_value: float  # Two-sided, of the paired test.

    @property
    def ahead(self) -> bool:
        """Whether the challenger's figure is the better one, significantly or not."""
        return (self.challenger > self.champion) == (self.measure == "AUC")


@dataclass(frozen=True)
class Verdict:
    champion: int | None  # The version that was champion when the new model was judged.
    deserves: bool  # Whether the new model passes the gate.
    reason: str  # In plain words.
    duel: Duel | None = None
    drift: Drift | None = None  # Of this table, on the champion's bins.
