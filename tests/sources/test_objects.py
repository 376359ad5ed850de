import errno
import gzip
import os
import threading
from base64 import b64encode
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import fsspec
import pyarrow as pa
import pytest

from brs.errors import InputError
from brs.files import DiskFull
from brs.job import Reading
from brs.sources import stores
from brs.sources.delivery import check_delivery, deliver
from brs.sources.opening import open_table

SCORES = pa.record_batch({"id": ["a"], "score": [0.5]})


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        if self.path == "/cut.csv":
            self.send_response(200)
            self.send_header("Content-Length", "100")
            self.end_headers()
            self.wfile.write(b"week,x\n1,1\n")
        elif self.path.startswith("/encoded"):
            self.send_response(200)
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(gzip.compress(b"week,x\n1,1\n"))
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def bucket(tmp_path):
    parts = tmp_path / "bucket" / "week parts"
    parts.mkdir(parents=True)
    for week in (1, 2, 10):
        (parts / f"w{week}.csv").write_text(f"week,x\n{week},1\n")
    for name in ("_SUCCESS", "_w.csv", ".w3.csv", "notes.md"):
        (parts / name).write_text("week,x\n0,0\n")
    (parts.parent / "[all] é.csv.gz").write_bytes(gzip.compress(b"week,x\n7,1\n"))
    return parts.parent


@pytest.fixture
def site(bucket):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=bucket)) as server:
        server.asked, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["file", "memory", "http"])
def root(request, bucket):
    if request.param == "http":
        return f"http://{request.getfixturevalue('site').host}"
    if request.param == "file":
        return f"file://{bucket}"
    url = f"memory://{uuid4().hex}"
    for file in bucket.rglob("*.*"):
        fsspec.filesystem("memory").pipe_file(f"{url}/{file.relative_to(bucket)}", file.read_bytes())
    return url


def weeks(data, **options):
    with open_table(Reading(data=data, **options)) as table:
        return [int(week) for block in table.blocks(["week"]) for week in block.columns[0].to_pylist()]


def test_objects_folders_and_globs_are_read_as_local_ones_are(root, bucket):
    for name, expected in [
        ("[all] é.csv.gz", [7]),
        ("week parts/", [1, 2, 10]),
        ("week parts/w*.csv", [1, 2, 10]),
        ("week parts/*w[12]*.csv", [1, 2, 10]),
    ]:
        assert weeks(f"{root}/{name}") == weeks(f"{bucket}/{name}") == expected
    assert weeks([f"{root}/week parts/", f"{bucket}/[all] é.csv.gz"], latest=2) == [10, 7]
    assert weeks([f"{root}/week parts/w2.csv", f"{root}/week parts/"]) == [2, 1, 10]
    with pytest.raises(InputError, match=r"No table found at .*parts/z\*"):
        weeks(f"{root}/week parts/z*")
    with pytest.raises(InputError, match=r"absent\.csv"):
        weeks(f"{root}/absent.csv")


def test_nested_parts_may_share_a_name(bucket):
    for month in (9, 10):
        (bucket / "t" / f"m{month}").mkdir(parents=True)
        (bucket / "t" / f"m{month}" / "part.csv").write_text(f"week,x\n{month},1\n")
    for name in ("t", "%74", "t/*/part.csv", "**/part.csv"):
        assert weeks(f"file://{bucket}/{name}") == [9, 10]


def test_only_the_latest_parts_are_fetched(site):
    assert weeks(f"http://{site.host}/week parts/w*.csv", latest=1) == [10]
    assert [path for path, _ in site.asked] == ["/week%20parts/", "/week%20parts/w10.csv"]


def test_messages_name_the_object(root, scratch):
    with open_table(Reading(data=f"{root}/week parts/w2.csv")) as table, pytest.raises(InputError) as caught:
        list(table.blocks(["absent"]))
    assert str(caught.value).startswith("w2.csv has no column") and str(scratch) not in str(caught.value)


def test_a_cut_download_and_a_web_page_are_no_tables(site):
    with pytest.raises(InputError, match="cut off"):
        weeks(f"http://{site.host}/cut.csv")
    with pytest.raises(InputError, match="a web page"):
        weeks(f"http://{site.host}/week parts")


