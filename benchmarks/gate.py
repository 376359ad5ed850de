"""The promotion gate over years of monthly retraining: healthy months, real changes and broken exports.

Each panel is replayed month by month. The champion is whatever the gate has promoted on healthy tables.
Against it are held that month's healthy table and changed or broken copies of it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.library import train_on
from benchmarks.panels import HISTORY, Panel, grocer, retailer, simulated
from benchmarks.suite import print_table
from brs import threads
from brs.retraining.measuring import Champion, Judgement, judge
from brs.retraining.seen import Seen
from brs.tables.frames import FrameTable
from brs.training.outcome import Outcome

FIRST_MONTHS = 5
SEEDS = range(100, 104)  # The gate's limits were chosen on other seeds.
Change = Callable[[Panel, pd.DataFrame, np.random.Generator], pd.DataFrame]


def new_cause(panel: Panel, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The main columns change their direction: the old model fails, and a new one need not."""
    ago = table["month"] - table["last_purchase"]
    return table.assign(
        visits=-table["recent_visits"],
        recent_visits=table["visits"].max() - table["visits"],
        last_purchase=table["month"] - (ago.max() - ago + pd.Timedelta(days=1)),
    )


def recent_change(panel: Panel, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """In the latest month the history says nothing, and a column that said nothing says as much."""
    latest = table["month"] == table["month"].max()
    y = rng.permutation(table["y"][latest])
    table = table.copy()
    table.loc[latest, "y"] = y
    table.loc[latest, "price"] = (1.3 * (y - y.mean()) + rng.normal(size=len(y))).round(2)
    return table


def honest_column(panel: Panel, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A new column, which alone has an AUC of .60 to .74."""
    return table.assign(survey=(rng.uniform(0.35, 0.9) * table["y"] + rng.normal(size=len(table))).round(2))


def bad_join(panel: Panel, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Returning customers get the history of someone else in their month."""
    source, returning = np.arange(len(table)), table["customer"].duplicated()
    for rows in table[returning].groupby("month").groups.values():
        source[rows] = rng.permutation(rows)
    return table.assign(**{name: table[name].to_numpy()[source] for name in HISTORY})


def scrambled(panel: Panel, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Half to four fifths of the labels are shuffled: in all months, or in the latest."""
    chosen = rng.random(len(table)) < rng.uniform(0.5, 0.8)
    chosen &= (table["month"] == table["month"].max()).to_numpy() | (rng.random() < 0.5)
    y = table["y"].to_numpy().copy()
    y[chosen] = rng.permutation(y[chosen])
    return table.assign(y=y)


def leak(panel: Panel, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A new column that follows from the outcome, with an AUC of .93 to .98: too low for the leak guard."""
    return table.assign(status=(rng.uniform(2.1, 2.9) * table["y"] + rng.normal(size=len(table))).round(2))


def immature(panel: Panel, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A fifth to a half of the latest month's outcome window has passed, and the job does not know."""
    month = table["month"].max()
    early = panel.snapshot(month, round(panel.horizon * rng.uniform(0.2, 0.5)))
    return table.assign(y=np.concatenate([table["y"][table["month"] < month], early["y"]]))


def late_date(panel: Panel, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Every month has the last purchase as of the export."""
    today = panel.snapshot(table["month"].max() + pd.Timedelta(days=panel.horizon), 0)
    return table.assign(last_purchase=table["customer"].map(today.set_index("customer")["last_purchase"]))


def lost_rows(panel: Panel, table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A filter has removed 60% to 80% of one class."""
    lost = (table["y"] == rng.integers(2)) & (rng.random(len(table)) < rng.uniform(0.6, 0.8))
    return table[~lost].reset_index(drop=True)


SOUND: dict[str, Change] = {
    "Real change, in all months": new_cause,
    "Real change, in the latest": recent_change,
    "An honest new column": honest_column,
}
BROKEN: dict[str, Change] = {
    "A bad join": bad_join,
    "Scrambled labels": scrambled,
    "A leaking column": leak,
    "Labels that have not matured": immature,
    "A date that was read late": late_date,
    "Rows of one class lost": lost_rows,
}
HEALTHY = "A healthy month"


def replay(panel: Panel, seed: int) -> Iterator[tuple[str, Judgement]]:
    """Yield each retraining's kind and judgement. Every other panel's job gives its horizon."""
    rng, horizon = np.random.default_rng(seed), panel.horizon if seed % 2 else None
    whole = panel.stacked(panel.months)
    whole["price"] = rng.normal(size=len(whole)).round(2)

    def train(table: pd.DataFrame) -> Outcome:
        return train_on(table, "y", id="customer", time="month", horizon=horizon)

    def crowned(version: int, outcome: Outcome, gate_auc: float | None = None) -> Champion:
        return Champion(version, outcome.model, Seen.of(outcome), gate_auc=gate_auc)

    champion = crowned(1, train(whole[whole["month"] < panel.months[FIRST_MONTHS]]))
    for month in panel.months[FIRST_MONTHS:]:
        table = whole[whole["month"] <= month]
        for kind, change in (SOUND | BROKEN).items():
            changed = change(panel, table, rng)
            yield kind, judge(train(changed), champion, FrameTable(changed))
        outcome = train(table)
        judgement = judge(outcome, champion, FrameTable(table))
        yield HEALTHY, judgement
        if judgement.verdict.promote and judgement.facts.comparison:
            champion = crowned(champion.version + 1, outcome, judgement.facts.comparison.main.challenger)


def run(data: Path) -> None:
    codes: dict[str, Counter[str]] = defaultdict(Counter)
    right: dict[tuple[str, bool], list[bool]] = defaultdict(list)
    real, drifts = [*retailer(data), *grocer(data)], []
    with threads.budget(None):
        for seed, panel in enumerate([*real, *map(simulated, SEEDS)]):
            for kind, judgement in replay(panel, seed):
                codes[kind][judgement.verdict.code] += 1
                right[kind, seed < len(real)].append(judgement.verdict.promote != (kind in BROKEN))
                if kind == HEALTHY:
                    drifts.append(bool(judgement.drift and judgement.drift.notice))

    def row(kind: str) -> list[str]:
        parts = right[kind, True], right[kind, False]
        return [
            kind,
            "kept" if kind in BROKEN else "promoted",
            f"{np.mean([*parts[0], *parts[1]]):.1%}",
            *(f"{sum(part)} of {len(part)}" for part in parts),
            ", ".join(f"{code} {count}" for code, count in codes[kind].most_common()),
        ]

    header = ["Table", "Should be", "Right", "Real panels", "Simulated", "Codes"]
    print_table("The gate", header, map(row, [HEALTHY, *SOUND, *BROKEN]))
    print(f"\nLarge drift was reported in {sum(drifts)} of {len(drifts)} healthy months.")
