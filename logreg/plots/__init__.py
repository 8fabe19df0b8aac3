"""Plots of runs, estimators and models. Each takes ax= and returns the axes."""

from importlib.util import find_spec

from logreg.errors import missing_extra

if find_spec("matplotlib") is None:
    raise missing_extra("Plotting", "plots", "matplotlib")

from logreg.plots.curves import effect
from logreg.plots.diagnostics import calibration, influence, roc
from logreg.plots.fitting import convergence, cv, path
from logreg.plots.forest import odds_ratios
from logreg.plots.groups import caterpillar
from logreg.plots.regions import boundary

__all__ = [
    "boundary",
    "calibration",
    "caterpillar",
    "convergence",
    "cv",
    "effect",
    "influence",
    "odds_ratios",
    "path",
    "roc",
]
