import pandas as pd
import pytest

from brs.errors import InputError
from brs.tables.frames import FrameTable
from brs.tables.parts import FileTable
from brs.tables.source import match_columns


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)


@pytest.mark.parametrize("pattern", ["", "p*.csv"])
def test_parts_come_in_natural_order_and_are_matched_by_name(tmp_path, pattern):
    parts = {"p10.csv": "B,A\ny,10\n", "p2.csv": "a,b\n2,x\n", "p3.csv": "a,b\n"}
    write(tmp_path, parts | {"_SUCCESS": "", ".p4.csv": "a,b\n4,z\n"})
    blocks = FileTable([str(tmp_path / pattern)]).blocks(["a"])
    assert [(b.columns[0].to_pylist(), b.origin) for b in blocks] == [(["2"], "p2.csv"), (["10"], "p10.csv")]


@pytest.mark.parametrize(("text", "message"), [("a\n1\n", "no column 'b'"), ("a,b,c\n1,2,3\n", "column 'c'")])
def test_parts_with_other_columns_are_refused(tmp_path, text, message):
    write(tmp_path, {"1.csv": "a,b\n1,2\n", "2.csv": text})
    with pytest.raises(InputError, match=message):
        FileTable([str(tmp_path)]).check_same_columns()


def test_a_file_that_is_still_being_written_is_refused(tmp_path):
    write(tmp_path, {"t.csv": "a,b\n1,2\n"})
    table = FileTable([str(tmp_path)])
    write(tmp_path, {"t.csv": "a,b\n1,2\n3,4\n"})
    with pytest.raises(InputError, match="changed while it was read"):
        list(table.blocks(["a"]))


def test_parquet_gives_a_column_twice_and_is_refused_when_cut_off(tmp_path):
    path = tmp_path / "t.parquet"
    pd.DataFrame({"a": [1, 2], "a.b": [3, 4]}, index=["x", "y"]).to_parquet(path)
    table = FileTable([str(path)])
    (block,) = table.blocks(["a", "a.b", "a"])
    assert table.columns == ["a", "a.b"]
    assert [column.to_pylist() for column in block.columns] == [[1, 2], [3, 4], [1, 2]]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="as Parquet"):
        FileTable([str(path)])


@pytest.mark.parametrize(
    ("wanted", "present", "expected"),
    [
        (["monthly_fee"], ["Monthly Fee"], ["Monthly Fee"]),
        (["Age", "age"], ["age"], [None, "age"]),
        (["Age", "age"], ["AGE"], [None, None]),
        (["age"], ["AGE", "Age"], [None]),
        (["a[0]"], ["a0"], [None]),
    ],
)
def test_a_name_spelled_otherwise_matches_only_without_doubt(wanted, present, expected):
    assert match_columns(wanted, FrameTable(pd.DataFrame(columns=present))) == expected


def test_partition_folders_give_their_column_back(tmp_path):
    pd.DataFrame({"a": [1, 2, 3], "region": ["a/b", "south", None]}).to_parquet(
        tmp_path, partition_cols=["region"]
    )
    table = FileTable([str(tmp_path)])
    rows = {(b.columns[1][0].as_py(), b.columns[0][0].as_py()) for b in table.blocks(["region", "a"])}
    assert rows == {(1, "a/b"), (2, "south"), (3, "")}
    assert sum(map(len, table.blocks(["region"]))) == 3


def test_the_notices_of_many_parts_are_counted(tmp_path):
    (tmp_path / "month=1").mkdir()
    write(tmp_path / "month=1", {f"p{i}.csv": "a,b\n1,2\n(1 row)\n" for i in range(8)})
    assert FileTable([str(tmp_path)]).notices()[4:] == [
        "In p4.csv, line 3 is skipped as a total or a note.",
        "Lines are skipped in 3 more places.",
    ]
