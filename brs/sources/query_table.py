"""A query's result as a table."""

from pathlib import Path

from brs.tables.parquet import ParquetFile
from brs.tables.parts import FileTable

NAME = "the query's result"


class QueryTable(FileTable):
    """The Parquet copy of a result, whose rows the database might as well have returned in another order."""

    def __init__(self, file: Path) -> None:
        super().__init__([str(file)])
        part = ParquetFile(file)
        self.name = part.name = NAME
        self.parts = [part]
