import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit
from sklearn import metrics
from sklearn.pipeline import make_pipeline

import logreg
from logreg.inference.validation.cases import Cases
from logreg.inference.validation.scores import Probabilities

Z = 1.959963984540054


def assert_same(one, other):
    np.testing.assert_allclose(one.to_frame(), other.to_frame(), rtol=1e-7, atol=1e-9)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 8), st.booleans(), st.integers(1, 3)), min_size=1, max_size=25))
def test_delongs_interval_and_the_calibration_follow_their_definitions(rows):
    p, y, weight = np.transpose(rows) / [[8], [1], [1]]
    scores = Probabilities(np.column_stack([1 - p, p])).with_intervals(Cases(y, weight), [0, 1], 0.1)
    events, others = (np.repeat(p[y == k], weight[y == k].astype(int)) for k in (1, 0))
    if not (len(events) and len(others)):
        assert scores["auc"] is scores["calibration_in_the_large"] is None
        return
    wins = (1 + np.sign(events[:, None] - others)) / 2
    assert scores["auc"] == pytest.approx(wins.mean())
    if min(wins.shape) > 1:
        error = np.sqrt(sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)))
        assert scores["auc_upper"] == pytest.approx(min(wins.mean() + 0.1 * error, 1))
    overlaps = events.min() < others.max() and others.min() < events.max()
    assert (scores["calibration_slope"] is not None) == overlaps
    if overlaps:
        z = np.log(np.maximum(p, 2.0**-52) / np.maximum(1 - p, 2.0**-52))
        miss = weight * (y - 1 / (1 + np.exp(-scores["calibration_intercept"] - scores["calibration_slope"] * z)))
        assert [miss.sum(), miss @ z] == pytest.approx([0, 0], abs=1e-6)


def test_every_kind_of_input_gives_the_same_scores(survey, case, tmp_path):
    model = logreg.fit(f"{case[0]} ~ x + g", survey[:200], **case[1])
    new = survey[200:].assign(x=survey.x.where(survey.index != 203), school="s" + survey.school.astype(str))
    new.to_csv(tmp_path / "new.csv", index=False)
    wanted = logreg.evaluate(model, new, weights=new.w, cluster=new.school)
    assert (wanted["rows"], wanted.notes) == (199, ("left out 1 row(s) with a missing value.",))
    for data in (new, tmp_path / "new.csv", pl.from_pandas(new), dd.from_pandas(new, 3), new.to_dict("records")):
        assert_same(logreg.evaluate(model, data, weights="w", cluster="school"), wanted)


def test_counts_are_rows_written_out(survey, case):
    model = logreg.fit(f"{case[0]} ~ x", survey[:100], **case[1])
    assert_same(
        logreg.evaluate(model, survey, weights="w"), logreg.evaluate(model, survey.loc[survey.index.repeat(survey.w)])
    )


def test_copies_within_a_cluster_and_the_weights_scale_add_no_precision(survey, case):
    model = logreg.fit(f"{case[0]} ~ x", survey[:100], **case[1])
    wanted, copied = logreg.evaluate(model, survey, sampling_weights="w"), survey.loc[survey.index.repeat(survey.w)]
    assert_same(logreg.evaluate(model, copied, cluster=copied.index), wanted)
    assert_same(logreg.evaluate(model, survey, weights=survey.w / 7), wanted)


def test_the_mean_area_of_three_classes_has_the_jackknifes_error(survey):
    model, new = logreg.fit("kind ~ x + u", survey), survey[:60]
    p, y, scores = model.predict_proba(new), new.kind.to_numpy(), logreg.evaluate(model, new)
    left = [metrics.roc_auc_score(np.delete(y, i), np.delete(p, i, 0), multi_class="ovr") for i in range(60)]
    assert (scores["auc_upper"] - scores["auc"]) / Z == pytest.approx(np.std(left) * 59**0.5, rel=0.03)


def test_clustered_calibration_is_statsmodels(survey):
    model = logreg.fit("y ~ x", survey[:60])
    z, scores = (
        sm.add_constant(logit(model.predict_proba(survey)[:, 1])),
        logreg.evaluate(model, survey, cluster="school"),
    )
    wanted = sm.Logit(survey.y, z).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": survey.school, "use_correction": False}
    )
    error = (scores["calibration_slope_upper"] - scores["calibration_slope"]) / Z
    assert error == pytest.approx(wanted.bse.iloc[1] * (25 / 24) ** 0.5)


