"""Text among numbers or dates that counts as missing, and how a model knows it without storing it."""

from collections.abc import Collection, Mapping
from typing import Literal

from brs.tables.numbers import AROUND, WIDE_DIGITS

MAX_WORDS = 8  # More kinds of text than this make a category, unless they are under 1% of the values.
MAX_STRAYS = 1000
ANY_DIGITS = "0123456789" + WIDE_DIGITS

# Which unlisted text is missing, and not refused: none, only remarks, or text with digits too.
Tolerance = Literal["none", "remarks", "text"]


def are_few(words: Mapping[str, int], n_values: int, n_distinct: int) -> bool:
    """Whether counted words are too few to make a category of a column of numbers or dates."""
    rare = len(words) <= MAX_STRAYS and 100 * sum(words.values()) <= n_values
    return (len(words) <= MAX_WORDS or rare) and len(words) < n_distinct


def is_remark(word: str) -> bool:
    """Whether it cannot be a misspelt number or date: it has no digit, or is an e-mail address."""
    return "@" in word or set(word).isdisjoint(ANY_DIGITS)


def is_malformed(word: str) -> bool:
    """Whether a word is digits and marks, as 1.281.501 is, but for a sign or a currency."""
    figure = word.strip(AROUND)
    return not figure.strip("0123456789.,") and bool(figure.strip(".,")) and not figure.isdigit()


def tolerates(tolerance: Tolerance, word: str) -> bool:
    return tolerance == "text" or (tolerance == "remarks" and is_remark(word))


def remember(strays: Collection[str], shared: Collection[str]) -> tuple[tuple[str, ...], Tolerance]:
    """Return the strays that are `shared` and so may be stored, and the least tolerance for the others."""
    listed = tuple(sorted(word for word in strays if word in shared))
    private = [word for word in strays if word not in shared]
    return listed, "none" if not private else "remarks" if all(map(is_remark, private)) else "text"
