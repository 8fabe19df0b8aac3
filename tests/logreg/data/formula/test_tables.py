import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

TEXT = "y ~ a * x + C(k) + flag + log(z)"


def in_two_chunks(table):
    halves = [pa.Table.from_pandas(half, preserve_index=False) for half in (table[:50], table[50:])]
    return pa.concat_tables(half.set_column(4, "a", half["a"].dictionary_encode()) for half in halves)


KINDS = {
    "objects": lambda t: t.astype(object),
    "nullable": lambda t: t,
    "arrow-backed": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda t: t.astype({"a": "category", "k": "category"}),
    "polars": pl.from_pandas,
    "polars categorical": lambda t: pl.from_pandas(t).with_columns(pl.col("a").cast(pl.Categorical)),
    "polars lazy": lambda t: pl.from_pandas(t).lazy(),
    "arrow": pa.Table.from_pandas,
    "arrow dictionaries": in_two_chunks,
    "arrow batch": pa.RecordBatch.from_pandas,
    "dict": lambda t: {name: t[name].tolist() for name in t},
    "dict of polars": lambda t: pl.from_pandas(t).to_dict(),
    "dict of arrow": lambda t: {name: pa.array(t[name]) for name in t},
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_gives_the_same_design(encode, table, kind):
    holes = table.convert_dtypes()
    for row, name in enumerate(["y", "x", "k", "a", "flag", "b"]):
        holes.loc[[row, 9], name] = None
    complete = ~np.isin(np.arange(len(table)), [0, 1, 2, 3, 4, 9])
    plain, _, expected = encode(TEXT, table[complete])
    coding, design, matrix = encode(TEXT, KINDS[kind](holes))
    assert coding.names == plain.names
    assert_array_equal(matrix, expected)
    assert_array_equal(design.rows, complete)
    assert_array_equal(design.y, table.y[complete])
    assert coding.missing == design.missing == dict.fromkeys(["y", "x", "k", "a", "flag"], 2)


def test_extra_columns_drop_their_rows_and_travel_with_the_rest(encode, table):
    table.loc[3, "z"] = table.loc[5, "x"] = np.nan
    _, design, _ = encode("y ~ x", table, extra=["z", "a"])
    assert design.missing == {"x": 1, "z": 1}
    assert_array_equal(design.frame.values("z"), table.z.drop([3, 5]))
    assert_array_equal(design.frame.values("a"), table.a.drop([3, 5]))


@pytest.mark.skipif(pd.__version__ < "3", reason="older pandas would let an edit reach a shared column")
def test_numbers_are_not_copied(encode, table):
    assert np.shares_memory(encode("y ~ x", table)[1].frame.values("x"), table.x.to_numpy())


def test_text_sorts_as_in_r(encode):
    levels = ["_x", "10", "9", "a", "A", "á", "ab", "b", "B", "Zoo"]
    coding, _, _ = encode("y ~ g", {"y": [0, 1] * 10, "g": levels[::-1] * 2})
    assert list(coding.variables["g"].levels) == levels


def with_enum(table):
    return pl.from_pandas(table).with_columns(pl.col("a").cast(pl.String).cast(pl.Enum(list(table.a.cat.categories))))


def from_polars_1(table):
    """Its Arrow tables list an enum's order in a note, beside a dictionary that is not marked as ordered."""
    column = pa.array(table.a.tolist()).dictionary_encode()
    note = "".join(f"{len(level)};{level}" for level in table.a.cat.categories)
    field = pa.field("a", column.type, metadata={"_PL_ENUM_VALUES": note})
    return pa.table(table.drop(columns="a")).append_column(field, column)


WITH_ORDER = {
    "pandas": lambda t: t,
    "polars": with_enum,
    "arrow": pa.Table.from_pandas,
    "arrow batch": pa.RecordBatch.from_pandas,
    "arrow from polars": lambda t: with_enum(t).to_arrow(),
    "arrow from polars 1": from_polars_1,
    "dict of polars": lambda t: with_enum(t).to_dict(),
    "dict of arrow": lambda t: {name: pa.array(t[name]) for name in t},
}


@pytest.mark.parametrize("kind", WITH_ORDER)
def test_a_categorical_keeps_its_order_without_unused_levels(encode, table, kind):
    frame = WITH_ORDER[kind](table.assign(a=pd.Categorical(table.a, ["unused", "r", "p", "q"], ordered=True)))
    assert encode("y ~ a", frame)[0].names == ["a[T.p]", "a[T.q]"]
    outcome = encode("a ~ x", frame)[0].outcome
    assert (outcome.levels, outcome.ordered) == (("r", "p", "q"), True)
    assert not encode("a ~ x", table)[0].outcome.ordered


def test_an_unordered_categorical_keeps_its_reference_in_arrow(encode, table):
    frame = pa.Table.from_pandas(table.assign(a=pd.Categorical(table.a, ["r", "p", "q"])))
    assert encode("y ~ a", frame)[0].names == ["a[T.p]", "a[T.q]"]
    outcome = encode("a ~ x", frame)[0].outcome
    assert (outcome.levels, outcome.ordered) == (("r", "p", "q"), False)


@pytest.mark.parametrize("start", [10**17, 10**25])
@pytest.mark.parametrize("convert", [pa.table, pl.from_arrow, pa.Table.to_pandas])
def test_long_ids_stay_apart_as_decimals_with_places(encode, convert, start):
    ids = pa.array([*(Decimal(start + k) for k in (0, 1, 2, 1)), None], pa.decimal128(30, 2))
    coding, _, _ = encode("y ~ C(id)", convert(pa.table({"y": [0, 1, 0, 1, 0], "id": ids})))
    assert coding.names == [f"C(id)[T.{start + k}]" for k in (1, 2)]


def test_decimals_are_numbers(encode):
    columns = {"y": [0, 1], "price": [Decimal("1.25"), Decimal("2.50")]}
    for frame in (pd.DataFrame(columns), pa.table(columns)):
        assert_array_equal(encode("y ~ price", frame)[2], [[1.25], [2.5]])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_dates_need_a_stated_meaning(encode, table, convert):
    days = pd.Series(pd.to_datetime(["2020-03-01", "2021-06-01", "2023-01-01"] * 40))
    frame = convert(table.assign(day=days))
    with pytest.raises(ValueError, match=r"day holds datetime.*dt\.year"):
        encode("y ~ day", frame)
    _, _, matrix = encode("y ~ I(day.dt.year) + I(day > '2021-01-01') + C(day)", frame)
    assert_array_equal(matrix[:3], [[2020, 0, 0, 0], [2021, 1, 1, 0], [2023, 1, 0, 1]])


@pytest.mark.parametrize("written", ["%Y-%m-%d %H:%M:%S%z", "%Y-%m-%dT%H:%M:%S.%f%z", None])
def test_times_as_text_may_cross_into_summer_time(encode, written):
    times = pd.Series(pd.to_datetime(["2024-01-31 23:30", "2024-06-30 23:30", "2024-07-01 00:30"]))
    times = times.dt.tz_localize("America/New_York")
    text = "y ~ month(t) + hour(t) + I(t > '2024-07-01') + I(t > '2024-07-01 03:00Z')"
    for column in (times, times.dt.strftime(written) if written else times.astype(str)):
        matrix = encode(text, {"y": [0, 1, 0], "t": column})[2]
        assert_array_equal(matrix, [[1, 23, 0, 0], [6, 23, 0, 1], [7, 0, 1, 1]])


def test_dates_are_never_taken_for_their_ranks(encode):
    days = pd.Series(["2020-03-01", "2020-03-02", "2023-01-01"])
    for column in (days, pd.to_datetime(days)):
        with pytest.raises(ValueError, match="days since some start"):
            encode("y ~ as.numeric(day)", {"y": [0, 1, 0], "day": column})
        assert_array_equal(encode("y ~ as.numeric(factor(day))", {"y": [0, 1, 0], "day": column})[2], [[1], [2], [3]])
        assert encode("y ~ interaction(day, y)", {"y": [0, 1, 0], "day": column})[2].shape == (3, 2)


def test_a_comparison_with_empty_text_points_to_is_na(encode):
    with pytest.raises(ValueError, match=r"is\.na"):
        encode("y ~ I(cabin == '')", {"y": [0, 1, 0], "cabin": ["A", "", "B"]})


def test_tables_that_cannot_be_used(encode, table):
    slip = table.z.astype(str).mask(table.index == 7, "12 kg")
    cases = {
        "no rows": table[:0],
        "No rows are left.*120 in 'z'": table.assign(z=None),
        "2 columns named 'z'": pd.concat([table, table.z], axis=1),
        "z holds numbers, and also '12 kg'": table.assign(z=slip),
        "z has a different value in every row": table.assign(z=[f"name {i}" for i in table.index]),
        "z is inf in row 4 ": table.assign(z=table.z.mask(table.index == 4, np.inf)),
        "not ndarray": table.to_numpy(),
    }
    for message, frame in cases.items():
        with pytest.raises(ValueError, match=message):
            encode("y ~ z", frame)


def test_a_bad_value_is_placed_among_all_rows(encode, table):
    table.loc[2, "x"], table.loc[7, "z"] = np.nan, 0
    for term in ("log(z)", "scale(log(z))"):
        with pytest.raises(ValueError, match=r"log\(z\)\)? is -inf in row 7 .*z = 0"):
            encode(f"y ~ x + {term}", table)


def test_new_data_gets_the_coding_of_the_fit(encode, table):
    coding, _, matrix = encode("y ~ a * scale(x) + poly(z, 3) + bs(x, df=5) + C(k)", table)
    coding = pickle.loads(pickle.dumps(coding))
    new = table.drop(columns="y").iloc[:, ::-1].astype({"k": float})
    for rows in ([5], np.flatnonzero(table.a == "r"), []):
        assert_array_equal(coding.encode(new.iloc[rows]).matrix.toarray(), matrix[rows])
    assert_array_equal(coding.encode(new.iloc[5].to_dict()).matrix.toarray(), matrix[[5]])


def test_missing_values_in_new_data_stay_aligned(encode, table):
    coding, _, matrix = encode(TEXT, table)
    design = coding.encode(table[:3].assign(a=[table.a[0], None, table.a[2]]))
    assert_array_equal(design.rows, [True, False, True])
    assert_array_equal(design.matrix.toarray(), matrix[[0, 2]])
    design = coding.encode(table[:1].assign(x=None))
    assert_array_equal(design.rows, [False])
    assert design.matrix.shape == (0, matrix.shape[1])


def test_new_data_that_does_not_fit(encode, table):
    coding, _, _ = encode(TEXT, table)
    cases = {
        "a has the level 's' in row 1 ": table[:2].assign(a=["p", "s"]),
        "k has the level 7 in row 0 ": table.assign(k=7),
        "no column 'z'": table.drop(columns="z"),
        "numbers in 'x', but row 1 .*'12 kg'": table[:2].assign(x=["1", "12 kg"]),
    }
    for message, frame in cases.items():
        with pytest.raises(ValueError, match=message):
            coding.encode(frame)


def test_one_variable_can_be_changed_through_all_its_terms(encode, table):
    coding, design, _ = encode("y ~ a * x + I(x^2) + C(k)", table)
    changes = {"a": "r", "k": 2, "x": table.x.to_numpy() + 0.5}
    for name, value in changes.items():
        changed = coding.encode(design.frame.assign({name: value})).matrix.toarray()
        assert_array_equal(changed, coding.encode(table.assign(**{name: value})).matrix.toarray())


def test_a_grid_holds_the_other_variables_at_typical_values(encode, table):
    coding, _, _ = encode("y ~ x + z + C(k) + flag", table)
    k = table.k.mode()[0]
    expected = [[x, table.z.mean(), k == 2, k == 3, table.flag.mode()[0]] for x in (0, 1)]
    assert_allclose(coding.encode(coding.grid({"x": [0, 1]})).matrix.toarray(), expected)
    assert (coding.variables["z"].low, coding.variables["z"].high) == (table.z.min(), table.z.max())


def test_later_edits_do_not_reach_the_fit(encode, table):
    table["a"] = table.a.astype("category")
    _, design, before = encode("y ~ x + a", table)
    labels = design.frame.values("a")
    table.loc[:, "x"] = 99.0
    table.loc[:, "a"] = "p"
    assert_array_equal(design.matrix.toarray(), before)
    assert_array_equal(design.frame.values("a"), labels)
