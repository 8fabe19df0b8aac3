import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import logreg
from logreg import LogisticRegression, LogisticRegressionCV


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(C=0.1, class_weight="balanced"),
        LogisticRegression(alpha=5, l1_ratio=0.5, fit_intercept=False),
        LogisticRegression(penalty=None),
        LogisticRegressionCV(alphas=[3, 30]),
        LogisticRegressionCV(Cs=[0.1], use_legacy_attributes=True),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("error")
def test_same_predictions_and_the_same_model_when_fitted_again(problem, estimator, classes, tmp_path):
    X, y = problem(classes=classes)
    X, y = pd.DataFrame(X, columns=list("vwxyz")), np.array(["a", "b", "c"])[y]
    ours = clone(estimator).fit(X, y)
    ours.save(tmp_path / "model.json")
    for theirs in (logreg.load(tmp_path / "model.json").to_sklearn(), ours.sparsify().to_sklearn()):
        assert type(theirs) is linear_model.LogisticRegression
        assert_array_equal(theirs.predict(X), ours.predict(X))
        for method in ("predict_proba", "decision_function"):
            assert_allclose(getattr(theirs, method)(X), getattr(ours, method)(X), atol=1e-13, strict=True)
    again = clone(theirs).set_params(tol=1e-9, max_iter=10_000).fit(X, y)
    assert_allclose(again.predict_proba(X), ours.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.filterwarnings("ignore")
def test_skl2onnx_and_skops_take_it(problem, classes):
    skl2onnx, runtime, skops = map(pytest.importorskip, ("skl2onnx", "onnxruntime", "skops.io"))
    X, y = problem(classes=classes)
    for ours in (LogisticRegression().fit(X, y), LogisticRegressionCV(alphas=2).fit(X, y)):
        loaded = skops.loads(skops.dumps(ours.to_sklearn()))  # it refuses any type that it does not trust
        assert_allclose(loaded.predict_proba(X), ours.predict_proba(X), atol=1e-13)
        graph = skl2onnx.to_onnx(ours.to_sklearn(), X[:1].astype(np.float32), options={"zipmap": False})
        labels, p = runtime.InferenceSession(graph.SerializeToString()).run(None, {"X": X.astype(np.float32)})
        assert_array_equal(labels, ours.predict(X))
        assert_allclose(p, ours.predict_proba(X), atol=1e-5)


def test_only_a_family_with_the_logistic_mean_converts(problem):
    from sympy import exp, log, symbols

    from logreg.derive.custom.logistic import has_logistic_mean

    X, y = problem()
    with pytest.raises(NotFittedError):
        LogisticRegression().to_sklearn()
    with pytest.raises(ValueError, match="cannot predict as the family"):
        LogisticRegression(family=logreg.derive.builtin("binomial", "probit")).fit(X, y).to_sklearn()
    eta, label = symbols("eta label")
    g = 1 / (1 + exp(-eta))
    row = label * (1 - g) ** 2 * log(g) + (1 - label) * g**2 * log(1 - g)
    focal = LogisticRegression(family=logreg.derive.likelihood(row, eta=eta, y=label, mean=g)).fit(X, y)
    assert_allclose(focal.to_sklearn().predict_proba(X), focal.predict_proba(X), atol=1e-13)
    assert not has_logistic_mean(logreg.derive.likelihood(row, eta=eta, y=label, mean=g**2).text)
