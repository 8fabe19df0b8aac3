"""SciPy lets these matrices be made, and following their indices would read or write other memory."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import logreg

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 6)) * (RNG.random((60, 6)) < 0.6)
Y = RNG.random(60) < 0.5


def put(place, value):
    def change(array):
        array[place] = value
        return array

    return change


def swapped(array):
    return array.astype(array.dtype.newbyteorder())


INDICES = [put(7, -1), put(7, 10**8), put(-1, 60), swapped, np.float64, np.int16, lambda a: a[:-1], lambda a: a[None]]
POINTERS = [put(0, 1), put(1, -5), put(2, 10**8), put(-1, 10**8), swapped, np.uint8, lambda a: a[:-1]]
DAMAGE = [
    *((kind, "indices", change) for kind in ("csr", "csc", "bsr") for change in INDICES),
    *((kind, "indptr", change) for kind in ("csr", "csc", "bsr") for change in POINTERS),
    *(("coo", "coords", lambda pair, change=change: (pair[0], change(pair[1]))) for change in INDICES),
    ("coo", "coords", lambda pair: (pair[0] + 1, pair[1])),
    *((kind, "data", lambda a: a[:-1]) for kind in ("csr", "csc", "bsr", "coo", "dia", "lil")),
    ("csr", "indices", lambda a: a + 1),
    ("bsr", "data", lambda a: np.ones((len(a), 7, 4))),
    ("dia", "offsets", swapped),
    ("lil", "data", put(3, [1.0] * 999)),
    ("lil", "rows", lambda rows: put(3, [99] * len(rows[3]))(rows)),
]


@pytest.fixture(scope="module")
def calls():
    model, estimator = logreg.fit(X, Y), logreg.LogisticRegression().fit(X, Y)
    fits = [logreg.fit, logreg.path, logreg.LogisticRegression().fit, logreg.LogisticRegressionCV().fit]
    predictions = [model.predict, model.predict_interval, estimator.predict, estimator.predict_proba]
    return [*(lambda X, fit=fit: fit(X, Y) for fit in fits), *predictions]


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize(("kind", "part", "change"), DAMAGE)
def test_damage_is_refused_in_fits_and_predictions(calls, kind, part, change):
    matrix = sparse.coo_array(X).asformat(kind)
    setattr(matrix, part, change(getattr(matrix, part)))
    for call in calls:
        with pytest.raises(ValueError, match="sparse matrix X is damaged"):
            call(matrix)


@pytest.mark.parametrize("kind", ["csr", "csc", "bsr", "coo", "dia", "lil", "dok"])
@pytest.mark.parametrize("make", [sparse.coo_array, sparse.coo_matrix])
def test_a_sound_matrix_of_any_format_gives_the_dense_fit(make, kind):
    assert_allclose(logreg.fit(make(X).asformat(kind), Y).coef, logreg.fit(X, Y).coef, rtol=1e-9)
