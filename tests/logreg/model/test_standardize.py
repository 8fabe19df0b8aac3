"""standardize=True against R's glmnet. LOGREG_GLMNET_CASES points the tests at another output of make.R."""

import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import logreg
from logreg.model import tuning

CASES = json.loads(Path(os.getenv("LOGREG_GLMNET_CASES", Path(__file__).parent / "from_glmnet/cases.json")).read_text())


def stated(case):
    """X, y, fit's options, and the alphas that equal glmnet's lambdas."""
    X, y, weights, trials = (np.array(case[name], float) for name in ("x", "y", "weights", "trials"))
    options = {"weights": weights, "l1_ratio": case["l1_ratio"], "standardize": True, "intercept": case["intercept"]}
    options["penalty_factor"] = case["factor"]
    options |= {"family": "multinomial"} if case["kind"] == "multinomial" else {"offset": np.array(case["offset"])}
    options |= {"probit": {"link": "probit"}, "trials": {"trials": trials}}.get(case["kind"], {})
    options |= {"bounds": (-case["limit"], case["limit"])} if case["limit"] < 1e9 else {}
    return X, y, options, np.array(case["lambda"]) * (weights @ trials)


def in_common_units(coefs, X):
    """From [class, coefficient, alpha]: set against the first class, and for one deviation of each column."""
    coefs = np.array(coefs)
    return (coefs[1:] - coefs[0] if len(coefs) > 1 else coefs) * np.append(1, np.maximum(X.std(axis=0), 1e-2))[:, None]


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['kind']}-{case['l1_ratio']}")
def test_fits_and_paths_equal_glmnets(case, layout):
    X, y, options, alphas = stated(case)
    expected = in_common_units(case["coef"], X)
    path = logreg.path(layout(X), y, alphas=alphas, **options)
    found = np.concatenate([path.intercepts[..., None], path.coefs], axis=-1).reshape(len(alphas), -1, 7)
    assert_allclose(in_common_units(found.transpose(1, 2, 0), X), expected, atol=2e-5)
    coef = np.atleast_2d(logreg.fit(layout(X), y, alpha=alphas[1], **options).coef)
    coef = np.pad(coef, ((len(coef) - 1, 0), (7 - coef.shape[1], 0)))
    assert_allclose(in_common_units(coef[..., None], X)[..., 0], expected[..., 1], atol=2e-5)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['kind']}-{case['l1_ratio']}")
def test_held_out_losses_equal_cv_glmnets(case, monkeypatch):
    X, y, options, alphas = stated(case)
    monkeypatch.setattr(tuning, "_grid", lambda top: alphas)
    curve = logreg.fit(X, y, alpha="cv", cluster=np.array(case["fold"]), **options).cv
    # glmnet clips held-out probabilities at 1e-5, which about one generated case in a hundred reaches.
    if case["kind"] == "trials":  # glmnet's deviance leaves out each row's least loss
        assert_allclose(np.diff(2 * curve.loss), np.diff(case["deviance"]), atol=1e-4)
    else:
        assert_allclose(2 * curve[["loss", "se"]].T, [case["deviance"], case["error"]], atol=1e-4)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"time": 1.7e9 + rng.normal(size=400), "dose": rng.gamma(2, 1e-4, 400)})
    table = table.assign(g=rng.choice(list("abcd"), 400), w=rng.integers(0, 4, 400))
    latent = table.time - 1.7e9 + 4e3 * table.dose + (table.g == "b") + rng.logistic(size=400)
    return table.assign(y=latent > 1, grade=np.digitize(latent, [0, 2]))


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize(("outcome", "family"), [("y", None), ("grade", "ordinal"), ("grade", "multinomial")])
def test_a_formula_equals_its_columns_scaled_by_hand(table, outcome, family, l1_ratio):
    X = np.column_stack([table.time - 1.7e9, table.dose, *(table.g == level for level in "bcd")])
    scale = np.sqrt(np.cov(X.T, aweights=table.w, ddof=0).diagonal())
    options = {"alpha": 6, "l1_ratio": l1_ratio, "family": family}
    model = logreg.fit(f"{outcome} ~ time + dose + g", table, weights="w", standardize=True, **options)
    by_hand = logreg.fit(X / scale, table[outcome], weights=table.w, **options)
    assert_allclose(model.coef[..., -5:] * scale, by_hand.coef[..., -5:], atol=1e-7)
    assert "standardised" in str(model.summary())


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_wide_sparse_columns_of_any_size_and_with_repeated_entries(l1_ratio):
    rng = np.random.default_rng(1)
    X = sparse.random_array((600, 1500), density=0.02, random_state=rng, format="csr")
    y = X @ rng.normal(size=1500) + rng.logistic(size=600) > 0
    scale = X.toarray().std(axis=0)
    expected = logreg.fit(X / scale, y, alpha=15, l1_ratio=l1_ratio).coef[1:]
    units = 10.0 ** rng.uniform(-5, 5, 1500)
    halves = np.repeat(X.data * units[X.indices] / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr
    found = logreg.fit(sparse.csr_array(halves, X.shape), y, alpha=15, l1_ratio=l1_ratio, standardize=True).coef[1:]
    assert_allclose(found * units * scale, expected, atol=1e-3 if l1_ratio else 1e-6)


def test_x_is_not_copied():
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(20_000, 100)), rng.random(20_000) < 0.5
    logreg.fit(X, y, alpha=1, standardize=True)
    tracemalloc.start()
    logreg.fit(X, y, alpha=1, standardize=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN in row 3, column 'x2'"), (1e200, "'x2' overflows")])
def test_a_column_without_a_variance_is_named(value, message):
    X = np.random.default_rng(3).normal(size=(20, 2))
    X[3, 1] = value
    with pytest.raises(ValueError, match=message):
        logreg.fit(X, np.arange(20) % 2, alpha=1, standardize=True)
