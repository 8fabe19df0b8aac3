"""The forest plot's lines and printed numbers."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import logreg
from logreg import plots
from logreg.plots.forest import _ratio_ticks


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.normal(size=400), "z": rng.normal(size=400)})
    data["dose"] = rng.choice(["0-39", "40-79", "120+"], 400)
    data["y"] = 0.3 * data.x + 2 * (data.dose == "120+") + rng.logistic(size=400) > 0.5
    return logreg.fit("y ~ x + ns(z, df=3) + dose", data, reference={"dose": "40-79"})


def drawn(model, **options):
    ax = plots.odds_ratios(model, ax=Figure().subplots(), **options)
    return {name.get_text(): text.get_text() for name, text in zip(ax.get_yticklabels(), ax.texts, strict=True)}, ax


def test_it_prints_ratios_and_references_in_natural_order_without_the_spline(model):
    rows, ax = drawn(model)
    assert list(rows) == ["x", "dose: 0-39", "dose: 40-79", "dose: 120+"]
    ratio = model.odds_ratios().loc["dose[T.120+]"]
    assert rows["dose: 120+"] == "{:.2f} ({:.2f}–{:.2f})".format(*ratio[:3])
    assert rows["dose: 40-79"] == "1 (reference)"
    assert ax.lines[-1].get_xydata()[-1].tolist() == [ratio["odds_ratio"], 3]
    assert ax.get_xlabel().endswith("Curves are not shown: z")


def test_terms_are_chosen_and_the_strongest_keeps_its_reference(model):
    assert list(drawn(model, terms=["dose", "x"], labels={"x": "Age"})[0])[-2:] == ["dose: 120+", "Age"]
    assert list(drawn(model, top=1)[0]) == ["dose: 40-79", "dose: 120+"]
    with pytest.raises(ValueError, match="for a curve"):
        drawn(model, terms="z")


def test_ratios_that_are_no_plain_comparisons_are_labelled():
    rng = np.random.default_rng(2)
    data = {
        "x": rng.normal(size=99),
        "z": rng.normal(size=99),
        "h": rng.choice(["f", "m"], 99),
        "y": rng.random(99) > 0.5,
    }
    rows, ax = drawn(logreg.fit("y ~ z + I(z**2) + x * h", data))
    assert list(rows) == ["z†", "I(z ** 2)†", "x (at h = f)", "h: f (at x = 0)", "h: m (at x = 0)", "x × h: m†"]
    assert "†" in ax.get_xlabel()


def test_of_many_columns_and_classes_the_strongest_are_drawn():
    rng = np.random.default_rng(3)
    model = logreg.fit(rng.normal(size=(90, 20)), rng.choice(list("abc"), 90), alpha=1)
    ax = drawn(model, top=4)[1]
    np.testing.assert_allclose(
        np.sort(abs(np.log(ax.lines[-1].get_xdata()))), np.sort(abs(model.coef[:, 1:]), None)[-4:]
    )
    assert "4 of 40" in ax.get_title()


@pytest.mark.parametrize(
    ("terms", "footnote"), [("x * g", "† A ratio of odds ratios"), ("x * g + u + I(u**2)", "† Not a plain odds ratio")]
)
def test_the_footnote_says_what_a_dagger_means(survey, terms, footnote):
    assert drawn(logreg.fit(f"y ~ {terms}", survey))[1].get_xlabel().splitlines()[-1] == footnote


@pytest.mark.parametrize("limits", [(0.95, 1.08), (0.53, 2.7), (0.6, 2.6), (0.9, 4.4), (0.9, 7), (0.2, 1.1)])
def test_the_ticks_include_1_and_do_not_overlap(limits):
    ax = Figure((4, 2)).subplots()
    ax.set(xscale="log", xlim=limits)
    _ratio_ticks(ax)
    shown = [text for text in ax.get_xticklabels() if limits[0] <= text.get_position()[0] <= limits[1]]
    boxes = [text.get_window_extent() for text in shown]
    assert "1" in [text.get_text() for text in shown]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)
