"""Wrong input ends in a ValueError that names the cause."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import logreg


def with_value(value, row=7):
    return np.where(np.arange(400) == row, value, 1.0)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("grade ~ x", {}, r"4 values \(0, 1, 2, 3\).*trials="),
        ("u ~ x", {}, "400 values"),
        ("kind ~ x", {"family": "binomial"}, "two classes"),
        ("kind ~ x", {"family": "ordinal"}, "needs the order of kind"),
        ("kind ~ x", {"link": "probit"}, "link"),
        ("kind ~ x", {"firth": True}, "binomial family only"),
        ("kind ~ x", {"classes": ["p", "q"]}, "must list 'r'"),
        ("kind ~ x", {"classes": ["p", "q", "r", "s"]}, "no row used has the class 's'"),
        ("kind ~ x", {"trials": "t"}, "count of successes"),
        ("k ~ x", {"trials": "t", "family": "ordinal"}, "two-class"),
        ("k ~ x", {"trials": "w"}, "successes <= trials"),
        ("t ~ x", {"trials": "t"}, "one class"),
        ("k ~ x", {"trials": "t", "classes": [1, 0]}, "no classes to put in order"),
        ("cbind(k, t - k) ~ x", {"trials": "t"}, "already gives the trials"),
        ("y ~ x", {"family": "poisson"}, "logreg.derive.likelihood"),
        ("y ~ x", {"link": "cauchit"}, "cauchit"),
        ("y ~ x", {"weights": with_value(1.5)}, "row 7 has 1.5.*sampling_weights="),
        ("y ~ x", {"weights": with_value(-1)}, "row 7"),
        ("y ~ x", {"weights": np.zeros(400)}, "weight"),
        ("y ~ x", {"weights": np.ones(3)}, "each of the 400 rows"),
        ("y ~ x", {"offset": with_value(np.inf)}, "row 7"),
        ("y ~ x", {"cluster": with_value(np.nan)}, "row 7"),
        ("y ~ x", {"cluster": np.ones(400)}, "two clusters"),
        ("y ~ x", {"weights": "w", "sampling_weights": "s"}, "not offered"),
        ("y ~ x", {"firth": True, "alpha": 1.0}, "not offered"),
        ("y ~ x", {"firth": True, "cluster": "school"}, "not offered"),
        ("y ~ x", {"robust": True, "alpha": 1.0}, "not offered"),
        ("y ~ x", {"robust": "HC3"}, "True or False"),
        ("y ~ x", {"l1_ratio": 1.0}, "give alpha="),
        ("y ~ x", {"alpha": -1.0}, "alpha"),
        ("y ~ x", {"alpha": 1.0, "penalty_factor": {"z": 0}}, "'z'"),
        ("y ~ x", {"intercept": False}, "- 1"),
        ("y ~ x", {"names": ["a"]}, "for arrays"),
    ],
)
def test_formula(survey, formula, options, message):
    with pytest.raises(ValueError, match=message):
        logreg.fit(formula, survey, **options)


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (np.ones((0, 2)), [], {}, "no rows"),
        ([[1], [2]], [1, 1], {}, "one class"),
        ([[1], [2]], "y ~ x", {}, "formula first"),
        ([[1], [2], [3]], [0, 1], {}, "3 rows but y has 2"),
        ([[1], [np.nan], [3]], [0, 1, 0], {}, "row 1"),
        ([[1], [2], [3]], [0, np.nan, 1], {}, "row 1"),
        ([[1], [2], [3]], [0, 1, 0], {"weights": "w"}, "only with a formula"),
        ([[1], [2], [3]], [0, 1, 0], {"reference": {"x1": 2}}, "use a formula"),
        ([[1], [2], [3]], [0, 1, 0], {"names": ["a", "b"]}, "2 names"),
        ([[1], [2], [3]], ["low", "high", "medium"], {"family": "ordinal"}, "classes="),
    ],
)
def test_arrays(X, y, options, message):
    with pytest.raises(ValueError, match=message):
        logreg.fit(X, y, **options)


def test_a_bad_named_weight_is_placed_among_the_users_rows(survey):
    survey.loc[:4, "x"] = np.nan
    with pytest.raises(ValueError, match="row 7"):
        logreg.fit("y ~ x", survey.assign(w=with_value(0.5)), weights="w")


@pytest.mark.parametrize("firth", [False, True])
def test_a_cap_on_iterations_warns_and_shows(survey, firth):
    with pytest.warns(ConvergenceWarning) as caught:
        model = logreg.fit("y ~ x + u", survey, max_iter=1, firth=firth)
    assert {each.filename for each in caught} == {__file__}
    assert not model.converged
    assert "NOT CONVERGED" in model.summary()
    with pytest.raises(ValueError, match="did not converge"):
        model.conf_int(method="profile")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.conf_int(95), "level=0.95"),
        (lambda model: model.table(method="bootstrap"), "wald"),
        (lambda model: model.odds_ratios(), "logit link"),
        (lambda model: model.cutpoint_table(), "ordinal"),
        (lambda model: model.residuals("working"), "pearson"),
        (lambda model: model.predict(threshold=50), "threshold"),
        (lambda model: model.effect("z"), "'z' is not a variable"),
        (lambda model: model.lr_test("y ~ 1"), "a Model"),
    ],
)
def test_methods(survey, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(logreg.fit("y ~ x", survey, link="probit"))
