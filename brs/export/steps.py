"""A statement as a chain of steps, each of which selects from the one before."""

from collections.abc import Sequence
from dataclasses import dataclass

from brs.export.parts import Pair

SMALLEST_EXPONENT = -100  # PostgreSQL fails where exp() would underflow.


@dataclass(frozen=True)
class Step:
    name: str
    columns: Sequence[str]
    beside: str = ""  # The rest of the FROM clause.


@dataclass(frozen=True)
class Program:
    """Steps from the user's table, which is called `t`, to the voices' logits. Each passes `id` on."""

    constants: dict[str, str]
    steps: list[Step]
    logits: list[list[str]]  # Per voice and class, summed over the folds.
    readable: str  # Whether every cell of the row has a code.


def joint_code(pair: Pair, code: str) -> str:
    """`code` is the form of a variable's code, with {} for its number from 1."""
    a, b, cut_a, cut_b = pair
    return (
        f"CASE WHEN {code.format(a + 1)} > {cut_a} THEN 3 ELSE 1 END "
        f"+ CASE WHEN {code.format(b + 1)} > {cut_b} THEN 1 ELSE 0 END"
    )
