"""What the three engines spell differently. Every method returns an expression."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from brs.tables.numbers import grouped_pattern

DIGITS = "0123456789"
# Text is written without what a driver, a shell or a file's line endings would change on the way.
_FRAGILE = re.compile(r"([\x00-\x1f\x7f-\xa0\u1680\u2000-\u200f\u2028-\u202f\u205f\u3000%\\]|:(?=\w))")


@dataclass(frozen=True)
class Folding:
    """How text that is not ASCII comes to be spelt as a model's words are."""

    lower: Mapping[str, str]
    composed: Mapping[str, str]  # A letter and its marks, longest first, to one character.


def real(value: float) -> str:
    """A literal that reads as the same double. Without an exponent DuckDB would take it for a decimal."""
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def numerals(values: Iterable[float]) -> list[str]:
    """Weights, with the nine digits that a float32 needs."""
    return [f"{value:.9g}" for value in values]


def added(terms: Sequence[str]) -> str:
    """A sum, bracketed so that it stays within the engines' limits on depth."""
    while len(terms) > 40:
        terms = [f"({' + '.join(terms[i : i + 40])})" for i in range(0, len(terms), 40)]
    return " + ".join(terms)


class Dialect(ABC):
    title: str
    fence = ""  # Keeps the planner from copying a subquery's expressions into each use of them.
    double = "DOUBLE PRECISION"
    today = "(CURRENT_DATE - DATE '1970-01-01')"
    character = "chr"
    greatest = "greatest"

    def name(self, identifier: str) -> str:
        return '"' + identifier.replace('"', '""') + '"'

    def column(self, name: str) -> str:
        """Of the user's table. Unqualified, SQLite would read an absent column as a string."""
        return f"t.{self.name(name)}"

    def text(self, value: str) -> str:
        pieces = [
            f"{self.character}({ord(piece)})" if i % 2 else "'" + piece.replace("'", "''") + "'"
            for i, piece in enumerate(_FRAGILE.split(value))
            if piece
        ]
        return f"({' || '.join(pieces)})" if len(pieces) > 1 else "".join(pieces) or "''"

    def texts(self, values: Iterable[str]) -> str:
        return ", ".join(map(self.text, values))

    def replaced(self, text: str, changes: Iterable[tuple[str, str]]) -> str:
        for old, new in changes:
            text = f"replace({text}, {self.text(old)}, {self.text(new)})"
        return text

    def identity(self, column: str) -> str:
        """What two columns' names have in common if the engine cannot tell them apart."""
        return column.encode().lower().decode()

    def as_text(self, column: str) -> str:
        return f"CAST({column} AS TEXT)"

    def date_text(self, column: str) -> str:
        """A column's text, in which a date of a date type is written as 2026-12-31."""
        return self.as_text(column)

    def last(self, text: str) -> str:
        return f"right({text}, 1)"

    def trimmed(self, text: str, characters: str) -> str:
        return f"rtrim(ltrim({text}, {self.text(characters)}), {self.text(characters)})"

    def contains(self, text: str, part: str) -> str:
        return f"replace({text}, {self.text(part)}, '') <> {text}"

    def has_any(self, text: str, characters: str) -> str:
        """Whether it holds one of some characters, none of which is special between brackets."""
        return f"regexp_replace({text}, {self.text(f'[{characters}]')}, '') <> {text}"

    def is_digits(self, text: str) -> str:
        return f"ltrim({text}, '{DIGITS}') = ''"

    def is_plain(self, text: str) -> str:
        """Whether it is written as 12, -3.5 or 1e-9."""
        return self.matches(text, "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]{1,3})?$")

    def is_grouped(self, text: str) -> str:
        """Whether it is written as 1,234.5."""
        return self.matches(text, grouped_pattern(",", "."))

    def is_iso(self, text: str) -> str:
        """Whether it is written as 2026-12-31, with or without a time."""
        return self.matches(text, "^[0-9]{4}-[0-9]{2}-[0-9]{2}([ t][0-9]{2}:[0-9]{2}[-+0-9:.z ]*(utc)?)?$")

    def is_boolean(self, column: str) -> str:
        return "0 = 1"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ '{pattern}'"

    @abstractmethod
    def is_number(self, column: str) -> str:
        """Whether it is stored as a number. It need not hold for whole numbers."""

    @abstractmethod
    def let(self, values: Mapping[str, str], body: str) -> str:
        """`body`, with each value worked out once. A value may use the names before it."""

    @abstractmethod
    def fold(self, text: str, folding: Folding) -> str:
        """In lower case and composed."""

    @abstractmethod
    def number(self, plain: str) -> str:
        """The double nearest to text that `is_plain`."""

    @abstractmethod
    def day(self, iso: str) -> str:
        """Days since 1970 for text such as 2026-12-31. A day that does not exist is NULL."""
