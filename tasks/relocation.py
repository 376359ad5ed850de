"""Following a `BRS_HOME` that was moved or restored elsewhere. MLflow stores where its files were."""

import sqlite3
from contextlib import closing
from pathlib import Path

MIRROR = "mirror"  # The tag that names the folder in which retraining keeps a model's champion.
_PATHS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}


def relocate(database: Path, artifacts: str, own_tag: str) -> None:
    """Point the experiments that have `own_tag`, their runs and their models at the URI `artifacts`."""
    with closing(sqlite3.connect(database, timeout=30)) as store, store:
        earlier = store.execute(
            "SELECT DISTINCT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id) "
            "WHERE key = ? AND artifact_location LIKE 'file:%/mlflow/artifacts' AND artifact_location != ?",
            [own_tag, artifacts],
        ).fetchall()
        for (old,) in earlier:
            for table, columns in _PATHS.items():
                for column in columns:
                    store.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                        {"old": old, "new": artifacts},
                    )
            # A restored copy must not write into the folders that the original keeps current.
            store.execute("DELETE FROM registered_model_tags WHERE key = ?", [MIRROR])
