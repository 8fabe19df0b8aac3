"""Every entry of R's reference values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import logreg

ADMIT = "admit ~ gre + gpa + C(rank)"
TITANIC = "Survived ~ C(Pclass) * Sex + Age + SibSp + Fare"
APPLY = ["unlikely", "somewhat likely", "very likely"]


def ex4(data):
    return logreg.fit(np.loadtxt(data / "ex4x.dat"), np.loadtxt(data / "ex4y.dat"), names=["V1", "V2"])


def on(file, formula, **options):
    return lambda data: logreg.fit(formula, data / file, **options)


FITS = {
    "ex4": ex4,
    "binary": on("binary.csv", ADMIT),
    **{f"binary_{link}": on("binary.csv", ADMIT, link=link) for link in ("probit", "cloglog")},
    **{
        f"beetle_{link}": on("beetle.csv", "NumKill ~ LogDos", trials="NumExp", link=link)
        for link in ("logit", "probit", "cloglog")
    },
    "endometrial_firth": on("endometrial.csv", "HG ~ NV + PI + EH", firth=True),
    "titanic": on("titanic_train.csv", TITANIC),
    "bank": on("bank.csv", "y ~ ."),
    "hsbdemo": on("hsbdemo.csv", "prog ~ ses + write"),
    "ologit": on("ologit.csv", "apply ~ pared + public + gpa", family="ordinal", classes=APPLY),
}


def newton_cost(model, data):
    from logreg.solvers import newton

    X, y = np.loadtxt(data / "ex4x.dat"), np.loadtxt(data / "ex4y.dat")
    history = list(newton(X, y, max_iter=7).history)
    return history + history[-1:] * (7 - len(history))


DERIVED = {
    "profile": lambda model, data: model.conf_int(method="profile"),
    "drop1_chisq": lambda model, data: model.drop1()["chisq"],
    "se_hc0": lambda model, data: logreg.fit(ADMIT, data / "binary.csv", robust=True).se,
    "se_cluster_by_gre": lambda model, data: logreg.fit(ADMIT, data / "binary.csv", cluster="gre").se,
    "leverage_first5": lambda model, data: model.influence()["leverage"][:5],
    "cooks_first5": lambda model, data: model.influence()["cooks"][:5],
    "not_admitted_20_80": lambda model, data: model.predict_proba([[20, 80]])[0, 0],
    "newton_cost": newton_cost,
}


def as_r_names_it(name):
    return name.replace("Intercept", "(Intercept)").replace("C(", "factor(").replace("[T.", "").replace("]", "")


def test_every_model_is_covered(expected):
    assert set(FITS) == set(expected)


@pytest.mark.parametrize("name", FITS)
def test_agrees_with_r(name, data, expected):
    model, values = FITS[name](data), dict(expected[name])
    assert [as_r_names_it(name) for name in model.names] == values.pop("names")
    if "classes" in values:
        assert list(model.classes) == values.pop("classes")
    for key, value in values.items():
        ours = DERIVED[key](model, data) if key in DERIVED else getattr(model, key)
        tolerance = 1e-5 if key == "profile" or name in ("hsbdemo", "ologit") else 1e-6
        assert_allclose(ours, value, rtol=tolerance, err_msg=key)


def test_cbind_is_trials(data, expected):
    model = logreg.fit("cbind(NumKill, NumExp - NumKill) ~ LogDos", pd.read_csv(data / "beetle.csv"))
    assert_allclose(model.se, expected["beetle_logit"]["se"], rtol=1e-6)
    assert_allclose(model.aic, expected["beetle_logit"]["aic"], rtol=1e-6)


def test_separation_names_only_the_guilty_column(data):
    with pytest.raises(logreg.SeparationError, match="firth=True") as caught:
        logreg.fit("HG ~ NV + PI + EH", data / "endometrial.csv")
    assert caught.value.columns == ["NV"]


def test_nearly_separated_data_has_its_finite_maximum(data):
    u, v = np.loadtxt(data / "ex5Logx.dat", delimiter=",").T
    X = np.column_stack([u ** (i - j) * v**j for i in range(1, 7) for j in range(i + 1)])
    model = logreg.fit(X, np.loadtxt(data / "ex5Logy.dat"))
    assert np.linalg.norm(model.coef) == pytest.approx(7172.69, abs=0.01)


def test_titanic_models_on_different_rows_are_not_compared(data):
    larger = logreg.fit("Survived ~ Sex + Age", data / "titanic_train.csv")
    with pytest.raises(ValueError, match=r"different rows \(714 and 891\)"):
        larger.lr_test(logreg.fit("Survived ~ Sex", data / "titanic_train.csv"))
    assert "177 dropped for missing values (Age: 177)" in larger.summary()


def test_libsvm_model_predicts_a_wider_file(data):
    from sklearn.datasets import load_svmlight_file

    model = logreg.fit("y ~ .", data / "a1a", alpha=1.0)
    X, y = load_svmlight_file(data / "a1a.t")
    assert (len(model.coef), X.shape[1]) == (120, 123)
    eta = model.coef[0] + X[:, :119] @ model.coef[1:]
    assert_allclose(model.predict_proba(data / "a1a.t")[:, 1], 1 / (1 + np.exp(-eta)), rtol=1e-12)
    assert np.array_equal(model.observed(data / "a1a.t").y, y > 0)
