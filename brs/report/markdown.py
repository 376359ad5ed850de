"""A run's summary as Markdown."""

import re
from collections.abc import Sequence
from itertools import islice

from brs.errors import listing
from brs.report.summary import TOP_VARIABLES, Summary


def render(summary: Summary) -> str:
    top = [[name, f"{rating:.2f}"] for name, rating in islice(summary.selected.items(), TOP_VARIABLES)]
    sections = [
        f"# {_text(summary.target)}",
        f"{_text(summary.headline)}. Every figure is out of fold, over {summary.n_folds} folds.",
        *(f"> {_text(notice)}" for notice in summary.notices),
        "## Models",
        _table(*summary.table()),
        f"{summary.significance} Guessing at the class rates gives a PCC of {summary.chance:.4f}.".strip(),
        f"## Top variables, of {len(summary.selected):,} in the model",
        _table(["variable", "rating"], top),
    ]
    for model, scores in summary.importances.items():
        ranked = [[str(rank), name, f"{z:.2f}"] for rank, (name, z) in enumerate(scores.items(), 1)]
        sections += [f"## Permutation importance in {model}", _table(["rank", "variable", "z"], ranked)]
    if summary.set_aside:
        reasons = [[reason, listing(names, 20)] for reason, names in summary.set_aside_by_reason().items()]
        sections += ["## Set aside", _table(["reason", "columns"], reasons)]
    return "\n\n".join(sections) + "\n"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [list(map(_text, header)), ["---"] * len(header), *(map(_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(text: str) -> str:
    """Users' names and values, made unable to act as Markdown or HTML."""
    return re.sub(r"[\\`*\[\]<>|#&~$]|\b_|_\b|:(?=/)", lambda m: f"&#{ord(m[0])};", " ".join(text.split()))
