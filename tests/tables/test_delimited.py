import bz2
import csv
import gzip
import io
import lzma
import random
import zipfile

import pytest

from brs.errors import InputError
from brs.tables import delimited, source
from brs.tables import text as decoding
from brs.tables.cells import read_cells
from brs.tables.parts import FileTable

CLEAN = "id,city,fee\n007,Zürich,1.5\n7,Genève,20.25\n8,Köln,3\n"
COLUMNS = {"id": ["007", "7", "8"], "city": ["Zürich", "Genève", "Köln"], "fee": ["1.5", "20.25", "3"]}


@pytest.fixture
def table(tmp_path):
    def write(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return FileTable([str(tmp_path / name)], **options)

    return write


@pytest.fixture(params=[5, 16, 1 << 20])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_BLOCK_BYTES", request.param)
    monkeypatch.setattr(delimited, "TAIL_CHARACTERS", 200)


def read(table):
    blocks = list(table.blocks(table.columns))
    return {n: [v for b in blocks for v in b.columns[i].to_pylist()] for i, n in enumerate(table.columns)}


def numbers(table, name):
    (block,) = table.blocks([name])
    return read_cells(block.columns, [name], block.decimal).numbers[0].tolist()


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", content)
    return buffer.getvalue()


PACKERS = {"gz": gzip.compress, "GZ": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": zipped}
SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "pipes": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final break": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "title": "Customers\n\n" + CLEAN,
    "padded title": "Customers,,\n,,\n" + CLEAN,
    "title with a comma": "Customers, March\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "lines of spaces": CLEAN.replace("\n", "\n  \n") + " ",
    "delimiter after each row": CLEAN.replace("\n", ",\n").replace("fee,", "fee"),
    "totals": CLEAN + "Total,,24.75\n",
    "totals and notes": CLEAN + ",,\nGrand total:,,24.75\n,,\nAll fees in euros,,\nSource: CRM,,\n",
    "psql": CLEAN.replace(",", "|") + "(3 rows)\n",
    "sqlcmd": CLEAN.replace("fee\n", "fee\n--,----,---\n") + "\n(3 rows affected)",
    "sqlplus": CLEAN + "\n3 rows selected.\n\n",
    "joined files": CLEAN.replace("\n7", "\nid,city,fee\n7").replace("\n8", "\n\ufeffid,city,fee\n8"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(table, form, any_block_size):
    assert read(table(SAVED[form])) == COLUMNS


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_are_read_whole_or_refused(table, suffix):
    packed = PACKERS[suffix](CLEAN.encode())
    assert read(table(packed, f"t.csv.{suffix}")) == COLUMNS
    with pytest.raises(InputError, match="cut off"):
        read(table(packed[:-12], f"t.csv.{suffix}"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",a\n0,x\n1,y\n", {"Unnamed: 0": ["0", "1"], "a": ["x", "y"]}),
        (",,a\n0,1,x\n2,3,y\n", {"Unnamed: 0": ["0", "2"], "Unnamed: 1": ["1", "3"], "a": ["x", "y"]}),
        ("a,b,,\n1,2,3,4\n", {"a": ["1"], "b": ["2"], "Unnamed: 2": ["3"], "Unnamed: 3": ["4"]}),
        ("a\n1.5\n\n3\n\n", {"a": ["1.5", "", "3"]}),
        ('full name\nAnn Lee\n"Lee, Bo"\n', {"full name": ["Ann Lee", "Lee, Bo"]}),
        ("a,b,c\n1\n2,3\n4,5,6\n7\n", {"a": list("1247"), "b": ["", "3", "5", ""], "c": ["", "", "6", ""]}),
        ('a,b\n1,"x\r\n""y"",\nz"\n2,5" disk\n', {"a": ["1", "2"], "b": ['x\r\n"y",\nz', '5" disk']}),
        ('a,"b\nc"\n1,2\n', {"a": ["1"], "b\nc": ["2"]}),
        ('a, "b"\n1, "x, y"\n2, "z"\n', {"a": ["1", "2"], "b": ["x, y", "z"]}),
        ("0,1\n5,6\n", {"0": ["5"], "1": ["6"]}),
        ("a,b\n", {"a": [], "b": []}),
    ],
)
def test_odd_but_valid_shapes(table, text, expected, any_block_size):
    assert read(table(text)) == expected


def test_headers_survive_as_text_and_equal_ones_are_refused(table):
    header = '"spend, €",a[0],a0,"it\'s ""x""",<b>\n'
    assert table(header + "1,2,3,4,5\n").columns == ["spend, €", "a[0]", "a0", 'it\'s "x"', "<b>"]
    with pytest.raises(InputError, match="more than one column named 'a'"):
        table("a,b,a\n1,2,3\n")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ('1,2,"x\n3,4,y\n5,6,z\n', "line 42: a quote is left open"),
        ('1,"x,2\n3,"y",4\n', "line 42: a quote is left open"),
        ('1,2,"x\ny"\n\n3,4,"cut', "line 45: a quote is left open"),
        ("1,2,3\n4,5", "line 43: the file ends after 2 of 3 fields"),
        ("1,2,3,4\n5,6,7\n", "line 42: 4 fields where the header has 3"),
    ],
)
def test_a_broken_file_never_loses_rows_silently(table, rows, message, any_block_size):
    with pytest.raises(InputError, match=message):
        read(table("a,b,c\n" + "0,0,0\n" * 40 + rows))


