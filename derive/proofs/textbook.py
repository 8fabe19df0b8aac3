"""The ten statements of the course notes."""

import sympy
from sympy import Derivative as D
from sympy import Eq, Expr, FiniteSet, Function, MatrixSymbol, Product, Rational, S, exp, log, oo, symbols

from ..link import y, z
from ..models.binomial import log_likelihood
from .claims import Named, Parts, Section, equal, negative, nonnegative, positive, solved, tends, unfold
from .notation import (
    OTHERS,
    J,
    X,
    column,
    ell,
    g,
    h_i,
    i,
    j,
    m,
    n,
    over_rows,
    theta_j,
    theta_k,
    x_ij,
    x_ik,
    y_i,
    z_i,
)

h, theta, x, t, u = symbols("h theta x t u", real=True)
spread = Named("h_i (1 - h_i)", h_i * (1 - h_i))


def along(direction: str) -> tuple[Named, Named]:
    """u = X times the direction, and ℓ after a move of t times that direction."""
    u_i = Named(f"(X {direction})_i", MatrixSymbol("u", m, 1)[i, 0])
    moved = unfold(ell).xreplace({OTHERS[i, 0]: OTHERS[i, 0] + t * unfold(u_i)})
    return u_i, Named(rf"\ell(\theta + t {direction})", moved)


def at_start(name: str, expression: Expr) -> Named:
    return Named(rf"\left. {name} \right|_{{t=0}}", unfold(expression).subs(t, 0))


def sigmoid() -> Section:
    half = S.Half
    parts: Parts = [
        f"The model turns a score $`z = \\theta^T x`$ into a probability $`h = g(z)`$, where $`{g(z).definition()}`$.",
        equal("Multiplying above and below by exp(z) gives a second form.", g(z), exp(z) / (1 + exp(z))),
        equal("A score of 0 is a toss of a coin.", g(S.Zero), half),
        equal("Changing the score's sign swaps the classes.", g(-z), 1 - g(z)),
        positive("g rises everywhere.", D(g(z), z)),
        tends("It starts from 0.", g(z), z, -oo, 0),
        tends("It ends at 1.", g(z), z, oo, 1),
        solved("So h is at least 1/2 exactly where z is at least 0.", g(z) >= half, z, sympy.Interval(0, oo)),
    ]
    return Section("1. The logistic function", parts)


def sigmoid_slope() -> Section:
    sentence = "The slope of g is a product of the two probabilities."
    claim = equal(sentence, D(g(z), z), exp(-z) / (1 + exp(-z)) ** 2, g(z) * (1 - g(z)))
    return Section("2. Its derivative", [claim])


def likelihood() -> Section:
    def chance(h: Expr, y: Expr) -> Named:
        return Named(f"P({sympy.latex(y)})", h**y * (1 - h) ** (1 - y))

    product = Product(chance(h_i, y_i).args[1], (i, 0, m - 1))
    parts: Parts = [
        f"One formula, $`{chance(h, y).definition()}`$, covers both outcomes.",
        equal("For y = 1 it is h.", chance(h, S.One), h),
        equal("For y = 0 it is 1 - h.", chance(h, S.Zero), 1 - h),
        positive("The first is positive, so it has a logarithm.", g(z)),
        positive("So is the second.", 1 - g(z)),
        equal("Independent rows multiply, and the log of the product is a sum.", log(product), ell.args[1], ell),
    ]
    return Section("3. The likelihood", parts)


def cost() -> Section:
    def one_line(y: Expr) -> Named:
        return Named(rf"\mathrm{{cost}}(h, {y})", -log_likelihood(h, y))

    parts: Parts = [
        f"A row's cost can be written in one line, $`{one_line(y).definition()}`$.",
        equal("For y = 1 the one-line cost is -log h.", one_line(S.One), -log(h)),
        equal("For y = 0 it is -log(1 - h).", one_line(S.Zero), -log(1 - h)),
        equal("The mean cost J is the log-likelihood, negated and scaled.", J, J.args[1], -ell / m),
    ]
    return Section("4. The cost", parts)


