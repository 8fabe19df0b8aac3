"""A file that cannot be read as it stands gets advice, and following the advice gives the table."""

import gzip
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

TABLE = {"x": [1.5, 2.5, None, 4.5], "g": ["a", "b", "b", None], "y": [0, 1, 0, 1]}
ARFF = "% About\n\n@RELATION t\n@attribute x real\n@attribute g {a,b}\n@attribute y numeric\n@data\n"
ARFF += "1.5,a,0\n2.5,b,1\n?,b,0\n4.5,?,1\n"
NAME = 'it\'s {a} "file"'
ROWS = "".join(f"{i},{i % 5}.5,{'yes' if i % 3 else 'no'}\n" for i in range(12))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def advice(read, data, pattern, **options):
    with pytest.raises(ValueError, match=pattern) as caught:
        read(data, **options)
    return re.search(pattern, str(caught.value))[1]


def to_sqlite(frame, path):
    with closing(sqlite3.connect(path)) as database:
        frame.to_sql("my table", database, index=False)


@pytest.mark.parametrize(
    "save",
    [
        pd.DataFrame.to_feather,
        pd.DataFrame.to_orc,
        pd.DataFrame.to_pickle,
        pd.DataFrame.to_json,
        lambda frame, path: frame.to_json(path, orient="records", indent=2),
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
        lambda frame, path: Path(path).write_text(ARFF),
        to_sqlite,
    ],
)
def test_the_python_in_the_advice_converts_the_file(read, save):
    save(pd.DataFrame(TABLE), NAME)
    exec(advice(read, Path(NAME), "in Python: (.*)"), {})
    assert read(Path(f"{NAME}.parquet")) == TABLE


def test_an_array_is_converted_too(read):
    np.save("a.npy", np.eye(2))
    exec(advice(read, Path("a.npy"), "in Python: (.*)"), {})
    assert read(Path("a.npy.parquet")) == {"x0": [1, 0], "x1": [0, 1]}


@pytest.mark.parametrize(
    ("content", "call"),
    [
        (gzip.compress(b"X\n\0\0\0\3\0\4\5\0"), "readRDS"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\3"), "load"),
        (ARFF.replace("{a,b}", "string"), "read.arff"),
    ],
)
def test_r_is_named_for_the_files_that_only_it_reads(read, content, call):
    assert call in advice(read, content, "in R: (.*)")


@pytest.mark.skipif(not shutil.which("Rscript"), reason="following advice that is written in R needs Rscript")
@pytest.mark.parametrize(
    "save",
    ["saveRDS(d, f)", "saveRDS(d, f, TRUE)", "n <- 1; save(n, d, file = f, compress = 'xz')", "write.arff(d, f)"],
)
def test_the_r_in_the_advice_converts_the_file(read, save):
    made = "library(foreign); d <- data.frame(x = c(1.5, 2.5, NA, 4.5), g = c('a', 'b', 'b', NA), y = c(0, 1, 0, 1))"
    subprocess.run(["Rscript", "-e", f"{made}; f <- 'my data'; {save}"], check=True)
    subprocess.run(["Rscript", "-e", advice(read, Path("my data"), "in R: (.*)")], check=True)
    assert read(Path("my data.csv")) == TABLE


def test_a_compressed_file_that_pandas_would_not_open_is_to_be_unpacked(read):
    assert advice(read, gzip.compress(ARFF.encode()), r"an ARFF file.*\. (Unpack)")


@pytest.mark.parametrize("header", ["X\n", "A\n2\n", "ORC\n", "{a}\n", "[m]\n", "<5\n", "%done\n"])
def test_text_that_starts_like_another_format_is_read(read, header):
    assert next(iter(read(header + "1\n2\n").values()))[-2:] == [1, 2]


@pytest.mark.parametrize(
    "under",
    [
        "s,mg/l,\n",
        ",[1/s],\n",
        "s,mg\n",
        "RN,Deg C,\n,Avg,Smp\n",
        'Number,"How much,\nin all?",Did it help?\n'
        + ",".join(f'"{{""ImportId"":""Q{j}""}}"' for j in range(3))
        + "\n",
    ],
)
@pytest.mark.parametrize("above", ["", "Logger 7\n"])
def test_rows_under_the_header_are_counted_in_the_advice(read, above, under):
    content = f"{above}t,dose,helped\n{under}{ROWS}"
    count = advice(read, content, r"--header-rows (\d)", columns=["helped"])
    assert read(content, header_rows=int(count)) == read(f"t,dose,helped\n{ROWS}")


def test_questions_above_nothing_but_labels_are_seen_in_a_workbook_too(read):
    answers = {"q1": ["yes", "no"] * 5, "q2": ["a", "b"] * 5}
    questions = pd.DataFrame({"q1": ["Do you smoke?"], "q2": ["Which brand?"]})
    pd.concat([questions, pd.DataFrame(answers)]).to_excel("a.xlsx", index=False)
    assert read(Path("a.xlsx"), header_rows=int(advice(read, Path("a.xlsx"), r"--header-rows (\d)"))) == answers


@pytest.mark.parametrize("first", ["NA,NA,maybe", "-,-,yes", "1,unknown,maybe", ",,maybe"])
def test_a_first_row_with_gaps_is_data(read, first):
    assert len(read(f"t,dose,helped\n{first}\n{ROWS}", ["helped"])["helped"]) == 13
