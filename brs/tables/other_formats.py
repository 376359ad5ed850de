"""Refusing a file that is no delimited text for what it is, by its suffix or its first bytes."""

import re
from pathlib import Path

from brs.errors import InputError
from brs.tables.text import open_bytes

_CONVERT = "Save it as CSV or Parquet."
_UNPACK = "Unpack it first."
_RENAME = "Unpack it if it is packed, and end its name in {}."

# What a file is, its suffixes, how it starts, and what to do with it.
_FORMATS = [
    ("an SPSS file", ".sav .zsav .por", rb"\$FL[23]@", _CONVERT),
    ("an R data file", ".rds .rda .rdata", rb"RD[AX][23]\n|X\n\0", _CONVERT),
    ("an ORC file", ".orc", None, _CONVERT),
    ("an Avro file", ".avro", rb"Obj\x01", _CONVERT),
    ("an ARFF file", ".arff", rb"(?i:@relation\s)", _CONVERT),
    ("a Python pickle", ".pkl .pickle .joblib", rb"\x80[\x02-\x05]", _CONVERT),
    ("a NumPy file", ".npy .npz", rb"\x93NUMPY", _CONVERT),
    ("an HDF5 or MATLAB file", ".h5 .hdf5 .mat", rb"\x89HDF", _CONVERT),
    ("an Access or dBase file", ".mdb .accdb .dbf", None, _CONVERT),
    ("a DuckDB database", ".duckdb", rb"(?s:.{8})DUCK[\0-\x7f]\0", _CONVERT),
    ("a document", ".pdf .docx .numbers", rb"%PDF-", "Export the table itself as CSV."),
    ("HTML or XML", ".html .htm .xml", rb"\s*<(?i:\?xml|!doctype|html|table|meta|head)[\s>]", _CONVERT),
    ("an SQLite database", "", rb"SQLite format 3\0", "Give it as sqlite:///PATH, with --query."),
    ("an archive", ".tar .tgz .7z .rar", None, _UNPACK),
    ("packed by gzip", "", rb"\x1f\x8b", _UNPACK),
    (
        "a workbook or a zip archive",
        "",
        rb"PK\x03\x04|\xd0\xcf\x11\xe0",
        _RENAME.format(".xlsx, .xls or .zip"),
    ),
    ("a Parquet file", "", rb"PAR1\x15", _RENAME.format(".parquet")),
    ("a Feather file", "", rb"ARROW1\0", _RENAME.format(".feather")),
    ("a Stata file", "", rb"<stata_dta>", _RENAME.format(".dta")),
    ("a SAS file", "", rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", _RENAME.format(".sas7bdat or .xpt")),
    ("JSON", "", rb'[\[\s]*\{\s*"[^"]*"\s*:', "Save it as CSV, or with one object a line as .jsonl."),
]


def refuse_other_formats(path: Path, suffix: str) -> None:
    """Refuse a file that is known to be no delimited text. `suffix` is its format's."""
    start = _first_bytes(path).removeprefix(b"\xef\xbb\xbf")
    for kind, suffixes, signature, advice in _FORMATS:
        if suffix in suffixes.split() or (signature and re.match(signature, start)):
            raise InputError(f"{path.name} is {kind}. {advice}")


def is_workbook(path: Path) -> bool:
    """Return whether the file starts as a zip archive or an old Office file does."""
    return _first_bytes(path).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def _first_bytes(path: Path) -> bytes:
    with open_bytes(path) as stream:
        return stream.read(256)
