"""The effect plot of an interaction, and labels that must cover nothing."""

import matplotlib.pyplot as plt
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

import logreg
from logreg import plots


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_each_level_has_a_curve_and_the_rest_is_said_to_be_held(survey):
    model = logreg.fit("y ~ x * g + u + s", survey.assign(g=survey.g.replace("c", r"$\frac$")), offset="o")
    ax = plots.effect(model, "x", by="g", at={"u": 2})
    ax.figure.canvas.draw()
    curves = model.effect("x", by="g", at={"u": 2}).groupby("g", sort=False)["probability"]
    for line, (level, expected) in zip(ax.lines, curves, strict=True):
        assert line.get_label() == level.replace("$", r"\$")
        assert_allclose(line.get_ydata(), expected)
    assert ax.texts[0].get_text() == f"Held fixed: o = 0, u = 2, s = {survey.s.mean():.4g}"


def test_classes_differ_in_colour_and_values_in_marker(survey):
    ax = plots.effect(logreg.fit("kind ~ x * g", survey), "g", at={"x": [-1, 1.5]})
    assert [line.get_label() for line in ax.lines[:3]] == ["p, -1", "p, 1.5", "q, -1"]
    assert len({(line.get_color(), line.get_marker()) for line in ax.lines}) == 6
    assert not ax.texts


def test_too_many_curves_are_refused(survey):
    with pytest.raises(ValueError, match="25 curves"):
        plots.effect(logreg.fit("y ~ x + C(school)", survey, alpha=1), "x", by="school")


def test_a_long_legend_covers_no_interval_and_leaves_the_axes_their_size(survey):
    wordy = survey.assign(**{name: survey[name].astype(str) + " on most days of the month" for name in ("g", "kind")})
    ax = plots.effect(logreg.fit("kind ~ g + x", wordy), "x", by="g")
    ax.figure.canvas.draw()
    assert ax.bbox.width > 4.5 * ax.figure.dpi
    ax = plots.effect(logreg.fit("kind ~ g + x", wordy), "g")
    ax.figure.canvas.draw()
    assert ax.bbox.height > 3.5 * ax.figure.dpi
    last = max(segment[0, 0] for lines in ax.collections for segment in lines.get_segments())
    assert ax.transData.transform((last, 0))[0] < ax.get_legend().get_window_extent().x0


@pytest.mark.parametrize("named", [3, 12])
def test_the_names_of_neighbouring_influential_rows_do_not_overlap(survey, named):
    twins = survey.iloc[[*range(len(survey)), *[0] * 12]].reset_index(drop=True)
    twins.loc[len(survey) :, "x"] = 6.0
    ax = plots.influence(logreg.fit("y ~ x", twins), named=named)
    ax.figure.canvas.draw()
    boxes = [Text.get_window_extent(text) for text in ax.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * named
    assert all(ax.bbox.y0 <= box.y0 and box.y1 <= ax.bbox.y1 for box in boxes)
