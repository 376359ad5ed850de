"""Dates, as days since 1970."""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from brs.arrays import Floats

DateOrder = Literal["day-first", "month-first"]


def read_days(words: pa.Array, name: str, order: DateOrder | None) -> Floats:
    """Each of a column's distinct spellings as days since 1970, or NaN where it is no date."""
    moments = pd.to_datetime(words.to_pandas(), format="ISO8601", errors="coerce", utc=True)
    return np.asarray((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), np.float64)
