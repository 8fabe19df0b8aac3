"""Each result is the quantity that its label says."""

import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from numpy.testing import assert_allclose

import logreg
from logreg.saving import dumps, loads


@pytest.fixture
def flagged(survey):
    return survey.assign(b=(survey.x + survey.o > 0.3).astype(int))


@pytest.mark.parametrize("layout", [pd.DataFrame, np.asarray, sp.csr_array])
def test_the_effect_of_a_zero_one_column_is_statsmodels_change(flagged, layout):
    X = flagged[["u", "b"]].astype(float)
    expected = sm.Logit(flagged.y, sm.add_constant(X)).fit(disp=0).get_margeff(dummy=True)
    model = logreg.fit(layout(X), flagged.y)
    assert_allclose(model.marginal_effects()[["effect", "se"]].T, [expected.margeff, expected.margeff_se], rtol=1e-6)
    assert list(model.effect(model.names[-1])["value"]) == [0, 1]


@pytest.mark.parametrize("terms", ["u + {}", "u * {}"])
@pytest.mark.parametrize("penalty", [{}, {"alpha": 2.0}])
def test_a_zero_one_number_has_the_effect_of_a_factor(flagged, case, terms, penalty):
    (outcome, options), data = case, flagged.assign(f=flagged.b.map({0: "no", 1: "yes"}))
    number, factor = (
        logreg.fit(f"{outcome} ~ {terms.format(v)}", data, weights="w", **options, **penalty) for v in "bf"
    )
    assert_allclose(number.marginal_effects(), factor.marginal_effects(), rtol=1e-6)
    assert_allclose(loads(dumps(number)).effect("b")["probability"], factor.effect("f")["probability"], rtol=1e-6)


def test_a_share_between_zero_and_one_keeps_its_slope(flagged):
    share = flagged.b.where(flagged.index != 300, 0.5)
    for model in (logreg.fit("y ~ b", flagged.assign(b=share)), logreg.fit(share.to_frame(), flagged.y)):
        slope = model.coef[1] * model.predict_proba().prod(axis=1).mean()
        assert model.marginal_effects()["effect"]["b"] == pytest.approx(slope)


def test_influence_names_the_rows_of_a_sorted_frame(survey):
    data = survey.assign(u=survey.u.where(survey.index % 9 > 0)).sort_values("x")
    expected = logreg.fit("y ~ x + u", data.sort_index()).influence()
    complete = data.dropna()
    for model in (logreg.fit("y ~ x + u", data), logreg.fit(complete[["x", "u"]], complete.y)):
        assert model.influence().index.equals(complete.index)
        assert_allclose(model.influence().sort_index(), expected, rtol=1e-6)
    assert list(logreg.fit("y ~ u", data.to_dict("list")).influence().index) == list(np.flatnonzero(data.u.notna()))


def test_firth_gives_profile_results_wherever_the_rows_are_at_hand():
    model = logreg.fit("y ~ x", {"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 0, 1, 1, 1]}, firth=True)
    for name in ("table", "odds_ratios", "conf_int"):
        ask = getattr(model, name)
        assert_allclose(ask(), ask(method="profile"))
        assert_allclose(getattr(loads(dumps(model)), name)(), ask(method="wald"))
    assert "profile likelihood" in model.summary()
    assert "95% Wald" in loads(dumps(model)).summary()


def test_trials_and_weights_give_the_results_of_their_rows_written_out(survey):
    copies = survey.loc[survey.index.repeat(survey.w)].reset_index(drop=True)
    single = copies.loc[copies.index.repeat(copies.t)]
    single = single.assign(k=(single.groupby(level=0).cumcount() < single.k).to_numpy())
    for grouped, written_out in (
        (logreg.fit("k ~ x + u + g", survey, trials="t", weights="w"), logreg.fit("k ~ x + u + g", single)),
        (
            logreg.fit(survey[["x", "u"]], survey.k, trials=survey.t, weights=survey.w),
            logreg.fit(single[["x", "u"]], single.k),
        ),
    ):
        assert grouped.pseudo_r2 == pytest.approx(written_out.pseudo_r2)
        assert_allclose(grouped.effect("x").iloc[:, 2:], written_out.effect("x").iloc[:, 2:], rtol=1e-6)
        assert_allclose(grouped.marginal_effects(), written_out.marginal_effects(), rtol=1e-6)


def test_every_table_is_valid_latex(survey):
    data = survey.assign(my_x=survey.x, g=survey.g.map({"a": "a", "b": "5% & more", "c": r"$\input{c}#"}))
    model = logreg.fit("kind ~ my_x + I(u^2) + g", data)
    tables = model.table(), model.odds_ratios().round(2), model.drop1(), model.marginal_effects(), model.effect("g")
    for table in tables:
        lines = [line for line in table.to_latex().splitlines() if line.endswith(r"\\")]
        bare = [re.sub(r"\\[%&$#_{}]", "", line) for line in lines]
        assert not re.search(r"[%$#_^]|\\input", "".join(bare))
        assert len({line.count("&") for line in bare}) == 1
    assert r"95\% Wald" in tables[1].to_latex()