def gradient() -> Section:
    by_h, by_z = y_i / h_i - (1 - y_i) / (1 - h_i), h_i * (1 - h_i)
    chain = over_rows(sympy.Mul(by_h, spread, x_ij, evaluate=False))
    matrix = Named(r"\frac{1}{m} \left( X^T (h - y) \right)_j", (X.T * column(unfold(h_i - y_i)))[j, 0] / m)
    parts: Parts = [
        "A coefficient acts on $`z`$, $`z`$ on $`h`$, and $`h`$ on $`\\ell`$. Write"
        f" $`{z_i.definition()}`$, where"
        " $`c_i`$ holds the terms of all other coefficients. The chain rule multiplies three derivatives.",
        equal("The first is of a row's term by h.", D(log_likelihood(h), h), y / h - (1 - y) / (1 - h)),
        equal(
            "The second is of h by z.",
            Named(r"\frac{\partial h_i}{\partial z_i}", g(z).args[1].diff(z).subs(z, z_i)),
            by_z,
        ),
        equal("The third is of z by the coefficient.", D(z_i, theta_j), x_ij),
        equal("In their product the denominators cancel.", D(ell, theta_j), chain, over_rows((y_i - h_i) * x_ij)),
        equal("The same sum, for every j at once, is a product of matrices.", D(J, theta_j), matrix),
    ]
    return Section("5. The gradient", parts)


def updates() -> Section:
    alpha, cumulant, score = (
        symbols("alpha", positive=True),
        Function("A"),
        theta * x + symbols("c", real=True),
    )
    mean = Named("A'(z)", cumulant(z).diff(z).subs(z, score))
    softplus = log(1 + exp(z))
    parts: Parts = [
        equal(
            "A step up the log-likelihood is a step down the cost, with the rate scaled by m.",
            theta_j + alpha * D(ell, theta_j),
            theta_j - m * alpha * D(J, theta_j),
        ),
        "An exponential family with its canonical link has the log-likelihood $`y z - A(z)`$, up to"
        " a term free of"
        " $`z = \\theta x + c`$, and its mean is $`A'(z)`$.",
        equal(
            "Whatever A is, the gradient is the error times the input.",
            D(y * Named("z", score) - Named("A(z)", cumulant(score)), theta),
            (y - mean) * x,
        ),
        equal("The logistic model is such a family.", log_likelihood(g(z)), y * z - softplus),
        equal("Its mean is g.", D(softplus, z), g(z)),
        equal("So is least squares.", -((y - z) ** 2) / 2, y * z - z**2 / 2 - y**2 / 2),
        equal("Its mean is z, which gives the least-mean-squares update.", D(z**2 / 2, z), z),
    ]
    return Section("6. Ascent, descent and least mean squares", parts)


def hessian() -> Section:
    u_i, moved = along("v")
    matrix = Named(r"\left( X^T A X \right)_{jk}", (X.T * column(unfold(spread * x_ik)))[j, 0])
    parts: Parts = [
        "Let $`A`$ be the diagonal matrix that multiplies row $`i`$ by $`h_i (1 - h_i)`$.",
        equal(
            "Differentiating again gives the Hessian H.",
            D(ell, theta_j, theta_k),
            -over_rows(spread * x_ij * x_ik),
            -matrix,
        ),
        equal("Its diagonal follows the same rule.", D(ell, theta_j, 2), -over_rows(spread * x_ij**2)),
        equal(
            "The curvature along any direction v is minus a weighted sum of squares.",
            at_start(r"v^T H v = \frac{d^2}{dt^2} \ell(\theta + t v)", D(moved, t, 2)),
            -over_rows(spread * u_i**2),
        ),
        nonnegative("No term of that sum is negative, so H is negative semidefinite.", g(z) * (1 - g(z)) * u**2),
        "Full column rank means that $`Xv`$ has an entry $`u \\ne 0`$ for every $`v \\ne 0`$.",
        positive(
            "That entry's term is positive, so H is then definite.",
            g(z) * (1 - g(z)) * symbols("u", real=True, nonzero=True) ** 2,
        ),
    ]
    return Section("7. The Hessian", parts)


