"""Joint tests of terms and restrictions, and the summary's test of the whole model."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import logreg
from logreg import NotEstimableWarning
from logreg.inference.normal import chi_squared_p
from logreg.saving import dumps, loads


def by_hand(model, lines, constants=0):
    gaps = np.array(lines) @ model.coef.ravel() - constants
    return gaps @ np.linalg.solve(lines @ model.cov @ np.transpose(lines), gaps)


@pytest.mark.parametrize("seed", range(8))
def test_random_restrictions_have_statsmodels_statistic(survey, seed):
    rng, formula = np.random.default_rng(seed), "y ~ g * x + np.log(u) + I(t == 2)"
    model, peer = logreg.fit(formula, survey), smf.logit(formula, survey).fit(disp=0, tol=1e-12)
    lines, constants = rng.normal(size=(3, len(model.names))).round(2), rng.normal(size=3).round(1)
    texts = [" + ".join(f"{a}*{name}" for a, name in zip(line, model.names, strict=True)) for line in lines]
    found = loads(dumps(model)).wald_test(*(f"{text} = {c}" for text, c in zip(texts, constants, strict=True)))
    order = np.argsort(model.coef)[np.argsort(np.argsort(peer.params.to_numpy()))]
    expected = peer.wald_test((lines[:, order], constants), scalar=True)
    assert_allclose(found[:3], [expected.statistic, 3, expected.pvalue], rtol=1e-6)


def test_ways_to_say_one_hypothesis(survey):
    model = logreg.fit("y ~ g * x + poly(u, 2)", survey, robust=True)
    for first, *others in (
        [("g",), ("g[T.b]", "g[T.c] == 0"), ("g[T.b] = g[T.c] = 0",), ("g", "g[T.b] - g[T.c]", "g")],
        [("g:x",), ("x : g",), ("g[T.b]:x", "`g[T.c]:x`")],
        [("u",), ("poly(u,2)",), ("poly(u, 2)[1]=0", "-poly(u, 2)[2]")],
        [("2 * x - g[T.b] = 1",), ("x = (1 + g[T.b]) / 2",), ("2e3*x=1e3*(g[T.b]+1)", "x - g[T.b] * .5 = .5")],
        [(), ("g", "x", "g:x", "u")],
    ):
        for other in others:
            assert_allclose(model.wald_test(*other)[:3], model.wald_test(*first)[:3], err_msg=str(other))
    assert_allclose(model.wald_test("g:x")[:3], model.drop1().loc["g:x", ["chisq", "df", "p"]])


def test_classes_and_cutpoints(survey):
    model, unit = logreg.fit("kind ~ x + u", survey), np.eye(6)
    assert_allclose(model.wald_test("x")[:2], [by_hand(model, unit[[1, 4]]), 2])
    assert_allclose(model.wald_test("x = u")[:2], [by_hand(model, unit[[1, 4]] - unit[[2, 5]]), 2])
    assert_allclose(model.wald_test("q:x = -r:x")[:2], [by_hand(model, [unit[1] + unit[4]]), 1])
    model = logreg.fit("grade ~ x", survey, family="ordinal")
    cut = model.cutpoint_table().loc["1|2"]
    assert model.wald_test("1|2 = 0.1").statistic == pytest.approx(((cut["coef"] - 0.1) / cut["se"]) ** 2)


def test_columns_named_by_numbers(survey):
    model = logreg.fit(pd.DataFrame(survey[["x", "u"]].to_numpy()), survey.y)
    assert model.wald_test("`0` = 1 * `1`").statistic == pytest.approx(by_hand(model, [[0, 1, -1]]))


def test_a_design_gives_f(survey):
    model = logreg.fit("y ~ x + g", survey, sampling_weights="s", cluster="school")
    found, statistic = model.wald_test("g"), by_hand(model, np.eye(4)[2:]) / 2
    assert_allclose([*found[:3], found.df_denominator], [statistic, 2, stats.f.sf(statistic, 2, 21), 21])
    assert_allclose(model.drop1().loc["g", ["F", "p"]], [statistic, found.p])
    assert str(found).startswith("F(2, 21) = ")


def test_aliased_columns(survey, case):
    (outcome, options), data = case, survey.assign(z=survey.g.map({"a": 0.3, "b": 1.7, "c": 2.9}))
    model, plain = (logreg.fit(f"{outcome} ~ {terms} + x", data, **options) for terms in ("g + z", "g"))
    assert_allclose(model.wald_test("g", "z", "x = 1")[:3], plain.wald_test("g", "x = 1")[:3], rtol=1e-6)
    assert_allclose(model.wald_test("g[T.b] + 1.4 * z")[:3], plain.wald_test("g[T.b]")[:3], rtol=1e-6)
    assert model.wald_test("g").df == plain.wald_test("g").df / 2
    for hypothesis in ("z", "g[T.b] = 0"):
        with pytest.warns(NotEstimableWarning, match="aliased"):
            assert np.isnan(model.wald_test(hypothesis).p)


@pytest.mark.parametrize(
    ("hypotheses", "message"),
    [
        (["z"], "'z' is not a coefficient"),
        (["g = 0"], "give its name alone"),
        (["xx = 0"], "'xx' is not"),
        (["x * u = 0"], "not a linear restriction"),
        (["x / 0 = 1"], "not a linear restriction"),
        (["x ** 2"], "not a linear restriction"),
        (["2 x"], "not a linear restriction"),
        (["x ="], "not a linear restriction"),
        (["x > 0"], "'>' is not"),
        (["(" * 5000 + "x" + ")" * 5000], "not a linear restriction"),
        (["x + " * 9000], "up to 20,000 characters"),
        (["x = x"], "says nothing"),
        (["x = 1", "2 * x = 1"], "contradict"),
        (["x", "x = 1"], "contradict"),
        ([[1]], "as text"),
    ],
)
def test_refusals(survey, hypotheses, message):
    with pytest.raises(ValueError, match=message):
        logreg.fit("y ~ x + u + g", survey).wald_test(*hypotheses)


@pytest.mark.parametrize("df", [1, 2, 2.5, 3, 10, 101, 8192])
def test_the_tail_of_chi_squared_is_scipys(df):
    statistics = [0, np.inf, np.nan, *stats.chi2.isf([1 - 1e-9, 0.9, 0.5, 0.01, 1e-12, 1e-290], df)]
    assert_allclose([chi_squared_p(x, df) for x in statistics], stats.chi2.sf(statistics, df), rtol=1e-10)


def overall(model):
    return dict(model.summary().quality).get("Test of all slopes")


def test_the_summary_tests_against_the_null_model(survey, case):
    outcome, options = case
    larger, null = (logreg.fit(f"{outcome} ~ {x}", survey, offset="o", weights="w", **options) for x in ("u + g", "1"))
    test = larger.lr_test(null)
    assert overall(loads(dumps(larger))).startswith(f"Chi²({test.df}) = {test.statistic:.3f}, p = ")
    assert overall(null) is None


def test_the_summarys_test_suits_the_kind_of_fit(survey):
    for formula, options in (("y ~ x + g", {"cluster": "school"}), ("y ~ x + g + (1 | school)", {}), ("y ~ x | g", {})):
        model = logreg.fit(formula, survey, **options)
        assert overall(model) == str(model.wald_test())
    firth = logreg.fit("y ~ g", survey, firth=True)
    assert f"= {firth.drop1()['chisq'].item():.3f}, " in overall(firth)
    assert overall(logreg.fit("y ~ x", survey, alpha=1)) is None
    assert overall(logreg.fit("y ~ x + u + s", survey, cluster="g")) is None


def test_a_term_is_the_same_with_and_without_c(survey):
    wrapped, bare = (logreg.fit(f"y ~ {g} * x", survey) for g in ("C(g)", "g"))
    for hypotheses in (["g"], ["g:x"], ["x:g"], ["g", "g:x"]):
        assert wrapped.wald_test(*hypotheses) == wrapped.wald_test(hypotheses) == bare.wald_test(*hypotheses)
    assert wrapped.wald_test("g").df == survey.g.nunique() - 1
