import pytest

from brs.errors import InputError
from brs.job import make_job
from brs.tables.parts import FileTable


def test_paths_are_relative_to_the_file_and_flags_win(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "jobs [old]"
    folder.mkdir()
    (folder / "p1.csv").write_text("a,y\n1,2\n")
    text = 'data = "p*.csv"\r\ntarget = "y"\r\nseed = 1\r\n[method]\r\nfolds = 3\r\n'
    (folder / "churn.toml").write_bytes(text.encode("utf-8-sig"))
    job = make_job({"seed": 2, "out": "model"}, folder / "churn.toml")
    assert (job.name, job.target, job.seed, job.method) == ("churn", ["y"], 2, {"folds": 3})
    assert job.out == str(tmp_path / "model")
    assert FileTable(job.data).paths == [folder / "p1.csv"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('data = "t.csv"\ntraget = "y"', "Did you mean 'target'"),
        ('data = "t.csv"\nseed = -1', "'seed'"),
        ('target = "y"', "'data' is required"),
        ("data = t.csv", "line 1"),
    ],
)
def test_mistakes_are_refused_by_name(tmp_path, text, message):
    (tmp_path / "job.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        make_job({}, tmp_path / "job.toml")
