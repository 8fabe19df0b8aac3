import bz2
import datetime
import decimal
import gzip
import io
import lzma
import sys
import tempfile
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.datasets import load_svmlight_file

from logreg.data.files import open_data, parquet, scan

TABLE = {"y": [1, 0, 1], "x": [1.234567890123e-12, None, 2.5], "g": ["a", "b", None]}
CSV = b"y,x,g\n1,1.234567890123e-12,a\n0,,b\n1,2.5,\n"


def as_parquet(table):
    sink = io.BytesIO()
    pq.write_table(pa.table(table), sink)
    return sink.getvalue()


def as_workbook(**sheets):
    book, sink = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(sink)
    return sink.getvalue()


def zipped(*contents):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for i, content in enumerate(contents):
            archive.writestr(f"folder/{i}.csv", content)
    return sink.getvalue()


CONTENTS = {
    "csv": CSV,
    "parquet": as_parquet(TABLE),
    "excel": as_workbook(
        about=[["A cover page"], ["of two lines"]],
        data=[["Title"], [], list(TABLE), *zip(*TABLE.values(), strict=True)],
    ),
}
PACKINGS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": zipped,
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("kind", CONTENTS)
def test_the_content_decides_the_format_in_a_file_or_a_pipe(write, read, monkeypatch, tmp_path, kind, packing):
    content = PACKINGS[packing](CONTENTS[kind])
    assert read(write(content, "it's [a] *.data")) == TABLE
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    with pytest.raises(KeyboardInterrupt), open_data("-") as source:
        assert source.read().to_pydict() == TABLE
        raise KeyboardInterrupt
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("packing", [name for name in PACKINGS if name != "plain"])
def test_a_truncated_or_corrupt_archive_is_named(read, packing):
    content = PACKINGS[packing](CSV * 50)
    for damaged in (content[:-25], content[:8] + bytes(byte ^ 85 for byte in content[8:])):
        with pytest.raises(ValueError, match=r"data\.csv is damaged"):
            read(damaged)


@pytest.mark.parametrize("kind", ["parquet", "excel"])
def test_a_truncated_file_is_named(read, kind):
    with pytest.raises(ValueError, match="damaged"):
        read(CONTENTS[kind][:-40])


def test_an_archive_of_several_files_is_refused(read):
    with pytest.raises(ValueError, match="holds 2 files"):
        read(zipped(CSV, CSV))


def test_an_option_for_another_format_is_refused(read):
    with pytest.raises(ValueError, match="sheet does not apply"):
        read(CSV, sheet="a")
    with pytest.raises(ValueError, match="delimiter does not apply"):
        read(CONTENTS["parquet"], delimiter=";")


def test_sheets_and_their_cells(read):
    book = as_workbook(a=[["x", "t"], [1.234, True], ["2.5", False]], b=[["w"], [1], [], [2], ["12 kg"]])
    assert read(book) == {"x": [1.234, 2.5], "t": [True, False]}
    with pytest.raises(ValueError, match=r"'w' .* row 5 .* '12 kg'"):
        read(book, sheet="b")
    with pytest.raises(ValueError, match="no sheet 'c'"):
        read(book, sheet="c")


def test_parquet_keeps_its_types_and_order(write):
    frame = pd.DataFrame(
        {
            "level": pd.Categorical(["high", "low"], ["low", "high"], ordered=True),
            "zip": ["01234", "10"],
            "flag": [True, False],
            "day": [datetime.date(2024, 1, 2)] * 2,
            "price": [decimal.Decimal("1.10")] * 2,
            "nested": [[1], [2]],
        },
        index=[7, 3],
    )
    with open_data(write(frame.to_parquet(index=True))) as source:
        assert source.names == list(frame)
        rows = source.scan(source.names[:-1])
        assert rows.levels == {"level": ["low", "high"], "zip": ["01234", "10"], "day": ["2024-01-02"]}
        assert rows.schema.field("level").type.ordered
        assert rows.table().select(["flag", "price"]).to_pydict() == {
            "flag": [True, False],
            "price": [1.1] * 2,
        }
        with pytest.raises(ValueError, match=r"'nested' .* neither numbers nor labels"):
            source.read()


