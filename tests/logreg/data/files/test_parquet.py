"""A frame's Parquet file gives the frame's own model, or an error that asks for what the file has lost."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import logreg
from logreg.files import DataFile, open_data

ORDER = ["low", "mid", "high"]


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    k = np.digitize(2 * x + rng.logistic(size=300), [-1, 1])
    k[:3] = [1, 2, 0]
    grade = pd.Categorical.from_codes(k, ORDER, ordered=True)
    return pd.DataFrame({"x": x, "grade": grade, "half": np.where(k == 1, "a", "b"), "y": rng.integers(0, 2, 300)})


def in_parts(frame, *orders):
    (folder := Path("d")).mkdir()
    for i, order in enumerate(orders):
        part = frame[frame.grade.isin(order)]
        part.assign(grade=part.grade.cat.set_categories(order)).to_parquet(folder / f"{i}.parquet")


def as_polars(frame):
    return pl.from_pandas(frame.astype({"grade": str})).cast({"grade": pl.Enum(ORDER)})


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_parquet("d", row_group_size=2),
        lambda frame: frame.to_parquet("d", partition_cols=["half"]),
        lambda frame: as_polars(frame).write_parquet("d"),
        lambda frame: as_polars(frame).write_parquet("d", partition_by="half"),
        lambda frame: in_parts(frame, ["mid"], ORDER),
        lambda frame: in_parts(frame, ["mid", "high"], ["low", "mid"]),
    ],
)
def test_the_order_of_categories_is_kept(frame, save):
    save(frame)
    model = logreg.fit("grade ~ x", "d", family="ordinal")
    assert list(model.classes) == ORDER
    assert model.coef[list(model.names).index("x")] > 1


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_parquet("d", use_dictionary=False),
        lambda frame: frame.to_parquet("d", partition_cols=["grade"]),
        lambda frame: in_parts(frame, ["mid"], ["low", "high"]),
        lambda frame: in_parts(frame, ORDER, ORDER[::-1]),
    ],
)
def test_an_order_that_was_lost_is_asked_for(frame, save):
    save(frame)
    with pytest.raises(ValueError, match="classes="):
        logreg.fit("grade ~ x", "d", family="ordinal")
    assert list(logreg.fit("grade ~ x", "d", family="ordinal", classes=ORDER).classes) == ORDER


@pytest.mark.parametrize("values", [[1, 2, 10], [0.5, 2.0, 10.0]])
@pytest.mark.parametrize("ordered", [False, True])
def test_a_categorical_of_numbers_is_a_factor(frame, values, ordered):
    frame["c"] = pd.Categorical(np.resize([*values[::-1], np.nan], 300), values, ordered=ordered)
    frame.to_parquet("d")
    model, expected = logreg.fit("y ~ c", "d"), logreg.fit("y ~ c", frame)
    assert list(model.names) == list(expected.names)
    assert_allclose(model.predict_proba("d"), expected.predict_proba(frame))


def test_an_order_that_went_into_the_folders_names_is_asked_for(frame):
    frame["half"] = pd.Categorical(frame.half, ["b", "a"], ordered=True)
    frame.to_parquet("d", partition_cols=["half"])
    for formula in ("half ~ x", "y ~ half"):
        with pytest.raises(ValueError, match="does not hold one order"):
            logreg.fit(formula, "d")
    assert_allclose(logreg.fit("half ~ x", "d", classes=["b", "a"]).coef, logreg.fit("half ~ x", frame).coef)


@pytest.mark.parametrize("labels", [[2, 5, 10], ["1", "2", "x"], ["01", "02", "10"], [2, 5, None]])
def test_a_categorical_in_the_folders_names_is_a_factor(frame, labels):
    frame["site"] = pd.Categorical([labels[k] for k in frame.grade.cat.codes])
    frame.to_parquet("d", partition_cols=["site"])
    model, expected = logreg.fit("y ~ site", "d"), logreg.fit("y ~ site", frame)
    assert model.names == expected.names
    assert_allclose(model.coef, expected.coef)
    assert_allclose(np.sort(expected.predict_proba("d")[:, 1]), np.sort(expected.predict_proba(frame)[:, 1]))


def test_an_outcome_of_ordered_numbers_is_not_put_in_rising_order(frame):
    frame.assign(grade=frame.grade.cat.rename_categories([3, 2, 1])).to_parquet("d")
    with open_data("d") as source, pytest.raises(ValueError, match="classes="):
        source.scan(["grade"], outcomes=["grade"])


def test_labels_are_never_merged_or_taken_for_missing(frame):
    frame["g"] = np.resize(["AA", "Aa", "aa", "aa ", "NA", "true"], 300)
    frame.to_parquet("d")
    model, expected = logreg.fit("y ~ g", "d"), logreg.fit("y ~ g", frame)
    assert len(model.names) == 6
    assert_allclose(model.predict_proba("d"), expected.predict_proba(frame))
    assert logreg.fit("y ~ g", DataFile("d", missing={"g": "NA"})).n_obs == 250


@pytest.mark.parametrize("kind", [pa.int64(), pa.decimal128(38, 0), pa.decimal128(38, 9)])
def test_long_ids_stay_apart(frame, kind):
    ids = pa.array([Decimal(10**17 + i // 3) for i in range(300)]).cast(kind)
    pq.write_table(pa.table({"y": frame.y, "x": frame.x, "id": ids}), "d")
    expected = logreg.fit("y ~ x", frame, cluster=np.arange(300) // 3)
    assert_allclose(logreg.fit("y ~ x", "d", cluster="id").se, expected.se)


def test_float32_keeps_its_type_and_meets_its_missing_code(frame):
    pq.write_table(pa.table({"x": np.float32([5.7, -999.9])}), "d")
    with open_data(DataFile("d", missing=[-999.9])) as source:
        assert source.read()["x"].combine_chunks() == pa.array([5.7, None], pa.float32())


def test_a_null_in_a_dictionary_is_missing(frame, read, tmp_path):
    columns = {"g": pa.array(["b", None, "a"]), "x": pa.array([2.0, None, 1.0])}
    pq.write_table(pa.table({name: column.dictionary_encode() for name, column in columns.items()}), "d")
    assert read(tmp_path / "d") == {"g": ["b", None, "a"], "x": [2, None, 1]}


@pytest.mark.parametrize(("name", "kept"), [("__null_dask_index__", []), (None, []), ("id", ["id"])])
def test_an_index_is_never_the_last_column(frame, name, kept):
    frame.sort_values("x").rename_axis(name).to_parquet("d")
    with open_data("d") as source:
        assert source.names == [*kept, *frame]


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("opened", ["lake", "lake/table", "lake/table/half=a"])
def test_a_table_with_versions_is_refused(frame, write, log, opened):
    write("{}", f"lake/table/{log}")
    frame.to_parquet("lake/table", partition_cols=["half"])
    with pytest.raises(ValueError, match="replaced or deleted"):
        logreg.fit("y ~ x", opened)


@pytest.mark.parametrize("categories", [[10, 2, 5], [0.5, 0.25], [True, False]])
@pytest.mark.parametrize("formula", ["y ~ c", "y ~ C(c)", "c ~ x"])
def test_a_reference_that_the_file_has_lost_is_reported(frame, categories, formula):
    frame["c"] = pd.Categorical(np.resize(categories, 300), categories)
    frame.to_parquet("d")
    assert "does not hold the order of the categories of 'c'" in " ".join(
        str(logreg.fit(formula, "d").summary()).split()
    )
    if formula != "y ~ C(c)":
        first = {"classes": categories} if formula == "c ~ x" else {"reference": {"c": categories[0]}}
        model, expected = logreg.fit(formula, "d", **first), logreg.fit(formula, frame)
        assert model.names == expected.names
        assert_allclose(model.coef, expected.coef)
        assert_allclose(model.predict_proba("d"), expected.predict_proba(frame))


def test_an_outcome_of_ordered_booleans_is_not_turned_round(frame):
    frame.assign(y=pd.Categorical(frame.y == 1, [True, False], ordered=True)).to_parquet("d")
    with pytest.raises(ValueError, match="classes="):
        logreg.fit("y ~ x", "d")