def test_random_ragged_rows_read_as_the_standard_library_wrote_them(table, any_block_size):
    rng = random.Random(0)
    rows = [
        [str(i), *("".join(rng.choices('aé,"\r\n ', k=rng.randrange(5))) for _ in range(rng.randrange(3)))]
        for i in range(300)
    ]
    rows[:0] = [["0", "x", "y"]] * 40
    text = io.StringIO()
    csv.writer(text).writerows([["a", "b", "c"], *rows])
    result = zip(*read(table(text.getvalue())).values(), strict=True)
    assert [list(row) for row in result] == [[*row, "", ""][:3] for row in rows]


def test_a_row_of_numbers_is_never_taken_for_the_header_below_a_title(table):
    with pytest.raises(InputError, match="line 2: 2 fields where the header has 1"):
        read(table("x\n1,5\n2,5\n3,25\n"))


def test_a_very_long_value(table):
    assert read(table("a,b\n" + "1,x\n" * 40 + f"2,{'y' * 200_000}\n"))["b"][-1] == "y" * 200_000


@pytest.mark.parametrize("head_bytes", [200, 201])
def test_the_sample_may_end_inside_a_character(table, monkeypatch, head_bytes):
    monkeypatch.setattr(delimited, "HEAD_BYTES", head_bytes)
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", head_bytes)
    assert set(read(table("a,b\n" + f"1,{'é' * 20}\n" * 20))["b"]) == {"é" * 20}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_encoding_may_show_late(table, encoding):
    text = "a,b\n" + f"1,{'x' * 1000}\n" * 6000 + "2,é\n"
    assert read(table(text.encode(encoding)))["b"][-1] == "é"


def test_a_wrong_encoding_is_refused(table):
    with pytest.raises(InputError, match=r"not utf-8 text.*--encoding"):
        table(CLEAN.encode("cp1252"), encoding="utf-8")
    with pytest.raises(InputError, match="'hex' is not an encoding"):
        table(CLEAN, encoding="hex")


@pytest.mark.parametrize(
    "last",
    ["Total,Bern,4", "Ann Lee,,", "9,,", ",,", "9,Total,4", 'x,"a\n\n(3 rows)\nb",4', "Note: 1,Bern,4"],
)
def test_a_last_row_that_could_be_a_customers_stays(table, last, any_block_size):
    assert len(read(table(f"{CLEAN}{last}\n"))["id"]) == 4


FIRMS = "firm,fee,calls,city,a,b\n" + "".join(f"Firm {i},{i % 7 + 1}.5,{i % 3},Bern,1,2\n" for i in range(80))


