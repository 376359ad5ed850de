import pickle
import zipfile
from datetime import date, datetime

import pyarrow as pa
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from brs.errors import InputError
from brs.tables import workbook_size, workbook_writer
from brs.tables.cells import read_cells
from brs.tables.parts import FileTable
from brs.tables.writer import write_table

ROWS = [["id", "fee", 2026], ["007", 1.5, True], [7, "n/a", date(2026, 12, 31)], [123456789012345, 3, None]]
COLUMNS = {
    "id": ["007", "7", "123456789012345"],
    "fee": ["1.5", "n/a", "3"],
    "2026": ["True", "2026-12-31", ""],
}


@pytest.fixture
def book(tmp_path):
    def write(name="t.xlsx", corner=(0, 0), **sheets):
        with xlsxwriter.Workbook(tmp_path / name, {"default_date_format": "dd/mm/yy"}) as workbook:
            for title, rows in sheets.items():
                sheet = workbook.add_worksheet(title)
                if title == "hidden":
                    sheet.hide()
                for at, row in enumerate(rows):
                    sheet.write_row(corner[0] + at, corner[1], row)
        return [str(tmp_path / name)]

    return write


def read(table):
    blocks = list(table.blocks(table.columns))
    return {n: [v for b in blocks for v in b.columns[i].to_pylist()] for i, n in enumerate(table.columns)}


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
@pytest.mark.parametrize("above", [[], [["Customers"], [], ["Exported", datetime(2026, 1, 2, 3)], []]])
@pytest.mark.parametrize("below", [[], [[], ["Total", 4.5], [], ["Source: CRM"]]])
def test_the_table_is_found_between_titles_and_totals(book, corner, above, below):
    rows = [*above, *ROWS[:2], [], *ROWS[2:], *below]
    table = FileTable(book(corner=corner, data=rows))
    assert read(table) == read(pickle.loads(pickle.dumps(table))) == COLUMNS


def test_a_long_sheet_keeps_every_row(book, monkeypatch):
    monkeypatch.setattr("brs.tables.workbook.HEAD_CELLS", 100)
    rows = [["a", "b"], *([i, 1] for i in range(500)), [], ["All figures are provisional"]]
    assert read(FileTable(book(data=rows)))["a"] == list(map(str, range(500)))


def test_the_sheet_is_the_only_table_or_is_named(book):
    assert read(FileTable(book(notes=[["Read me"], ["first"]], data=ROWS, empty=[], hidden=ROWS))) == COLUMNS
    path = book(old=[["a", "b"], [1, 2]], new=ROWS, empty=[])
    assert read(FileTable(path, sheet="NEW")) == COLUMNS
    for sheet, message in [(None, "'old', 'new'.*--sheet"), ("nwe", "no sheet 'nwe'"), ("empty", "is empty")]:
        with pytest.raises(InputError, match=message):
            FileTable(path, sheet=sheet)


def test_numbers_typed_as_text_keep_their_own_decimal_mark(book):
    (block,) = FileTable(book(data=[["x"], ["1,5"], [1.234], ["1.234,5"], [1e-7], [1e39]])).blocks(["x"])
    assert read_cells(block.columns, ["x"], block.decimal).numbers[0].tolist() == [
        1.5,
        1.234,
        1234.5,
        1e-7,
        1e39,
    ]


def test_error_cells_are_missing_and_formulas_give_their_values(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["id", 1, 2, 3])
        sheet.write(0, 1, "x")
        for row, (formula, value) in enumerate([("=1/0", "#DIV/0!"), ("=NA()", "#N/A"), ("=1+1", 2)], 1):
            sheet.write_formula(row, 1, formula, None, value)
    assert read(FileTable([str(tmp_path)]))["x"] == ["", "", "2"]


def test_long_ids_are_read_as_text_and_refused_as_rounded_numbers(book):
    table = FileTable(book(data=[["text", "number"], ["1234567890123456789", 1234567890123456789]]))
    assert next(table.blocks(["text"])).columns[0].to_pylist() == ["1234567890123456789"]
    with pytest.raises(InputError, match=r"'number'.*over 15 digits"):
        read(table)