@pytest.mark.parametrize(
    ("formula", "options", "again"),
    [
        ("k ~ x", {"trials": "t", "weights": "w"}, {"weights": "w"}),
        ("y ~ x", {"sampling_weights": "s", "cluster": "school"}, {"sampling_weights": "s", "cluster": "school"}),
        ("y ~ x + (1 | school)", {}, {}),
        ("y ~ x | school", {"cluster": "school"}, {"cluster": "school"}),
        ("I(k / t) ~ x", {"family": "fractional", "offset": "o"}, {}),
    ],
)
def test_without_data_the_rows_of_the_fit_are_scored(survey, formula, options, again):
    model = logreg.fit(formula, survey, **options)
    assert_same(logreg.evaluate(model), logreg.evaluate(model, survey[model.rows], **again))


def test_a_fit_in_chunks_scores_its_rows(survey):
    fits = (logreg.fit("y ~ x", data, cluster="school") for data in (survey, dd.from_pandas(survey, 3)))
    assert_same(*map(logreg.evaluate, fits))


def test_an_estimator_takes_arrays_or_a_table(survey):
    X, labels = survey[["x", "u"]], survey.y.map({0: "no", 1: "yes"})
    named, plain = (logreg.LogisticRegression().fit(each, labels) for each in (X, X.to_numpy()))
    scores = logreg.evaluate(plain, X.to_numpy(), labels)
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(labels, named.predict_proba(X)[:, 1]))
    assert_same(logreg.evaluate(named, survey.assign(y=labels), "y"), scores)
    assert_same(logreg.evaluate(plain, X.assign(y=labels), "y"), scores)


def test_a_pipeline_is_scored_through_its_steps(survey):
    pipeline = make_pipeline(logreg.Design("~ x + g"), logreg.LogisticRegression()).fit(survey, survey.y)
    wanted = metrics.log_loss(survey.y, pipeline.predict_proba(survey), sample_weight=survey.w)
    assert logreg.evaluate(pipeline, survey, "y", weights="w")["log_loss"] == pytest.approx(wanted)


def test_mistakes_name_their_cause(survey):
    model, X = logreg.fit("y ~ x", survey), survey[["x"]].to_numpy()
    estimator = logreg.LogisticRegression().fit(X, survey.y)
    calls = {
        "give y=": lambda: logreg.evaluate(estimator, X),
        "keeps no rows": lambda: logreg.evaluate(estimator),
        "y has 5 labels": lambda: logreg.evaluate(estimator, X, survey.y[:5]),
        "value 2, which is not among": lambda: logreg.evaluate(estimator, X, survey.y + 1),
        "an array has no column": lambda: logreg.evaluate(estimator, X, "y"),
        "finds its outcome": lambda: logreg.evaluate(model, survey, survey.y),
        "no column 'ww'": lambda: logreg.evaluate(model, survey, weights="ww"),
        "negative": lambda: logreg.evaluate(model, survey, weights="x"),
        "not both": lambda: logreg.evaluate(model, survey, weights="w", sampling_weights="s"),
        "no row with an outcome": lambda: logreg.evaluate(model, survey[:0]),
        "goes with new data": lambda: logreg.evaluate(model, weights="w"),
        "missing value in row 0": lambda: logreg.evaluate(model, survey, cluster=survey.school.shift()),
        "level must": lambda: logreg.evaluate(model, level=95),
        "needs a Model": lambda: logreg.evaluate(survey, model),
    }
    for message, call in calls.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_few_clusters_get_a_note(survey):
    data = survey.assign(few=np.arange(len(survey)) % 3, many=np.arange(len(survey)) % 40)
    model = logreg.fit("y ~ x", data)
    assert "with only 3 clusters" in str(logreg.evaluate(model, data, cluster="few"))
    assert "with only 3 clusters" in str(logreg.evaluate(logreg.fit("y ~ x", data, cluster="few")))
    assert not logreg.evaluate(model, data, cluster="many").notes
