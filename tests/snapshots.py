"""Synthetic monthly snapshots of customers who buy at a pace of their own."""

from functools import cache

import numpy as np
import pandas as pd

HORIZON = 56
HISTORY = ["last_purchase", "recent_orders", "orders"]
# The latest month whose outcomes are known today, so that the tables never go stale.
LATEST = (pd.Timestamp.today().normalize() - pd.Timedelta(days=HORIZON)).replace(day=1)
MONTHS = pd.date_range(end=LATEST, periods=8, freq="MS")
TODAY = pd.Timestamp.today().normalize()
START = MONTHS[0] - pd.Timedelta(days=120)


@cache
def _purchases(n_customers=1500):
    """A row per customer and a column per day since `START`, up to today."""
    rng, n_days = np.random.default_rng(0), (TODAY - START).days
    joined = np.maximum(rng.integers(-n_days, n_days, n_customers), 0)
    pace = rng.lognormal(np.log(1 / 55), 0.9, n_customers)
    days = np.arange(500)
    bought = (rng.random((n_customers, len(days))) < pace[:, None]) & (days >= joined[:, None])
    return bought[:, :n_days]


def snapshot(day, known_days=HORIZON):
    """Customers as of `day`, and whether they `lapsed`: bought nothing in the next `known_days`."""
    at, bought = (day - START).days, _purchases()
    who = np.flatnonzero(bought[:, :at].any(axis=1))
    past = bought[who, :at]
    return pd.DataFrame(
        {
            "customer_id": [f"C{number}" for number in who],
            "month": day,
            "last_purchase": day - pd.to_timedelta(1 + past[:, ::-1].argmax(axis=1), "D"),
            "recent_orders": past[:, -120:].sum(axis=1),
            "orders": past.sum(axis=1),
            "days_known": at - past.argmax(axis=1),
            "price": np.random.default_rng(at).normal(size=len(who)).round(2),
            "lapsed": (~bought[who, at : at + known_days].any(axis=1)).astype(int),
        }
    )


def stacked(count=None):
    """The first `count` of `MONTHS`."""
    return pd.concat(map(snapshot, MONTHS[:count]), ignore_index=True)


def exported_at_month_end():
    """Snapshots of each month's last day, with the month written as 202612."""
    return stacked().assign(month=lambda t: (t.month - pd.Timedelta(days=1)).dt.strftime("%Y%m"))


def badly_joined(table):
    """Each row has the history of another customer of its month."""
    source = table.groupby("month").sample(frac=1, random_state=0).index
    return table.assign(**{name: table[name].to_numpy()[source] for name in HISTORY})


def read_late(table):
    """Every month has the last purchase as of today."""
    latest = snapshot(TODAY).set_index("customer_id").last_purchase
    return table.assign(last_purchase=table.customer_id.map(latest))
