import gzip
import hashlib
import io
import tarfile
import zipfile

import pytest

from recbole_poi import UserError
from recbole_poi.convert.source_file import MAX_LINE_BYTES
from recbole_poi.data.storage.manifest import read_manifest

ROW = b'{"user_id":"u","business_id":"b","date":"2012-08-01","text":"%s"}\n'
# The tips come first and the businesses last, unlike in the result.
YELP = {
    "../../tip.json": ROW % b"tip",
    "/tmp/review.json": ROW % b"review",
    "._review.json": b"\x00\x05",
    "user.json": b"not read",
    "business.json": b'{"business_id":"b","name":"Inn"}\n',
}


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        link = tarfile.TarInfo("link/review.json")
        link.type, link.linkname = tarfile.SYMTYPE, "../elsewhere"
        archive.addfile(link)
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


DOWNLOADS = {
    "yelp.zip": zipped(YELP),
    "yelp.tar": tarred(YELP),
    "yelp.tar.gz": gzip.compress(tarred(YELP)),
    "Yelp-JSON.zip": zipped(
        {"Yelp JSON/yelp_dataset.tar": gzip.compress(tarred(YELP)), "__MACOSX/._a.tar": b"\x00"}
    ),
}


@pytest.mark.parametrize("name", DOWNLOADS)
def test_archives_are_read_in_place(tmp_path, write, convert, name):
    source = write(name, DOWNLOADS[name])
    for result in (convert("yelp", source, tips=True), convert("yelp", source.parent, tips=True)):
        assert result.checkins["text"] == ["review", "tip"]
        assert result.places["name"] == ["Inn"]
    files = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert files - set(result.summary.folder.iterdir()) == {source}
    digest = hashlib.sha256(DOWNLOADS[name]).hexdigest()
    assert read_manifest(result.summary.folder)["sources"] == [
        {"file": name, "bytes": len(DOWNLOADS[name]), "sha256": digest}
    ]


def test_unpacked_files_are_preferred_to_the_download_beside_them(write, convert):
    write("yelp.zip", DOWNLOADS["yelp.zip"])
    source = write("unpacked/review.json.gz", gzip.compress(ROW % b"unpacked")).parents[1]
    assert convert("yelp", source).checkins["text"] == ["unpacked"]


def test_only_chooses_among_the_tables_of_an_archive(write, convert):
    source = write("export.zip", zipped({"a.csv": "user,place\na,b", "b.csv": "user,place\nc,d"}))
    with pytest.raises(UserError, match="--only"):
        convert("table", source)
    assert convert("table", source, only="b.csv").checkins["user_id"] == ["c"]


@pytest.mark.parametrize("name", ["yelp.zip", "yelp.tar.gz", "Yelp-JSON.zip"])
def test_a_download_cut_short(write, convert, name):
    with pytest.raises(UserError, match=rf"Cannot read .*{name}"):
        convert("yelp", write(name, DOWNLOADS[name][:-6]))


def test_a_table_cut_short(table):
    with pytest.raises(UserError, match="cut short"):
        table(gzip.compress(b"user,place\n" + b"a,b\n" * 100)[:-10])


@pytest.mark.parametrize(
    ("start", "filler"), [("a,b,", "x"), ('a,b,"', "x" * 1000 + "\n")], ids=["line", "quote"]
)
def test_a_row_past_the_limit_is_refused_even_when_skipping(table, start, filler):
    rows = f"user,place,text\n{start}{filler * (MAX_LINE_BYTES // len(filler) + 1)}"
    with pytest.raises(UserError, match="line 2: the row is longer than the limit of 16 MiB"):
        table(rows, skip_bad_lines=True)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.tgz"])
def test_unpacking_past_the_limit_is_refused(monkeypatch, table, name):
    monkeypatch.setattr("recbole_poi.convert.sources.FREE_UNPACKED_BYTES", 1000)
    rows = b"user,place\n" + b"a,b\n" * 200_000
    packed = {
        "a.csv.gz": gzip.compress(rows),
        "a.zip": zipped({"a.csv": rows}),
        "a.tgz": gzip.compress(tarred({"a.csv": rows})),
    }
    with pytest.raises(UserError, match="unpacks to more than the limit"):
        table(packed[name], name=name)
