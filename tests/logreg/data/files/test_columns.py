import numpy as np
import pyarrow as pa
import pytest

from logreg.data.files import column, delimited, open_data, scan


def lines(*cells, delimiter="\t"):
    return f"y{delimiter}x\n" + "".join(f"{i % 2}{delimiter}{cell}\n" for i, cell in enumerate(cells))


@pytest.fixture(autouse=True, params=["one block", "many blocks"])
def blocks(request):
    if request.param == "many blocks":
        request.getfixturevalue("small_blocks")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1"] * 50 + ["2.5"], [1] * 50 + [2.5]),
        ([""] * 50 + ["2"], [None] * 50 + [2]),
        (["1", "NA", "", " ", "?", "NaN", "#N/A", "+2", "1e3", " 4 "], [1, *[None] * 6, 2, 1000, 4]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1,234"] * 50 + ["2,5"], [1.234] * 50 + [2.5]),
        (["1,234", "950"] * 25 + ["2.5"], [1234, 950] * 25 + [2.5]),
        (["1.000", "1"] * 25 + ["1.234,5"], [1000, 1] * 25 + [1234.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1\u00a0234,5", "12 000", "1'000"], [1234.5, 12000, 1000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["TRUE", "false", "NA", "True"], [True, False, None, True]),
        (["None", "mild", "NA", "?", "-", "Na"], ["None", "mild", None, "?", "-", "Na"]),
        (["?"] * 50 + ["a"], ["?"] * 50 + ["a"]),
        ([""] * 50 + ["a"], [None] * 50 + ["a"]),
        (["007"] * 30 + ["a", "b", "c"] * 20, ["007"] * 30 + ["a", "b", "c"] * 20),
        (["yes ", "No", "Yes", "Yes", "No"], ["Yes", "No", "Yes", "Yes", "No"]),
        (["36 months", "60 months"], ["36 months", "60 months"]),
    ],
)
def test_the_whole_column_decides(read, cells, values):
    assert read(lines(*cells))["x"] == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1"] * 50 + ["12 kg"], "Column 'x' .* line 52 .* '12 kg'"),
        (["1", "12 kg"], "line 3 .* '12 kg'"),
        (["1.5"] * 5 + ["unknown"] * 8, "line [27] "),
        (["1", "-", "2"], "--missing -"),
        (["1", "None", "2"], "--missing None"),
        (["1", "10²", "2"], "'10²'"),
        ([f"${i}.50" for i in range(30)], r"line 2 .* '\$0.50'"),
        ([f"{i}%" for i in range(30)], "line 2 .* '0%'"),
        (["yes", "no"] * 20 + ["1"], "holds text, but line 42"),
        (["1,234", "950"], "'1,234', where ',' may be"),
        (["1.5"] * 50 + ["1,5"], "mixes decimal marks: line 2 .* line 52"),
        (["AA", "Aa", "aa"], "--keep-case"),
        (["EU", "NA", "AS"], "'NA' among codes"),
    ],
)
def test_what_is_doubtful_is_refused(read, cells, message):
    with pytest.raises(ValueError, match=message):
        read(lines(*cells))


def test_other_columns_show_the_decimal_mark(read):
    assert read("a;b\n1.200;2,5\n950;3\n", ["a"]) == {"a": [1200, 950]}
    assert read("a;b\n1.200;2.5\n950;3\n", ["a"]) == {"a": [1.2, 950]}
    assert read('a,b\n"1,200",2.5\n950,3\n', ["a"]) == {"a": [1200, 950]}
    with pytest.raises(ValueError, match="--decimal"):
        read("a;b\n1.200;2\n950;3\n")


def test_options_settle_doubts(read):
    assert read(lines("1,234", "950"), decimal=".")["x"] == [1234, 950]
    assert read(lines("1,234", "950"), decimal=",")["x"] == [1.234, 950]
    assert read(lines("1", "-999", "-", "-999.0", "NA"), missing=["-999", "-"])["x"] == [
        1,
        None,
        None,
        None,
        None,
    ]
    assert read(lines("EU", "NA", "AS"), missing="")["x"] == ["EU", "NA", "AS"]
    assert read(lines("AA", "Aa ", "aa"), keep_case=True)["x"] == ["AA", "Aa", "aa"]
    with pytest.raises(ValueError, match=r"decimal mark ',', but line 2 .* '1\.5'"):
        read(lines("1.5", "2"), decimal=",")


