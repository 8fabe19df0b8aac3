import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from logreg.data.files import DataFile, delimited, open_data

CLEAN = "y,size,kind\n1,2.5,café\n0,10,tea\n1,-0.25,tea\n0,7.75,café\n1,3,tea\n"
TABLE = {
    "y": [1, 0, 1, 0, 1],
    "size": [2.5, 10, -0.25, 7.75, 3],
    "kind": ["café", "tea", "tea", "café", "tea"],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
LINES = CLEAN.splitlines()

SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in EUROPEAN.split()),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "".join("".join(cell.rjust(9) for cell in line.split(",")) + "\n" for line in LINES),
    "space after comma": CLEAN.replace(",", ", "),
    "space before quote": CLEAN.replace(",tea", ', "tea"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no final newline": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": EUROPEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": EUROPEAN.encode("cp1252"),
    "title": "Study; wave 2\n\n" + CLEAN,
    "padded title": "Study,,\n,,\nExported,2024-01-01,\nRows,5,\n" + CLEAN,
    "group header": "Result,Inputs,\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "comments": "# made today\n" + CLEAN + "# the end\n",
    "empty rows": CLEAN.replace("\n0", "\n\n,,\n  \n0") + ",,\n\n",
    "rows of delimiters": CLEAN + ",,\n,,\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter below the header": LINES[0] + "\n" + ",\n".join(LINES[1:]) + ",\n",
    "unnamed index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(LINES)),
    "R's write.table": "".join(f'"{i}" ' * bool(i) + line.replace(",", " ") + "\n" for i, line in enumerate(LINES)),
    "spaces around names": CLEAN.replace("size", " size "),
    "case and spaces": CLEAN.replace("10,tea", "10,TEA "),
    "nul padding": CLEAN.replace("3,tea", "3,tea\0\0"),
    "decomposed accent": CLEAN.replace("5,café\n0", "5,cafe\u0301\n0"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "whole numbers with a point": CLEAN.replace("\n1,", "\n1.0,"),
}


@pytest.mark.parametrize("form", SAME)
def test_gives_the_clean_files_table(read, form):
    assert read(SAME[form]) == TABLE


@pytest.mark.parametrize("form", SAME)
def test_gives_it_in_small_blocks_too(read, small_blocks, form):
    assert read(SAME[form]) == TABLE


@pytest.mark.parametrize(
    ("content", "table"),
    [
        ("1,5;0\n2,25;1\n3,5;1\n", {"V1": [1.5, 2.25, 3.5], "V2": [0, 1, 1]}),
        ("NA,a\n2,b\n3,a\n4,b\n", {"V1": [None, 2, 3, 4], "V2": list("abab")}),
        ("a,x\nb,x\na,z\nb,z\n", {"V1": list("abab"), "V2": list("xxzz")}),
        ("g,y\na,x\nb,z\n", {"g": ["a", "b"], "y": ["x", "z"]}),
        ("0,1,2\n1.5,2.5,0\n3.5,1.5,1\n", {"0": [1.5, 3.5], "1": [2.5, 1.5], "2": [0, 1]}),
        ("0,1,2\n1,1,0\n2,0,1\n", {"V1": [0, 1, 2], "V2": [1, 1, 0], "V3": [2, 0, 1]}),
        ("y,2019,2020\n1,5,6\n0,7,8\n", {"y": [1, 0], "2019": [5, 7], "2020": [6, 8]}),
        ("x\n1\n", {"x": [1]}),
        ("a,,\nb,1,2\na,3,4\nb,5,6\n", {"V1": list("abab"), "V2": [None, 1, 3, 5], "V3": [None, 2, 4, 6]}),
        ("#,x\n1,5\n2,6\n", {"#": [1, 2], "x": [5, 6]}),
        ('y,g\n1,"a\\"b, c"\n0,"c"\n', {"y": [1, 0], "g": ['a"b, c', "c"]}),
        ('y,g\n1,5\'10"\n0,"a, b"\n', {"y": [1, 0], "g": ["5'10\"", "a, b"]}),
        ("y,g\n1,'t Hooft\n0,dogs'\n", {"y": [1, 0], "g": ["'t Hooft", "dogs'"]}),
    ],
)
def test_header_and_quoting(read, content, table):
    assert read(content) == table


def test_options_override_what_is_worked_out(read):
    assert read("7,8\n1,2\n", header=True) == {"7": [1], "8": [2]}
    assert read("a,b\nc,d\n", header=False) == {"V1": ["a", "c"], "V2": ["b", "d"]}
    assert read("1,2\n3,4\nx:y\n5:6\n", skip=2, delimiter=":") == {"x": [5], "y": [6]}
    assert read("g,y\nда,1\nнет,0\n".encode("cp1251"), encoding="cp1251")["g"] == ["да", "нет"]


BODY = "y,x,note\n" + "1,2.5,a\n0,3.5,b\n" * 30


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BODY + "1,2\n", "Line 62 .* 2 cell"),
        (BODY + "\n\n1,2,5,a\n0,1,a\n", "Line 64 .* 4 cell"),
        (BODY + '1,2,"a\n' + "0,1,b\n" * 5, "Line 62 .* opens a quote"),
        (BODY + '1,2,"a\n0,1,b\n0,1,"b\n', "Line 62 .* opens a quote"),
        (BODY + '1,2,"two\nlines"\n\n0,12 kg,b\n', "'x' .* line 65 .* '12 kg'"),
        (BODY + "y,x,note\n1,2,a\n", "'y' .* line 62"),
        ("y,x\n1,2,5\n0,3,25\n1,4,5\n", "2 column names, but the rows below it have 3"),
        ("y,x\n,kg\n1,2\n0,3\n1,4\n", "Line 2 .* 'kg'.* --header-rows 2"),
        ("y,x,x\n1,2,3\n", "2 columns named 'x'"),
        ("y,x\n", "no rows"),
        ("", "no data"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", "or text in a usual encoding"),
    ],
)
def test_faults_are_named_with_their_line(read, small_blocks, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, ["y", "x"])