@pytest.mark.parametrize("n_firms", [5, 80])
@pytest.mark.parametrize(
    "last",
    [
        *[
            "Total,6.5,2,,1,2",
            "TOTAL,9000,1,,1,2",
            "Total,,,,,",
            "Mean,3.5,1,,1,2",
            "Sum,2,,,,",
            "Source,1,,,,",
        ],
        *["Printed Matter Ltd,5,,,,", "Created By Us,,,,,", "End of the Road Inn,4,1,,,", "# 1 Nails,3,,,,"],
        *["4 Records Ltd,2,,,,", "Time: The Shop,2,,,,", ",,,,,\nAnn de Wit,,,,,"],
    ],
)
def test_a_customer_named_like_a_footer_stays(table, n_firms, last):
    text = "".join(FIRMS.splitlines(keepends=True)[: n_firms + 1]) + last + "\n"
    assert read(table(text))["firm"][-1] == last.splitlines()[-1].split(",")[0]


@pytest.mark.parametrize(
    "footer",
    [
        *["Total,354,79,,80,160", "Total,354,79,,,\nAverage,4.4,1,,,", "Average,4.4,1,,,\nSum,354,79,,,"],
        *["\nMean,4.4,1,,,", "Exported by Ann, Sales", "Generated on 2024-06-30,,,,,", "# internal"],
    ],
)
def test_footers_below_names_are_skipped(table, footer):
    assert read(table(f"{FIRMS}{footer}\n")) == read(table(FIRMS))


def test_aligned_cells_lose_their_padding_and_others_keep_their_spaces(table):
    psql = " id  | fee \n-----+-----\n 007 | 1.5\n   7 |    \n a b |   3\n(3 rows)\n"
    assert read(table(psql)) == {"id": ["007", "7", "a b"], "fee": ["1.5", "", "3"]}
    assert read(table("id,fee\n a ,1\nb,2\n"))["id"] == [" a ", "b"]


def test_a_level_called_total_stays(table):
    assert read(table("brand,n\n" + "Shell,1\nEsso,2\n" * 3 + "Total,3\n"))["brand"][-1] == "Total"


def test_row_names_without_a_header_field_as_r_writes_them(table):
    text = '"a"\t"b"\n"1"\t5\t"x"\n"2"\tNA\t"y"\n'
    assert read(table(text)) == {"Unnamed: 0": ["1", "2"], "a": ["5", "NA"], "b": ["x", "y"]}


def test_one_column_of_decimal_commas(table):
    assert numbers(table("x\n1,5\n2,25\n", decimal=","), "x") == [1.5, 2.25]


def test_the_decimal_mark_is_shown_by_the_file_or_asked_for(table):
    assert numbers(table("a;b\n1,5;1.234\n2;1.234,5\n"), "b") == [1234, 1234.5]
    assert numbers(table("a;b\n1.5;1.234\n2;1,234\n"), "b") == [1.234, 1234]
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        table("a;b\n1;1.234\n2;987\n")
    assert numbers(table("a;b\n1;1.234\n2;987\n", decimal=","), "b") == [1234, 987]


@pytest.mark.parametrize("codes", ["X1,X2,Y", "1,2,3", "Who,Who,Money", "Who,,Money", "id,V1,V2\nA,B,C"])
def test_the_row_with_the_named_columns_is_the_header(table, codes):
    assert read(table(f"{codes}\n{CLEAN}", named=["ID", "fee", "mistyped"])) == COLUMNS


def test_a_header_below_codes_gets_a_notice(table):
    assert table(f"Title\n\nX1,X2,Y\n{CLEAN}", named=["fee"]).notices() == [
        "In t.csv, line 4 holds the named columns, so what is above it is skipped."
    ]


@pytest.mark.parametrize("rows", ["1,churn\n2,stay\n3,stay\n", "a,churn\nb,stay\nc,churn\n"])
def test_a_level_spelled_like_a_named_column_makes_no_header(table, rows):
    assert table("id,status\n" + rows, named=["churn"]).columns == ["id", "status"]