def test_declared_labels_may_mix_numbers_and_words(read):
    cells = ["01", "2"] * 30 + ["3+"]
    assert read(lines(*cells), labels=["x"])["x"] == cells
    assert read(lines("10", "2"), labels=["x"])["x"] == [10, 2]
    ids = ["90071992547409921", "90071992547409922"]
    assert read(lines(*ids), labels=["x"])["x"] == [*map(int, ids)]
    assert read(lines(*(text * 2 for text in ids)), labels=["x"])["x"] == [text * 2 for text in ids]
    assert read(lines(*ids), like={"x": [int(ids[0])]})["x"] == [*map(int, ids)]


def test_new_data_is_read_as_the_fit_was(read):
    like = {"g": ["1", "3+", "Yes"], "x": None}
    table = read("G,x\n1,5\n,\nYES ,\nnew,6\n", ["g", "x"], like=like)
    assert table == {"g": ["1", None, "Yes", "new"], "x": [5, None, None, 6]}
    assert read("g\nAa\naa\nNA\n", like={"g": ["Aa", "NA", "aa"]}) == {"g": ["Aa", "aa", "NA"]}
    assert read("day\n2024-06-01\nNA\n", like={"day": []}) == {"day": ["2024-06-01", None]}
    assert read("x\n1\n\n2\n", like={"x": None}) == {"x": [1, None, 2]}
    with pytest.raises(ValueError, match=r"line 2 .* 'high'"):
        read("g,x\n1,high\n", like=like)


def test_a_column_of_identifiers_is_refused_before_it_fills_the_memory(read, monkeypatch):
    monkeypatch.setattr(column, "MAX_LEVELS", 20)
    with pytest.raises(ValueError, match="'x' has a different value in every row"):
        read(lines(*(f"id{i}" for i in range(50))))


def test_batches_replay_from_the_disk_with_final_types_after_one_parse(write, monkeypatch):
    monkeypatch.setattr(scan, "MEMORY_BYTES", 200)
    parse, parsed = delimited.Delimited._parse, []
    monkeypatch.setattr(delimited.Delimited, "_parse", lambda *a: parsed.append(a[2]) or parse(*a))
    x, g = [*range(99), 0.5], ["m", "z"] * 49 + ["m", "a"]
    with open_data(write("x,g\n" + "".join(f"{a},{b}\n" for a, b in zip(x, g, strict=True)))) as source:
        rows = source.scan()
        assert (rows.n_rows, rows.levels) == (100, {"g": ["a", "m", "z"]})
        for _ in range(2):
            batches = list(rows.batches())
            assert all(batch["g"].dictionary.to_pylist() == ["a", "m", "z"] for batch in batches)
            assert pa.Table.from_batches(batches).to_pydict() == {"x": x, "g": g}
    assert len(parsed) == len(set(parsed))


@pytest.mark.parametrize("mark", ".,")
def test_every_digit_is_kept(read, mark):
    values = (np.random.default_rng(0).normal(size=200) * np.logspace(-100, 100, 200)).tolist()
    assert read(lines(*(repr(value).replace(".", mark) for value in values)))["x"] == values


@pytest.mark.parametrize(
    "labels",
    [
        ["AA", "Aa", "aa", "unknown"],
        ["Rr", "rr", "Tt", "tt"],
        ["A/a", "a/a", "B/b"],
        ["AaBb", "aabb", "Aabb", "wild"],
        ["AB", "Ab", "aB", "ab", "other"],
        ["a1Xk", "A1xK", "b2Xk"],
    ],
)
def test_genotypes_and_codes_keep_their_case(read, labels):
    assert read(lines(*labels, *labels))["x"] == labels * 2
    assert read(lines(*labels), like={"x": labels[1:]})["x"] == labels


def test_words_beside_genotypes_are_still_one_label(read):
    cells = ["Aa", "aa ", "PhD", "PhD", "phd", "No", "No", "NO"]
    assert read(lines(*cells))["x"] == ["Aa", "aa", "PhD", "PhD", "PhD", "No", "No", "No"]
