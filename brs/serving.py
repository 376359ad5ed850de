"""The loader that MLflow calls for a logged model. It needs nothing from MLflow itself."""

from pathlib import Path
from typing import Any

import pandas as pd

from brs import threads
from brs.explain.contributions import Explainer
from brs.model import Model
from brs.scoring import Scoring
from brs.store.folder import load_model
from brs.tables.frames import FrameTable


class ServedModel:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._explainer: Explainer | None = None  # Made by the first request for reasons.

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Raw columns in; out come the columns that `brs score` writes, a row for each row.

        `params` may ask for a number of `reasons`.
        """
        if isinstance(model_input, dict) and not any(map(pd.api.types.is_list_like, model_input.values())):
            model_input = [model_input]
        frame = pd.DataFrame(model_input)
        scoring = Scoring(self.model, FrameTable(frame), explainer=self._explainer)
        with threads.budget(None):
            scores = scoring.table(reasons=(params or {}).get("reasons", 0))
        self._explainer = self._explainer or scoring.explainer
        answer = scores.to_pandas().set_axis(frame.index)
        for name in answer.columns[answer.isna().any()]:  # MLflow would write NaN, which is not JSON.
            answer[name] = pd.Series(scores[name].to_pylist(), frame.index, object)
        return answer


def _load_pyfunc(path: str) -> ServedModel:
    return ServedModel(load_model(Path(path)))
