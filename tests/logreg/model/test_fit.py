"""Estimates and their errors, against statsmodels and scikit-learn."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.miscmodels.ordinal_model import OrderedModel

import logreg

LINKS = {
    "logit": sm.families.links.Logit,
    "probit": sm.families.links.Probit,
    "cloglog": sm.families.links.CLogLog,
}


def columns(survey):
    return np.column_stack([survey.x, survey.u, survey.g == "b", survey.g == "c"])


def glm(outcome, survey, link="logit", **options):
    model = sm.GLM(outcome, sm.add_constant(columns(survey)), sm.families.Binomial(LINKS[link]()), **options)
    return model.fit(model.fit(tol=1e-13).params, method="newton")


def assert_same_fit(model, other, rtol=1e-8):
    for name in ("coef", "se", "loglik", "deviance", "null_deviance", "aic", "bic"):
        assert_allclose(getattr(model, name), getattr(other, name), rtol=rtol, err_msg=name)


@pytest.mark.parametrize("link", LINKS)
def test_binomial_with_weights_and_an_offset(survey, link):
    model = logreg.fit("y ~ x + u + g", survey, link=link, weights="w", offset="o")
    peer = glm(survey.y.to_numpy(), survey, link, freq_weights=survey.w, offset=survey.o)
    assert_allclose(model.coef, peer.params, rtol=1e-7)
    assert_allclose(model.cov, peer.cov_params(), rtol=1e-6)
    assert_allclose(model.conf_int(0.9), peer.conf_int(0.1), rtol=1e-6)
    assert_allclose(model.table()["p"], peer.pvalues, rtol=1e-5)
    assert_allclose(
        [model.loglik, model.deviance, model.null_deviance, model.aic, model.bic],
        [peer.llf, peer.deviance, peer.null_deviance, peer.aic, peer.bic_llf],
    )


def test_trials(survey):
    model = logreg.fit("k ~ x + u + g", survey, trials="t")
    peer = glm(np.column_stack([survey.k, survey.t - survey.k]), survey)
    assert_allclose([model.coef, model.se], [peer.params, peer.bse], rtol=1e-7)
    assert_allclose([model.loglik, model.deviance, model.null_deviance], [peer.llf, peer.deviance, peer.null_deviance])
    assert_same_fit(model, logreg.fit(columns(survey), survey.k, trials=survey.t))


def test_multinomial(survey):
    model = logreg.fit("kind ~ x + u + g", survey)
    peer = sm.MNLogit(survey.kind.factorize(sort=True)[0], sm.add_constant(columns(survey))).fit(disp=0)
    assert list(model.classes) == ["p", "q", "r"]
    assert_allclose([model.coef, model.se], [peer.params.T, peer.bse.T], rtol=1e-7)
    assert_allclose(model.cov, peer.cov_params(), rtol=1e-6)
    assert_allclose(model.predict_proba(survey), peer.predict(), rtol=1e-7)
    assert_allclose([model.aic, model.bic, model.pseudo_r2], [peer.aic, peer.bic, peer.prsquared], rtol=1e-6)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_ordinal(survey, link):
    model = logreg.fit("grade ~ x + u + g", survey, family="ordinal", link=link, offset="o")
    problem = OrderedModel(survey.grade.to_numpy(), columns(survey), offset=survey.o.to_numpy(), distr=link)
    peer = problem.fit(method="newton", disp=0)
    assert model.names == ["x", "u", "g[T.b]", "g[T.c]"]
    assert_allclose([model.coef, model.se], [peer.params[:4], peer.bse[:4]], rtol=1e-4)  # it differences
    assert_allclose(model.cutpoints, problem.transform_threshold_params(peer.params)[1:-1], rtol=1e-5)
    assert_allclose([model.loglik, model.aic], [peer.llf, peer.aic], rtol=1e-9)
    null = logreg.fit("grade ~ 1", survey, family="ordinal", link=link, offset="o")
    assert_allclose([model.null_deviance, null.null_deviance], null.deviance)


def test_a_multinomial_offset_is_added_to_each_class_after_the_first(survey):
    plain, shifted = (logreg.fit("kind ~ x + o", survey, offset=offset) for offset in (None, "o"))
    assert_allclose(shifted.coef, plain.coef - [0, 0, 1], rtol=1e-7)
    assert_allclose(shifted.predict_proba(survey), plain.predict_proba(survey), rtol=1e-7)


def test_a_categorical_array_keeps_its_own_order(survey):
    order, labels = ["yes", "unused", "no"], np.where(survey.y, "yes", "no")
    categorical = pd.Categorical(labels, order)
    for y in (categorical, pa.array(categorical.as_ordered()), pl.Series(labels, dtype=pl.Enum(order))):
        assert list(logreg.fit(survey.x, y).classes) == ["yes", "no"]


def test_without_an_intercept(survey):
    model = logreg.fit(columns(survey), survey.y, intercept=False)
    assert model.names == ["x1", "x2", "x3", "x4"]
    assert_allclose(model.se, sm.Logit(survey.y, columns(survey)).fit(disp=0).bse)
    assert_allclose(model.null_deviance, 2 * 400 * np.log(2))


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), (1, 2), (False, True), ("no", "yes")])
def test_any_two_labels_give_the_same_fit(survey, labels):
    survey["label"] = np.array(labels)[survey.y]
    for model in (logreg.fit("label ~ x", survey), logreg.fit(survey[["x"]], survey.label)):
        assert_same_fit(model, logreg.fit("y ~ x", survey))
        assert f"P(label = {labels[1]})" in model.summary()
        assert set(model.predict(survey)) == set(labels)


def test_the_order_of_classes(survey):
    usual = logreg.fit("y ~ x", survey).coef
    assert_allclose(logreg.fit("y ~ x", survey, classes=[1, 0]).coef, -usual)
    assert_allclose(logreg.fit("y ~ x", survey, reference={"y": 1}).coef, -usual)
    assert_allclose(logreg.fit(survey.x, survey.y, classes=[1, 0]).coef, -usual)
    order = ["low", "medium", "high", "top"]
    survey["text"] = np.array(order)[survey.grade]
    survey["ordered"] = pd.Categorical(survey.text, order, ordered=True)
    by_number = logreg.fit("grade ~ x", survey, family="ordinal")
    assert_same_fit(logreg.fit("text ~ x", survey, family="ordinal", classes=order), by_number)
    assert_same_fit(logreg.fit("ordered ~ x", survey, family="ordinal"), by_number)
    assert_same_fit(logreg.fit(survey.x, survey.ordered, family="ordinal"), by_number)


@pytest.mark.parametrize("extra", [{}, {"robust": True}, {"cluster": "school"}])
def test_weights_are_copies(survey, case, extra):
    outcome, options = case
    survey.loc[:30, "w"] = 0
    survey.loc[:3, ["g", "kind", "grade", "school"]] = ["only here", "s", 7, 99]
    weighted = logreg.fit(f"{outcome} ~ x + g", survey, weights="w", **options, **extra)
    assert_same_fit(
        weighted,
        logreg.fit(f"{outcome} ~ x + g", survey.loc[survey.index.repeat(survey.w)], **options, **extra),
    )
    assert np.array_equal(weighted.rows, survey.w > 0)
    assert weighted.n_obs == 369


def test_weight_zero_removes_a_row_of_an_array(survey, case):
    outcome, options = case
    survey.loc[:3, ["w", "x", "kind", "grade", "y"]] = [0, 1e4, "s", 7, 9]
    weighted = logreg.fit(columns(survey), survey[outcome], weights=survey.w, robust=True, **options)
    kept = survey[4:]
    removed = logreg.fit(columns(kept), kept[outcome], weights=kept.w, robust=True, **options)
    assert_same_fit(weighted, removed)
    assert_allclose(weighted.influence(), removed.influence(), rtol=1e-6)
    assert_allclose(weighted.marginal_effects(), removed.marginal_effects(), rtol=1e-6)


def test_missing_values_drop_the_row_from_every_argument(survey):
    survey.loc[:4, "x"] = survey.loc[3:7, "o"] = np.nan
    weights = np.where(survey.x.isna(), np.nan, survey.w)
    model = logreg.fit("y ~ x", survey, weights=weights, offset="o", cluster=survey.school)
    assert_same_fit(model, logreg.fit("y ~ x", survey[8:], weights="w", offset="o", cluster="school"))
    assert np.array_equal(model.rows, np.arange(400) >= 8)
    assert "392; 8 dropped for missing values (x: 5, o: 5)" in model.summary()


def test_sandwiches(survey):
    peer = sm.Probit(survey.y, sm.add_constant(columns(survey)))
    robust = logreg.fit("y ~ x + u + g", survey, link="probit", robust=True)
    assert_allclose(robust.cov, peer.fit(disp=0, cov_type="HC0").cov_params(), rtol=1e-6)
    clustered = logreg.fit("y ~ x + u + g", survey, link="probit", cluster="school")
    plain = peer.fit(disp=0, cov_type="cluster", cov_kwds={"groups": survey.school, "use_correction": False})
    assert_allclose(clustered.cov, plain.cov_params() * 25 / 24, rtol=1e-6)
    multinomial = sm.MNLogit(survey.kind, sm.add_constant(columns(survey))).fit(disp=0, cov_type="HC0")
    assert_allclose(logreg.fit("kind ~ x + u + g", survey, robust=True).se, multinomial.bse.T, rtol=1e-6)


def test_ordinal_sandwich(survey):
    peer = OrderedModel(survey.grade, columns(survey), distr="logit").fit(method="newton", disp=0, cov_type="HC0")
    assert_allclose(logreg.fit("grade ~ x + u + g", survey, family="ordinal", robust=True).se, peer.bse[:4], rtol=1e-4)


def test_a_row_of_counts_is_a_cluster_of_its_trials(survey):
    long = survey.loc[survey.index.repeat(survey.t)]
    long = long.assign(row=long.index, hit=long.groupby(level=0).cumcount() < long.k)
    clustered = logreg.fit("hit ~ x", long, cluster="row")
    assert_allclose(logreg.fit("k ~ x", survey, trials="t", robust=True).cov * 400 / 399, clustered.cov)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e6])
def test_sampling_weights_do_not_depend_on_their_scale(survey, scale):
    model = logreg.fit("y ~ x + u + g", survey, sampling_weights=survey.s * scale)
    peer = sm.GLM(survey.y, sm.add_constant(columns(survey)), sm.families.Binomial(), var_weights=survey.s)
    assert_allclose(
        model.se, peer.fit(cov_type="HC0", tol=1e-13).bse * np.sqrt(model.n_obs / (model.n_obs - 1)), rtol=1e-7
    )
    assert np.isnan(model.aic)


@pytest.mark.parametrize("extra", [{}, {"robust": True}, {"cluster": "school"}])
def test_unix_times_give_the_centred_fit(survey, case, extra):
    outcome, options = case
    survey["seconds"] = np.rint(survey.u * 1e4)
    centred = logreg.fit(f"{outcome} ~ x + seconds", survey, **options, **extra)
    raw = logreg.fit(f"{outcome} ~ x + seconds", survey.assign(seconds=survey.seconds + 1.7e9), **options, **extra)
    assert_allclose(raw.se[..., -2:], centred.se[..., -2:], rtol=1e-7)
    assert_allclose(raw.influence()["leverage"], centred.influence()["leverage"], rtol=1e-7)


@pytest.mark.parametrize("copy", ["x", "3", "x + u"])
@pytest.mark.filterwarnings("ignore:.*aliased")
def test_an_aliased_column_changes_nothing_else(survey, case, copy):
    outcome, options = case
    survey["copy"] = survey.eval(copy)
    model, without = (logreg.fit(f"{outcome} ~ x + u{more} + g", survey, **options) for more in (" + copy", ""))
    j = model.names.index("copy")
    assert model.aliased == ["copy"]
    assert np.isnan(model.coef[..., j]).all() and np.isnan(model.se[..., j]).all()
    assert_allclose(np.delete(model.se, j, -1), without.se, rtol=1e-7)
    assert_allclose(np.delete(model.conf_int(method="profile"), j, -2), without.conf_int(method="profile"), rtol=1e-6)
    assert_allclose(model.drop1().loc["g"], without.drop1().loc["g"], rtol=1e-6)
    assert_allclose(model.predict_interval(survey), without.predict_interval(survey), rtol=1e-7)
    assert model.marginal_effects().filter(like="copy", axis=0).isna().all(axis=None)
    assert model.aic == pytest.approx(without.aic)
    assert "Aliased" in model.summary()


@pytest.mark.parametrize(
    ("x", "y", "family"),
    [
        ([1, 2, 3, 4], [0, 0, 1, 1], None),
        ([0, 0, 0, 0, 1, 1, 1], [0, 1, 0, 1, 1, 1, 1], None),
        ([1, 2, 1, 2, 5, 6], [0, 0, 1, 1, 2, 2], "multinomial"),
        ([1, 2, 3, 4, 5, 6], [0, 0, 1, 1, 2, 2], "ordinal"),
    ],
)
def test_separation(x, y, family):
    with pytest.raises(logreg.SeparationError) as caught:
        logreg.fit("y ~ x", {"x": x, "y": y}, family=family)
    assert caught.value.columns == ["x"]


@given(st.integers(0, 10_000), st.sampled_from([sp.csr_array, sp.csc_matrix, sp.coo_array]))
def test_sparse_input_gives_the_dense_fit(make_survey, seed, layout):
    survey = make_survey(seed, 150)
    outcome = survey[["y", "kind"][seed % 2]]
    options = [{}, {"robust": True}, {"cluster": survey.school}][seed % 3]
    dense, sparse = (logreg.fit(X, outcome, **options) for X in (columns(survey), layout(columns(survey))))
    assert_same_fit(sparse, dense, rtol=1e-6)
    assert_allclose(sparse.influence(), dense.influence(), rtol=1e-6)


def test_a_fit_on_arrays_imports_nothing_heavy():
    code = (
        "import sys, logreg; print(logreg.fit([[1], [2], [3], [4]], [0, 1, 0, 1]).summary());"
        "assert not {'pandas', 'sympy', 'sklearn', 'formulaic', 'scipy.stats'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_intervals_cover_at_their_level():
    rng, truth = np.random.default_rng(1), np.array([-0.5, 0.8, 0.0])
    hits = {"wald": [], "profile": [], "robust": []}
    for _ in range(400):
        X = rng.normal(size=(200, 2))
        y = rng.logistic(size=200) < truth[0] + X @ truth[1:]
        for kind, record in hits.items():
            model = logreg.fit(X, y, robust=kind == "robust")
            lower, upper = model.conf_int(method="profile" if kind == "profile" else "wald").T
            record.append((lower < truth) & (truth < upper))
    for kind, record in hits.items():
        assert np.mean(record) == pytest.approx(0.95, abs=0.02), kind  # three standard errors