def newton() -> Section:
    u_i, moved = along(r"\delta")
    H, slope, delta = MatrixSymbol("H", n, n), MatrixSymbol(r"\nabla", n, 1), MatrixSymbol("delta", n, 1)
    product = Named(r"(H \delta)_j", -(X.T * column(unfold(spread * u_i)))[j, 0])
    parts: Parts = [
        equal(
            "To first order, a move by δ changes the gradient by Hδ.",
            at_start(r"\frac{d}{dt} \nabla_j (\theta + t \delta)", D(moved, theta_j, t)),
            product,
        ),
        "Newton's method moves to where this expansion, $`\\nabla + H \\delta`$, is zero.",
        equal(
            "If it is zero, so is this, which leaves one choice of δ.",
            H.I * (slope + H * delta),
            H.I * slope + delta,
        ),
        equal(
            "That choice, the update θ ← θ - H⁻¹∇, does make it zero.",
            sympy.MatAdd(slope, sympy.MatMul(-1, H, H.I, slope)),
            sympy.ZeroMatrix(n, 1),
        ),
    ]
    return Section("8. Newton's method", parts)


def convexity() -> Section:
    second = unfold(D((g(theta) - 1) ** 2, theta, 2)).subs(theta, -log(3))
    witness = Named(r"\left. \frac{d^2}{d\theta^2} (g(\theta) - 1)^2 \right|_{\theta = -\log 3}", second)
    curvature = D(Named(r"\mathrm{cost}(g(\theta x), y)", -log_likelihood(g(theta * x))), theta, 2)
    parts: Parts = [
        equal(
            "Take the squared error of one row with x = 1 and y = 1, where h = 1/4.",
            witness,
            -Rational(9, 128),
        ),
        negative("It curves downward there, so it is not convex.", witness),
        equal(
            "The log cost's curvature is the same for either y.",
            curvature,
            x**2 * g(theta * x) * (1 - g(theta * x)),
        ),
        nonnegative("It is never negative, so the log cost is convex.", x**2 * g(z) * (1 - g(z))),
    ]
    return Section("9. Why not the squared error", parts)


def boundary() -> Section:
    t0, t1, x1, x2 = symbols("theta_0 theta_1 x_1 x_2", real=True)
    t2, t3 = symbols("theta_2 theta_3", real=True, nonzero=True)
    any_t2, line = symbols("theta_2", real=True), t0 + t1 * x1 + t2 * x2
    discriminant = t1**2 + any_t2**2 - 4 * t0 * t3
    radius = Named("R^2", discriminant / (4 * t3**2))
    circle = (x1 + t1 / (2 * t3)) ** 2 + (x2 + any_t2 / (2 * t3)) ** 2 - radius
    parts: Parts = [
        solved("The classes are equally likely exactly where z = 0.", Eq(g(z), S.Half), z, FiniteSet(0)),
        solved(
            "With two features and θ₂ ≠ 0, that is a line.",
            Eq(line, 0),
            x2,
            FiniteSet(-((t0 + t1 * x1) / t2)),
        ),
        f"Add the term $`\\theta_3 (x_1^2 + x_2^2)`$ with $`\\theta_3 \\ne 0`$, and let $`{radius.definition()}`$.",
        equal(
            "Completing the squares turns z = 0 into a circle's equation.",
            line.subs(t2, any_t2) + t3 * (x1**2 + x2**2),
            t3 * circle,
        ),
        positive(
            "The radius is real if θ₁² + θ₂² exceeds 4θ₀θ₃.",
            Named(
                "R^2",
                radius.args[1].subs(t0, (t1**2 + any_t2**2 - symbols("surplus", positive=True)) / (4 * t3)),
            ),
        ),
    ]
    return Section("10. The decision boundary", parts)


def sections() -> list[Section]:
    statements = [
        sigmoid,
        sigmoid_slope,
        likelihood,
        cost,
        gradient,
        updates,
        hessian,
        newton,
        convexity,
        boundary,
    ]
    return [statement() for statement in statements]
