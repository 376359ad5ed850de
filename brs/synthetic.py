"""A synthetic telecom table. No row describes a real person."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit


def telecom_customers(n_rows: int = 8000, seed: int = 0, first_id: int = 1) -> pd.DataFrame:
    """Customers with a `churn` label (about 8% "yes"), blanks, heavy tails and columns of noise."""
    rng = np.random.default_rng(seed)
    contract = rng.choice(["monthly", "one year", "two years"], n_rows, p=[0.5, 0.3, 0.2])
    internet = rng.choice(["fibre", "dsl", "mobile only"], n_rows, p=[0.4, 0.4, 0.2])
    payment = rng.choice(["direct debit", "card", "invoice"], n_rows, p=[0.55, 0.3, 0.15])
    handset = np.minimum(rng.geometric(0.06, n_rows), 60)
    tenure = np.ceil(rng.gamma(1.6, 18, n_rows)).astype(int)
    fee = np.round(18 + 24 * (internet == "fibre") + 10 * (internet == "dsl") + rng.gamma(3, 5, n_rows), 2)
    calls = rng.poisson(0.5 + 0.6 * (internet == "fibre"))
    late = rng.poisson(0.2 + 0.6 * (payment == "invoice"))
    trend = np.round(rng.normal(0, 0.25, n_rows), 3)
    satisfaction = np.clip(np.round(rng.normal(7.8 - 0.7 * calls, 1.6)), 0, 10)
    risk = (
        -3.9
        + 1.1 * (contract == "monthly")
        - 0.7 * (contract == "two years")
        + 1.3 * np.exp(-tenure / 9)
        + 0.35 * calls * (contract == "monthly")
        + 0.45 * late
        + 0.018 * (fee - 45)
        - 1.6 * np.minimum(trend, 0)
        - 0.2 * (satisfaction - 7)
        + 0.5 * np.sin(2.4 * handset)
    )
    table = {
        "customer_id": [f"C{number:07d}" for number in range(first_id, first_id + n_rows)],
        "tenure_months": tenure,
        "contract": contract,
        "internet": internet,
        "payment": payment,
        "monthly_fee": fee,
        "support_calls": calls,
        "late_payments": late,
        "usage_trend": trend,
        "satisfaction": np.where(rng.random(n_rows) < 0.4, np.nan, satisfaction),
        "handset": [f"model {number}" for number in handset],
        "age": np.where(rng.random(n_rows) < 0.08, np.nan, rng.integers(18, 85, n_rows)),
        "region": rng.choice(["north", "east", "south", "west"], n_rows),
        "data_gb": np.round(rng.lognormal(2, 1.1, n_rows), 1),
        "country": "XX",
        "fax_line": np.where(rng.random(n_rows) < 0.002, "yes", ""),
    }
    for number in range(1, 11):
        table[f"service_{number}_minutes"] = np.round(
            rng.lognormal(3, 1.5, n_rows) * (rng.random(n_rows) < 0.2)
        )
    return pd.DataFrame(table | {"churn": np.where(rng.random(n_rows) < expit(risk), "yes", "no")})


def write_demo_tables(folder: Path) -> tuple[Path, Path]:
    """Write a labelled table to train on, and one of other customers to score."""
    history, fresh = folder / "synthetic_customers.csv", folder / "synthetic_new_customers.csv"
    telecom_customers().to_csv(history, index=False)
    telecom_customers(2000, seed=1, first_id=8001).to_csv(fresh, index=False)
    return history, fresh
