"""Newton's method, in the symbols of docs/derivation.md."""

from typing import Any

import numpy as np

from logreg.progress import track
from logreg.solvers.cost import Cost
from logreg.solvers.exercise import Exercise, amount, count
from logreg.solvers.run import LogisticRun


@np.errstate(all="ignore")  # a step that overflows is halved like any other that is too long
def newton(
    X: Any, y: Any, max_iter: int = 100, ridge: float = 0.0, *, start: Any = None, fit_intercept: bool = True
) -> LogisticRun:
    """Minimise J by the steps θ ← θ − H⁻¹∇J from `start`, or from θ = 0.

    history holds J before each step, and thetas holds θ. ridge is the estimators' alpha.
    """
    max_iter = count(max_iter, "max_iter")
    cost = Cost(Exercise(X, y, fit_intercept, start), amount(ridge, "ridge"))
    theta = cost.start

    for _ in track(range(max_iter), "Fitting"):
        J, gradient, H = cost.derivatives(theta)  # ∇J = Xᵀ(h − y)/m and H = XᵀAX/m, plus the ridge's terms
        cost.record(theta, J)
        delta = -H.solve(gradient)  # δ = −H⁻¹∇J
        if cost.is_negligible(delta):
            return cost.finish(theta + delta, settled=True)
        while cost.rises_at(theta + delta):  # far from the minimum, a whole step can overshoot
            delta /= 2
        theta = theta + delta

    return cost.finish(theta, settled=False)
