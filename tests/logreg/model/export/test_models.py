"""Each kind of model, in each target."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sympy import Piecewise, erf, exp, log, oo, symbols

import logreg
from logreg.derive import likelihood
from logreg.model.fitted import Fitted

SAVED = Path(__file__).parents[1] / "saving"
eta, y, s, n = symbols("eta y s n")


def table(size=400, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=size), "z": rng.normal(size=size), "n": rng.integers(1, 9, size)})
    frame = frame.assign(site=rng.integers(0, 12, size), arm=rng.choice([*"abc"], size), b=rng.random(size) < 0.5)
    score = frame.x * (1 + np.cos(frame.site)) + 2 * np.sin(frame.site * (1 + (frame.arm == "a")))
    score += rng.logistic(size=size)
    return frame.assign(
        y=(score > 0).astype(int), grade=np.digitize(score, [-2, 0, 0.1, 2]), count=rng.poisson(2, size)
    )


def new_rows():
    frame = table(40, 1)
    frame.loc[:7, "x"] = [np.nan, 30, -30, 800, -800, 1e6, -1e300, 0]
    frame.loc[8:12, "site"], frame.loc[12:14, "arm"], frame.loc[15, "z"] = 99, "new", np.nan
    return frame.assign(site=frame.site.astype("Int64").mask(frame.index == 16))


@cache
def families():
    p = (1 - s) / (1 + exp(-eta))
    bent = Piecewise((exp(eta) / 2, eta < 0), (1 - exp(-eta) / 2, True))
    normal = (1 + erf(eta / 3)) / 2
    return {
        "poisson": likelihood(y * (eta + log(n)) - n * exp(eta), eta=eta, y=y, mean=n * exp(eta), columns=[n]),
        "lognormal": likelihood(
            -((y - eta) ** 2) / (2 * s**2) - log(s), eta=eta, y=y, mean=exp(eta + s**2 / 2), parameters={s: (0, oo)}
        ),
        "ceiling": likelihood(y * log(p) + (1 - y) * log(1 - p), eta=eta, y=y, parameters={s: (0, 1)}),
        "laplace": likelihood(y * log(bent) + (1 - y) * log(1 - bent), eta=eta, y=y, mean=bent),
        "normal": likelihood(y * log(normal) + (1 - y) * log(1 - normal), eta=eta, y=y, mean=normal),
    }


MODELS = {
    "random intercept": ("y ~ x + (1 | site)", {}),
    "random slope": ("y ~ x + (1 + z | site)", {"link": "probit"}),
    "nested": ("y ~ x + (1 | site/arm)", {"link": "cloglog"}),
    "random factor": ("y ~ x + (0 + b | site)", {}),
    "absorbed": ("y ~ x | site + arm", {}),
    "close cutpoints": ("grade ~ x + arm", {"family": "ordinal", "link": "probit"}),
    "offset column": ("grade ~ x + offset(z / 3)", {"family": "multinomial"}),
    "named offset": ("y ~ x", {"offset": "z"}),
    "no intercept": ("y ~ 0 + arm + arm:x", {}),
    "lasso with zeros": ("y ~ x + z + arm", {"alpha": 0.08, "l1_ratio": 1}),
    "two splines": ("y ~ ns(x, df=2):bs(z, df=3):arm", {"alpha": 0.1}),
    "aliased": ("y ~ x + z + I(2 * pmin(z, 9)) + I(x > 20)", {}),
    "aliased spline": ("y ~ arm:cr(x, df=4) + arm", {}),
    "trials": ("cbind(y, n) ~ x", {}),
    "poisson": ("count ~ z + arm", {"family": "poisson"}),
    "mixed poisson": ("count ~ z + (1 | site)", {"family": "poisson"}),
    "lognormal": ("x ~ z", {"family": "lognormal", "formulas": {"s": "~ arm"}}),
    "ceiling": ("y ~ x + z", {"family": "ceiling"}),
    "laplace": ("y ~ x", {"family": "laplace"}),
    "normal": ("y ~ x", {"family": "normal"}),
}


@cache
def fitted(name):
    formula, options = MODELS[name]
    if options.get("family") in ("poisson", "lognormal", "ceiling", "laplace", "normal"):
        options = options | {"family": families()[options["family"]]}
    return logreg.fit(formula, table(), **options)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_each_kind_of_model_keeps_its_predictions(agrees, name):
    expected = agrees(fitted(name), new_rows())
    assert np.isfinite(expected).all(axis=1).sum() > 25


def test_an_empty_cell_has_no_prediction(agrees):
    data = table().query("not (arm == 'b' and site < 4)")
    expected = agrees(logreg.fit("x > 0 ~ arm * C(site // 2)", data), new := new_rows()[17:])
    assert (np.isnan(expected[:, 0]) == ((new.arm == "b") & (new.site < 4))).all() and np.isnan(expected).any()


def test_a_prediction_within_a_set_is_a_window_in_sql(database):
    model, new = logreg.fit("y ~ x + strata(site)", table()), new_rows().drop(index=6)
    np.testing.assert_allclose(database(model, new), model.predict_proba(new), rtol=0, atol=1e-12)
    for to in ("python", "onnx"):
        with pytest.raises(ValueError, match=r"cannot express a prediction within a set of strata\(\)"):
            model.export(to)


def test_an_offset_given_as_values_needs_a_column(agrees):
    model = logreg.fit("y ~ x", table(), offset=table().z.to_numpy())
    with pytest.raises(ValueError, match="offset="):
        model.export("python")
    agrees(model, new_rows(), offset="z")


@pytest.mark.parametrize("outcome", ["y", "grade"])
@pytest.mark.parametrize("has_names", [True, False])
def test_an_estimator_keeps_its_predictions(target, outcome, has_names):
    X, new = (each[["x", "n", "b"]] for each in (table(), new_rows()[1:]))
    estimator = logreg.LogisticRegression().fit(X if has_names else X.to_numpy(float), table()[outcome])
    expected = estimator.predict_proba(new if has_names else new.to_numpy(float))
    found = target(estimator, new if has_names else new.set_axis(["x1", "x2", "x3"], axis=1))
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-15)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "path",
    [path for path in sorted(SAVED.glob("format*/*.json")) if path.stem not in ("expected", "results")],
    ids=lambda path: f"{path.parent.name} {path.stem}",
)
def test_a_saved_model_keeps_its_predictions(target, path):
    model, rng = logreg.load(path), np.random.default_rng(0)
    columns = Fitted(model).inputs()
    new = pd.DataFrame({name: rng.choice(own, 30) if own else rng.uniform(0.1, 3, 30) for name, own in columns.items()})
    new.iloc[0, 0] = None
    expected = Fitted(model).predict_proba(new)
    assert np.isnan(expected[0]).all()
    np.testing.assert_allclose(target(model, new), expected, rtol=1e-9, atol=1e-12)


def test_rounding_and_joined_factors(agrees):
    model = logreg.fit("y ~ round(z, 1) + np.round(z * 30, -1) + I(z % 0.1) + interaction(arm, b)", table())
    agrees(model, new_rows().assign(z=np.arange(-20, 20) / 20))


def test_a_remainder_is_exact_or_missing(target):
    model, new = logreg.fit("y ~ I(x % 0.7)", table()), pd.DataFrame({"x": [2.1, -1e10, 1e15, 1e30]})
    found, expected = target(model, new), model.predict_proba(new)
    if target.name != "python":
        expected[-1] = np.nan
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_small_probability_keeps_its_digits(target):
    new = pd.DataFrame({"x": [-400.0, -30, 30, 400]})
    model = logreg.fit("y ~ x", table())
    np.testing.assert_allclose(target(model, new), model.predict_proba(new), rtol=1e-9, atol=0)


def test_a_thousand_columns(agrees):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(60, 1000))).add_prefix("c")
    agrees(logreg.fit("y ~ .", data.assign(y=rng.integers(0, 2, 60)), alpha=1.0), data[:3])


def test_thousands_of_levels_keep_the_order_of_the_rows(agrees):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"shop": rng.integers(0, 2000, 6000), "x": rng.normal(size=6000), "y": rng.integers(0, 2, 6000)}
    )
    data["name"] = "s" + data.shop.astype(str)
    model = logreg.fit("y ~ name + C(shop):x", data, alpha=0.001)
    new = data[:200].assign(name=data.name[:200].mask(data.x[:200] > 1, "new").mask(data.x[:200] < -1))
    agrees(model, new, unseen="average")
    assert len(model.export("sql")) < 100 * len(model.coef)
