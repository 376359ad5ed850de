"""A trained model: everything that scoring needs, and nothing that training alone does."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.binning.table import Codes, take
from brs.binning.variables import Variable, columns_of
from brs.models.scorer import Scorer, probabilities_of
from brs.models.stack import Stack
from brs.selection.pairs import with_pairs
from brs.tables.labels import Classes
from brs.threads import parallel_map, slices
from brs.training.record import Record

SCORING_ROWS = 16_384


@dataclass(frozen=True)
class FoldModel:
    """One kind of model, fitted on one fold's training rows."""

    variables: Index  # Those that the fold's filter kept.
    pairs: Index  # Those among them that the scorer also gets jointly.
    scorer: Scorer

    def logits(self, codes: Codes, rows: Index | slice | None = None) -> Floats:
        return self.scorer.logits(with_pairs(take(codes, self.variables, rows), self.pairs))


@dataclass(frozen=True)
class Bag:
    """One kind of model on every fold. New rows get the mean of the folds' logits."""

    name: str
    folds: tuple[FoldModel, ...]


@dataclass(frozen=True)
class Baseline:
    """What training's rows were like, as counts that `brs.evaluation.drift` compares new tables with."""

    bins: Floats
    scores: Floats
    contributions: Floats | None = None  # With two classes, each column's mean towards the second.
    latest_bins: Floats | None = None  # With a time column, those of the latest period.


@dataclass(frozen=True)
class Model:
    target: str
    kind: str  # "committee", or the single model that was validated as better.
    classes: Classes
    variables: tuple[Variable, ...]  # Those that it relies on most come first.
    missing_shares: Floats  # Per variable, in training.
    bags: tuple[Bag, ...]
    stack: Stack  # Weighs the bags, and calibrates.
    decile_edges: Floats  # Of the out-of-fold scores, rising. Empty for more than two classes.
    id_column: str | None
    validated_auc: float
    n_positional: int | None = None  # The width of the array that it was fitted on, if columns had no names.
    baseline: Baseline | None = None  # Models of format 1 have none.
    contact_above: float | None = None  # The most profitable cut-off, if the job gave a value and a cost.
    record: Record | None = None  # Models of formats 1 and 2 have none.

    @property
    def columns(self) -> list[str]:
        """The table's columns that scoring reads, in the order of the variables."""
        return columns_of(self.variables)

    def probabilities(self, codes: Codes) -> Floats:
        """Shape (rows, classes), from codes of `variables`."""

        def mean_logits(bag: Bag, rows: slice) -> Floats:
            parts = parallel_map(lambda fold: fold.logits(codes, rows), bag.folds)
            return sum(parts[1:], parts[0]) / len(parts)

        parts = [
            probabilities_of(self.stack.combine([mean_logits(bag, rows) for bag in self.bags]))
            for rows in slices(codes.shape[1], SCORING_ROWS)
        ]
        return np.concatenate([np.empty((0, len(self.classes.labels))), *parts])

    def deciles(self, scores: Floats) -> NDArray[np.int64]:
        """1 for a score like the best tenth's in validation, down to 10. No row depends on another."""
        return 10 - np.searchsorted(self.decile_edges, scores)
