"""What a term means where values are missing, labelled, weighted or in single precision."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logreg
from logreg.data.formula import Formula, read_coding, read_frame, without_empty_rows, write_coding
from tests.logreg.data.formula.building import build

NA = np.nan
GAPPY = pd.DataFrame(
    {"y": [0, 1, 0, 1], "v": [1, NA, 4, NA], "on": [1, 1, 0, 0], "g": ["no", None, "yes", "no"]}
).assign(c=lambda t: t.g.astype("category"))
OWN = {
    "np": np,
    "pd": pd,
    "filled": lambda v: v.fillna(7),
    "high": lambda v: v > 2,
    "chosen": lambda v: np.where(v > 2, 5, 6),
    "patched": lambda v: np.where(np.isnan(v), 0, v),
}


def per_row(coding, table):
    design = coding.encode(table)
    values = np.full(len(design.rows), NA)
    values[design.rows] = design.matrix.toarray()[:, -1]
    return values


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("v.fillna(0)", [1, 0, 4, 0]),
        ("ifelse(on == 1, v, 0)", [1, NA, 0, 0]),
        ("ifelse(is.na(v), median(v), v)", [1, 2.5, 4, 2.5]),
        ("I(v > 2 | on)", [1, 1, 1, NA]),
        ("I(v > 0 & on)", [1, NA, 0, 0]),
        ("I(v %in% 4)", [0, 0, 1, 0]),
        ("pd.notna(v)", [1, 0, 1, 0]),
        ("I(g == 'yes')", [0, NA, 1, 0]),
        ("c.fillna('zero')", [0, 1, 0, 0]),
        ("c.cat.codes", [0, NA, 1, 0]),
        ("cut(on, c(0, 1), labels=FALSE)", [1, 1, NA, NA]),
        ("ifelse(on, cut(v, 2, labels=FALSE), 7)", [1, NA, 7, 7]),
        ("filled(v)", [1, 7, 4, 7]),
        ("patched(v)", [1, 0, 4, 0]),
        ("high(v)", [0, NA, 1, NA]),
        ("chosen(v)", [6, NA, 5, NA]),
        ("v.astype(int)", [1, NA, 4, NA]),
        ("g.str.startswith('y')", [0, NA, 1, 0]),
        ("c.str.startswith('y')", [0, NA, 1, 0]),
        ("g.map({'no': 3})", [3, NA, NA, 3]),
    ],
)
def test_a_row_is_dropped_when_the_term_is_missing(encode, term, expected):
    coding, design, _ = encode(f"y ~ {term}", GAPPY, scope=OWN)
    assert_array_equal(design.rows, np.isfinite(expected))
    assert sum(coding.missing.values()) == np.isnan(expected).sum()
    assert_array_equal(per_row(coding, GAPPY), expected)
    assert_array_equal([per_row(coding, GAPPY[at : at + 1])[0] for at in range(4)], expected)


def test_a_filled_column_may_be_empty_in_new_data(encode):
    coding, _, _ = encode("y ~ g.fillna('none') + ifelse(is.na(v), 3, v)", GAPPY)
    for gap in (None, NA):
        assert_array_equal(coding.encode({"g": [gap], "v": [gap]}).matrix.toarray(), [[1, 0, 3]])


def test_empty_text_is_missing(encode):
    coding, design, _ = encode("y ~ g", {"y": ["a", "b", "", "a", "b"], "g": ["u", "v", "u", " ", "u"]})
    assert (coding.outcome.levels, coding.missing) == (("a", "b"), {"y": 1, "g": 1})
    assert_array_equal(design.rows, [1, 1, 0, 0, 1])


@pytest.mark.parametrize("fitted", [int, str, "category"])
@pytest.mark.parametrize("term", ["k == 2", "k == '2'", "k %in% 2:2", "!(2 != k)"])
def test_a_number_equals_the_label_that_is_written_alike(encode, table, term, fitted):
    coding, _, matrix = encode(f"y ~ I({term})", table.astype({"k": fitted}))
    assert_array_equal(matrix[:, 0], table.k == 2)
    for new in ([2, 3], [2.0, 3.0], *([["2", "3"]] if fitted is not int else [])):
        assert_array_equal(per_row(coding, {"k": new}), [1, 0])


@pytest.mark.parametrize("term", ["a == 'P'", "a != ' p'", "a %in% c('p', 's')", "a == 1", "k == 'two'", "flag == 'y'"])
def test_a_label_that_the_column_never_holds_is_refused(encode, table, term):
    with pytest.raises(ValueError, match=r"no row has the label|never"):
        encode(f"y ~ I({term})", table)


@pytest.mark.parametrize("term", ["I(a == 'p')", "as.numeric(a)", "interaction(a, b)", "factor(a, c('p', 'q'))"])
def test_a_label_that_the_fit_never_saw_is_refused(encode, table, term):
    with pytest.raises(ValueError, match="' p'"):
        encode(f"y ~ {term}", table)[0].encode({"a": [" p"], "b": ["u"]})


@pytest.mark.parametrize(
    ("term", "expected"),
    [("a.cat.codes", [3, 0]), ("as.numeric(a)", [4, 1]), ("as.numeric(factor(a))", [3, 1]), ("I(a > 'p')", [1, 0])],
)
def test_codes_and_order_are_those_of_the_fit(encode, table, term, expected):
    coding, _, _ = encode(f"y ~ {term}", table.assign(a=pd.Categorical(table.a, ["r", "unused", "p", "q"], True)))
    for new in (["q", "r"], pd.Categorical(["q", "r"], ordered=True)):
        assert_array_equal(per_row(read_coding(write_coding(coding)), {"a": new}), expected)


def test_a_factor_of_logical_values_has_false_first(encode):
    table = {"y": [0, 1, 0], "on": [True, None, False]}
    assert_array_equal(encode("y ~ factor(on).cat.codes", table)[2], [[1], [0]])


def test_a_users_function_gets_the_categories_of_the_fit(encode, table):
    coding, _, _ = encode("y ~ own(a)", table.astype({"a": "category"}), scope={"own": lambda a: a.cat.codes})
    assert_array_equal(per_row(coding, {"a": pd.Categorical(["r"])}), [2])


def test_a_number_that_could_be_a_label_or_a_position_is_refused(encode, table):
    table["k"] += 1
    with pytest.raises(ValueError, match=r"'2' in quotes.*'3' for level number 2"):
        encode("y ~ relevel(factor(k), ref=2)", table)
    with pytest.raises(ValueError, match=r"as\.character\(f\)\) for the labels.*codes \+ 1\) for the positions"):
        encode("y ~ as.numeric(factor(k))", table)
    assert_array_equal(encode("y ~ as.numeric(as.character(factor(k)))", table)[2][:, 0], table.k)
    assert_array_equal(encode("y ~ I(factor(k).cat.codes + 1)", table)[2][:, 0], table.k - 1)
    for ref, level in (("'2'", 2), ("1", 2), ("4", 4)):
        assert list(encode(f"y ~ relevel(factor(k), ref={ref})", table)[0].references.values()) == [level]


@pytest.mark.parametrize(
    "term",
    [
        *("I(v >= 5.7)", "I(5.7 == v)", "I(v %in% c(5.7, 5.6))", "C(v)", "cut(v, c(5, 5.6, 5.7, 6))", "floor(v * 10)"),
        *("I(v - 5.7 >= 0)", "I(log(v) > median(log(v)))", "I(v.fillna(0) < 5.7)", "C(v, Treatment(5.7))"),
    ],
)
def test_float32_means_the_decimals_that_were_typed(encode, term):
    wide = pd.DataFrame({"y": [0, 1] * 5, "v": [5.5, 5.6, 5.7, 5.8, 5.7] * 2})
    narrow = wide.astype({"v": "float32"})
    plain, _, expected = encode(f"y ~ {term}", wide)
    for fitted in (narrow, pa.Table.from_pandas(narrow)):
        coding, _, matrix = encode(f"y ~ {term}", fitted)
        assert coding.names == plain.names
        for found in (matrix, coding.encode(wide).matrix.toarray(), plain.encode(narrow).matrix.toarray()):
            assert_array_equal(found, expected)


@pytest.mark.parametrize("argument", ["weights", "trials"])
def test_counts_enter_the_constants_as_rows_written_out(encode, table, argument):
    text = "y ~ ns(z, df=4) + bs(x, df=5) + poly(z, 3):a + scale(x) + I(z / sd(z) - mean(x)) + cut(x, 3)"
    text += " + I(z > quantile(z, 0.3)) + cr(z, df=3, constraints='center')"
    counts = np.random.default_rng(1).integers(0, 5, len(table))
    table = table.assign(y=0, a=np.where(counts, table.a, "weightless"), x=np.where(counts, table.x, 99))
    formula = Formula.parse(text, list(table))
    frame = without_empty_rows(read_frame(table, formula.columns), formula, {argument: counts})
    coding, design = build(formula, frame)
    written, _, matrix = encode(text, table.loc[table.index.repeat(counts)])
    assert_allclose(np.repeat(design.matrix.toarray(), counts[counts > 0], axis=0), matrix, atol=1e-12)
    assert coding.variables["a"] == written.variables["a"]
    assert coding.variables["x"].typical == pytest.approx(written.variables["x"].typical)


def test_marginal_effects_where_a_term_fills_gaps(table):
    table["v"] = table.x.mask(table.k == 1)
    model = logreg.fit("y ~ v.fillna(0) + ifelse(k == 1, 'none', a)", table)
    p = model.predict_proba(table)[:, 1]
    slope = model.marginal_effects(variables=["v"])["effect"].iloc[0]
    assert slope == pytest.approx(model.coef[1] * np.mean(p * (1 - p) * table.v.notna()), rel=1e-6)


@pytest.mark.parametrize(
    ("spellings", "names", "rows"),
    [
        (["sum", "Sum", "contr.sum(3)", "'contr.sum'"], ["S.p", "S.q"], [[1, 0], [0, 1], [-1, -1]]),
        (["helmert", "Helmert()", "contr=contr.helmert"], ["H.q", "H.r"], [[-1, -1], [1, -1], [0, 2]]),
        (["poly", "Poly", "contr.poly"], [".L", ".Q"], np.array([[-1, 1], [0, -2], [1, 1]]) / np.sqrt([2, 6])),
    ],
)
def test_contrasts(encode, table, spellings, names, rows):
    for spelling in spellings:
        coding, _, _ = encode(f"y ~ C(a, {spelling})", table)
        assert ([name.rpartition("[")[2][:-1] for name in coding.names], coding.references) == (names, {})
        assert_allclose(coding.encode({"a": list("pqr")}).matrix.toarray(), rows, atol=1e-15)


@pytest.mark.parametrize(
    ("right", "count"), [("a * b + x", 11), ("0 + a + b", 5), ("C(a, sum) * C(b, poly)", 11), ("b / a + a:x", 2)]
)
def test_the_indicators_of_levels_are_combinations_of_the_columns(encode, table, right, count):
    coding, _, matrix = encode(f"y ~ {right}", table)
    labels, combinations = coding.level_indicators()
    assert len(labels) == count
    for label, found in zip(labels, combinations @ np.c_[np.full(len(table), coding.intercept), matrix].T, strict=True):
        levels = [piece[-2] for piece in label.split(":")]
        assert_allclose(found, np.prod([(table.a == k) | (table.b == k) for k in levels], axis=0), atol=1e-14)


def test_arrow_dictionaries(encode):
    def column(*chunks):
        arrays = (pa.DictionaryArray.from_arrays([0, 1, 2], labels, ordered=True) for labels in chunks)
        return pa.table({"y": pa.chunked_array(arrays)})

    coding, _, _ = encode("y ~ 1", column(["low", None, "high"], ["low", "mid", "high"]))
    assert (coding.outcome.levels, coding.outcome.ordered, coding.missing) == (("low", "mid", "high"), True, {"y": 1})
    assert not encode("y ~ 1", column(["a", "b", "c"], ["c", "b", "a"]))[0].outcome.ordered
    assert encode("y ~ 1", column([1.5, NA, 2.5]))[0].missing == {"y": 1}


def test_long_ids_stay_exact(encode):
    ids = [10**17, 10**17 + 1, None, 10**17 + 2]
    decimals = [one and Decimal(one) for one in ids]
    tables = [pd.DataFrame({"k": pd.Series(values, dtype=object)}) for values in (ids, decimals)]
    for table in (*tables, pa.table({"k": decimals}), pl.DataFrame({"k": ids})):
        assert encode("C(k) ~ 1", table)[0].outcome.levels == (ids[0], ids[1], ids[3])


def test_names_may_be_numpy_strings(encode, table):
    names = np.array(["y", "x", "a", "k"])
    coding, _, _ = encode("y ~ .", {name: table[name] for name in names}, extra=[names[3]], reference={names[2]: "q"})
    assert coding.names == ["x", "a[T.p]", "a[T.r]"]
    assert {type(name) for name in coding.variables} == {str}


def test_a_file_gives_the_model_of_the_frame(table, tmp_path):
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(table.index * 3, "D")
    table.rename(columns=str.upper).to_csv(tmp_path / "capitals.csv", index=False)
    text = "y ~ log(z) + I(day > '2024-06-01') + I(day.dt.month) + I(ordered(a, c('q', 'r', 'p')) > 'q') + b"
    options = {"weights": "k", "reference": {"b": "v"}}
    model, expected = logreg.fit(text, tmp_path / "capitals.csv", **options), logreg.fit(text, table, **options)
    assert list(model.names) == list(expected.names)
    assert_allclose(model.coef, expected.coef, rtol=1e-9)
    table["day"] += pd.Timedelta(1, "D")
    table.to_csv(tmp_path / "later.csv", index=False)
    for fitted in (model, expected):
        for new in (table, tmp_path / "later.csv"):
            assert_allclose(fitted.predict_proba(new), expected.predict_proba(table), rtol=1e-8)


def test_names_that_differ_only_in_case_stay_apart():
    assert Formula.parse("y ~ x + X", ["Y", "X", "x"], any_case=True).columns == ("y", "X", "x")
    with pytest.raises(ValueError, match="no column 'age'"):
        Formula.parse("y ~ age", ["y", "Age", "AGE"], any_case=True)
