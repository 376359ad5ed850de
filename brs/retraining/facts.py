"""What is measured about a new model, its table and the champion, for the gate to decide on."""

from dataclasses import dataclass
from typing import Literal

from brs.evaluation.comparison import ALPHA

# The rows of a paired test.
Basis = Literal["periods", "new rows", "changed rows", "folds"]


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float  # The standard error.


@dataclass(frozen=True)
class PairedTest:
    """Both models on the same rows, by one measure."""

    measure: Literal["AUC", "log loss"]
    challenger: float
    champion: float
    p_value: float  # Two-sided.

    @property
    def gain(self) -> float:
        """How much better the challenger's figure is; negative if it is worse."""
        return (self.challenger - self.champion) * (1 if self.measure == "AUC" else -1)

    @property
    def significant(self) -> bool:
        return self.p_value < ALPHA


@dataclass(frozen=True)
class Comparison:
    basis: Basis
    n_rows: int
    auc: PairedTest | None  # For two classes only.
    log_loss: PairedTest

    @property
    def main(self) -> PairedTest:
        return self.auc or self.log_loss

    @property
    def rows(self) -> str:
        """The rows in words."""
        kind = {
            "periods": "rows of periods that the champion never saw",
            "new rows": "rows that neither was fitted on",
            "changed rows": "new or changed rows, mostly of known customers",
            "folds": "rows, with the champion's settings and columns refitted on the same folds",
        }[self.basis]
        return f"{self.n_rows:,} {kind}"


@dataclass(frozen=True)
class Rate:
    """One class's share of some rows, beside what the champion's record leads one to expect."""

    label: str
    where: str  # The rows in words.
    observed: Estimate
    recorded: float | None  # In the champion's own table.
    predicted: float | None  # The champion's mean score on these rows.


@dataclass(frozen=True)
class NewRows:
    """The AUCs on all rows that are new to the champion."""

    challenger: Estimate
    champion: float | None  # None if it cannot read them.
    alone: float | None = None  # Of models fitted on new rows only. Measured only where both others fail.


@dataclass(frozen=True)
class Facts:
    """The fields after `champion` are left at their defaults where they cannot be measured."""

    auc: Estimate  # The new model's, as validated.
    learnt: bool
    champion: int | None = None  # Its version.
    champion_auc: float = 0.5  # As validated.
    champion_gate_auc: float | None = None  # On the new rows of its own time, if it came through the gate.
    obstacle: str | None = None  # Why the new model cannot stand in for the champion at all.
    same_data: bool = False  # Whether the table is the champion's own, and no row of it is new.
    dropped: tuple[str, ...] = ()  # The champion's columns that the job now drops.
    champion_table_auc: float | None = None  # On the whole table. Measured only where columns are dropped.
    leaking: tuple[str, ...] = ()  # The champion's columns that are now set aside as leaks.
    top_column: str | None = None  # That the new model relies on most.
    lost: str | None = None  # What the champion needs and this table lacks.
    unpaired: str | None = None  # Any other reason why they cannot meet on the same rows.
    n_new: int = 0
    new_rows: NewRows | None = None
    rates: tuple[Rate, ...] = ()
    comparison: Comparison | None = None
