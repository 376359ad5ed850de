"""Each page's `sh`, `python` and `toml` blocks, in order, in a folder with the tables that the pages name."""

import re
from pathlib import Path

import pytest

from brs.job import make_job
from brs.synthetic import telecom_customers
from snapshots import TODAY, snapshot, stacked

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if BLOCK.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, remote, customers):
    shell = remote.setting(MLFLOW_TRACKING_URI="")  # Pages share model names, so each has its own registry.
    (shell.folder / "exports").mkdir()
    for name in ("customers.csv", "exports/customers-1.csv"):
        customers.to_csv(shell.folder / name, index=False)
    telecom_customers(600, seed=1).to_csv(shell.folder / "new_customers.csv", index=False)
    (shell.folder / "snapshots").mkdir()
    for month, rows in stacked().groupby("month"):
        rows.to_csv(shell.folder / f"snapshots/{month:%Y-%m}.csv", index=False)
    snapshot(TODAY).drop(columns=["month", "lapsed"]).to_csv(shell.folder / "exports/today.csv", index=False)
    text, script = page.read_text(), []
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language != "python" and script:
            shell.run("-c", "".join(script), program="python")
            script = []
        if language == "python":
            script.append(code)
        elif language == "toml":
            named = re.findall(r"Save this as `(.*?)`", text[: block.start()]) or ["job.toml"]
            (shell.folder / named[-1]).write_text(code)
            assert make_job({}, shell.folder / named[-1]).target
        else:
            shell.run("-ec", code, program="/bin/sh")
    if script:
        shell.run("-c", "".join(script), program="python")
