"""A run's short summary, as Markdown."""

import re
from collections.abc import Sequence

from brs.report.summary import Summary
from brs.report.wording import without_cells

MAX_NOTICES = 5


def render(summary: Summary) -> str:
    notices = list(map(without_cells, summary.notices))
    if len(notices) > MAX_NOTICES:
        notices = [*notices[:MAX_NOTICES], f"And {len(notices) - MAX_NOTICES:,} more notices."]
    sections = [
        f"# {escaped(summary.target)}",
        escaped(" ".join(summary.answer)),
        *(f"> {escaped(notice)}" for notice in notices),
        f"{escaped(summary.headline)}. Every figure is out of fold, over {summary.n_folds} folds.",
        _table(*summary.table()),
        escaped(summary.significance),
        escaped(summary.top_variables),
        f"Columns set aside: {len(summary.set_aside):,}. The run's report in MLflow has the rest.",
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [list(map(escaped, header)), ["---"] * len(header), *(map(escaped, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def escaped(text: str) -> str:
    """Users' names and values, made unable to act as Markdown or HTML."""
    return re.sub(r"[\\`*\[\]<>|#&~$]|\b_|_\b|:(?=/)", lambda m: f"&#{ord(m[0])};", " ".join(text.split()))
