"""Nearly collinear columns give the inference of the same model on well-conditioned ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import logreg
from logreg.saving import dumps, loads

CODINGS = {
    "years": ("year + I(year^2) + I(year^3)", "I(year - 2021) + I((year - 2021)^2) + I((year - 2021)^3)", "year"),
    "times": ("start + end", "I(start - 1.7e9) + I(end - start)", "end"),
}


@pytest.fixture
def data(survey):
    start = 1.7e9 + np.rint(survey.u * 1e6)
    return survey.assign(year=2018 + survey.school % 7, start=start, end=start + survey.w)


@pytest.mark.parametrize("errors", [{}, {"robust": True}, {"cluster": "school"}], ids=["model", "robust", "cluster"])
@pytest.mark.parametrize("coding", CODINGS)
def test_intervals_effects_and_influence_keep_their_digits(data, case, coding, errors):
    (outcome, options), (*formulas, name) = case, CODINGS[coding]
    raw, centred = (logreg.fit(f"{outcome} ~ {terms} + x", data, **options, **errors) for terms in formulas)
    assert not raw.aliased
    for model in (raw, loads(dumps(raw))):
        assert_allclose(model.predict_interval(data), centred.predict_interval(data), rtol=1e-4, equal_nan=False)
    assert_allclose(raw.drop1().iloc[-2:], centred.drop1().iloc[-2:], rtol=1e-4, atol=1e-7)
    assert_allclose(raw.influence(), centred.influence(), rtol=1e-4)
    found, expected = (
        model.marginal_effects(variables=["x", "year"][: 1 + (name == "year")]) for model in (raw, centred)
    )
    assert_allclose(found[["effect", "se"]], expected[["effect", "se"]], rtol=1e-3, atol=1e-6)
    if name == "year":
        assert_allclose(*(model.effect(name)[["lower", "upper"]] for model in (raw, centred)), rtol=1e-4)


def test_profile_intervals_and_nesting(data):
    raw, centred = (logreg.fit(f"y ~ {terms} + x", data) for terms in CODINGS["years"][:2])
    assert_allclose(raw.conf_int(method="profile")[-2:], centred.conf_int(method="profile")[-2:], rtol=1e-4)
    quadratic = logreg.fit("y ~ poly(year, 2) + x", data)
    assert_allclose(raw.lr_test(quadratic)[:3], centred.lr_test(quadratic)[:3], rtol=1e-4)
    assert logreg.fit("y ~ C(year) + x", data).lr_test(raw).df == 3
    with pytest.raises(ValueError, match="not nested"):
        logreg.fit("y ~ poly(year, 2) + x + u + s", data).lr_test(raw)


@pytest.mark.parametrize("degree", [3, 4])
@pytest.mark.parametrize(
    "options",
    [{}, {"link": "cloglog"}, {"family": "ordinal"}, {"family": "multinomial"}],
    ids=["logit", "cloglog", "ordinal", "multinomial"],
)
def test_profile_limits_of_raw_powers_need_no_refits(options, degree, monkeypatch):
    monkeypatch.delattr("logreg.inference.profile.Profile._follow")
    for seed in range(4):
        rng = np.random.default_rng(seed)
        year, x = rng.integers(2015, 2025, 3000), rng.normal(size=3000)
        z = x / 2 + (year - 2020) / 10 - (year - 2020) ** 2 / 50 + rng.logistic(size=3000)
        data = {"x": x, "year": year, "y": np.digitize(z, [-1, 0.5] if "family" in options else [0])}
        raw, centred = (
            logreg.fit("y ~ x + " + " + ".join(f"I({base}^{k + 1})" for k in range(degree)), data, **options)
            for base in ("year", "(year - 2020)")
        )
        found, expected = (
            (np.asarray(model.conf_int(method="profile")).reshape(*model.coef.shape, 2) - model.coef[..., None])
            / model.se[..., None]
            for model in (raw, centred)
        )
        assert_allclose(found[..., -1, :], expected[..., -1, :], atol=1e-5 if degree == 3 else 1e-3)
        assert_allclose(found, np.broadcast_to([-1.96, 1.96], found.shape), atol=0.05)


@pytest.mark.parametrize("sizes", [{}, {"_LAPACK_FROM": 4}, {"_LAPACK_FROM": 4, "_WHOLE": 4, "_PANEL": 7}])
def test_multinomial_intervals_with_raw_powers_in_each_level(sizes, monkeypatch):
    for name, size in sizes.items():
        monkeypatch.setattr(f"logreg.engine.linalg.{name}", size)
    rng = np.random.default_rng(0)
    year, g = rng.integers(2015, 2025, 3000), rng.choice(list("abc"), 3000)
    data = {"year": year, "c": year - 2020, "g": g, "y": np.digitize(rng.logistic(year / 10 - 202), [-1, 0.5])}
    raw, centred = (
        logreg.fit(f"y ~ g * ({x} + I({x}^2) + I({x}^3))", data, family="multinomial") for x in ("year", "c")
    )
    assert_allclose(raw.predict_interval(data), centred.predict_interval(data), atol=1e-5, equal_nan=False)


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("coding", CODINGS)
def test_firth(data, coding, link):
    raw, centred = (
        logreg.fit(f"y ~ {terms} + x + I(2 * x)", data[:150], firth=True, link=link) for terms in CODINGS[coding][:2]
    )
    assert raw.aliased == centred.aliased == raw.names[-1:]
    assert_allclose(raw.predict_interval(data), centred.predict_interval(data), rtol=1e-4, equal_nan=False)
    assert_allclose(raw.table().iloc[-3:-1], centred.table().iloc[-3:-1], rtol=1e-4)
