"""The judge accepts right answers and rejects wrong ones of each kind. None of the answers comes from logreg."""

from dataclasses import replace

import mpmath
import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from logreg import ConvergenceError, SeparationError

from . import existence
from .case import FAMILIES, Case, Fill, Tangle, Truth
from .judge import Answer, WrongAnswer, judge
from .likelihood import Likelihood
from .oracle import Oracle
from .problems import draw


def plain(n=120, **changes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    y = (1.5 * X[:, 0] + rng.logistic(size=n) > 0).astype(int)
    return Case(0, "binomial", "logit", "C", X, y, np.ones(n), [], **changes)


def exact(case, columns=(0, 1, 2), steps=10):
    """The ridge or unpenalised optimum on these raw columns, by Newton's method in 60 digits."""
    with mpmath.workdps(60):
        A = np.frompyfunc(mpmath.mpf, 1, 1)(np.column_stack([np.ones(len(case.y)), case.X[:, columns]]))
        ridge, theta = np.append(0, np.full(len(columns), case.alpha)), 0 * A[0]
        for _ in range(steps):
            p = np.array([1 / (1 + mpmath.exp(-z)) for z in A @ theta])
            hessian, gradient = (A.T * (p * (1 - p))) @ A + np.diag(ridge), A.T @ (p - case.y) + ridge * theta
            theta = theta - list(mpmath.lu_solve(mpmath.matrix(hessian.tolist()), gradient.tolist()))
    coef = np.zeros((1, case.width))
    coef[0, columns] = theta[1:]
    return Answer(case.alpha, theta[:1].astype(float), coef, [j for j in range(case.width) if j not in columns])


def verdict(case, answer):
    def fit(_):
        if isinstance(answer, Exception):
            raise answer
        return [answer]

    try:
        return judge(case, fit)
    except WrongAnswer as error:
        return error.args[0]


def with_slope(answer, column, slope):
    return answer._replace(coef=np.where(np.arange(answer.coef.shape[1]) == column, slope, answer.coef))


@pytest.mark.parametrize(("family", "link"), sorted(set(FAMILIES)))
@np.errstate(all="ignore")
def test_the_derivatives_and_probabilities_belong_to_the_loss(family, link):
    y = np.arange(12) % (2 if family == "binomial" else 4)
    likelihood = Likelihood(replace(plain(12), family=family, link=link, y=y), y)
    leads, predictors = np.arange(likelihood.leads) - 1.0, np.random.default_rng(0).normal(size=(12, likelihood.lines))
    z = likelihood.inputs(leads, predictors)
    own = likelihood.probabilities(leads, predictors)[np.arange(12), y]
    np.testing.assert_allclose(np.exp(-likelihood.loss(z)), own, atol=1e-14)

    def terms(z):
        return likelihood.loss(z), *likelihood.derivatives(z, likelihood.loss(z))

    for k, step in enumerate(1e-6 * np.eye(z.shape[1])):
        for above, below, derivative in zip(terms(z + step), terms(z - step), terms(z)[1:], strict=False):
            np.testing.assert_allclose((above - below) / 2e-6, derivative[..., k], atol=1e-7)


def test_an_answer_that_is_slightly_off_fails_on_its_objective_or_its_probabilities():
    case = plain()
    answer = exact(case)
    assert verdict(case, answer) == "optimum"
    assert verdict(case, answer._replace(coef=answer.coef * 1.001)) == "objective"
    assert verdict(case, answer._replace(coef=answer.coef * 1.00002)) == "probabilities"
    assert verdict(case, answer._replace(probabilities=np.full((120, 2), 0.5))) == "predict_proba"


def test_a_lasso_with_a_column_wrongly_in_or_out_fails():
    case = plain(alpha=8.0, l1_ratio=1.0)
    peer = LogisticRegression(C=1 / 8, l1_ratio=1, solver="saga", tol=1e-12, max_iter=10_000, random_state=0)
    answer = Answer(8.0, peer.fit(case.X, case.y).intercept_, peer.coef_)
    assert answer.coef[0, 0] and not answer.coef[0, 1]
    assert verdict(case, answer) == "optimum"
    assert verdict(case, with_slope(answer, 0, 0.0)) == verdict(case, with_slope(answer, 1, 1e-4)) == "objective"


def test_a_saturated_coefficient_may_be_anywhere_that_its_row_cannot_tell():
    case = replace(plain(alpha=1e-3), traits=["rare-huge"])
    case.X[:, 2], case.y[0], case.X[0, 2] = 0, 1, 1e4
    answer = exact(case, steps=30)
    assert verdict(case, answer) == verdict(case, with_slope(answer, 2, 2 * answer.coef[0, 2])) == "optimum"
    assert verdict(case, with_slope(answer, 2, answer.coef[0, 2] / 3)) == "objective"


def test_a_row_that_the_objective_hardly_feels_is_still_judged():
    case = replace(plain(), traits=["heavy-weights"])
    case.X[:, 2], case.y[:2], case.X[:2, 2] = 0, [0, 1], 1
    case.weight[2:] = 1e7
    rest = exact(replace(case, X=case.X[2:], y=case.y[2:]), (0, 1))
    balance = -rest.leads[0] - case.X[:2].mean(axis=0) @ rest.coef[0]
    answer, off = (with_slope(rest, 2, balance + error)._replace(aliased=[]) for error in (0, 0.1))
    assert verdict(case, answer) == "optimum"
    assert verdict(case, off) == "probabilities"


@pytest.mark.parametrize("is_right", [True, False])
def test_a_fill_value_is_judged_against_the_true_optimum(is_right):
    case = plain(60, truth=Truth([], [], []), fills=[Fill(np.array([0]), 0, is_right)])
    case.X[0, 0], case.y[0] = 1e14 if is_right else -1e14, 1
    answer = exact(case, steps=45)
    assert verdict(case, answer) == "optimum"
    stalled = with_slope(exact(case, (1, 2)), 0, 30 / case.X[0, 0] if is_right else 0)._replace(aliased=[])
    assert verdict(case, stalled) == "objective"


def test_an_outlier_that_holds_all_the_curvature_does_not_stall_the_oracle():
    case = plain()
    case.X[0, 0], case.y[0] = 1e8, 1
    assert verdict(case, exact(case, steps=10)) == "objective"
    assert verdict(case, exact(case, steps=45)) == "optimum"


def test_nearly_collinear_columns_must_all_be_kept():
    case = plain(truth=Truth([], [], []))
    first, second = case.X[:, 1].copy(), case.X[:, 1] + 1e-10 * case.X[:, 0]
    case.X[:, 0], case.traits = second, ["remainder"]
    case.tangles = [Tangle([1, 0], np.zeros(2), np.column_stack([first, second - first]), np.triu(np.ones((2, 2))))]
    without = exact(case, (0, 2))
    assert verdict(case, exact(case)) == "optimum"
    assert verdict(case, without) == "false aliasing"
    assert verdict(case, without._replace(aliased=[])) == "objective"


@pytest.mark.parametrize("truth", [None, Truth([], [2], [])])
def test_a_combination_of_earlier_columns_must_be_dropped(truth):
    case = plain(truth=truth)
    case.X[:, 2] = case.X[:, 0] + 0.3 * case.X[:, 1]
    answer = exact(case, (0, 1))
    assert verdict(case, answer) == "aliased"
    assert verdict(case, answer._replace(aliased=[])) == "missed aliasing"
    assert verdict(case, exact(case, (1, 2))) == "false aliasing"


@pytest.mark.parametrize("n", [120, 5_000])
@pytest.mark.parametrize("is_known", [False, True])
def test_separation_is_judged_both_ways(n, is_known):
    case, error = plain(n), SeparationError("", ["x1", "x2"])
    case.X[:, 2] = case.X[:, 1]
    case.X[[1, 2], 2] += 1
    case.y[[1, 2]], case.truth = [1, 0], Truth([], [], []) if is_known else None
    assert verdict(case, error) == "false separation"
    case.y[2], case.truth = 1, Truth([{1, 2}], [], []) if is_known else None
    assert verdict(case, error) == "separated"
    assert verdict(case, SeparationError("", ["x0"])) == ("separation misnamed" if is_known else "false separation")
    assert verdict(case, Answer(0.0, np.zeros(1), np.array([[1.5, -30, 30]]))) == "missed separation"


def test_the_error_must_name_a_level_with_one_outcome_and_at_most_ten():
    case = replace(plain(), layout="formula", truth=Truth([], [], [0]))
    levels = [f"g[level{k:04}]" for k in range(12)]
    assert verdict(case, SeparationError(levels[0], levels[:1])) == "separated"
    for named in (levels[1:5], levels):
        assert verdict(case, SeparationError(", ".join(named), named)) == "separation misnamed"


@pytest.mark.parametrize("message", ["The fit did not converge", "the loss underflows"])
def test_a_convergence_error_on_overlapping_classes_fails(message):
    assert verdict(plain(alpha=1.0), ConvergenceError(message)) == "ConvergenceError"


def test_what_the_generator_says_it_planted_is_there():
    """A linear program and a QR factorisation confirm it, where no value is beyond their reach."""
    hard = {"fill-right", "fill-wrong", "fill-in-all-classes", "years", "times", "remainder"}
    cases = [case for case in map(draw, range(3, 1500, 10)) if not case.alpha and hard.isdisjoint(case.traits)]
    assert len(cases) > 20
    for case in cases:
        X = case.X if case.tail is None else np.hstack([case.X, case.tail.toarray()])
        oracle, (separating, aliased, levels) = Oracle(replace(case, X=X, tail=None, tangles=[])), case.truth
        assert existence.separates(oracle, range(case.width)) == bool(separating or levels), case
        assert existence.aliased(oracle) == (aliased, aliased), case


def test_probabilities_near_one_keep_their_digits():
    case = replace(plain(3), family="multinomial", y=np.arange(3))
    loss = Likelihood(case, case.y).loss(100.0 * np.eye(3))
    np.testing.assert_allclose(loss, -2 * special.log_expit(100), rtol=1e-12)
