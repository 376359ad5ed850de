"""Folders such as `region=north`, in which Spark, Hive and Arrow keep a column that their files lack."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from brs.tables.source import Block, Source, source_notices

_NULL = "__HIVE_DEFAULT_PARTITION__"


class Partition:
    """A file, and a constant column for each such folder that it is in."""

    def __init__(self, file: Source, values: dict[str, str]) -> None:
        self.file, self.name = file, file.name
        self.values = {name: value for name, value in values.items() if name not in file.columns}
        self.columns = [*file.columns, *self.values]

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        stored = [name for name in columns if name not in self.values]
        for block in self.file.blocks(stored or self.file.columns[:1]):
            own = dict(zip(stored, block.columns, strict=False))
            arrays = [own[n] if n in own else pa.repeat(self.values[n], len(block)) for n in columns]
            yield replace(block, columns=arrays)

    def notices(self) -> list[str]:
        return source_notices(self.file)


def partition_values(relative: Path) -> dict[str, str]:
    pairs = (folder.partition("=") for folder in relative.parts[:-1])
    return {unquote(name): "" if value == _NULL else unquote(value) for name, sign, value in pairs if sign}
