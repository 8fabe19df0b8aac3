import os
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_svmlight_file

from logreg import LogisticRegression

CASES = {
    "seed": st.integers(0, 10**6),
    "shape": st.sampled_from([(200, 1), (150, 12), (40, 90), (3000, 30)]),
    "classes": st.integers(2, 4),
    "alpha": st.sampled_from([0.05, 1.0, 20.0]),
    "l1_ratio": st.sampled_from([0.0, 0.3, 1.0]),
}


def objective(X, y, intercept, coef, alpha, l1_ratio):
    coef = np.ravel(coef)
    loss = np.logaddexp(0, -np.where(y > 0, 1, -1) * (X @ coef + intercept)).sum()
    return loss + alpha * (l1_ratio * np.abs(coef).sum() + (1 - l1_ratio) * (coef @ coef) / 2)


@given(**CASES, layout=st.sampled_from([np.array, np.asfortranarray, sparse.csr_array]), bounded=st.booleans())
def test_optimality_conditions(problem, violation, seed, shape, classes, alpha, l1_ratio, layout, bounded):
    X, y = problem(*shape, classes, seed, density=0.5)
    random = np.random.default_rng(seed)
    weight, factor = random.uniform(0.1, 3, len(y)), random.uniform(0.5, 2, shape[1])
    factor[0] *= len(y) > 100
    bounds = (random.choice([-np.inf, -0.1, 0], shape[1]), 0.4) if bounded else (-np.inf, np.inf)
    model = LogisticRegression(alpha=alpha, l1_ratio=l1_ratio, penalty_factor=factor, bounds=bounds)
    model.fit(layout(X), y, weight)
    assert np.all((bounds[0] <= model.coef_) & (model.coef_ <= bounds[1]))
    assert violation(X, y, model.intercept_, model.coef_, alpha, l1_ratio, weight, factor, bounds) < 1e-5


@given(**CASES)
def test_dense_and_sparse_give_the_same_fit(problem, seed, shape, classes, alpha, l1_ratio):
    X, y = problem(*shape, classes, seed, density=0.3)
    models = [LogisticRegression(alpha=alpha, l1_ratio=l1_ratio).fit(each, y) for each in (X, sparse.csr_array(X))]
    assert_allclose(models[0].predict_proba(X), models[1].predict_proba(X), atol=1e-4)


def with_duplicates_out_of_order(X):
    half = sparse.csr_matrix(np.hstack([X, X])[:, ::-1] / 2)
    return sparse.csr_matrix((half.data, X.shape[1] - 1 - half.indices % X.shape[1], half.indptr), X.shape)


def with_long_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


FORMATS = [
    getattr(sparse, f"{name}_{kind}")
    for name in ("csr", "csc", "coo", "lil", "dok", "bsr")
    for kind in ("array", "matrix")
]


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize(
    "build",
    [
        *FORMATS,
        with_duplicates_out_of_order,
        with_long_indices,
        lambda X: sparse.csr_array(X, dtype=np.int8),
        lambda X: sparse.csc_array(X, dtype=np.float32),
    ],
)
def test_every_sparse_format_works_and_is_left_alone(problem, build, l1_ratio):
    X, y = problem(p=8, classes=3, density=0.4)
    X = np.round(X * 2)
    given = build(X)
    stored = {name: np.copy(getattr(given, name)) for name in ("data", "indices") if given.format == "csr"}
    model = LogisticRegression(l1_ratio=l1_ratio).fit(given, y)
    expected = LogisticRegression(l1_ratio=l1_ratio).fit(X, y).predict_proba(X)
    assert_allclose(model.predict_proba(given), expected, atol=1e-6)
    for name, before in stored.items():
        assert_array_equal(getattr(given, name), before)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_elastic_net_is_scikit_learns(problem, classes):
    X, y = problem(classes=classes, p=10)
    options = {"C": 0.05, "l1_ratio": 0.8}
    theirs = linear_model.LogisticRegression(solver="saga", tol=1e-10, max_iter=10**4, **options).fit(X, y)
    ours = LogisticRegression(**options).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert 0 < np.count_nonzero(ours.coef_) < ours.coef_.size


