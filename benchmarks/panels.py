"""Monthly snapshots of customers: from two real purchase logs, and simulated."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

HISTORY = ["last_purchase", "first_purchase", "visits", "recent_visits", "spend"]


@dataclass(frozen=True)
class Panel:
    """A table with the columns `customer`, `month`, `HISTORY` and the label `y`, for any months."""

    name: str
    months: pd.DatetimeIndex  # Those whose outcomes are known.
    horizon: int
    snapshot: Callable[[pd.Timestamp, int], pd.DataFrame]  # Of a month, with so many days of its outcome.

    def stacked(self, months: pd.DatetimeIndex) -> pd.DataFrame:
        return pd.concat([self.snapshot(month, self.horizon) for month in months], ignore_index=True)


def from_log(name: str, log: pd.DataFrame, horizon: int, outcome: pd.DataFrame | None = None) -> Panel:
    """Build a panel from purchases with a `customer`, a `day` and an `amount`.

    The label is 1 for no purchase within the horizon, or else for any of the events in `outcome`.
    """
    log = log.groupby(["customer", "day"], as_index=False)["amount"].sum()
    events = log if outcome is None else outcome

    def snapshot(month: pd.Timestamp, known_days: int) -> pd.DataFrame:
        ago = (month - log["day"]).dt.days
        history = log.assign(recent=ago <= 90)[ago > 0].groupby("customer")
        table = history.agg(
            last_purchase=("day", "max"),
            first_purchase=("day", "min"),
            visits=("day", "size"),
            recent_visits=("recent", "sum"),
            spend=("amount", "sum"),
        )
        acted = table.index.isin(
            events["customer"][(events["day"] - month).dt.days.between(0, known_days - 1)]
        )
        return table.assign(month=month, y=(acted ^ (outcome is None)).astype(int)).reset_index()

    first, last = log["day"].min() + pd.Timedelta(days=20), log["day"].max() - pd.Timedelta(days=horizon - 1)
    return Panel(name, pd.date_range(first, last, freq="MS"), horizon, snapshot)


def retailer(data: Path) -> list[Panel]:
    lines = pd.read_parquet(data / "events/retail/orders.parquet").dropna(subset="CustomerID")
    log = pd.DataFrame(
        {
            "customer": lines["CustomerID"],
            "day": lines["InvoiceDate"].dt.normalize(),
            "amount": lines["Amount"],
        }
    )
    orders, returns = log[lines["Quantity"] > 0], log[lines["Quantity"] < 0]
    return [
        from_log("retail, lapse in 90 days", orders, 90),
        from_log("retail, lapse in 28 days", orders, 28),
        from_log("retail, returns in 60 days", orders, 60, returns),
    ]


def grocer(data: Path) -> list[Panel]:
    lines = pd.read_parquet(data / "events/journey/transactions.parquet")
    products = pd.read_parquet(data / "events/journey/products.parquet")
    day = lines["transaction_timestamp"].dt.tz_localize(None).dt.normalize()
    log = pd.DataFrame({"customer": lines["household_id"], "day": day, "amount": lines["sales_value"]})
    coffee = lines["product_id"].isin(products["product_id"][products["product_category"] == "COFFEE"])
    return [
        from_log("journey, lapse in 28 days", log, 28),
        from_log("journey, coffee in 56 days", log, 56, log[coffee]),
    ]


def simulated(seed: int) -> Panel:
    """Simulate customers who join, buy at a pace of their own, and may leave for good."""
    rng = np.random.default_rng(seed)
    n_customers, n_days = int(rng.choice([1500, 3000, 6000])), 500
    joined = np.maximum(rng.uniform(-n_days, n_days, n_customers), 0)
    left = joined + rng.exponential(rng.uniform(600, 2000), n_customers)
    pace = rng.lognormal(np.log(1 / rng.uniform(20, 60)), rng.uniform(0.4, 1), n_customers)
    day = np.arange(n_days)
    season = 1 + 0.1 * np.sin(2 * np.pi * (day / 365 + rng.random()))
    present = (day >= joined[:, None]) & (day < left[:, None])
    who, when = np.nonzero(present & (rng.random(present.shape) < expit(np.log(pace[:, None] * season))))
    basket = rng.lognormal(3, 0.6, n_customers)[who] * rng.lognormal(0, 0.5, len(who))
    log = pd.DataFrame(
        {"customer": who, "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(when, "D"), "amount": basket}
    )
    panel = from_log(f"simulated {seed}", log, int(rng.choice([28, 56, 84])))
    return Panel(panel.name, panel.months[2:], panel.horizon, panel.snapshot)
