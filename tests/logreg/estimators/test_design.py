import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, linear_model
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import logreg
from logreg import Design, LogisticRegression

TERMS = "~ shop * z + ns(fill(age), df=3) + C(k, sum)"


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(300) < 0.2, np.nan, rng.uniform(20, 80, 300)),
            "shop": rng.choice(list("abcd"), 300),
            "z": rng.normal(size=300),
            "k": rng.integers(0, 3, 300),
        },
        index=np.arange(300)[::-1],
    )
    return X, (rng.random(300) < 0.3 + 0.4 * (X.shop == "a")).to_numpy()


def test_a_pipeline_is_the_fit_of_the_same_formula(data):
    X, y = data
    weight = np.arange(300) % 3
    model = logreg.fit(f"y {TERMS}", X.assign(y=y), weights=weight, reference={"shop": "c"})
    pipeline = make_pipeline(Design(TERMS, reference={"shop": "c"}), LogisticRegression(alpha=0))
    clone(pipeline).fit(X, y)
    pipeline.fit(X, y, design__sample_weight=weight, logisticregression__sample_weight=weight)
    assert pipeline[0].get_feature_names_out().tolist() == model.names[1:]
    assert_allclose(pipeline[1].coef_[0], model.coef[1:], atol=1e-7)
    pipeline = pickle.loads(pickle.dumps(pipeline))
    for new in (X, X[X.columns[::-1]], pl.from_pandas(X), X.to_dict("records"), X.to_numpy()):
        assert_allclose(pipeline.predict_proba(new), model.predict_proba(X), atol=1e-8)


def test_factors_are_sparse_unless_a_dense_result_is_asked_for(data):
    X, y = data
    matrix = Design(TERMS).fit_transform(X)
    assert matrix.format == "csr" and matrix.has_canonical_format
    linear_model.SGDClassifier(max_iter=1, tol=None).fit(matrix, y)  # it needs 32-bit indices
    assert_array_equal(Design(TERMS, sparse_output=False).fit_transform(X), matrix.toarray())
    assert isinstance(Design("z + C(k, sum)").fit_transform(X), np.ndarray)
    frame = clone(Design(TERMS).set_output(transform="pandas")).fit_transform(X)
    assert frame.index.equals(X.index)
    assert_array_equal(frame["shop[T.b]:z"], (X.shop == "b") * X.z)
    with config_context(transform_output="polars"):
        assert_array_equal(Design(TERMS).fit(X).transform(X).select(list(frame)), matrix.toarray())
    many = Design("~ C(g)").fit_transform({"g": np.arange(50_000)})
    assert (many.shape, many.nnz) == ((50_000, 49_999), 49_999)


def test_a_search_over_formulas_with_a_level_that_one_fold_alone_has(data):
    X, y = data
    X.iloc[0, 1] = "rare"
    pipeline = make_pipeline(Design(unseen="average"), LogisticRegression())
    grid = {"design__formula": ["~ z", "~ shop", "~ qcut(z, 9)"]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", error_score="raise").fit(X, y)
    assert search.best_params_ == {"design__formula": "~ shop"}


@pytest.mark.parametrize("sparse_output", [True, False])
def test_unseen_levels(data, sparse_output):
    X, _ = data
    design, new = Design("~ z + shop", sparse_output=sparse_output).fit(X), {"z": [1, 2], "shop": ["new", "b"]}
    with pytest.raises(ValueError, match="'new'"):
        design.transform(new)
    shares = X.shop.value_counts(normalize=True)
    for unseen, first in {"missing": [np.nan] * 4, "average": [1, *shares[["b", "c", "d"]]]}.items():
        found = design.set_params(unseen=unseen).transform(new)
        assert sparse.issparse(found) == sparse_output
        assert_allclose(sparse.csr_array(found).toarray(), [first, [2, 1, 0, 0]])


def test_an_outcome_is_not_read_and_arrays_have_names(data):
    X, y = data
    assert Design("y ~ .").fit(X[["z"]].assign(y=y)).get_feature_names_out().tolist() == ["z"]
    assert Design("y ~ z").fit(X).transform(X).shape == (300, 1)
    assert_array_equal(Design("~ x0:x1").fit_transform([[1, 2], [3, 4]]), [[2], [12]])
    both = make_column_transformer((Design("~ shop"), ["shop"]), ("passthrough", ["z"])).fit(X)
    assert both.get_feature_names_out()[0] == "design__shop[T.b]"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ age", r"\(age\).*fill\(\)"),
        ("~ z + offset(k)", "offset"),
        ("~ (1 | k)", "Random"),
        ("~ 1", "no term"),
        (3, "text"),
    ],
)
def test_what_cannot_be_columns_is_refused(data, formula, message):
    with pytest.raises(ValueError, match=message):
        Design(formula).fit_transform(data[0])


@pytest.mark.filterwarnings("ignore")
def test_check_estimator():
    results = estimator_checks.check_estimator(Design(), on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    for name in (
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "set_output_transform_pandas",
    ):
        getattr(estimator_checks, f"check_{name}")("Design", Design())


def test_an_estimator_fitted_on_a_frame_predicts_from_a_list_of_dicts():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["a", "b"])
    model = LogisticRegression().fit(X, X.a > 0)
    rows = X[["b", "a"]].assign(id="unused").to_dict("records")
    assert_allclose(model.predict_proba(rows), model.predict_proba(X), rtol=1e-14)
    with pytest.raises(ValueError, match="'b'"):
        model.predict([rows[0], {"a": 1.0}])
