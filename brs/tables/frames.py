"""A DataFrame as a table."""

from collections.abc import Iterator, Sequence

import pandas as pd
import pyarrow as pa

from brs.tables.source import Block, clean_header, rows_per_block
from brs.threads import slices


class FrameTable:
    name = "the table"

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.columns = clean_header(list(frame.columns), self.name)

    @property
    def categorical(self) -> list[str]:
        """The columns whose dtype says that they are categories."""
        kinds = zip(self.columns, self.frame.dtypes, strict=True)
        return [name for name, dtype in kinds if isinstance(dtype, pd.CategoricalDtype)]

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        position = {name: i for i, name in enumerate(self.columns)}
        arrays = [to_arrow(self.frame.iloc[:, position[name]]) for name in columns]
        for rows in slices(len(self.frame), rows_per_block(len(columns))):
            yield Block([array[rows] for array in arrays], self.name, rows.start + 1)


def to_arrow(values: pd.Series) -> pa.Array:
    """One column as an Arrow array; a column of mixed types becomes text, as it would in a file."""
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    kind = values.dtype.categories.dtype if isinstance(values.dtype, pd.CategoricalDtype) else values.dtype
    if isinstance(kind, pd.IntervalDtype | pd.PeriodDtype):
        values = values.astype(object).astype("string")
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        array = pa.array(values.astype("string"))
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
