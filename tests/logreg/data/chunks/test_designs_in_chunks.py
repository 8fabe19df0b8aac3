"""Strata, subsets and several ways of clustering give in chunks what they give in memory."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from numpy.testing import assert_allclose

import logreg
from logreg.model.model import fit_of

DESIGNS = [
    {"sampling_weights": "survey"},
    {"sampling_weights": "w", "sampling_strata": "g"},
    {"sampling_weights": "w", "sampling_strata": "g", "cluster": "firm", "subset": "late", "link": "probit"},
    {"sampling_weights": "survey", "cluster": "block", "subset": "late"},
    {"cluster": ["firm", "block"], "weights": "w"},
    {"cluster": ["firm", "block", "tries"], "subset": "late"},
]


@pytest.fixture
def rows(table, small_limits, monkeypatch):
    """Whole chunks are outside the subset, with clusters that no other has. Few scores are held at a time."""
    monkeypatch.setattr("logreg.inference.scores._MOST_SCORES", 2000)
    return table.assign(block=table.index // 100, late=table.index > 900)


def assert_same(model, expected):
    assert fit_of(model).training.used is None
    assert_allclose(model.table(), expected.table(), rtol=1e-6)
    assert (fit_of(model).errors_label, model.n_obs) == (fit_of(expected).errors_label, expected.n_obs)


@pytest.mark.parametrize("options", [*DESIGNS, DESIGNS[2] | {"subset": "x2 > mean(x2) & g != 'a'"}])
def test_a_file_and_a_dask_frame(rows, options, tmp_path):
    expected = logreg.fit("y ~ x1 + gappy", rows, **options)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for data in (tmp_path / "rows.csv", dd.from_pandas(rows, npartitions=5)):
        assert_same(logreg.fit("y ~ x1 + gappy", data, **options), expected)


@pytest.mark.parametrize("options", DESIGNS)
def test_a_dask_array(rows, options):
    vectors = {name: value if name == "link" else rows[value].to_numpy() for name, value in options.items()}
    X = np.array(rows[["x1", "x2"]])
    assert_same(logreg.fit(da.from_array(X, (700, 2)), rows.y, **vectors), logreg.fit(X, rows.y, **vectors))


def test_on_a_cluster(rows, client):
    options = DESIGNS[2] | {"subset": "x2 > 1"}
    model = logreg.fit("y ~ x1", dd.from_pandas(rows, npartitions=2), **options)
    assert_same(model, logreg.fit("y ~ x1", rows, **options))


def test_too_many_combinations_are_refused(rows, monkeypatch):
    monkeypatch.setattr("logreg.inference.scores.MOST_COMBINATIONS", 500)
    with pytest.raises(ValueError, match="up to 500 combinations"):
        logreg.fit("y ~ x1", dd.from_pandas(rows, npartitions=3), cluster=["firm", "block"])
