from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from brs.errors import InputError
from brs.tables import spool
from brs.tables.cells import read_cells


def values(column):
    result = [None if np.isnan(number) else number for number in column.numbers]
    for row, word in zip(column.word_rows, column.words.to_pylist() if column.words else [], strict=True):
        result[row] = word
    return result


def read(cells, decimal="."):
    return values(read_cells([pa.array(cells)], ["x"], decimal).column(0))


CELLS = {
    **dict.fromkeys(["1", "1.0", " +1 ", "1e0", "TRUE", "100%", "$1", "1 €"], 1),
    **dict.fromkeys(["-2.5", "\u22122.5", "(2.5)", "2.5-", "-$2.50"], -2.5),
    **dict.fromkeys(
        ["$(12.50)", " $ (12.50)", "($12.50)", "(12.50) €", "£\u00a0( 12.50 )", "$12.50-"], -12.5
    ),
    **dict.fromkeys([" $ -   ", "- €"], 0),
    **{word: word for word in ["$", "$$", "$(-1)", "$(1", "$()", "--1", "12 days"]},
    "(12.5)%": -0.125,
    **dict.fromkeys(["1,234.5", "1 234.5", "1'234.5"], 1234.5),
    **dict.fromkeys(["", " ", "NA", "null", "#N/A", "\\N", None], None),
    **{word: word for word in ["007", "1234567890123456789", "1.281.501", "1,5", "1-2", "1e", "-", "."]},
    " Gold": "gold",
    "CAFE\u0301": "caf\u00e9",
    "-inf": -np.inf,
    "1e39": 1e39,
    "1e999": np.inf,
}


def test_each_cell_reads_the_same_alone_and_among_others():
    assert dict(zip(CELLS, read(list(CELLS)), strict=True)) == CELLS
    assert {cell: read([cell])[0] for cell in CELLS} == CELLS


def test_decimal_marks():
    assert read(["1,5", "1.234", "1.281.501", "1,234"], ",") == [1.5, 1234, 1281501, 1.234]
    assert read(["€ (1.234,50)", "1.234,50- €"], ",") == [-1234.5, -1234.5]
    assert read(["1,5", "1.5", "1,234"], None) == [1.5, 1.5, "1,234"]


def test_typed_columns_read_like_their_text():
    assert read([1, None]) == read([True, None]) == read([Decimal("1.00"), None]) == [1, None]
    assert read([1234567890123456789, 7]) == ["1234567890123456789", 7]
    assert read(pa.array(["A", None]).dictionary_encode()) == ["a", None]
    with pytest.raises(InputError, match="'x' holds list"):
        read([[1], [2]])


@pytest.mark.parametrize("in_memory", [16, 1 << 20])
def test_the_spool_joins_blocks_in_memory_and_on_disk(monkeypatch, in_memory):
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", in_memory)
    text = np.random.default_rng(0).choice(["0", "", "2.5", "a", "b", "c", "d"], (4, 90))
    text[0], text[1, :50] = "0", "7"
    store = spool.Spool()
    for part in np.split(text, [1, 12, 13, 60], axis=1):
        store.append(read_cells([pa.array(column) for column in part], "wxyz", "."))
    assert store._file._rolled == (in_memory == 16)
    cells, zeros = store.read(slice(1, 4)), store.read(slice(0, 1))
    store.close()
    assert_array_equal(zeros.numbers, np.zeros((1, 90)))
    for i in range(3):
        assert values(cells.column(i)) == read(text[i + 1])
        assert sorted(cells.column(i).words.dictionary.to_pylist()) == list("abcd")
