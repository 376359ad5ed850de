"""The rows of the report's tables, cut to a size that stays readable."""

from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats, Index
from brs.binning.variables import Categorical
from brs.evaluation.bin_rates import Bin
from brs.evaluation.confusion import Confusion
from brs.evaluation.details import BinsByVariable
from brs.evaluation.gains import Gains
from brs.report.summary import ModelRow, Summary
from brs.report.wording import p_value
from brs.training.outcome import Outcome

PROFILES = 10
MAX_LEVELS = 10
MAX_MATRIX = 15
MAX_MISTAKES = 5
OTHERS = "all others"


@dataclass(frozen=True)
class Bar:
    name: str
    share: float  # Of the population.
    rates: Floats  # Of the positive class alone, or of each class that has a colour.
    rows: int


@dataclass(frozen=True)
class Profile:
    variable: str
    bars: list[Bar]
    average: float  # Of the first class shown, over all rows.
    scale: float  # The rate that fills a bar.


@dataclass(frozen=True)
class ClassRow:
    name: str
    share: float
    auc: float
    gains: Gains | None
    recall: float
    precision: float


@dataclass(frozen=True)
class Matrix:
    names: list[str]  # Of the columns. The first name the rows too.
    shares: Floats  # Of each true class.


def largest_classes(confusion: Confusion, count: int) -> Index:
    """In the classes' own order."""
    return np.sort(np.argsort(-confusion.shares, kind="stable")[:count])


def profiles(outcome: Outcome, shown: BinsByVariable, classes: Index) -> list[Profile]:
    """The rate of `classes` by bin, for the variables that the model relies on most."""
    found = []
    for variable in outcome.model.variables[:PROFILES]:
        bins = shown[variable.name]
        total = sum((own.population for own in bins), np.zeros(1))
        if isinstance(variable, Categorical):
            bins = _largest_levels(bins, classes[0] if len(classes) == 1 else None)
        bars = [
            Bar(
                own.name,
                own.population.sum() / total.sum(),
                own.population[classes] / own.population.sum(),
                own.rows,
            )
            for own in bins
        ]
        scale = max(bar.rates[0] for bar in bars) if len(classes) == 1 else 1
        found.append(Profile(variable.name, bars, total[classes[0]] / total.sum(), scale or 1))
    return found


def _largest_levels(bins: list[Bin], by_rate_of: int | None) -> list[Bin]:
    named = sorted((own for own in bins if not own.pooled), key=lambda own: -own.rows)
    shown, rest = named[:MAX_LEVELS], [*named[MAX_LEVELS:], *(own for own in bins if own.pooled)]
    if by_rate_of is not None:
        shown.sort(key=lambda own: -own.population[by_rate_of] / own.population.sum())
    if rest:
        population = np.sum([own.population for own in rest], axis=0)
        shown.append(Bin(OTHERS, sum(own.rows for own in rest), np.nan, population, pooled=True))
    return shown


def class_rows(summary: Summary, confusion: Confusion) -> list[ClassRow]:
    matrix, aucs = confusion.matrix, summary.evidence.class_aucs[summary.saved]
    with np.errstate(invalid="ignore"):
        recalls, precisions = (matrix.diagonal() / matrix.sum(axis=axis) for axis in (1, 0))
    return [
        ClassRow(str(label), share, aucs[k], summary.evidence.gains.get(k), recalls[k], precisions[k])
        for k, (label, share) in enumerate(zip(summary.class_counts, confusion.shares, strict=True))
    ]


def confusion_matrix(confusion: Confusion, names: list[str]) -> Matrix:
    """With many classes, only the largest get a row, and the others share a column."""
    kept = largest_classes(confusion, len(names) if len(names) <= MAX_MATRIX else MAX_MATRIX - 1)
    shown = [names[k] for k in kept] + [OTHERS] * (len(kept) < len(names))
    place = np.full(len(names), len(kept))
    place[kept] = np.arange(len(kept))
    joining = np.eye(len(shown))[place]
    counts = confusion.matrix[kept] @ joining
    return Matrix(shown, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300))


def mistakes(confusion: Confusion, names: list[str]) -> list[tuple[str, str, float]]:
    """The commonest: the true class, the first choice, and their share of all rows."""
    wrong = confusion.matrix * (1 - np.eye(len(names))) / confusion.matrix.sum()
    worst = (divmod(cell, len(names)) for cell in np.argsort(-wrong, axis=None, kind="stable")[:MAX_MISTAKES])
    return [
        (names[true], names[chosen], wrong[true, chosen]) for true, chosen in worst if wrong[true, chosen]
    ]


def standing(summary: Summary, row: ModelRow) -> str:
    """How a model's AUC compares with the saved one's."""
    higher, lower, tested = row.against_saved
    if tested != 1:
        parts = [f"{word} in {count}" for word, count in (("higher", higher), ("lower", lower)) if count]
        return f"{', '.join(parts)} of {tested} classes" if parts else "level" * bool(tested)
    tests, pair = summary.evidence.comparisons, [row.name, summary.saved]
    (p,) = tests["p_value"][tests["model_a"].isin(pair) & tests["model_b"].isin(pair)]
    return f"{'higher' if higher else 'lower' if lower else 'level'} ({p_value(p)})"