def test_a_column_that_is_not_asked_for_blocks_nothing(read):
    assert read("y,x,z,z\n1,12 kg,1,2\n0,3,1,2\n1,4,1,2\n", ["y"]) == {"y": [1, 0, 1]}


def test_a_row_that_is_empty_only_in_the_columns_asked_for_stays(read):
    assert read("x,z\n1,2\n,3\n,\n4,5\n", ["x"]) == {"x": [1, None, 4]}


def test_an_accent_far_down_settles_the_encoding(read, small_blocks):
    assert read((BODY + "1,2,é\n").encode("cp1252"))["note"][-1] == "é"


def test_a_misspelt_column_gets_a_suggestion(read):
    with pytest.raises(ValueError, match=r"no column 'sise'\. Did you mean 'size'"):
        read(CLEAN, ["sise"])


def test_assumptions_are_noted(write):
    with open_data(write(("Title\n" + CLEAN.replace("10,tea", "10,Tea")).encode("cp1252"))) as source:
        source.read()
        notes = " ".join(source.notes)
    assert "Windows-1252" in notes
    assert "starts on line 2" in notes
    assert "'Tea' as 'tea'" in notes


@pytest.mark.parametrize("option", [{"delimiter": "ab"}, {"decimal": ";"}, {"encoding": "hex"}, {"skip": -1}])
def test_bad_options_are_refused(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        DataFile("data.csv", **option)


WORDS = st.sampled_from(["red", "two words", "a, b", 'say "hi"', "semi;colon", "ü", "line\nbreak", None])
ROWS = st.lists(st.tuples(st.integers(-999, 999), st.floats(-1e30, 1e30), WORDS), min_size=3, max_size=40)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(ROWS, st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-16"]))
def test_reads_back_what_the_csv_module_writes(read, small_blocks, rows, delimiter, ending, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=ending).writerows([("n", "x", "g"), *rows])
    n, x, g = map(list, zip(*rows, strict=True))
    table = read(text.getvalue().encode(encoding), decimal=".")
    assert table == {"n": n, "x": x, "g": [word and word.replace("\n", " ") for word in g]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("label", ["é", "€5", "£", "–", "½", "Größe"])
def test_one_letter_in_a_tiny_file_is_decoded(read, encoding, label):
    assert read(f"y,g\n1,tea\n0,{label}".encode(encoding)) == {"y": [1, 0], "g": ["tea", label]}


def test_a_stated_encoding_applies_to_bytes_that_look_like_ascii(read):
    assert read("y,g\n1,日本\n0,b\n".encode("iso2022_jp"), encoding="iso2022_jp")["g"] == ["日本", "b"]


def test_a_row_of_totals_is_refused_but_a_level_called_total_is_not(read):
    groups = "kind,dead,n\nNone,2,10\nPartial,4,12\n"
    assert read(groups + "Total,5,9\n")["n"] == [10, 12, 9]
    assert read(groups + "Summer,6,9\n")["dead"] == [2, 4, 6]
    assert read(groups + "Total,1,9\nTotal,7,9\n")["dead"] == [2, 4, 1, 7]
    with pytest.raises(ValueError, match=r"Line 5 .* totals"):
        read(groups + "\nTotal,6,22\n,,\n")


@pytest.mark.parametrize("blank_line", ["", "\n"])
def test_mysqls_null_is_missing_beside_its_escapes(read, blank_line):
    text = 'note,smoker,n\n"a 5\\" cut","N",\\N\n' + blank_line + '"dir\\\\",\\N,2\n\\N,"Y",3\n'
    assert read(text) == {"note": ['a 5" cut', "dir\\", None], "smoker": ["N", None, "Y"], "n": [None, 2, 3]}


@pytest.mark.parametrize("name", ["data.csv.gz", "data.xz", "data.bz2", "data.zst"])
def test_plain_text_under_an_archives_name_is_read(write, read, name):
    assert read(write(CLEAN, name)) == TABLE


@pytest.mark.parametrize("mark", ["#NULL!", "#DIV/0!", "#VALUE!", "."])
def test_a_statistics_programs_missing_value_is_missing_in_any_column(read, mark):
    assert read(f"g,x\nYes,1\n{mark},2\nNo,{mark}\n") == {"g": ["Yes", None, "No"], "x": [1, 2, None]}


def test_missing_codes_can_be_given_for_each_column(read):
    text = "smoke,age,g\n9,9,u\n1,99,9\n0,40,v\n"
    missing = {"Smoke": 9, "age": ["99"], "g": [9, "v"]}
    assert read(text, missing=missing) == {"smoke": [None, 1, 0], "age": [9, None, 40], "g": ["u", None, None]}


def test_names_match_in_any_case_unless_that_is_unclear(read):
    assert read("AGE,x,X\n1,2,3\n", ["age", "x"]) == {"age": [1], "x": [2]}
    with pytest.raises(ValueError, match="no column 'age'"):
        read("AGE,Age\n1,2\n", ["age"])


@pytest.mark.parametrize("blank", ["\n", "\r\n", " \t\n", ",,\n"])
def test_blank_lines_between_rows_need_no_slow_parser(read, monkeypatch, blank):
    monkeypatch.delattr(delimited.Delimited, "_is_row")
    assert read(CLEAN.replace("\n", "\n" + blank * 300)) == TABLE


def test_lines_keep_their_numbers_among_blank_ones(read):
    with pytest.raises(ValueError, match=r"line 2503 of .* has '12 kg'"):
        read("x,y\n" + "1,0\n\n \n,\n\n" * 500 + "\n12 kg,1\n")


def test_a_line_of_delimiters_inside_a_cell_stays(read):
    assert read('x,note\n1,"a\n\n,\nb"\n\n2,c\n') == {"x": [1, 2], "note": ["a , b", "c"]}


@pytest.mark.parametrize("count", [500, 300_000])
def test_the_table_is_found_below_any_number_of_blank_lines(read, count):
    assert read("\n" * count + CLEAN) == TABLE
