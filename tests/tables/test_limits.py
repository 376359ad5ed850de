"""Input past a limit is refused, and input at it is read, under a cap on memory and processor time."""

import gzip
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from brs.binning.learn import MAX_LEVELS
from brs.tables.source import MAX_COLUMNS

CAPPED = """
import json, resource, sys
from pathlib import Path
import psutil
from brs.binning.calendar import Calendar
from brs.errors import InputError
from brs.settings import make_settings
from brs.tables.parts import FileTable
from brs.threads import budget
from brs.training.ingest import Roles, ingest
from brs.training.problem import binarize

def outcome(path):
    try:
        table = FileTable([str(path)])
        read = ingest(table, Roles(tuple(table.columns[1:3]), ("y",)), {}, Calendar())
        binned = binarize(read, make_settings("fast", None), guard=False)
        return f"{len(table.columns)} columns, {binned.table.variables[0].n_codes} codes"
    except InputError as error:
        return str(error)

with budget(1):
    outcome(Path(sys.argv[1], "small.csv"))  # Compiling kernels is not what is capped.
    used = psutil.Process()
    resource.setrlimit(resource.RLIMIT_AS, (used.memory_info().vms + (1 << 30),) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (int(sum(used.cpu_times()[:2])) + 60,) * 2)
    print(json.dumps({path.name: outcome(path) for path in Path(sys.argv[1]).iterdir()}))
"""


def wide(n_columns):
    header = ",".join(["y", *(f"a rather long name of a column {i}" for i in range(n_columns - 1))])
    return "\n".join([header, *(",".join([str(i % 2)] * n_columns) for i in range(6))])


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    small = "y,x,z\n" + "0,1.5,a\n1,2,b\n" * 20
    texts = {
        "small.csv": small,
        "widest.csv": wide(MAX_COLUMNS),
        "too wide.csv": wide(MAX_COLUMNS + 1),
        "classes.csv": "y,x\n" + "".join(f"c{i},1\n" for i in range(500_000)),
        "levels.csv": "y,x\n" + "".join(f"{i % 2},v{i // 3}\n" for i in range(6 * MAX_LEVELS)),
        "commas.csv": "," * 10_000_000 + "x\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    for name, start, filler in [("header", "", b"x"), ("row", small, b"x"), ("quote", small + '0,"', b"x\n")]:
        (folder / f"{name}.csv.gz").write_bytes(
            gzip.compress(start.encode()) + gzip.compress(filler * 2**20) * 4096
        )
    with xlsxwriter.Workbook(folder / "corner.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "y")
        sheet.write("XFD1048576", "stray")
    with xlsxwriter.Workbook(folder / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        for at, line in enumerate(small.splitlines()):
            sheet.write_row(at, 0, line.split(","))
        sheet.write("CU1000000", "stray")
    with xlsxwriter.Workbook(folder / "shared.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x" * 32_000] * 40_000)
    rows = gzip.compress(b"0,1\n1,2\n" * 2**20)
    (folder / "rows.csv.gz").write_bytes(gzip.compress(b"y,x\n") + rows * 80)
    pq.write_table(pa.table({"y": pa.nulls(30_000_000)}), folder / "rows.parquet")
    done = subprocess.run([sys.executable, "-c", CAPPED, folder], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("widest.csv", "100000 columns, 3 codes"),
        ("too wide.csv", "100,001 columns, and the limit is 100,000"),
        ("commas.csv", "the limit is 100,000"),
        ("classes.csv", "500,000 distinct values, and the limit is 100 classes"),
        ("levels.csv", f"{MAX_LEVELS + 2} codes"),
        ("header.csv.gz", "16 MB"),
        ("row.csv.gz", "line 42: the row is over the limit of 64 MB"),
        ("quote.csv.gz", "line 42: the row is over the limit of 64 MB. Is a quote left open?"),
        ("corner.xlsx", "limit exceeded"),
        ("stray.xlsx", "3 columns, 3 codes"),
        ("shared.xlsx", "over 500 MB, and over 200 times the file's size"),
        ("rows.csv.gz", "over 20,000,000 rows, and over 10 for each of its bytes"),
        ("rows.parquet", "over 20,000,000 rows"),
    ],
)
def test_limits(outcomes, name, outcome):
    assert outcome in outcomes[name]
