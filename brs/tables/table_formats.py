"""Refusing the Parquet files of table formats whose log, and not their folder, says which rows are live."""

from collections.abc import Callable, Iterable
from pathlib import PurePath

from brs.errors import InputError

# Per format: a folder in the table's root, and how the name of some file directly in it ends.
_LOGS = {
    "Delta Lake": ("_delta_log", ".json"),
    "Apache Iceberg": ("metadata", ".metadata.json"),
    "Apache Hudi": (".hoodie", "hoodie.properties"),
    "Apache Paimon": ("snapshot", "LATEST"),
    "Spark streaming": ("_spark_metadata", ""),
}


def refuse_table_formats(files: Iterable[PurePath], names_in: Callable[[PurePath], Iterable[str]]) -> None:
    """Refuse Parquet files that lie under such a log. `names_in` lists a folder, which need not exist."""
    for root in sorted({folder for file in files for folder in file.parents}, reverse=True):
        for title, (log, ending) in _LOGS.items():
            if any(name.endswith(ending) for name in names_in(root / log)):
                raise InputError(
                    f"{root.name} is a table of {title}, whose files also hold deleted, replaced or "
                    "unfinished rows. Export its current rows to plain Parquet, or read it with --query."
                )
