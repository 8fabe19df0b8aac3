"""Small files that would cost far more than their size, with the limits scaled down where they are large."""

import gzip
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest

from logreg.data.files import limits, workbook_size


def zipped(content):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data", content)
    return sink.getvalue()


def workbook(cells, **members):
    """A workbook with these cells, in which the members that end in these names are replaced or added."""
    book, plain, sink = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for place, value in cells.items():
        book.active[place] = value
    book.save(plain)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | members).items():
            new.writestr(name, content)
    return sink.getvalue()


@pytest.mark.parametrize("start", ["", "y,x\n1,2\n", "1 1:1\n", 'y,x\n1,"\n'])
def test_an_endless_line_is_refused(read, start):
    megabyte = gzip.compress(b"1" * 2**20)
    with pytest.raises(ValueError, match="line of over 32 MB"):
        read(gzip.compress(start.encode()) + megabyte * 1500)


def test_lines_that_end_in_a_carriage_return_are_not_one_long_line(read, small_blocks, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 100)
    assert read("y,x\r" + "1,2\r" * 200) == {"y": [1] * 200, "x": [2] * 200}


@pytest.mark.parametrize("start", ["", "y,x\n" + "1,2\n" * 300])
def test_millions_of_columns_are_refused(read, start):
    with pytest.raises(ValueError, match="2,000,001 columns"):
        read(start + "1," * 2_000_000 + "1\n")


def test_a_long_cell_full_of_delimiters_is_one_cell(read):
    assert read('y,note\n1,a\n\n0,"' + "a, " * 300_000 + '"\n1,b\n', ["y"]) == {"y": [1, 0, 1]}


@pytest.mark.parametrize("pack", [gzip.compress, zipped, lambda content: workbook({"A1": 1}, padding=content)])
def test_content_that_inflates_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr(limits, "FREE_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="500 times its size"):
        read(pack(b"y,x\n1,2\n" + b"\n" * 20_000_000))


def test_archives_inside_archives_come_to_an_end(read):
    assert read(zipped(zipped(b"y,x\n1,2\n"))) == {"y": [1], "x": [2]}
    with pytest.raises(ValueError, match="inside each other"):
        read(zipped(zipped(zipped(zipped(b"y,x\n1,2\n")))))


@pytest.mark.parametrize("cells", [{"A1": "y", "A2": 1, "CM1048576": 1}, {"XFD1048576": 1}])
def test_a_stray_cell_far_away_is_refused(read, cells):
    with pytest.raises(ValueError, match=r"row 1,048,576 .* nearly empty"):
        read(workbook(cells))


def test_one_long_text_in_many_cells_is_refused(read, monkeypatch):
    monkeypatch.setattr(workbook_size, "MAX_TEXT_BYTES", 1 << 20)
    rows = "".join(f'<row r="{i}"><c r="A{i}" t="s"><v>0</v></c></row>' for i in range(1, 100))
    members = {
        "xl/sharedStrings.xml": f"<sst><si><t>{'a' * 30_000}</t></si></sst>",
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    with pytest.raises(ValueError, match="of text"):
        read(workbook({}, **members))


@pytest.mark.parametrize(
    ("rows", "columns", "text"),
    [(10**6, 40, "a"), (10**5, 2, "a" * 30_000), (1, 1, '<text:s text:c="4000000000"/>')],
    ids=["cells", "text", "spaces"],
)
def test_repeats_in_an_open_document_are_bounded(read, rows, columns, text):
    cell = f'<table:table-cell table:number-columns-repeated="{columns}"><text:p>{text}</text:p></table:table-cell>'
    row = f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-row>'
    with pytest.raises(ValueError, match="limit for"):
        read(workbook({}, **{"content.xml": f"<table:table>{row}</table:table>"}))


def test_reading_leaves_the_csv_modules_limit_alone(write):
    path = write("y,note\n\n1," + "a" * 200_000 + "\n\n0,b\n")
    script = f"""
import csv
from logreg.files import open_data
with open_data({str(path)!r}) as source:
    print(source.read(["y"]).num_rows, csv.field_size_limit())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["2", "131072"]


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_any_file_gives_a_table_or_a_value_error():
    fuzz = Path(__file__).with_name("fuzz.py")
    result = subprocess.run([sys.executable, fuzz, "0", "200"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
