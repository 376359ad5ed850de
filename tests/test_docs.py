import re
from pathlib import Path

from pydantic import BaseModel

from brs.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL):
        exec(example, names)
    assert names["scores"]["paper"].shape == (3000, 2)


def test_every_setting_is_documented():
    text = (DOCS / "method.md").read_text()
    for name, value in Settings():
        for key in [name, *(type(value).model_fields if isinstance(value, BaseModel) else ())]:
            assert f"`{key}`" in text