ESCAPED = ['said "max", then left', '5"', '"', 'size 5", red', 'a",', 'a"\nb', '{"k": "v"}', 'C:\\"x"\\']


@pytest.mark.parametrize("note", ESCAPED)
@pytest.mark.parametrize("n_before", [0, 60])
@pytest.mark.parametrize("last", ["", "x"])
def test_quotes_escaped_with_a_backslash(table, note, n_before, last, any_block_size):
    escaped = note.replace("\\", "\\\\").replace('"', '\\"')
    text = "a,b,c\n" + "0,ok,x\n" * n_before + f'1,"{escaped}",{last}\n2,"",x\n3,"y, z",x\n'
    result = read(table(text))
    assert result["b"] == ["ok"] * n_before + [note, "", "y, z"]
    assert result["c"][n_before] == last


def test_a_backslash_may_escape_a_quote_in_the_header(table):
    assert read(table('a,"b \\"c\\", d"\n1,2\n')) == {"a": ["1"], 'b "c", d': ["2"]}


def test_backslashes_stay_where_quotes_are_doubled(table, any_block_size):
    notes = ["C:\\dir\\", '{"k": "a \\"b\\""}', "\\\\host\\", '\\"']
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([["a", "b"], *([note, note] for note in notes)])
    assert read(table(text.getvalue())) == {"a": notes, "b": notes}


def test_backslashes_of_both_kinds_are_refused(table, any_block_size):
    with pytest.raises(InputError, match="line 3: a backslash escapes a quote in some"):
        read(table('a,b,c\n1,"say \\"hi\\"",x\n2,"C:\\","x"\n'))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "id,отток\n1,0\n"),
        ("cp1251", "id,a\n1\xa0234,Москва\n№2,Омск\n"),
        ("gbk", "id,a\n1,男\n2,女\n"),
        ("cp932", "id,解約\n1,0\n"),
        ("cp932", "id,a\n1,ゴールド\n2,プラン\n"),
        ("cp932", "id,a\n1,東京\n2,大阪\n"),
        ("cp1253", "id,a\n1,Αθήνα\n"),
    ],
)
def test_another_script_is_refused_until_its_encoding_is_named(table, encoding, text):
    with pytest.raises(InputError, match="--encoding"):
        table(text.encode(encoding))
    assert read(table(text.encode(encoding), encoding=encoding)) == read(table(text))


@pytest.mark.parametrize(
    "word", ["süß", "Conceição", "Þórður", "à", "12\xa0€", "€€€", "••••12", "«\xa0été\xa0»"]
)
def test_western_words_are_windows_1252(table, word):
    assert read(table(f"id,a\n1,{word}\n".encode("cp1252")))["a"] == [word]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("footer", "notices"),
    [
        ("", []),
        ("\n\n", []),
        ("Total,354,79,,80,160\n", ["In t.csv, line 85 is skipped as a total or a note."]),
        (
            "\n,,,,,\nSum,354,79,,,\n\nSource: CRM\n\n",
            ["In t.csv, lines 87 to 89 are skipped as totals or notes."],
        ),
    ],
)
def test_a_skipped_footer_gets_a_notice_with_its_line(table, footer, notices, end, any_block_size):
    text = "Title\n\n" + FIRMS.replace("Firm 3,", '"Firm\n3",') + footer
    assert table(text.replace("\n", end)).notices() == notices


def test_the_limit_on_rows_spares_a_table_whose_rows_differ(table, monkeypatch):
    monkeypatch.setattr(source, "UNCHECKED_ROWS", 1000)
    rng = random.Random(0)
    varied = "a,b\n" + "".join(f"{rng.randrange(2)},{rng.randrange(2)}\n" for _ in range(20_000))
    repeated = "a,b\n" + "0,1\n" * 20_000
    assert len(read(table(lzma.compress(varied.encode()), "t.csv.xz"))["a"]) == 20_000
    assert len(read(table(repeated))["a"]) == 20_000
    with pytest.raises(InputError, match="unpacks past the limit"):
        table(gzip.compress(repeated.encode()), "t.csv.gz")
