"""`brs.tables.cells` and `brs.tables.numbers` in SQL: from a value's text to a word or a number."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from brs.arrays import Floats
from brs.binning.strays import ANY_DIGITS, Tolerance
from brs.binning.variables import (
    PLACEHOLDERS,
    UNREADABLE,
    Categorical,
    Numeric,
    Variable,
)
from brs.export.dialects import DIGITS, Dialect, Folding, real
from brs.tables.cells import NO_VALUE, Column, fold
from brs.tables.numbers import (
    ALIKE,
    AROUND,
    BLANKS,
    EXACT_DIGITS,
    FORMS,
    NAMED,
    SPACES,
    SWAP_MARKS,
    WIDE_DIGITS,
    plain_numbers,
)
from brs.tables.source import DecimalMark

MISSING_WORDS = NO_VALUE.to_pylist()
# As East Asian keyboards type them. They count only beside such a digit.
_WIDE_MARKS = "\uff04\uff05\uff08\uff09\uff0b\uff0c\uff0d\uff0e\uffe5\u3000\u00a0"
_LETTERS_END = 0x1F000  # No character past this one has a case.
REFUSED = "'0.0.0'"  # In place of a cell: malformed with either decimal mark.
_AS_WORD = "word "
_BOOLEANS = (("yes", "no"), ("y", "n"))


@dataclass(frozen=True)
class Coding:
    """A variable's codes, for the words and numbers that its cells turn out to be."""

    words: dict[str, int]
    other: int | None  # For what is not listed. None where Python refuses it.
    numbers: Floats  # Rising: a number's edges, or the numbers that are a category's levels.
    levels: list[int] | None  # The codes of those levels; None for a number.
    tolerance: Tolerance = "none"
    foreign_signs: str = ""

    @classmethod
    def of(cls, variable: Variable) -> "Coding":
        """The variable itself is asked about every value that it may know, true and false among them."""
        if isinstance(variable, Numeric):
            known = list(dict.fromkeys([*variable.words, *variable.strays, *sorted(PLACEHOLDERS), "t", "f"]))
            return cls(
                _word_codes(variable, known),
                None,
                variable.edges,
                None,
                variable.tolerance,
                variable.foreign_signs,
            )
        levels = pa.array(variable.levels, pa.string())
        numbers = np.unique(variable.level_numbers)
        numbers = numbers[np.isfinite(numbers)] + 0.0
        codes = variable.encode(Column(numbers, np.empty(0, np.int64), None))
        words = _word_codes(variable, levels.filter(np.isnan(plain_numbers(levels))).to_pylist())
        found = codes != variable.rare
        return cls(words, variable.rare, numbers[found], codes[found].tolist())


def _word_codes(variable: Variable, words: list[str]) -> dict[str, int]:
    codes = variable.encode(Column.of_words(pa.array(words, pa.string()))).tolist()
    marked = {word: _AS_WORD + word for word in variable.number_words}
    return {
        marked.get(word, word): code for word, code in zip(words, codes, strict=True) if code != UNREADABLE
    }


def with_number_words(dialect: Dialect, variable: Variable, text: str) -> str:
    """Return a cell's text, marked so that it stays a word if it is one of the variable's `number_words`."""
    words = variable.number_words
    marked = f"CASE WHEN written IN ({dialect.texts(words)}) THEN '{_AS_WORD}' || written ELSE written END"
    return dialect.let({"written": word_of(dialect, text, words)}, marked)


def is_malformed(dialect: Dialect, word: str) -> str:
    """Whether a word is digits and marks, as in `brs.binning.strays`."""
    figure = dialect.trimmed(word, AROUND)
    has_both = f"ltrim({figure}, '.,') <> '' AND NOT {dialect.is_digits(figure)}"
    return f"ltrim({figure}, '{DIGITS}.,') = '' AND {has_both}"


def is_remark(dialect: Dialect, word: str) -> str:
    """Whether a word has no digit or is an e-mail address, as in `brs.binning.strays`."""
    return f"({dialect.contains(word, '@')} OR NOT ({dialect.has_any(word, ANY_DIGITS)}))"


def is_tolerated(dialect: Dialect, tolerance: Tolerance, word: str) -> str:
    """Whether an unlisted word counts as missing in a column of numbers."""
    if tolerance == "none":
        return "0 = 1"
    return is_remark(dialect, word) if tolerance == "remarks" else f"NOT ({is_malformed(dialect, word)})"


def column_text(dialect: Dialect, variable: Variable, decimal: DecimalMark | None) -> str:
    """A column's text. Loaders make booleans of a file's yes and no, which get their levels back here."""
    column = dialect.column(variable.name)
    text = dialect.as_text(column)
    if decimal == ",":
        text = f"CASE WHEN {dialect.is_number(column)} THEN replace({text}, '.', ',') ELSE {text} END"
    levels = set(variable.levels) if isinstance(variable, Categorical) else set()
    for yes, no in () if levels & {"0", "1"} else _BOOLEANS:
        if levels & {yes, no}:
            spelt = f"CASE {text} WHEN 'true' THEN '{yes}' WHEN 'false' THEN '{no}' END"
            return f"CASE WHEN {dialect.is_boolean(column)} THEN {spelt} ELSE {text} END"
    return text


