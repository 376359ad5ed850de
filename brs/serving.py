"""The loader that MLflow calls for a logged model. It needs nothing from MLflow itself."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from brs import threads
from brs.model import Model
from brs.scoring import Scoring
from brs.store.folder import load_model
from brs.tables.frames import FrameTable


class ServedModel:
    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Raw columns in; out come the columns that `brs score` writes, a row for each row."""
        if isinstance(model_input, dict) and not any(map(pd.api.types.is_list_like, model_input.values())):
            model_input = [model_input]
        frame = pd.DataFrame(model_input)
        with threads.budget(None):
            batches = list(Scoring(self.model, FrameTable(frame)).batches(every_row=True))
        return pa.Table.from_batches(batches).to_pandas().set_axis(frame.index)


def _load_pyfunc(path: str) -> ServedModel:
    return ServedModel(load_model(Path(path)))
