import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from statsmodels.miscmodels.ordinal_model import OrderedModel

import logreg


@pytest.mark.parametrize("layout", [np.array, sparse.csc_array])
@pytest.mark.parametrize(("shape", "classes"), [((200, 10), 2), ((60, 150), 2), ((200, 10), 3)])
@pytest.mark.parametrize("l1_ratio", [0.5, 1])
def test_every_fit_is_optimal(problem, violation, layout, shape, classes, l1_ratio):
    X, y = problem(*shape, classes, density=0.5)
    path = logreg.path(layout(X), y, l1_ratio=l1_ratio, alphas=20)
    assert path.coefs.shape == ((20, shape[1]) if classes == 2 else (20, classes, shape[1]))
    assert path.alphas[-1] / path.alphas[0] == pytest.approx(1e-2 if shape[0] < shape[1] else 1e-4)
    for alpha, intercept, coef in zip(path.alphas, path.intercepts, path.coefs, strict=True):
        assert violation(X, y, intercept, coef, alpha, l1_ratio) < 1e-5


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {}),
        (2, {"l1_ratio": 0.2, "sample_weight": np.arange(300) % 3}),
        (2, {"fit_intercept": False}),
        (2, {"link": "probit", "offset": np.linspace(-1, 1, 300)}),
        (2, {"penalty_factor": [0, 1, 2, 3, 4]}),
        (2, {"bounds": (0, None)}),
        (3, {}),
        (4, {"family": "ordinal", "link": "cloglog"}),
    ],
)
def test_it_starts_at_the_smallest_penalty_that_zeroes_everything(problem, classes, options):
    X, y = problem(classes=classes)
    penalised = np.array(options.get("penalty_factor", np.ones(5))) > 0
    path = logreg.path(X, y, alphas=2, min_ratio=0.999, **options)
    assert not path.coefs[0][..., penalised].any()
    assert path.coefs[1][..., penalised].any()


def test_ridge_takes_scikit_learns_grid(problem):
    X, y = problem()
    path = logreg.path(X, y, l1_ratio=0, alphas=9)
    assert_allclose(path.alphas, 10.0 ** np.arange(4, -5, -1))
    assert_allclose(path.coefs[4], logreg.LogisticRegression().fit(X, y).coef_[0], atol=1e-6)


def test_a_list_keeps_its_order(problem):
    X, y = problem()
    alphas = [1, 30, 0, 5, 5]
    path = logreg.path(pd.DataFrame(X, columns=list("abcde")), y, alphas=alphas)
    assert_array_equal(path.alphas, alphas)
    assert path.names == list("abcde")
    for alpha, coef in zip(alphas, path.coefs, strict=True):
        assert_allclose(coef, logreg.LogisticRegression(alpha=alpha, l1_ratio=1).fit(X, y).coef_[0], atol=1e-5)
    assert path.losses[2] == pytest.approx(-sm.Logit(y, sm.add_constant(X)).fit(disp=0).llf)


@pytest.mark.parametrize("ordered_dtype", [False, True])
def test_an_ordinal_path_ends_at_the_maximum_likelihood(problem, ordered_dtype):
    X, y = problem(classes=3)
    levels = ["low", "medium", "high"]
    if ordered_dtype:
        path = logreg.path(X, pd.Series(pd.Categorical.from_codes(y, levels, True)), family="ordinal", alphas=[5, 0])
    else:
        path = logreg.path(X, np.array(levels)[y], family="ordinal", classes=levels, alphas=[5, 0])
    expected = OrderedModel(y, X, distr="logit").fit(method="newton", disp=0)
    assert_allclose(path.coefs[1], expected.params[:5], atol=1e-5)
    assert_allclose(path.cutpoints[1], expected.model.transform_threshold_params(expected.params)[1:-1], atol=1e-5)


def test_a_likelihood_of_ones_own(problem):
    X, counts = problem(classes=6)
    eta, y = sympy.symbols("eta y", real=True)
    poisson = logreg.derive.likelihood(y * eta - sympy.exp(eta), eta=eta, y=y, mean=sympy.exp(eta))
    path = logreg.path(X, counts, family=poisson, alphas=[1e4, 0])
    assert not path.coefs[0].any()
    assert_allclose(path.coefs[1], sm.Poisson(counts, sm.add_constant(X)).fit(disp=0).params[1:], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alphas": 0}, "alphas must be"),
        ({"alphas": []}, "one or more"),
        ({"alphas": 0.5}, "one or more"),
        ({"alphas": [1, -1]}, "Each of alphas"),
        ({"alphas": [1], "min_ratio": 0.1}, "min_ratio"),
        ({"bounds": (0, 0)}, "no path"),
        ({"family": "binomial"}, "needs two classes"),
        ({"family": "ordinal"}, "needs the order"),
        ({"family": "ordinal", "classes": list("abc"), "fit_intercept": False}, "cutpoints"),
        ({"link": "probit"}, "logit"),
        ({"classes": list("abcd")}, "'d'"),
    ],
)
def test_bad_arguments(problem, options, message):
    X, y = problem(classes=3)
    with pytest.raises(ValueError, match=message):
        logreg.path(X, np.array(list("abc"))[y], **options)
