import pyarrow as pa
import pytest

from brs.errors import InputError
from brs.tables.labels import Classes, read_labels_file, read_target


@pytest.mark.parametrize(
    ("text", "labels", "positive", "y"),
    [
        (["1", "0", "", "1.0", "0", "0", "NA"], (0, 1), 1, [1, 0, -1, 1, 0, 0, -1]),
        (["Yes", "yes ", "NO", "Yes", "NO"], ("NO", "Yes"), 1, [1, 1, 0, 1, 0]),
        (["1", "1", "1", "0", "0"], (0, 1), 1, [1, 1, 1, 0, 0]),
        (["1", "1", "1", "-1", "-1"], (-1, 1), 1, [1, 1, 1, 0, 0]),
        (["stay", "stay", "stay", "go", "go"], ("go", "stay"), 0, [1, 1, 1, 0, 0]),
        (["1", "1", "1", "2", "2"], (1, 2), 1, [0, 0, 0, 1, 1]),
        (["True", "false", "TRUE", "False"], (False, True), 1, [1, 0, 1, 0]),
        (["10", "2", "3"] * 2, (2, 3, 10), None, [2, 0, 1] * 2),
    ],
)
def test_spellings_merge_blanks_stay_out_and_yes_or_else_the_rarer_class_is_positive(
    text, labels, positive, y
):
    target = read_target("y", pa.array(text))
    assert target.classes == Classes(labels, positive)
    assert target.y.tolist() == y


@pytest.mark.parametrize(
    ("text", "positive", "message"),
    [
        (["a", "A"], None, "only one class, 'a'"),
        (["", "NA"], None, "blank in every row"),
        (["0.1", "0.2", "0.3"], None, "continuous"),
        ([str(i) for i in range(200)], None, "200 distinct values"),
        (list("aabbc"), None, "class 'c'"),
        (["yes", "no"] * 2, "yse", "Did you mean 'yes'"),
    ],
)
def test_refusals_name_the_cause(text, positive, message):
    with pytest.raises(InputError, match=message):
        read_target("y", pa.array(text), positive)


def test_a_class_of_two_rows_is_kept():
    assert read_target("y", pa.array(["a", "b"] * 500 + ["c"] * 2)).classes.labels == ("a", "b", "c")


def test_a_labels_file_saved_on_windows(tmp_path):
    (tmp_path / "y").write_bytes(b"\xef\xbb\xbf+1\r\n-1\r\n\r\n-1 \r\n1\r\n\r\n")
    target = read_target("y", read_labels_file(tmp_path / "y"), "-1")
    assert (target.classes, target.y.tolist()) == (Classes((-1, 1), 0), [1, 0, -1, 0, 1])
