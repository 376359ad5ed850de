"""The loader that MLflow calls for a logged model."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from brs import threads
from brs.binning.calendar import Calendar
from brs.days import resolve_day
from brs.errors import InputError
from brs.explain.contributions import Explainer
from brs.model import Model
from brs.report.wording import without_cells
from brs.scoring import Scoring
from brs.store.folder import load_model
from brs.tables.dates import DateOrder
from brs.tables.frames import FrameTable
from brs.tables.numbers import EXACT_DIGITS

log = logging.getLogger(__name__)


class ServedModel:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._explainer: Explainer | None = None  # Made by the first request for reasons.

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Raw columns in; out come the columns that `brs score` writes, a row for each row.

        `params` may ask for a number of `reasons`, and give the rows' `as_of` and `date_order`.
        """
        if isinstance(model_input, dict) and not any(map(pd.api.types.is_list_like, model_input.values())):
            model_input = [model_input]
        params = params or {}
        # As objects, whole numbers stay whole beside a blank.
        frame = pd.DataFrame(model_input, dtype=object if isinstance(model_input, list | dict) else None)
        scoring = Scoring(self.model, FrameTable(frame), _calendar(params), self._explainer)
        with threads.budget(None):
            scores = scoring.table(reasons=params.get("reasons", 0))
        for notice in scoring.notices():
            log.warning("%s", without_cells(notice))
        if scores.column_names[0] not in ("score", f"p_{self.model.classes.labels[0]}"):
            scores = scores.set_column(0, scores.column_names[0], _ids(scores[0], scores.column_names[0]))
        self._explainer = self._explainer or scoring.explainer
        answer = scores.to_pandas().set_axis(frame.index)
        for name in answer.columns[answer.isna().any()]:  # MLflow would write NaN, which is not JSON.
            answer[name] = pd.Series(scores[name].to_pylist(), frame.index, object)
        return answer


def _calendar(params: dict[str, Any]) -> Calendar:
    """MLflow gives "" for a parameter that the request leaves out."""
    order, as_of = params.get("date_order") or None, params.get("as_of")
    if order not in (None, *get_args(DateOrder)):
        raise InputError(f"date_order is {order!r}. Give day-first or month-first.")
    return Calendar(order, resolve_day(as_of))


def _ids(ids: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """Whole numbers again, where one blank has made MLflow read them all as floats."""
    if not pa.types.is_floating(ids.type) or not pc.all(pc.equal(ids, pc.floor(ids))).as_py():
        return ids
    if pc.max(pc.abs(ids)).as_py() >= 2**53:
        raise InputError(
            f"The ids in {name!r} have over {EXACT_DIGITS} digits, and were rounded on the way. "
            "Send them as JSON strings."
        )
    return ids.cast(pa.int64())


class _MlflowModel(ServedModel):
    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        with _shown_to_the_caller():
            return super().predict(model_input, params)


@contextmanager
def _shown_to_the_caller() -> Iterator[None]:
    """Make a refusal an `MlflowException` too. Of any other error, MLflow's server gives only the type."""
    from mlflow.exceptions import BAD_REQUEST, MlflowException

    class Refusal(MlflowException, InputError):
        pass

    try:
        yield
    except InputError as error:
        raise Refusal(error.full, BAD_REQUEST) from None


def _read_csv(csv_input: Any, schema: object = None) -> pd.DataFrame:
    """Parse a request's body. With a delimiter after each row, MLflow's parser would shift all columns."""
    with _shown_to_the_caller(), warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        try:
            return pd.read_csv(csv_input, index_col=False)
        except (ValueError, pd.errors.ParserWarning) as error:
            raise InputError(
                f"The body is no CSV table with a field for each name in its header: {error}"
            ) from None


def _load_pyfunc(path: str) -> ServedModel:
    from mlflow.pyfunc import scoring_server

    if scoring_server._SERVER_MODEL_PATH in os.environ:  # This process serves this model and no other.
        scoring_server.parse_csv_input = _read_csv
    return _MlflowModel(load_model(Path(path)))
