"""The report: one HTML file that needs no network and runs no script."""

from functools import cache

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

import brs
from brs.evaluation.details import BinsByVariable
from brs.evaluation.drift import SHIFTED
from brs.evaluation.gains import Z95
from brs.models.catalog import TITLES
from brs.report import charts, tables, wording
from brs.report.summary import TOP_VARIABLES, Summary
from brs.report.svg import PALETTE
from brs.training.guards import LEAK
from brs.training.outcome import DESCRIBED_ROWS, Outcome

_VERSION = "<!--version-->"


def with_version(page: str, version: int) -> str:
    """Return the page with its model's version, which is known only once the page has been logged."""
    return page.replace(_VERSION, f", version {version}")


def render(outcome: Outcome, summary: Summary, bins: BinsByVariable) -> str:
    evidence, positive = summary.evidence, outcome.model.classes.positive
    names = [str(label) for label in summary.class_counts]
    confusion = evidence.confusion
    coloured = tables.largest_classes(confusion, len(PALETTE)) if confusion else np.array([positive])
    curves = [(names[k], evidence.gains[k]) for k in coloured if k in evidence.gains]
    reasons = sorted(summary.set_aside_by_reason().items(), key=lambda item: not item[0].startswith(LEAK))
    return (
        _environment()
        .get_template("report.html")
        .render(
            outcome=outcome,
            summary=summary,
            evidence=evidence,
            names=names,
            curves=curves,
            legend=list(zip((names[k] for k in coloured), PALETTE, strict=False)),
            profiles=tables.profiles(outcome, bins, coloured),
            ratings=list(evidence.ratings.head(TOP_VARIABLES).itertuples()),
            reasons=reasons,
            sampled=len(outcome.problem.sample.labels) > DESCRIBED_ROWS,
        )
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("brs.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # A template is compiled to be rendered once.
    )
    environment.filters |= {
        "percent": wording.percent,
        "amount": wording.amount,
        "decimal": wording.decimal,
        "clipped": wording.clipped,
        "without_cells": wording.without_cells,
        "count": "{:,.0f}".format,
    }
    environment.globals |= {
        "charts": charts,
        "tables": tables,
        "titles": TITLES,
        "version": brs.__version__,
        "SHIFTED": SHIFTED,
        "Z95": Z95,
    }
    return environment
