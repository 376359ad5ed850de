"""The report's charts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from markupsafe import Markup

from brs.evaluation.confusion import Confusion
from brs.evaluation.gains import SHARES, TOP, Z95, Gains
from brs.evaluation.profit import Campaign
from brs.report.svg import BLUE, ORANGE, PALETTE, Axis, Chart, as_percent
from brs.report.wording import amount, percent

PALE = "#a9c3e3"
MAX_K = 10

Curves = Sequence[tuple[str, Gains]]  # Each with its class's name, and at most one per colour.


def gains(curves: Curves) -> Markup:
    chart = Chart("Cumulative gains", Axis.shares("Rows contacted, best first"), Axis.shares("Cases reached"))
    chart.guide([0, 1], [0, 1], "A random pick")
    for (name, own), colour in zip(curves, PALETTE, strict=False):
        chart.line(SHARES, own.captured, colour, 2.2 if len(curves) == 1 else 1.5, name)
    if len(curves) == 1:
        own = curves[0][1]
        chart.area(SHARES, own.captured)
        chart.dot(TOP, own.cumulative[0], f"The top 10% reach {percent(own.cumulative[0])}", ORANGE)
    return chart.svg()


def roc(curves: Curves) -> Markup:
    chart = Chart("ROC curve", Axis.shares("False positive rate"), Axis.shares("True positive rate"))
    chart.guide([0, 1], [0, 1], "A random pick")
    for (name, own), colour in zip(curves, PALETTE, strict=False):
        chart.line(own.false_alarms, own.captured, colour, 2.2 if len(curves) == 1 else 1.5, name)
    return chart.svg()


def lift(own: Gains) -> Markup:
    x = Axis.counting("Decile, best first", 10)
    chart = Chart("Lift by decile", x, Axis.around("Times the average rate", 1.05 * own.lifts))
    chart.guide([x.low, x.high], [1, 1], "A random pick")
    for decile, (times, rate) in enumerate(zip(own.lifts, own.rates, strict=True), 1):
        chart.bar(
            decile, times, f"{times:.1f}", f"Decile {decile}: {percent(rate)}", BLUE if times >= 1 else PALE
        )
    return chart.svg()


def calibration(own: Gains) -> Markup:
    x, y = (Axis.around(title, [own.predicted, own.rates], as_percent) for title in ("Predicted", "Observed"))
    chart = Chart("Calibration", x, y)
    chart.guide([0, x.high], [0, x.high], "Perfect calibration")
    chart.line(own.predicted, own.rates, width=1.3)
    for predicted, rate in zip(own.predicted, own.rates, strict=True):
        chart.dot(predicted, rate, f"{percent(predicted)} predicted, {percent(rate)} observed")
    return chart.svg()


def profit(campaign: Campaign) -> Markup:
    curve, best = 1000 * campaign.curve / campaign.population, 1000 * campaign.profit / campaign.population
    shares, share = np.linspace(0, 1, len(curve)), campaign.contacts / campaign.population
    y = Axis.around("Profit per 1,000 scored", np.append(curve, best))
    chart = Chart("Profit", Axis.shares("Rows contacted, best first"), y)
    chart.guide([0, 1], [0, curve[-1]], "A random pick")
    chart.line(shares, curve)
    chart.dot(share, best, f"{amount(best)} at {percent(share)}", ORANGE)
    return chart.svg()


def hit_rates(confusion: Confusion) -> Markup:
    hits = confusion.hit_rates[:MAX_K]
    chart = Chart(
        "Top-k hit rate", Axis.counting("Choices offered, k", len(hits)), Axis.shares("True class among them")
    )
    for k, rate in enumerate(hits, 1):
        chart.bar(k, rate, f"{100 * rate:.0f}", f"Top {k}: {percent(rate)}", PALE)
    chart.line(np.arange(len(hits)) + 1, confusion.guessing[:MAX_K], ORANGE, 1.6, "The k commonest classes")
    return chart.svg()


def periods(table: pd.DataFrame) -> Markup:
    known = table[table["auc"].notna()]
    x, aucs = known.index.to_numpy() + 1, known["auc"].to_numpy()
    halves = np.minimum(Z95 * known["standard_error"].to_numpy(), 1)
    first = int(10 * np.clip(np.min(aucs - halves, initial=1), 0, 0.4))
    across = Axis.counting("Period", len(table))
    chart = Chart("AUC by period", across, Axis("AUC", first / 10, 1, [n / 10 for n in range(first, 11)]))
    chart.guide([across.low, across.high], [0.5, 0.5], "Chance")
    chart.line(x, aucs, width=1.3)
    for at, auc, half, name in zip(x, aucs, halves, known["period"], strict=True):
        chart.line([at, at], [auc - half, auc + half], PALE, 3)
        chart.dot(at, auc, f"{name}: {auc:.3f}")
    return chart.svg()
