"""How the report writes numbers, and what it shows of a user's text."""

import math
import re

DASH = "\u2013"
MINUS = "\u2212"
_QUOTED = r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""


def percent(share: float) -> str:
    """With one decimal, or as many as a rare event needs."""
    if not math.isfinite(share):
        return DASH
    return f"{share:.{1 if share < 1e-9 else min(max(1, -1 - math.floor(math.log10(share))), 6)}%}"


def amount(value: float) -> str:
    """A sum of money, in whatever currency the job gave."""
    text = f"{abs(value):,.0f}" if abs(value) >= 100 else f"{abs(value):.4g}"
    return MINUS * bool(value < 0) + text


def decimal(value: float, digits: int = 3) -> str:
    return f"{round(value, digits) + 0.0:.{digits}f}".replace("-", MINUS) if math.isfinite(value) else DASH


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.{2 if p >= 0.1 else 3}f}"


def without_cells(message: str) -> str:
    """Remove the cell that a notice gives as an example. It is some customer's, and a report travels."""
    return re.sub(rf",? such as {_QUOTED},?", "", message)


def clipped(text: object, length: int = 60) -> str:
    """On one line. The end stays, since long names often differ only there."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    tail = length // 3
    return line if len(line) <= length else f"{line[: length - tail - 1]}\u2026{line[-tail:]}"