def test_credentials_reach_the_server_and_nothing_else(
    site, bucket, scratch, closed_port, refusal, monkeypatch
):
    monkeypatch.setenv("TOKEN", "horse&staple")
    (bucket / "horse&staple.csv").write_text("week,x\n4,1\n")
    with open_table(
        Reading(data=f"http://ann:${{TOKEN}}@{site.host}/${{TOKEN}}.csv?token=${{TOKEN}}")
    ) as table:
        assert table.name == "${TOKEN}.csv" and not list(scratch.rglob("*horse*"))
    login = f"Basic {b64encode(b'ann:horse&staple').decode()}"
    assert site.asked == [("/horse&staple.csv?token=horse%26staple", login)]
    assert "404" in refusal(lambda: weeks(f"http://{site.host}/absent.csv?token=${{TOKEN}}"), "horse")
    assert "refused" in refusal(
        lambda: weeks(f"http://ann:${{TOKEN}}@127.0.0.1:{closed_port}/a.csv"), "horse"
    )
    assert "${TOKEN}" in refusal(lambda: weeks(f"{bucket}/${{TOKEN}}/a.csv"), "horse")


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("${BRS_NOT_SET}/a.csv", r"\$\{BRS_NOT_SET\} is empty or not set"),
        ("${secret:crm}", "needs Prefect"),
        ("${a b}", "neither"),
    ],
)
def test_a_reference_without_a_value_is_refused(location, message):
    with pytest.raises(InputError, match=message):
        weeks(location)


@pytest.mark.parametrize("scheme", ["file", "memory"])
def test_scores_are_uploaded_whole_or_not_at_all(scheme, tmp_path, monkeypatch):
    folder = f"{scheme}://{tmp_path}/new folder"
    out, system = f"{folder}/scores.csv.gz", fsspec.filesystem(scheme)
    check_delivery(out, None, [])
    deliver([SCORES], out, None)

    def dropped(source, sink, _):
        sink.write(source.read(5))
        raise OSError("connection reset")

    monkeypatch.setattr(stores.shutil, "copyfileobj", dropped)
    with pytest.raises(InputError, match=r"Cannot write to .*scores.csv.gz: connection reset"):
        deliver([SCORES, SCORES], out, None)
    assert gzip.decompress(system.cat_file(out)) == b"id,score\na,0.5\n" and len(system.ls(folder)) == 1


@pytest.mark.parametrize("fault", ["folder", "full"])
def test_a_failed_write_shows_the_reference_in_a_path(tmp_path, monkeypatch, refusal, fault):
    def full():
        yield SCORES
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("DROP", str(tmp_path / "open sesame"))
    if fault == "folder":
        (tmp_path / "open sesame" / "scores.csv").mkdir(parents=True)
        assert "${DROP}" in refusal(lambda: deliver([SCORES], "${DROP}/scores.csv", None), "sesame")
    else:
        with pytest.raises(DiskFull, match=r"Cannot write \$\{DROP\}/scores.csv: No space"):
            deliver(full(), "${DROP}/scores.csv", None)


def test_only_old_abandoned_uploads_are_cleared(tmp_path):
    old, fresh = (tmp_path / f".brs-upload-{digit}" for digit in "01")
    old.touch(), fresh.touch()
    os.utime(old, (1, 1))
    deliver([SCORES], f"file://{tmp_path}/scores.csv", None)
    assert fresh.exists() and not old.exists()


def test_bad_destinations_are_refused_early(bucket, site):
    part = f"{bucket}/week parts/w1.csv"
    for data, out in [
        (f"file://{part}", f"file://{part}"),
        (part, f"file://{part}"),
        (f"file://{part}", part),
    ]:
        with open_table(Reading(data=data)) as table, pytest.raises(InputError, match="files to read"):
            check_delivery(out, None, table.paths)
    for out, message in [
        (f"file://{bucket}", "is a folder"),
        (f"file://{bucket}/scores.pdf", "Cannot write scores.pdf"),
        (f"http://{site.host}/scores.csv", "use a file"),
    ]:
        with pytest.raises(InputError, match=message):
            check_delivery(out, None, [])


def test_folders_that_hold_a_column_give_it(tmp_path):
    for week in (9, 10, 11):
        (tmp_path / f"week={week}").mkdir()
        (tmp_path / f"week={week}" / "part.csv").write_text("x,y\n1,2\n")
    assert weeks(f"file://{tmp_path}", latest=2) == weeks(str(tmp_path), latest=2) == [10, 11]


@pytest.mark.parametrize("name", ["encoded.csv", "encoded.csv.gz"])
def test_a_body_that_is_labelled_gzip_is_unpacked_once(site, name):
    with open_table(Reading(data=f"http://{site.host}/{name}")) as table:
        assert table.columns == ["week", "x"]
