from itertools import islice

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import logreg
from logreg.inference.validation.cases import Cases
from logreg.inference.validation.resampling import samples
from logreg.inference.validation.scores import Probabilities
from logreg.model import validation
from logreg.model.model import fit_of


def drawn(model, count):
    fit = fit_of(model)
    return list(islice(samples(fit, fit.training.block(), np.random.default_rng(0))[0], count))


def assert_refits_agree(formula, data, **options):
    model = logreg.fit(formula, data, **options)
    table, gaps = model.validate(3), []
    for sample in drawn(model, 3):
        rows = data.iloc[np.repeat(np.arange(len(data)), sample.weight.astype(int))]
        refit = logreg.fit(formula, rows, **options)
        gaps.append(logreg.evaluate(refit, rows).to_frame() - logreg.evaluate(refit, data).to_frame())
    np.testing.assert_allclose(table.optimism, (sum(gaps) / 3).estimate[table.index], atol=2e-4)
    np.testing.assert_allclose(table.apparent, logreg.evaluate(model, data).to_frame().estimate[table.index], atol=1e-9)
    np.testing.assert_allclose(table.corrected, table.apparent - table.optimism)


def test_a_round_is_a_fit_to_the_rows_drawn(survey, case):
    assert_refits_agree(f"{case[0]} ~ x + u + g", survey, **case[1])


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + u + g", {"firth": True}),
        ("y ~ x + u + g", {"alpha": 6.0, "l1_ratio": 1.0, "standardize": True, "penalty_factor": {"u": 0}}),
        ("kind ~ x + u + g", {"alpha": 5.0, "l1_ratio": 0.5}),
        ("y ~ x + u + g", {"bounds": (None, 0.6)}),
        ("y ~ x + I(2 * x) + u", {"offset": "o", "cluster": "school"}),
        ("I(k / t) ~ x + u - 1", {"family": "fractional"}),
    ],
)
def test_a_round_repeats_the_fits_method(survey, formula, options):
    assert_refits_agree(formula, survey, **options)


def test_each_round_searches_for_its_own_alpha(survey, monkeypatch):
    model, found, search = logreg.fit("y ~ x + u + g + o", survey, alpha="cv", folds=3), [], validation.tuned_penalty
    monkeypatch.setattr(validation, "tuned_penalty", lambda *given: found.append(search(*given)) or found[-1])
    model.validate(4)
    assert [record.folds for _, record in found] == [3] * 4
    assert len({penalty.alpha for penalty, _ in found}) > 1


def test_noise_is_corrected_towards_chance():
    rng = np.random.default_rng(0)
    model = logreg.fit(rng.normal(size=(200, 20)), rng.integers(0, 2, 200))
    table = model.validate()
    assert table.apparent["auc"] > 0.65 > 0.6 > table.corrected["auc"]
    assert table.corrected["calibration_slope"] < 0.5
    assert table.equals(model.validate(200, seed=0))
    assert not table.equals(model.validate(seed=1))


def test_clusters_are_drawn_whole_and_trials_singly(survey):
    for sample in drawn(logreg.fit("y ~ x", survey, cluster="school", weights="w"), 5):
        times = (sample.weight / survey.w).groupby(survey.school)
        assert (times.nunique() == 1).all()
        assert times.first().sum() == 25
    rounds = drawn(logreg.fit("k ~ x", survey, trials="t"), 400)
    assert {sample.weight.sum() for sample in rounds} == {survey.t.sum()}
    share = survey.k.sum() / survey.t.sum()
    events = [sample.weight @ sample.y / survey.t.sum() for sample in rounds]
    assert np.std(events) == pytest.approx((share * (1 - share) / survey.t.sum()) ** 0.5, rel=0.12)


def test_a_surveys_samples_have_its_designs_variance(survey):
    survey = survey.assign(stratum=survey.school // 2 % 6, unit=survey.index % 2)
    model = logreg.fit("y ~ 1", survey, sampling_weights="s", sampling_strata="stratum", cluster="unit", subset="u > 2")
    logits = [np.log(each.weight @ each.y / (each.weight @ (1 - each.y))) for each in drawn(model, 3000)]
    assert np.std(logits) == pytest.approx(model.se[0], rel=0.05)


def test_rounds_that_separate_are_counted_and_named(survey):
    def with_rare(count):
        rare = np.r_[np.flatnonzero(survey.y)[:count], np.flatnonzero(1 - survey.y)[:count]]
        return survey.assign(rare=1 * survey.index.isin(rare))

    model = logreg.fit("y ~ x + rare", data := with_rare(2))
    with pytest.warns(UserWarning, match="were separated.*through rare.*left out"):
        table = model.validate(40)
    whole = [(pd.Series(each.weight * data.rare).groupby(data.y).sum() > 0).all() for each in drawn(model, 40)]
    assert (table["rounds"] == sum(whole)).all()
    assert "separated" in repr(table)
    with pytest.raises(ValueError, match=r"too few rounds.*firth=True"):
        logreg.fit("y ~ x + rare", with_rare(1)).validate(60)
    assert (logreg.fit("y ~ x + rare", with_rare(1), alpha=1.0).validate(20)["rounds"] == 20).all()


@pytest.mark.parametrize("spread", [1e-6, 1, 6])
def test_a_large_rounds_scores_are_as_good_as_exact(spread):
    rng = np.random.default_rng(0)
    z = rng.normal(size=30_000)
    cases = Cases(1.0 * (z + rng.logistic(size=len(z)) > 0), rng.poisson(1, len(z)) * 1.0)
    p = 1 / (1 + np.exp(np.outer(np.append(spread * z[1:], 30), [1, -1])))
    np.testing.assert_allclose(Probabilities(p, rough=True).scores(cases), Probabilities(p).scores(cases), 1e-4, 5e-5)


def test_what_cannot_be_validated_says_why(survey, tmp_path):
    model = logreg.fit("y ~ x", survey)
    model.save(tmp_path / "m.json")
    calls = {
        "training rows": logreg.load(tmp_path / "m.json").validate,
        "in memory": logreg.fit("y ~ x", dd.from_pandas(survey, 2)).validate,
        "groups": logreg.fit("y ~ x + (1 | school)", survey).validate,
        "number of rounds": lambda: model.validate(0),
        "seed=": lambda: model.validate(seed=0.5),
    }
    for message, call in calls.items():
        with pytest.raises(ValueError, match=message):
            call()
