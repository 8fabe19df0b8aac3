"""A search for alpha on a large file, and folds on a cluster, give what they do in memory."""

from numpy.testing import assert_allclose

import logreg
from logreg.data.folds import Folds
from logreg.inference.sums import total_weight
from logreg.model.model import fit_of

OPTIONS = {"alpha": "cv", "l1_ratio": 1, "standardize": True, "folds": 2, "weights": "w"}


def test_a_large_file_with_clusters(table, small_limits, assert_same, tmp_path):
    table.to_parquet(tmp_path / "table.parquet", row_group_size=1000)
    sources = tmp_path / "table.parquet", table
    model, whole = (logreg.fit("y ~ x1 + gappy + g", data, cluster="firm", **OPTIONS) for data in sources)
    assert_same(model, whole)
    assert_allclose(model.cv, whole.cv, rtol=1e-5)


def test_folds_on_a_cluster(table, client, partitioned):
    sums = []
    for data in (partitioned(table), table):
        training = fit_of(logreg.fit("y ~ 1", data, sampling_weights="survey")).training
        held_out = Folds(training.rows, training.family, 2, 0, False).parts(1)[1]
        sums.append(held_out.reduce(total_weight))
    assert_allclose(*sums, rtol=1e-12)
