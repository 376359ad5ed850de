"""The one coercion of raw values, shared by training, scoring and serving.

Whatever its source and type, a cell becomes missing, a number or a word (trimmed, lower-case text).
The outcome depends on the cell alone, never on its neighbours, so batches and formats cannot differ.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from brs.errors import InputError
from brs.tables.numbers import CURRENCIES, EXACT_DIGITS, read_numbers, spelled_numbers
from brs.tables.source import DecimalMark
from brs.tables.text_columns import TextColumns

# What databases, R, pandas and spreadsheets write for "no value". All that pandas reads as NaN is here,
# so that a file and the DataFrame read from it give the same model.
BLANKS = ("", "na", "n/a", "nan", "-nan", "null", "<na>", "nat", "#n/a", "#na", "#n/a n/a", "\\n")
NO_VALUE = pa.array([*BLANKS, "none", "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"])


@dataclass(frozen=True)
class Column:
    """One column's values. A row that has neither a number nor a word is missing."""

    numbers: NDArray[np.float64]  # One per row, NaN where there is none.
    word_rows: NDArray[np.int64]
    words: pa.DictionaryArray | None  # One per entry of `word_rows`. The dictionary has no repeats.
    currencies: frozenset[str] = frozenset()  # The signs that its numbers were written with.

    @classmethod
    def of_words(cls, words: pa.Array) -> "Column":
        return cls(np.full(len(words), np.nan), np.arange(len(words)), words.dictionary_encode())


@dataclass(frozen=True)
class Cells:
    """A block's values: `numbers` has shape (columns, rows), and `words` covers the columns that have any."""

    numbers: NDArray[np.float64]
    words: dict[int, tuple[NDArray[np.int64], pa.DictionaryArray]]
    currencies: frozenset[tuple[int, str]] = frozenset()  # Columns, and the signs on their numbers.

    def column(self, index: int) -> Column:
        signs = frozenset(sign for sign in CURRENCIES if (index, sign) in self.currencies)
        return Column(self.numbers[index], *self.words.get(index, (np.empty(0, np.int64), None)), signs)

    def filter(self, kept: NDArray[np.bool_]) -> "Cells":
        """Return the cells of the rows that are `kept`."""
        place, words = np.cumsum(kept) - 1, {}
        for column, (rows, values) in self.words.items():
            if (left := kept[rows]).any():
                words[column] = place[rows[left]], values.filter(left).dictionary_decode().dictionary_encode()
        return Cells(self.numbers[:, kept], words, self.currencies)


def read_cells(columns: Sequence[pa.Array], names: Sequence[str], decimal: DecimalMark | None) -> Cells:
    """Coerce columns of equal length. All text is handled in one pass, however many columns hold it."""
    if isinstance(columns, TextColumns):
        return _read_text(columns, decimal)
    n_rows = len(columns[0])
    string = pa.string()
    arrays = [a if a.type == string else _number_or_text(a, n) for a, n in zip(columns, names, strict=True)]
    texts = [i for i, array in enumerate(arrays) if not isinstance(array, np.ndarray)]
    numbers = np.empty((len(arrays), n_rows))
    for i, array in enumerate(arrays):
        if isinstance(array, np.ndarray):
            numbers[i] = array
    if not texts:
        return Cells(numbers, {})
    cells = _read_text(TextColumns.of([arrays[i] for i in texts]), decimal)
    numbers[texts] = cells.numbers
    currencies = frozenset((texts[i], sign) for i, sign in cells.currencies)
    return Cells(numbers, {texts[i]: words for i, words in cells.words.items()}, currencies)


def as_text(array: pa.Array, name: str) -> pa.Array:
    """A column as written, with "" for nulls."""
    if array.type == pa.uuid():
        return pa.array(
            [str(UUID(bytes=value)) if value else "" for value in array.storage.to_pylist()], pa.string()
        )
    try:
        text = array.cast(pa.string())
        if pa.types.is_floating(array.type):  # Arrow would write the id 447911123450 as 4.4791112345e+11.
            whole = pc.and_(pc.equal(array, pc.floor(array)), pc.less(pc.abs(array), 2.0**63))
            text = pc.if_else(whole, pc.if_else(whole, array, None).cast(pa.int64()).cast(pa.string()), text)
        return text.fill_null("")
    except pa.ArrowException:
        raise InputError(
            f"The column {name!r} holds {array.type}, which is neither numbers nor text. Drop or flatten it."
        ) from None


def fold(text: pa.Array) -> pa.Array:
    """Trim, lower and normalise, so that spellings which look alike are one word."""
    return pc.utf8_normalize(pc.utf8_lower(pc.utf8_trim_whitespace(text)), "NFC")


def folded_cells(text: pa.Array) -> pa.Array:
    """Fold cells, and unwrap ="007", which is how exports keep a spreadsheet from dropping the zeros."""
    return fold(pc.replace_substring_regex(text, r'^="(.*)"$', r"\1"))


def _number_or_text(array: pa.Array, name: str) -> NDArray[np.float64] | pa.Array:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    kind = array.type
    if pa.types.is_duration(kind):  # In days, whatever its unit.
        return array.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D")
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        numbers = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if not pa.types.is_integer(kind) or not (np.abs(numbers) >= 10.0**EXACT_DIGITS).any():
            return numbers
    return as_text(array, name)


def _read_text(columns: TextColumns, decimal: DecimalMark | None) -> Cells:
    n_rows = len(columns.rows)
    numbers, others = read_numbers(columns, decimal or ".")
    words, currencies = {}, set[tuple[int, str]]()
    if len(others):
        # What is not a plain number is repetitive as a rule, so each distinct spelling is read once.
        spellings = columns.cells(others).dictionary_encode()
        which = spellings.indices.to_numpy()
        folded = folded_cells(spellings.dictionary)
        values = spelled_numbers(folded, decimal)
        numbers[others] = values[which]
        for sign in CURRENCIES:
            if (signed := pc.match_substring(folded, sign).to_numpy(False) & ~np.isnan(values)).any():
                currencies.update((i, sign) for i in np.unique(others[signed[which]] // n_rows).tolist())
        is_word = (np.isnan(values) & ~pc.is_in(folded, NO_VALUE).to_numpy(zero_copy_only=False))[which]
        vocabulary = folded.dictionary_encode()
        cells, ids = others[is_word], vocabulary.indices.to_numpy()[which[is_word]]
        bounds = np.searchsorted(cells, np.arange(len(columns) + 1) * n_rows)
        for column in np.flatnonzero(np.diff(bounds)).tolist():
            own = slice(bounds[column], bounds[column + 1])
            used = pa.array(ids[own]).dictionary_encode()
            levels = vocabulary.dictionary.take(used.dictionary)
            words[column] = cells[own] - column * n_rows, pa.DictionaryArray.from_arrays(used.indices, levels)
    return Cells(numbers.reshape(len(columns), n_rows), words, frozenset(currencies))
