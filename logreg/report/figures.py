"""The plots that suit a model, as images that can sit inside a page."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from logreg import plots
from logreg.data.formula.groups import MIXED
from logreg.inference.estimability import collecting_reasons
from logreg.inference.fit import Fit
from logreg.model.model import Model, fit_of
from logreg.plots.curves import make_room
from logreg.plots.forest import fit_figure
from logreg.report.results import left_out

MOST_EFFECTS, MOST_CURVES = 20, 5
SIZE = (4.9, 3.9)
# Text stays text, so that the browser finds a font for any script. The salt makes the bytes repeatable.
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "logreg",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
}
RANKING = "How well the model ranks the rows: an area (AUC) of 0.5 is chance, and 1 is perfect."
CALIBRATION = "Where the curve follows the diagonal, the probabilities can be taken at face value."
TUNING = "The loss on held-out rows at each strength of the penalty, and the one that was chosen."
INFLUENCE = "Large circles are the rows that move the fit most. Rows have their pandas labels, or count from 0."


class Image(NamedTuple):
    title: str
    address: str
    caption: str


class Gallery:
    """Images, and the reasons why the model could not give others."""

    def __init__(self) -> None:
        self.images: list[Image] = []
        self.notes: list[str] = []

    def add(self, name: str, draw: Callable[..., Any], caption: str = "") -> None:
        with matplotlib.style.context(["default", STYLE]), collecting_reasons() as reasons:
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = Figure(figsize=SIZE, layout="constrained")
            try:
                draw(ax=figure.subplots())
            except ValueError as reason:
                self.notes.append(left_out(name, reason))
                return
            svg = io.BytesIO()
            figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
        self.notes += [f"{name} has gaps. {reason}" for reason in reasons]
        self.images.append(Image(name, f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}", caption))


def figures(model: Model, ratios: Any, level: float, method: str | None) -> dict[str, Gallery]:
    galleries = {
        "forest": _forest(model, ratios, level, method),
        "effects": _effects(model, level),
        "groups": _groups(model, level),
    }
    return galleries | {"checks": _checks(model)}


def _forest(model: Model, ratios: Any, level: float, method: str | None) -> Gallery:
    def draw(ax: Axes) -> None:
        fit_figure(plots.odds_ratios(model, level=level, method=method, ax=ax))

    gallery = Gallery()
    if ratios is not None and len(ratios):
        gallery.add("The plot of the odds ratios", draw)
    return gallery


def _effects(model: Model, level: float) -> Gallery:
    def draw(variable: str, ax: Axes) -> None:
        make_room(plots.effect(model, variable, level=level, by=_modifier(fit_of(model), variable), ax=ax))

    gallery, variables = Gallery(), fit_of(model).variables
    if len(variables) > MOST_EFFECTS:
        gallery.notes.append(
            f"The first {MOST_EFFECTS} of {len(variables):,} variables; logreg.plots.effect draws any."
        )
    for variable in variables[:MOST_EFFECTS]:
        gallery.add(f"The effect of {variable}", partial(draw, variable))
    return gallery


def _modifier(fit: Fit, name: str) -> str | None:
    """A variable of few values that interacts with this one, to draw a curve for each."""
    if fit.coding is None or len(fit.classes) > 2:
        return None
    partners = (other for term in fit.coding.terms if name in term.variables for other in term.variables)
    variables = (fit.coding.variables[other] for other in partners if other != name)
    return next((each.name for each in variables if each.binary or 1 < len(each.levels) <= MOST_CURVES), None)


def _groups(model: Any, level: float) -> Gallery:
    gallery = Gallery()
    if fit_of(model).group_kind == MIXED:
        for group, term in model.variances[["group", "term"]].to_numpy()[:MOST_EFFECTS]:
            gallery.add(
                f"The effects of {group} on {term}", partial(plots.caterpillar, model, group, term, level=level)
            )
    return gallery


def _checks(model: Model) -> Gallery:
    gallery, fit = Gallery(), fit_of(model)
    if fit.cv is not None:
        gallery.add("The cross-validation curve", partial(plots.cv, model), TUNING)
    if fit.training is None:
        gallery.notes.append(
            "The scores and their plots need the rows of the fit, which a saved or pooled model lacks."
        )
        return gallery
    if fit.classes:
        gallery.add("The ROC curve", partial(plots.roc, model), RANKING)
        gallery.add("The calibration plot", partial(plots.calibration, model), CALIBRATION)
    if fit.family.outcome in ("binary", "number") and fit.covariance is not None and fit.training.groups is None:
        gallery.add("The influence plot", partial(plots.influence, model), INFLUENCE)
    return gallery
