"""Coding a new table's rows with a model's variables."""

from collections.abc import Sequence

from brs.binning.calendar import Calendar
from brs.binning.table import Codes, encode_cells
from brs.binning.variables import Variable, columns_of
from brs.tables.cells import read_cells
from brs.tables.source import Block, Source, require_columns


class Coder:
    def __init__(
        self, variables: Sequence[Variable], source: Source, calendar: Calendar | None = None
    ) -> None:
        self.variables = variables
        self.columns = require_columns(columns_of(variables), source, "the model needs it")

    def codes(self, block: Block) -> Codes:
        """The block's first columns are `columns`."""
        cells = read_cells(block.columns[: len(self.columns)], self.columns, block.decimal)
        return encode_cells(self.variables, cells, block)

    def notices(self) -> list[str]:
        """What the reader of the scores should know about how values were read."""
        return []
