import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from brs.job import Batch, Job
from brs.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_setting_is_documented():
    method, jobs = ((ROOT / "docs" / name).read_text() for name in ("method.md", "jobs.md"))
    for name, value in Settings():
        for key in [name, *(type(value).model_fields if isinstance(value, BaseModel) else ())]:
            assert f"`{key}`" in method
    for key in {*Job.model_fields, *Batch.model_fields}:
        assert re.search(rf"`\[?{key}]?`", jobs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings]