def word_of(dialect: Dialect, text: str, words: Iterable[str]) -> str:
    """Trimmed and folded, as far as it takes to find `words`; NULL for what stands for no value."""
    is_formula = f"length({text}) > 2 AND substr({text}, 1, 2) = '=\"' AND {dialect.last(text)} = '\"'"
    unwrapped = f"CASE WHEN {is_formula} THEN substr({text}, 3, length({text}) - 3) ELSE {text} END"
    values = {
        "trimmed": dialect.trimmed(unwrapped, _folds()[1]),
        "folded": dialect.fold("trimmed", _folding(words)),
    }
    return dialect.let(values, f"CASE WHEN folded NOT IN ({dialect.texts(MISSING_WORDS)}) THEN folded END")


def number_of(dialect: Dialect, word: str, keeps_codes: str, decimal: DecimalMark | None) -> str:
    """The number that a word spells, or NULL. If `keeps_codes`, 007 and very long whole numbers are none."""
    if decimal != ",":
        return _with_point(dialect, word, keeps_codes)
    # As in Python, 1.5 is still read, since it cannot be meant otherwise.
    readings = ", ".join(_with_point(dialect, own, keeps_codes) for own in ("swapped", word))
    return dialect.let({"swapped": dialect.replaced(word, SWAP_MARKS)}, f"coalesce({readings})")


def _with_point(dialect: Dialect, word: str, keeps_codes: str) -> str:
    first = f"substr(ltrim({word}, {dialect.text(f'.{AROUND}{_WIDE_MARKS}')}), 1, 1)"
    named = "".join(
        f"WHEN {word} = '{name}' THEN {real(np.clip(value, -1e308, 1e308))} " for name, value in NAMED.items()
    )
    return (
        f"CASE WHEN {dialect.is_plain(word)} THEN {_plain(dialect, word, keeps_codes)} {named}"
        f"WHEN {first} IN ({dialect.texts(['', *DIGITS, *WIDE_DIGITS])}) THEN {_spelled(dialect, word)} END"
    )


def _plain(dialect: Dialect, text: str, keeps_codes: str) -> str:
    digits = f"ltrim({text}, '+-')"
    is_code = (
        f"(length({digits}) > {EXACT_DIGITS} OR length({digits}) > 1 AND substr({digits}, 1, 1) = '0') "
        f"AND {dialect.is_digits(digits)}"
    )
    return f"CASE WHEN {keeps_codes} AND {is_code} THEN NULL ELSE {dialect.number(text)} END"


def _spelled(dialect: Dialect, word: str) -> str:
    """Read a number that has one of the `FORMS`, such as (1,234.50), 12-, € 12 or 7%."""
    digits, marks = ({c: unicodedata.normalize("NFKC", c) for c in own} for own in (WIDE_DIGITS, _WIDE_MARKS))
    values = {
        "narrow_digits": dialect.replaced(word, digits.items()),
        "narrow_marks": dialect.replaced("narrow_digits", marks.items()),
        "narrow": dialect.replaced(
            f"CASE WHEN narrow_digits = {word} THEN {word} ELSE narrow_marks END", ALIKE.items()
        ),
        "figure": dialect.trimmed("narrow", AROUND),
        "form": dialect.replaced("replace(narrow, figure, 'n')", ((blank, "") for blank in BLANKS)),
        "commas": dialect.replaced("figure", ((space, ",") for space in SPACES)),
        "ungrouped": (
            f"CASE WHEN figure = '' THEN '0' WHEN {dialect.is_grouped('commas')} "
            "THEN replace(commas, ',', '') ELSE figure END"
        ),
    }
    divisors = "".join(f"WHEN form IN ({dialect.texts(forms)}) THEN {by} " for by, forms in FORMS.items())
    value = f"{_plain(dialect, 'ungrouped', '1 = 1')} / CASE {divisors}END"
    return dialect.let(values, f"CASE WHEN {dialect.is_plain('ungrouped')} THEN {value} END")


def _folding(words: Iterable[str]) -> Folding:
    """Only what can lead to one of `words`, or to a word that reads as a number or as missing."""
    letters = set("".join(words)) | set("".join(MISSING_WORDS)) | set("infinity true false")
    pieces = {piece for letter in letters for piece in unicodedata.normalize("NFD", letter)}
    lower = {old: new for old, (new, own) in _folds()[0].items() if own <= pieces}
    apart = {unicodedata.normalize("NFD", letter): letter for letter in sorted(letters)}
    composed = sorted((item for item in apart.items() if len(item[0]) > 1), key=lambda item: -len(item[0]))
    return Folding(lower, dict(composed))


@cache
def _folds() -> tuple[dict[str, tuple[str, set[str]]], str]:
    """What Python makes of each character beyond ASCII, with that one's pieces; and those that it trims."""
    characters = [chr(point) for point in range(1, _LETTERS_END) if not 0xD800 <= point < 0xE000]
    pairs = list(zip(characters, fold(pa.array(characters)).to_pylist(), strict=True))
    changed = {
        old: (new, set(unicodedata.normalize("NFD", new)))
        for old, new in pairs
        if len(new) == 1 and new != old and not old.isascii()
    }
    return changed, "".join(old for old, new in pairs if not new)
