"""The lesson's pictures, drawn from the expressions that it proves things about."""

from functools import partial
from itertools import pairwise
from typing import Any

import mpmath

from . import examples
from .examples import HOURS, LABELS, PASSED, POINTS, numeric
from .svg import BLUE, GREEN, GREY, ORANGE, RED, Chart, picture
from .symbols import L, g, h, ridge, theta_1, y, z

SCORES, SHARES = range(-6, 7, 2), [0, 0.25, 0.5, 0.75, 1]


def logistic() -> list[Chart]:
    chart = Chart("Score z", SCORES, "", SHARES)
    chart.curve(numeric(g(z).value, z.value), BLUE)
    chart.curve(numeric(g(z).value.diff(z.value), z.value), RED)
    chart.label(2.3, 0.8, "g(z)", BLUE)
    chart.label(2.3, 0.13, "g′(z)", RED)
    return [chart]


def loss() -> list[Chart]:
    chart = Chart("Predicted probability h", SHARES, "Log loss L", range(5))
    shares = [g(k / 5).value for k in range(-30, 31)]
    for outcome, colour, place in ((1, BLUE, 0.1), (0, RED, 0.78)):
        chart.line(((share, L.at((h, share), (y, outcome))) for share in shares), colour)
        chart.label(place, 3.2, f"y = {outcome}", colour)
    return [chart]


def squared() -> list[Chart]:
    chart = Chart("Score z of a row with y = 1", SCORES, "Loss", range(5))
    chart.curve(numeric(L.at((h, g(z)), (y, 1)), z.value), BLUE)
    chart.curve(numeric(((g(z) - 1) ** 2).value, z.value), RED)
    chart.label(-2.6, 3.2, "log loss L", BLUE)
    chart.label(-5.9, 1.12, "squared error Q", RED)
    return [chart]


def newton() -> list[Chart]:
    thetas, at = examples.newton(), examples.functions()
    boundary = -thetas[-1][0] / thetas[-1][1]

    def slope(theta_1: Any) -> Any:
        return at.gradient(-boundary * theta_1, theta_1)[1] - boundary * at.gradient(-boundary * theta_1, theta_1)[0]

    left = Chart("Slope θ₁", [0, 0.4, 0.8, 1.2, 1.6], "Derivative of J", [-0.8, -0.6, -0.4, -0.2, 0, 0.2])
    left.line([(0, 0), (1.6, 0)], GREY)
    left.curve(slope, BLUE)
    for k, (here, following) in enumerate(pairwise(theta[1] for theta in thetas[:4])):
        left.line([(here, 0), (here, slope(here)), (following, 0)], RED, dashed=True)
        left.dot(here, slope(here), RED)
        left.label(here + 0.04, slope(here) - 0.07, f"step {k + 1}", RED)

    right, sigmoid = Chart("Hours x₁", range(8), "Probability of passing h", SHARES), numeric(g(z).value, z.value)
    for theta, colour in ((thetas[0], GREY), (thetas[1], ORANGE), (thetas[-1], BLUE)):
        right.curve(lambda x, theta=theta: sigmoid(theta[0] + theta[1] * x), colour)
    for x, outcome in zip(HOURS, PASSED, strict=True):
        right.dot(x, outcome, "black", hollow=not outcome)
    right.label(0.2, 0.53, "start", GREY)
    right.label(4.9, 0.67, "after one step", ORANGE)
    right.label(3.1, 0.85, "final fit", BLUE)
    return [left, right]


def convergence() -> list[Chart]:
    chart = Chart("Steps taken", range(0, 1001, 200), "log₁₀ of J less its minimum", range(-12, 1, 3))
    for method, colour, stride in (("descent", RED, 10), ("newton", BLUE, 1)):
        points = [(k, mpmath.log10(gap)) for k, gap in enumerate(examples.excess(method))]
        chart.line([*points[:-1:stride], points[-1]], colour)
    for point in points:
        chart.dot(*point, BLUE)
    chart.label(30, -8, "Newton’s method", BLUE)
    chart.label(420, -2.6, "gradient descent", RED)
    return [chart]


def ridge_penalty() -> list[Chart]:
    chart = Chart("Slope θ₁", range(-1, 7), "Penalised cost", [0, 0.5, 1, 1.5])
    cost = numeric(examples.SEPARATED_COST, ridge.value, theta_1.value)
    slope = numeric(examples.SEPARATED_COST.diff(theta_1.value), ridge.value, theta_1.value)
    for strength, colour, (across, up) in ((0, BLUE, (5, 0.08)), (0.1, GREEN, (4.1, 0.75)), (1, RED, (2.3, 1.25))):
        chart.curve(partial(cost, strength), colour)
        chart.label(across, up, f"λ = {strength}", colour)
        if strength:
            lowest = mpmath.findroot(partial(slope, strength), 1)
            chart.dot(lowest, cost(strength, lowest), colour)
    return [chart]


def perceptron() -> list[Chart]:
    chart = Chart("x₁ (filled points have y = 1)", range(-4, 5, 2), "x₂", range(-4, 5, 2))
    thetas = [theta for mistakes, theta in examples.perceptron() if mistakes]
    for k, (theta, colour) in enumerate(zip(thetas[::-1], (BLUE, ORANGE, GREY), strict=False)):
        chart.line([(-(theta[0] + theta[2] * x_2) / theta[1], x_2) for x_2 in (-4, 4)], colour, dashed=k > 0)
        chart.label(-3.9, -2.9 - 0.65 * k, f"after pass {len(thetas) - k}", colour)
    for point, label in zip(POINTS, LABELS, strict=True):
        chart.dot(*point, "black", hollow=not label)
    return [chart]


def errors() -> list[Chart]:
    at, best, error = examples.functions(), examples.newton()[-1], examples.standard_errors()[1]

    def profile(slope: Any) -> Any:
        intercept = mpmath.findroot(lambda value: at.gradient(value, slope)[0], best[0] / best[1] * slope)
        return len(HOURS) * (at.J(*best) - at.J(intercept, slope))

    chart = Chart("Slope θ₁", range(-1, 5), "ℓ less its maximum", [-3, -2, -1, 0])
    chart.curve(profile, BLUE)
    chart.curve(lambda slope: -(((slope - best[1]) / error) ** 2) / 2, RED, dashed=True)
    chart.line([(best[1] - error, -0.5), (best[1] + error, -0.5)], GREY)
    chart.dot(best[1], -0.5, GREY)
    chart.label(0.55, -0.8, "± 1 std. error", GREY)
    chart.label(2.55, -0.35, "log-likelihood", BLUE)
    chart.label(2.1, -2.6, "parabola", RED)
    return [chart]


@examples.precisely
def files() -> dict[str, str]:
    """The text of each picture, by its path in the checkout."""
    drawings = {"ridge": ridge_penalty}
    drawings |= {draw.__name__: draw for draw in (logistic, loss, squared, newton, convergence, perceptron, errors)}
    return {f"docs/images/lesson-{name}.svg": picture(*draw()) for name, draw in drawings.items()}
