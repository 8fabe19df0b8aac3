"""Input as a user of R or pandas would type it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import logreg


@pytest.mark.parametrize(("argument", "column"), [("weights", "w"), ("offset", "o"), ("cluster", "school")])
def test_a_series_in_another_order_is_refused(survey, argument, column):
    with pytest.raises(ValueError, match=f"{argument} has the data's row labels in another order"):
        logreg.fit("y ~ x", survey, **{argument: survey[column].sort_values()})
    relabelled = survey[column].set_axis(survey.index + 1000)
    named = logreg.fit("y ~ x", survey, **{argument: column})
    assert_allclose(logreg.fit("y ~ x", survey, **{argument: relabelled}).se, named.se)


def test_an_outcome_or_a_new_offset_in_another_order_is_refused(survey):
    with pytest.raises(ValueError, match="y has the data's row labels in another order"):
        logreg.fit(survey[["x"]], survey.y.sort_values())
    with pytest.raises(ValueError, match="another order"):
        logreg.fit("y ~ x", survey, offset="o").predict(survey, offset=survey.o[::-1])


def test_one_number_serves_for_every_row(survey):
    model = logreg.fit("k ~ 1", survey, trials=6, offset=0.5)
    assert_allclose(expit(model.coef + 0.5), survey.k.mean() / 6)


def test_one_row_of_a_frame_is_predicted(survey):
    model = logreg.fit("y ~ x + g", survey, offset="o")
    assert_allclose(model.predict_proba(survey.iloc[3]), model.predict_proba(survey)[3:4])
    with pytest.raises(ValueError, match="no column 'u'"):
        logreg.fit(survey[["x", "u"]], survey.y).predict(pd.Series({"x": 1.0, "v": 2.0}))


@pytest.mark.parametrize("outcome", ["factor({})", "ordered({})", "factor({}, ordered=TRUE)"])
def test_a_factor_of_numbers_has_their_order_and_one_of_text_has_none(survey, outcome):
    model = logreg.fit(outcome.format("grade") + " ~ x", survey, family="ordinal")
    assert_allclose(model.cutpoints, logreg.fit("grade ~ x", survey, family="ordinal").cutpoints)
    with pytest.raises(ValueError, match="needs the order"):
        logreg.fit(outcome.format("kind") + " ~ x", survey, family="ordinal")


def test_integer_division(survey):
    assert_allclose(logreg.fit("y ~ I(t %/% 2)", survey).coef, logreg.fit(survey.t // 2, survey.y).coef)


def test_a_marginal_effect_goes_through_an_offset_term(survey, case):
    outcome, options = case
    model = logreg.fit(f"{outcome} ~ x + u + offset(log(u))", survey, offset="o", **options)
    above, below = (model.predict_proba(survey.assign(u=survey.u + step)).mean(axis=0) for step in (1e-5, -1e-5))
    effects = model.marginal_effects(variables="u")["effect"]
    assert_allclose(effects, ((above - below) / 2e-5)[-len(effects) :], rtol=1e-6)


def test_the_marginal_effect_of_a_logarithm_over_many_decades(survey):
    survey["z"] = np.exp(6 * survey.x)
    model = logreg.fit("y ~ log(z)", survey)
    exact = np.mean(model.predict_proba().prod(axis=1) * model.coef[1] / survey.z)
    assert model.marginal_effects()["effect"]["z"] == pytest.approx(exact, rel=1e-4)


def test_the_summary_warns_of_few_clusters(survey):
    assert "only 3 clusters" in logreg.fit("y ~ x", survey, cluster="g").summary()
    assert "only" not in logreg.fit("y ~ x", survey, cluster="school").summary()