def test_a_factor_of_zero_leaves_a_column_unpenalised(problem):
    X, y = problem()
    model = LogisticRegression(alpha=1e4, l1_ratio=1, penalty_factor=[1, 0, 1, 1, 0]).fit(X, y)
    assert not model.coef_[0, [0, 2, 3]].any()
    assert_allclose(model.coef_[:, [1, 4]], LogisticRegression(alpha=0).fit(X[:, [1, 4]], y).coef_, atol=1e-6)


def test_bounds_make_separated_data_finite():
    model = LogisticRegression(alpha=0, bounds=(None, 2)).fit([[1], [2], [3], [4]], [0, 0, 1, 1])
    assert model.coef_[0, 0] == 2
    assert model.intercept_[0] == pytest.approx(-5)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_million_sparse_columns_need_little_memory(violation, l1_ratio):
    random = np.random.default_rng(0)
    n, p = 2000, 1_000_000
    X = sparse.csr_array((np.ones(20 * n), (np.arange(n).repeat(20), random.zipf(1.2, 20 * n) % p)), (n, p))
    y = (X @ random.normal(size=p) > 0).astype(int)
    tracemalloc.start()
    model = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * 8 * p
    assert violation(X, y, model.intercept_, model.coef_, 1.0, l1_ratio) < 1e-5


@pytest.fixture(params=["heart_scale", "a1a"])
def libsvm(request, data):
    X, y = load_svmlight_file(data / request.param)
    return sparse.csr_matrix(X.toarray()), y


@pytest.mark.parametrize("alpha", [0.1, 1, 10])
@pytest.mark.parametrize(("l1_ratio", "solver"), [(0, 0), (1, 6)])
def test_objectives_match_liblinear(libsvm, alpha, l1_ratio, solver):
    liblinear = pytest.importorskip("liblinear.liblinearutil")
    X, y = libsvm
    w, b = liblinear.train(y, X, f"-s {solver} -c {1 / alpha} -e 1e-8 -B 1 -R -q").get_decfun()
    ours = LogisticRegression(alpha=alpha, l1_ratio=l1_ratio).fit(X, y)
    reached = objective(X, y, ours.intercept_, ours.coef_, alpha, l1_ratio)
    assert reached == pytest.approx(objective(X, y, b, w, alpha, l1_ratio), rel=1e-6 if l1_ratio else 1e-8)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_objectives_match_the_liblinear_inside_scikit_learn(libsvm, l1_ratio):
    """That copy needs no compiler to install, but it would penalise an intercept."""
    (X, y), same = libsvm, {"C": 1.0, "l1_ratio": l1_ratio, "fit_intercept": False}
    theirs = linear_model.LogisticRegression(solver="liblinear", tol=1e-8, max_iter=1000, random_state=0, **same)
    reached = [objective(X, y, 0.0, each.fit(X, y).coef_, 1, l1_ratio) for each in (LogisticRegression(**same), theirs)]
    assert reached[0] == pytest.approx(reached[1], rel=1e-8)


SKGLM_FITS = """
import pickle, sys, skglm
X, y, penalties = pickle.load(sys.stdin.buffer)
fits = [skglm.SparseLogisticRegression(a / len(y), r, tol=1e-7, max_iter=200).fit(X, y) for a, r in penalties]
pickle.dump([(fit.intercept_, fit.coef_) for fit in fits], sys.stdout.buffer)
"""


def test_objectives_match_skglm(libsvm):
    (X, y), penalties = libsvm, [(1, 1), (10, 1), (3, 0.5)]
    # Uncompiled, in a process of its own: compiling skglm takes far longer than these fits.
    output = subprocess.check_output(
        [sys.executable, "-c", SKGLM_FITS],
        input=pickle.dumps((X.toarray(), y, penalties)),
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    for (alpha, l1_ratio), theirs in zip(penalties, pickle.loads(output), strict=True):
        ours = LogisticRegression(alpha=alpha, l1_ratio=l1_ratio).fit(X, y)
        reached = objective(X, y, ours.intercept_, ours.coef_, alpha, l1_ratio)
        assert reached == pytest.approx(objective(X, y, *theirs, alpha, l1_ratio), rel=1e-6)