def test_a_folder_skips_lock_files_and_a_cut_off_workbook_is_refused(book, tmp_path):
    book("t.xlsm", data=ROWS)
    (tmp_path / "~$t.xlsm").write_text("lock")
    assert read(FileTable([str(tmp_path)])) == COLUMNS
    (tmp_path / "t.xlsm").write_bytes((tmp_path / "t.xlsm").read_bytes()[:-40])
    with pytest.raises(InputError, match=r"t\.xlsm as a workbook"):
        FileTable([str(tmp_path)])


def test_open_document(tmp_path):
    cells = [
        ['value-type="string" office:string-value="n"', 'value-type="string" office:string-value="d"'],
        ['value-type="float" office:value="2"', 'value-type="date" office:date-value="2026-12-31"'],
    ]
    rows = ("".join(f"<table:table-cell office:{cell}/>" for cell in row) for row in cells)
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<x><table:table table:name="s">{body}</table:table></x>')
    assert read(FileTable([str(tmp_path)])) == {"n": ["2"], "d": ["2026-12-31"]}


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "=1+1", "{=A1}", "+33612345678", "mailto:a", "<r><t>&</t></r>", " é "],
        [1234567890123456789, 7],
    ],
)
def test_written_ids_are_text_cells(tmp_path, ids):
    batch = pa.record_batch({"=id": ids, "score": [0.123456789] * len(ids), "decile": [3] * len(ids)})
    write_table([batch[:1], batch[:0], batch[1:]], tmp_path / "s.xlsx")
    rows = (
        CalamineWorkbook.from_path(tmp_path / "s.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert rows == [["=id", "score", "decile"], *([str(own), 0.123456789, 3] for own in ids)]
    with zipfile.ZipFile(tmp_path / "s.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize(
    ("column", "message"),
    [(pa.repeat(0.5, workbook_writer.MAX_ROWS + 1), "1,048,575 rows"), (["x" * 40_000], "32,767 characters")],
)
def test_what_excel_cannot_hold_is_refused_and_the_old_file_stays(tmp_path, column, message):
    (tmp_path / "s.xlsx").write_text("old")
    with pytest.raises(InputError, match=message):
        write_table([pa.record_batch({"a": column})], tmp_path / "s.xlsx")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"s.xlsx": "old"}


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
def test_codes_above_the_header_and_a_footer_are_skipped_with_their_rows(book, corner):
    rows = [["X", "X", "Y"], *ROWS, [], ["Total", 4.5], ["Source: CRM"]]
    table, top = FileTable(book(corner=corner, data=rows), named=["fee"]), corner[0]
    assert read(table) == COLUMNS
    assert table.notices() == [
        f"In t.xlsx, row {top + 2} holds the named columns, so what is above it is skipped.",
        f"In t.xlsx, rows {top + 7} to {top + 8} are skipped as totals or notes.",
    ]


@pytest.mark.parametrize("strays", [["CU1000000"], ["A1000000"], ["XFD500"], ["XFD2", "B900000", "C900000"]])
@pytest.mark.parametrize("shortcut", ["none", "stated size", "no stated size"])
def test_stray_cells_far_from_the_table_are_skipped(tmp_path, monkeypatch, strays, shortcut):
    if shortcut != "none":
        monkeypatch.setattr(workbook_size, "SMALL_SHEET_BYTES", 0)
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
        workbook.add_worksheet("notes").write("A1", "Read me")
        sheet = workbook.add_worksheet("data")
        if shortcut == "no stated size":
            monkeypatch.setattr(sheet, "_write_dimension", lambda: None)
        for at, row in enumerate([["a", "b", "c"], *([i, i, "x"] for i in range(30))]):
            sheet.write_row(at, 0, row)
        for place in strays:
            sheet.write(place, "stray")
    table, numbers = FileTable([str(tmp_path)]), list(map(str, range(30)))
    assert read(table) == {"a": numbers, "b": numbers, "c": ["x"] * 30}
    assert table.notices() == [f"In t.xlsx, cells far from the table are skipped: {', '.join(strays)}."]


def test_the_limit_on_text_counts_a_long_text_as_often_as_it_is_shown(book, monkeypatch):
    monkeypatch.setattr(workbook_size, "UNCHECKED_BYTES", 0)
    long = ["a", "x" * 30_000]
    assert len(read(FileTable(book(data=[["id", "note"], long, *[["a", "b"]] * 200])))["id"]) == 201
    with pytest.raises(InputError, match="unpacks past the limit"):
        FileTable(book(data=[["id", "note"], *[long] * 200]))