def test_a_large_parquet_file_is_read_again_for_prediction_instead_of_copied(write, monkeypatch):
    monkeypatch.setattr(scan, "MEMORY_BYTES", 1000)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 1)
    monkeypatch.delattr(tempfile, "TemporaryFile")
    table = {"x": list(range(3000)), "g": ["b"] * 2999 + ["a"]}
    with open_data(write(as_parquet(table))) as source:
        rows = source.scan(like={})
        assert [batch.num_rows for batch in rows.batches()] == [1024, 1024, 952]
        assert rows.table().to_pydict() == table


def test_a_folder_is_one_table_matched_by_name(write, read, tmp_path):
    write("x,g\n1,a\n", "d/year=2023/part-9.csv")
    write("g;x\nb;2,5\n", "d/year=2023/part-10.csv")
    write("x,g\n", "d/year=2023/part-11.csv")
    write(as_parquet({"x": [3], "g": ["c"]}), "d/year=2024/part.parquet")
    for name in ("_SUCCESS", "README.txt", "~$open.xlsx"):
        write("not data", f"d/{name}")
    assert read(tmp_path / "d") == {"x": [1, 2.5, 3], "g": ["a", "b", "c"], "year": [2023, 2023, 2024]}
    write("x\n4\n", "d/year=2025/last.csv")
    with pytest.raises(ValueError, match=r"last\.csv has no column 'g'"):
        read(tmp_path / "d")


def test_libsvm_features_are_matched_by_index(write):
    with open_data(write(gzip.compress(b"# note\n-1\n+1 1:0.5 3:2\n"), "train")) as source:
        X, y, names = source.sparse()
        assert (X.toarray().tolist(), y.tolist()) == ([[0, 0, 0], [0.5, 0, 2]], [-1, 1])
        assert source.names == ["x1", "x2", "x3", "y"]
        assert source.read(["y", "x3", "x9"]).to_pydict() == {"y": [-1, 1], "x3": [0, 2], "x9": [0, 0]}
    for test, row in ((b"1 2:1 8:7\n", [0, 1, 0]), (b"1 1:4\n", [4, 0, 0])):
        with open_data(write(test, "test")) as source:
            assert source.sparse(names)[0].toarray().tolist() == [row]


def test_a_bad_libsvm_line_is_found(write):
    with (
        open_data(write("1 1:1\n" * 30 + "0 2:x\n1 1:1\n")) as source,
        pytest.raises(ValueError, match="Line 31"),
    ):
        source.sparse()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bank.csv", {"sep": ";"}),
        ("ologit.csv", {"index_col": 0}),
        ("titanic_train.csv", {}),
        ("ex4x.dat", {"sep": r"\s+", "names": ["V1", "V2"]}),
    ],
)
def test_reference_files_read_as_pandas_reads_them_with_options(data, read, name, options):
    frame = pd.read_csv(data / name, **options).drop(columns="Name", errors="ignore")
    assert read(data / name, list(frame)) == pa.Table.from_pandas(frame, preserve_index=False).to_pydict()


def test_reference_libsvm_file(data):
    with open_data(data / "a1a") as source:
        X, y, _ = source.sparse()
    expected_X, expected_y = load_svmlight_file(data / "a1a")
    assert np.array_equal(X.toarray(), expected_X.toarray())
    assert np.array_equal(y, expected_y)


def test_a_sheets_row_of_totals_is_refused(read):
    with pytest.raises(ValueError, match=r"Line 4 .* totals"):
        read(as_workbook(a=[["g", "n"], ["a", 2], ["b", 3], ["Grand total", 5]]))


def test_parquets_times_are_spelt_as_in_a_text_file(read):
    times = ["2024-01-02", "2024-01-02 10:00:00"]
    assert read(as_parquet({"t": [datetime.datetime.fromisoformat(time) for time in times]})) == {"t": times}
