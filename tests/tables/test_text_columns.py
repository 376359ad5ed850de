import csv

import numpy as np
import pyarrow as pa
import pytest

from brs.tables import delimited, rows
from brs.tables.numbers import plain_numbers
from brs.tables.parts import FileTable


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(("block", "cells"), [(10**6, 10**6), (97, 10**6), (10**6, 20), (300, 9)])
def test_cells_are_those_that_the_csv_module_wrote(quoting, block, cells, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_BLOCK_BYTES", block)
    monkeypatch.setattr(rows, "MAX_CELLS", cells)
    rng, pieces = np.random.default_rng(0), ["", "a", "é", '"', ",", "\n", "\r\n", " ", "12", "0"]
    table = [["x", "1", "2", "3"]] * 40 + [
        ["".join(rng.choice(pieces, 3)) for _ in range(4)] for _ in range(500)
    ]
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=quoting).writerows([list("abcd"), *table])
    blocks = FileTable([str(tmp_path / "t.csv")]).blocks(["d", "a", "c"])
    found = [row for b in blocks for row in zip(*(column.to_pylist() for column in b.columns), strict=True)]
    assert found == [(d, a, c) for a, _, c, d in table]


def test_numbers_are_rounded_exactly_as_python_rounds_them():
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-6, 12, 3000)
    text = [f"{value:.{rng.integers(1, 19)}{kind}}" for value in values for kind in "feg"]
    text = [cell for cell in text if not cell.lstrip("-").isdigit()] + ["+5", "-0", ".5", "5.", "1E3"]
    assert plain_numbers(pa.array(text)).tolist() == list(map(float, text))
    assert np.isnan(
        plain_numbers(pa.array(["", "-", ".", "e5", "1e", "1e+", "1.2.3", "007", "1 2", "9" * 16]))
    ).all()
