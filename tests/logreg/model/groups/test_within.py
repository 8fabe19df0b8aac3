"""Conditional likelihoods and absorbed factors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import nchypergeom_fisher

import logreg


def test_a_set_of_thousands_of_rows_gives_fishers_conditional_odds_ratio():
    table = pd.DataFrame({"x": [1, 0], "k": [1400, 100], "n": [1500, 1500], "s": 1})
    model = logreg.fit("k ~ x + strata(s)", table, trials="n")
    events = nchypergeom_fisher(3000, 1500, 1500, np.exp(model.coef[0]))
    assert_allclose([events.mean(), events.var() ** -0.5, events.logpmf(1400)], [1400, model.se[0], model.loglik], 1e-6)


def test_a_huge_offset_within_a_set_costs_nothing(panel):
    model = logreg.fit("y ~ x + strata(h)", panel)
    assert_allclose(logreg.fit("y ~ x + strata(h)", panel, offset=5e3 * panel.h).coef, model.coef, 1e-9)
    assert_allclose(logreg.fit("y ~ x + strata(h)", panel, offset=300 * panel.x).coef, model.coef - 300, 1e-9)


def test_discrete_choice_is_a_softmax_within_each_set_and_clusters_sum_the_sets_scores():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 4, 2))
    chosen = np.eye(4)[(x @ [1, -0.5] + rng.gumbel(size=(200, 4))).argmax(axis=1)]
    table = pd.DataFrame(x.reshape(-1, 2), columns=["a", "b"]).assign(y=chosen.ravel(), s=np.arange(800) // 4)
    model = logreg.fit("y ~ a + b + strata(s)", table)
    chances = softmax(x @ model.coef, axis=1)
    assert_allclose([model.predict_proba(table)[:, 1], model.predict_proba()[:, 1]], [chances.ravel()] * 2, 1e-6)
    assert_allclose(model.predict_proba(table[:1]), [[0, 1]])
    scores = np.einsum("sj,sjp->sp", chosen - chances, x).reshape(40, 5, 2).sum(axis=1) @ model.cov
    clustered = logreg.fit("y ~ a + b + strata(s)", table, cluster=table.s // 5)
    assert_allclose(clustered.cov, scores.T @ scores * 40 / 39, 1e-6)
    with pytest.raises(ValueError, match="clusters that hold whole groups"):
        logreg.fit("y ~ a + b + strata(s)", table, cluster=table.index % 7)


def test_sets_with_one_outcome_are_counted_and_a_column_that_is_constant_in_them_is_named(panel):
    model = logreg.fit("y ~ x + level + strata(g, h)", panel)
    sets = panel.groupby(["g", "h"]).y
    used = sets.transform("nunique") == 2
    assert model.rows.tolist() == used.tolist() and model.n_obs == used.sum() == len(model.residuals())
    assert f"{(sets.nunique() == 1).sum()} of the sets, with {(~used).sum()} rows" in model.summary()
    assert model.aliased == ["level"] and "level is constant within every set of g:h" in model.summary()
    assert_allclose(
        pd.Series(model.predict_proba()[:, 1]).groupby(sets.ngroup()[used].to_numpy()).sum(),
        sets.sum()[sets.nunique() == 2],
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"link": "probit"}, {"link": "cloglog", "cluster": "region"}, {"robust": True}, {"sampling_weights": "t"}],
)
def test_absorbing_factors_is_fitting_their_dummies(panel, options):
    model = logreg.fit("y ~ x + f | g + h", panel, **options)
    used = panel[model.rows]
    dummies = logreg.fit("y ~ x + f + C(g) + C(h)", used, **options)
    assert model.names == dummies.names[1:4]
    assert_allclose([model.coef, model.se], [dummies.coef[1:4], dummies.se[1:4]], 1e-6)
    assert_allclose(
        [model.loglik, model.aic, model.null_deviance], [dummies.loglik, dummies.aic, dummies.null_deviance]
    )
    assert_allclose(model.predict_proba(used), dummies.predict_proba(), atol=1e-7)
    assert_allclose(model.residuals(), dummies.residuals(), atol=1e-6)


def test_an_absorbed_factor_is_tested_as_its_dummies_are(panel):
    both, one, none = (logreg.fit(f"y ~ x {terms}", panel) for terms in ("| region + h", "| region", ""))
    dummies = logreg.fit("y ~ x + C(region) + C(h)", panel)
    assert_allclose(both.lr_test(one)[:3], dummies.lr_test(logreg.fit("y ~ x + C(region)", panel))[:3], 1e-7)
    assert_allclose(both.lr_test(none)[:3], dummies.lr_test(none)[:3], 1e-7)
    with pytest.raises(ValueError, match=r"larger\.lr_test\(smaller\)"):
        none.lr_test(one)
    with pytest.raises(ValueError, match="left out rows"):
        logreg.fit("y ~ x | g:h", panel).lr_test(one)


def test_levels_are_dropped_until_none_has_one_outcome(panel):
    # Only the first link of this chain has one outcome, and each link that goes leaves the next with one.
    chain = pd.DataFrame({"g": 100 + np.arange(400) // 2, "h": 100 + np.arange(1, 401) // 2, "y": np.arange(400) % 2})
    model = logreg.fit("y ~ x | g + h", pd.concat([panel, chain.assign(x=np.arange(400.0))]))
    alone = logreg.fit("y ~ x | g + h", panel)
    assert not model.rows[900:].any() and model.n_obs == alone.n_obs
    assert f"{1300 - alone.n_obs} rows" in model.summary()
    assert_allclose(model.coef, alone.coef)
    with pytest.warns(logreg.NotEstimableWarning, match="one outcome"):
        assert np.isnan(model.predict_proba(chain[:1].assign(x=0))).all()


def test_a_covariate_that_two_factors_absorb_together_is_named(panel):
    model = logreg.fit("y ~ both + x | g + h", panel.assign(both=panel.level + np.sqrt(panel.h)))
    assert model.aliased == ["both"] and "both is absorbed by g and h" in model.summary()
    assert_allclose(model.coef[1], logreg.fit("y ~ x | g + h", panel).coef[0])


def test_levels_that_no_rows_link_have_no_prediction_and_cost_a_parameter_less(panel):
    halves = panel.assign(h=panel.h + 8 * (panel.g < 30))
    model = logreg.fit("y ~ x | g + h", halves)
    assert_allclose(model.aic, logreg.fit("y ~ x + C(g) + C(h)", halves[model.rows]).aic)
    with pytest.warns(logreg.NotEstimableWarning):
        assert np.isnan(model.predict_proba({"x": [0, 0], "g": [1, 1], "h": [0, 8]})[:, 1]).tolist() == [True, False]


def test_short_groups_are_said_to_bias_the_estimate(panel):
    used = panel[logreg.fit("y ~ x | g", panel).rows]
    for formula, is_short in [("x | g", True), ("x + C(g)", True), ("x | h", False), ("x + C(region)", False)]:
        text = " ".join(str(logreg.fit(f"y ~ {formula}", used).summary()).split())
        assert ("biased" in text) == ("strata(g)" in text) == is_short
