import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import logreg
from logreg.inference.validation import own_rows

FIT, DISPERSION, EVENTS, ODDS = "Hosmer–Lemeshow", "overdispersion", "events per parameter", "proportional odds"
NUMBERS = ["statistic", "df", "p"]


def row(model, check, term=""):
    return model.check().set_index(["check", "term"]).loc[check, term]


def assert_same(one, other, rtol=1e-6):
    one, other = one.check(), other.check()
    np.testing.assert_allclose(one[NUMBERS], other[NUMBERS], rtol=rtol)
    assert one.verdict.tolist() == other.verdict.tolist()


def alarm(model):
    return " ".join(note for note in model.summary().notes if note.startswith("Checks that fail"))


def bent(n, bend, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    return pd.DataFrame({"x": x, "y": 1 * (x + bend * x**2 + rng.logistic(size=n) > 0.5)})


def test_counts_are_rows_written_out(survey, case):
    (outcome, options), survey = case, survey.assign(w=survey.w - 1)
    formula, repeated = f"{outcome} ~ x + u + g", survey.loc[survey.index.repeat(survey.w)]
    assert_same(logreg.fit(formula, survey, weights="w", **options), logreg.fit(formula, repeated, **options))


@pytest.mark.parametrize("design", [{}, {"cluster": "school"}, {"sampling_weights": "s", "sampling_strata": "g"}])
def test_chunks_make_no_difference(survey, case, design):
    formula, options = f"{case[0]} ~ x + u + g", case[1] | design
    assert_same(*(logreg.fit(formula, data, **options) for data in (survey, dd.from_pandas(survey, 3))))


def test_neither_the_weights_scale_nor_a_columns_units_matter(survey, case):
    other = survey.assign(s=1e4 * survey.s, u=1.7e9 + 1e4 * survey.u)
    assert_same(*(logreg.fit(f"{case[0]} ~ x + u", d, sampling_weights="s", **case[1]) for d in (survey, other)), 1e-5)


@pytest.mark.parametrize(("outcome", "family", "df"), [("kind", "multinomial", 16), ("grade", "ordinal", 26)])
def test_more_classes_get_fagerland_and_hosmers_test(survey, outcome, family, df):
    model = logreg.fit(f"{outcome} ~ x + u", survey, family=family)
    p = model.predict_proba()
    groups = pd.qcut(1 - p[:, 0] if family == "multinomial" else p @ np.arange(4), 10).codes
    observed, expected = pd.crosstab(groups, survey[outcome]).to_numpy(), pd.DataFrame(p).groupby(groups).sum()
    statistic = ((observed - expected) ** 2 / expected).to_numpy().sum()
    assert row(model, FIT)[NUMBERS].tolist() == pytest.approx([statistic, df, stats.chi2.sf(statistic, df)])


def test_few_doses_get_pearsons_test_and_a_saturated_model_none():
    doses = pd.DataFrame({"dose": range(6), "k": [1, 4, 9, 13, 18, 19], "n": 20})
    model = logreg.fit("k ~ dose", doses, trials="n")
    pearson = np.square(model.residuals("pearson")).sum()
    assert row(model, FIT)[NUMBERS].tolist() == pytest.approx([pearson, 4, stats.chi2.sf(pearson, 4)])
    assert row(model, DISPERSION)[NUMBERS].tolist() == pytest.approx([pearson / 4, 4, stats.chi2.sf(pearson, 4)])
    saturated = logreg.fit("k ~ C(dose)", doses, trials="n")
    assert row(saturated, FIT).verdict == row(saturated, DISPERSION).verdict == "not applicable"


def test_the_design_effect_undoes_copying_each_row_into_a_cluster(survey):
    survey = survey.assign(person=survey.index)
    once, often = (
        logreg.fit("grade ~ x + u", pd.concat([survey] * k), family="ordinal", cluster="person") for k in (1, 8)
    )
    assert row(often, ODDS, "x").p == pytest.approx(row(once, ODDS, "x").p)
    assert row(often, FIT).p == pytest.approx(row(once, FIT).p, abs=0.02)
    plain = logreg.fit("grade ~ x + u", survey, family="ordinal")
    assert row(once, ODDS, "x").statistic == pytest.approx(row(plain, ODDS, "x").statistic, rel=0.3)


def test_overdispersion_is_bad_until_the_errors_allow_for_it(survey):
    rng = np.random.default_rng(1)
    wide = survey.assign(t=30, k=rng.binomial(30, expit(survey.x + rng.normal(size=len(survey)))))
    model = logreg.fit("k ~ x", wide, trials="t")
    assert row(model, DISPERSION).verdict == "bad"
    assert "vary much more than binomial" in alarm(model)
    assert not alarm(logreg.fit("k ~ x", wide, trials="t", robust=True))
    assert row(logreg.fit("k ~ x + u + g", survey, trials="t"), DISPERSION).verdict == "ok"


def test_rare_successes_get_a_p_from_the_statistics_own_variance():
    successes = np.repeat([0, 1, 2], [1900, 96, 4])
    found = row(logreg.fit("k ~ 1", {"k": successes}, trials=5), DISPERSION)
    mean = successes.mean()
    law = stats.binom(5, mean / 5)
    scale = law.expect(lambda k: ((k - mean) ** 2 / law.var() - 1) ** 2) / 2
    assert found.statistic == pytest.approx(successes.var(ddof=1) / law.var())
    assert found.p == pytest.approx(stats.chi2.sf(found.statistic * 1999 / scale, 1999 / scale))


def test_events_are_counted_without_sampling_weights(survey):
    wanted = min(survey.y.sum(), (1 - survey.y).sum()) / 3
    assert (
        row(logreg.fit("y ~ x + g", survey.assign(s=1e3 * survey.s), sampling_weights="s"), EVENTS).statistic == wanted
    )
    assert row(logreg.fit("kind ~ x + g", survey), EVENTS).statistic == survey.kind.value_counts().min() / 6
    assert "fewer than 5 events" in alarm(logreg.fit("y ~ x + u + o + s", survey[:30]))
    assert not alarm(logreg.fit("y ~ x + u + o + s", survey[:30], firth=True))


def test_collinearity_is_bad_between_variables_and_harmless_within_one(survey):
    assert "collinear (x, near)" in alarm(logreg.fit("y ~ x + near + u", survey.assign(near=survey.x + 0.2 * survey.o)))
    powers = logreg.fit("y ~ u + I(u^2) + x", survey)
    assert row(powers, "GVIF", "u").statistic > 20
    assert row(powers, "GVIF", "u").verdict == "ok"


def test_gvifs_depend_on_no_baseline_and_no_kind_of_errors(survey):
    plain = row(logreg.fit("kind ~ x + u + g", survey), "GVIF", "g").statistic
    for options in ({"classes": ["r", "p", "q"], "reference": {"g": "c"}}, {"cluster": "w"}):
        assert row(logreg.fit("kind ~ x + u + g", survey, **options), "GVIF", "g").statistic == pytest.approx(plain)


def test_a_level_without_a_middle_class_gets_a_score_test(survey):
    found = row(logreg.fit("grade ~ g", survey.query("g != 'c' or grade != 1"), family="ordinal"), ODDS, "g")
    assert (found.verdict, found.df) == ("bad", 4)
    assert "score test" in found.finding


@pytest.mark.parametrize(
    ("formula", "options", "made"),
    [
        ("k ~ x + u", {"trials": "t", "alpha": 1.0}, [EVENTS]),
        ("y ~ x + u", {"bounds": (None, 0.1)}, [EVENTS]),
        ("y ~ x + u + I(2 * u)", {"firth": True}, [FIT, EVENTS, "GVIF"]),
        ("y ~ x + u - 1", {"offset": "o", "cluster": ["school", "t"]}, [FIT, EVENTS]),
        ("y ~ 1", {}, []),
        ("I(k / t) ~ x + u", {"family": "fractional"}, ["GVIF"]),
        ("k ~ x + u + (1 | school)", {"trials": "t"}, [DISPERSION, EVENTS, "GVIF"]),
        ("y ~ x + u + strata(school)", {}, [EVENTS, "GVIF"]),
        ("k ~ x + u | school", {"trials": "t", "cluster": "school"}, [DISPERSION, EVENTS]),
    ],
)
def test_a_check_is_made_or_says_why_not(survey, formula, options, made):
    table = logreg.fit(formula, survey, **options).check()
    assert table.check.nunique() == 5
    assert table.check[table.verdict != "not applicable"].unique().tolist() == made
    assert (table.statistic.isna() == (table.verdict == "not applicable")).all()
    assert all(" ".join(finding.split()[:4]) in repr(table) and finding.endswith(".") for finding in table.finding)


def test_a_saved_model_keeps_its_note_and_the_checks_that_need_no_rows(tmp_path):
    model = logreg.fit("y ~ x", bent(3000, 0.8))
    model.save(tmp_path / "m.json")
    assert "miss the observed frequencies" in alarm(model)
    for other in (logreg.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        assert str(other.summary()) == str(model.summary())
        assert "needs the rows" in row(other, FIT).finding
        assert row(other, EVENTS).statistic == row(model, EVENTS).statistic


@pytest.mark.parametrize("change", [np.square, lambda X: X * np.nan])
def test_rows_that_were_changed_raise_no_alarm(change):
    data = bent(3000, 0)
    model = logreg.fit(X := data[["x"]].to_numpy().copy(), data.y)
    X[:] = change(X)
    assert not alarm(model)
    assert "changed" in row(model, FIT).finding


def test_on_many_rows_the_summary_samples_and_ignores_what_is_slight(monkeypatch):
    slight, gross = (logreg.fit("y ~ x", bent(400_000, bend)) for bend in (0.03, 0.8))
    assert row(slight, FIT).p < 1e-4
    assert row(slight, FIT).verdict == "ok"
    seen = []
    monkeypatch.setattr(
        "logreg.inference.checks.hosmer_lemeshow.predicted",
        lambda block, *rest: seen.append(block.n_rows) or own_rows.predicted(block, *rest),
    )
    assert (bool(alarm(slight)), bool(alarm(gross))) == (False, True)
    assert max(seen) == 10_000


def test_a_long_table_shows_the_worst_terms_as_text():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 30))
    X[:, 29] = X[:, 28] + 0.1 * X[:, 29]
    table = logreg.fit(X, rng.integers(0, 2, 900), names=[*(f"v{j}" for j in range(29)), "<b>\x1b"]).check()
    assert (len(table), repr(table).count("\nGVIF ")) == (34, 12)
    assert "v28" in repr(table)
    assert "\x1b" not in repr(table)
    assert "&lt;b&gt;" in table._repr_html_()
