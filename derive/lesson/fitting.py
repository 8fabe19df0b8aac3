"""The middle chapters: the derivatives of the cost, and the methods that follow them to its minimum."""

import sympy
from sympy import ImmutableMatrix, MatrixSymbol

from ..proofs import notation
from ..proofs.claims import Section
from . import examples
from .examples import HOURS, PASSED
from .page import chapter, checked, decimal, equal, nonnegative, positive, table, together, unseen, update
from .symbols import (
    J,
    L,
    along_step,
    alpha,
    ell,
    g,
    h,
    h_i,
    m,
    pulled_back,
    ridge,
    t,
    theta_j,
    theta_k,
    x_ij,
    x_ik,
    y,
    y_i,
    z,
    z_i,
)
from .terms import Term, derivative, exp, log, over_rows, symbol, term, where

GRADIENT = r"""
No formula gives the best coefficients outright, so we search for them, and the derivatives tell us which way to go.
A coefficient $\theta_j$ acts on a row's score, the score on its probability, and the probability on its term of the
log-likelihood. The chain rule multiplies the derivatives of these three stages. Starting from the last, they are
[[by_probability]]
[[by_score_and_coefficient]]
where $x_{ij}$ is feature $j$ of row $i$. In their product the denominators cancel:
[[chain_rule]]
Each row contributes its error times its feature. The vector of the cost's derivatives by all the coefficients is
its *gradient* $\nabla J$. Stack the rows into a matrix $X$, and the outcomes and probabilities into columns $y$ and
$h$. The whole gradient is then one matrix product:
[[matrix_form]]
"""


def gradient() -> Section:
    by_h = (y_i - h_i) / (h_i * (1 - h_i))
    return chapter(
        "The gradient",
        GRADIENT,
        by_probability=equal(
            derivative(y * log(h) + (1 - y) * log(1 - h), h), y / h - (1 - y) / (1 - h), (y - h) / (h * (1 - h))
        ),
        by_score_and_coefficient=together(
            equal(derivative(g(z).called("h"), z), g(z).called("h") * (1 - g(z).called("h"))),
            equal(derivative(z_i, theta_j), x_ij),
        ),
        chain_rule=equal(
            derivative(ell, theta_j), over_rows(by_h * h_i * (1 - h_i) * x_ij), over_rows((y_i - h_i) * x_ij)
        ),
        matrix_form=equal(
            derivative(J, theta_j).called(r"(\nabla J)_j"),
            (1 / m) * over_rows((h_i - y_i) * x_ij),
            (1 / m) * pulled_back(r"\left( X^T (h - y) \right)_j", h_i - y_i),
        ),
    )


DESCENT = r"""
The gradient points uphill, so *gradient descent* takes a small step against it, again and again. The *learning
rate* $\alpha$ sets the size of the step. Going down the cost is the same update as going up the log-likelihood:
[[descent_is_ascent]]
If the rate is too small, progress is slow, and if it is too large, the steps overshoot. With many rows it pays to
take a step after each row, or each small batch of rows, which is called *stochastic* gradient descent.

Linear regression has an update of the very same form, the *least-mean-squares* rule, with the score in the place of
$h$. That is no accident. Both models are *exponential families* with their *canonical link*, which means that a row's
log-likelihood is [[family]] for some function $\psi$, apart from terms without $z$. The mean outcome of such a model
is $\psi'(z)$, so the derivative is always the outcome less its prediction:
[[error_in_any_family]]
For logistic regression, the log-likelihood of a row and the mean are
[[logistic_family]]
and for linear regression they are
[[normal_family]]
"""


def descent() -> Section:
    psi = Term(r"\psi(z)", sympy.Function("psi")(z.value))
    family, softplus = y * z - psi, log(1 + exp(z))
    return chapter(
        "Gradient descent",
        DESCENT,
        descent_is_ascent=update(
            theta_j,
            theta_j - alpha * derivative(J, theta_j),
            theta_j + alpha / m * derivative(ell, theta_j),
            theta_j + alpha / m * over_rows((y_i - h_i) * x_ij),
        ),
        family=family,
        error_in_any_family=equal(derivative(family, z), y - derivative(psi, z).called(r"\psi'(z)")),
        logistic_family=together(
            equal(-Term("L", L.at((h, g(z)))), y * z - softplus), equal(derivative(softplus, z), g(z))
        ),
        normal_family=together(
            equal(-((y - z) ** 2 / 2), y * z - z**2 / 2 - y**2 / 2), equal(derivative(z**2 / 2, z), z)
        ),
    )


HESSIAN = r"""
The second derivatives say how the cost curves. They form a matrix, the *Hessian* $H$. In the gradient only $h_i$
depends on the coefficients, and we know its derivative already: [[inner_derivative]]. Let $A$ be the diagonal matrix
whose entry for row $i$ is [[variance]]. Then
[[hessian]]
Now take any step $\delta$ from $\theta$, which changes the score of row $i$ by [[change]], and walk a multiple $t$
of it. The curvature along that line is a weighted sum of squares:[[as_a_matrix_product]]
[[curvature]]
No term is negative, because [[no_negative_term]]. So $H$ is *positive semidefinite* and the cost is convex: any point
where the gradient is zero is a lowest point, and there are no false valleys.

If no column of $X$ is a combination of the others (it has *full column rank*), then every step other than 0 changes
some row's score, and for that row [[one_positive_term]]. Then $H$ is *positive definite*, it has an inverse, and the
cost has at most one minimum. The Hessian of the log-likelihood has the opposite sign, [[of_the_log_likelihood]], so it
is negative semidefinite or negative definite in the same cases.
"""


# A step in two coefficients has each kind of term that a product with H can have.
STEPS = (theta_j, symbol(r"\delta_j")), (theta_k, symbol(r"\delta_k"))
TWO_CHANGES = x_ij * STEPS[0][1] + x_ik * STEPS[1][1]


def _times_hessian(row: Term) -> Term:
    return term(sum(derivative(J, row, column) * delta for column, delta in STEPS))


def hessian() -> Section:
    (change, moved), variance = along_step(J), h_i * (1 - h_i)
    entry = pulled_back(r"\left( X^T A X \right)_{jk}", variance * x_ik)
    curvature = where(derivative(moved, t, t), t, 0)

    def one_term(**assumptions: bool) -> Term:
        any_h = g(z).called("h_i")
        return any_h * (1 - any_h) * Term(change.tex, sympy.Symbol("change", real=True, **assumptions)) ** 2

    return chapter(
        "The Hessian",
        HESSIAN,
        inner_derivative=equal(derivative(h_i, theta_k), variance * x_ik),
        variance=variance,
        hessian=equal(
            derivative(J, theta_j, theta_k).called("H_{jk}"),
            derivative(J, theta_j, theta_k),
            (1 / m) * over_rows(variance * x_ij * x_ik),
            (1 / m) * entry,
        ),
        change=change,
        as_a_matrix_product=unseen(
            equal(
                over_rows(variance * TWO_CHANGES**2) / m, sum(_times_hessian(theta) * delta for theta, delta in STEPS)
            )
        ),
        curvature=equal(curvature.called(r"\delta^T H \delta"), curvature, (1 / m) * over_rows(variance * change**2)),
        no_negative_term=nonnegative(one_term()),
        one_positive_term=positive(one_term(nonzero=True)),
        of_the_log_likelihood=equal(derivative(ell, theta_j, theta_k), -entry),
    )


NEWTON = r"""
At the minimum the gradient is zero. *Newton's method* looks for that point by replacing the gradient with its
tangent, which is its first-order Taylor expansion. Along a step $\delta$, the gradient
changes at the rate[[as_a_matrix_product]]
[[rate_of_change]]
So after the whole step the gradient is about [[expansion]]. We choose the step that makes this zero. Multiplying by the
inverse of $H$ gives [[only_choice]], so the only such step is [[step]], and it does the job:
[[step_gives_zero]]
The update is therefore
[[update]]
There is no learning rate, because the curvature says how far to go. The tangent is only an approximation, so we
repeat the update until the step is negligible.
"""


def newton() -> Section:
    n, slope = notation.n, derivative(J, theta_j).called(r"(\nabla J)_j")
    change, moved = along_step(slope)
    H = Term("H", MatrixSymbol("H", n, n))
    gradient, delta, theta = (Term(tex, MatrixSymbol(tex, n, 1)) for tex in (r"\nabla J", r"\delta", r"\theta"))
    product = Term(r"(H \delta)_j", pulled_back("", h_i * (1 - h_i) * change).value / m.value)
    step = -(H**-1) * gradient
    return chapter(
        "Newton's method",
        NEWTON,
        rate_of_change=equal(
            where(derivative(moved, t), t, 0), (1 / m) * over_rows(h_i * (1 - h_i) * x_ij * change), product
        ),
        as_a_matrix_product=unseen(equal(over_rows(h_i * (1 - h_i) * x_ij * TWO_CHANGES) / m, _times_hessian(theta_j))),
        expansion=gradient + H * delta,
        only_choice=equal(H**-1 * (gradient + H * delta), H**-1 * gradient + delta),
        step=equal(step.called(delta.tex), step),
        step_gives_zero=equal(gradient + H * step, gradient - gradient, Term("0", sympy.ZeroMatrix(n, 1))),
        update=update(theta, theta - H**-1 * gradient),
    )


WORKED = r"""
Let us fit the six students, starting with both coefficients at 0. Every score is then 0, so every probability is
[[probability]], and every diagonal entry of $A$ is [[variance]]. The cost is [[first_cost]], or about [[decimal_cost]].
The gradient multiplies $X^T$, whose rows are the ones and the hours, by the column $h - y$:
[[gradient]]
The Hessian needs the number of rows, the sum of the hours and the sum of their squares:
[[hessian]]
Invert it, and the step follows:
[[step]]
Since we started from 0, this step is also the new $\theta$. The later steps work in the same way, with less tidy
numbers:

[[steps]]

![Newton's tangents approach the zero of the gradient, and the fitted curve steepens](images/lesson-newton.svg)

Every step leaves the decision boundary at [[boundary]] hours,[[boundary_stays]] so the left picture can follow the
search along the slope alone, with the boundary held there. Each dashed tangent meets zero at the next estimate. In the
end one more hour multiplies the odds of passing by [[odds_ratio]], and a student who studies for [[hours]] hours passes
with probability [[prediction]].

Near the minimum, each Newton step roughly doubles the number of correct digits. It takes [[newton_steps]] steps to
bring the cost within [[close]] of its minimum, where gradient descent with a rate of [[rate]] takes [[descent_steps]].
In return, each Newton step must build the Hessian and solve a system of equations, which is slow when there are many
features.

![Newton's method closes the gap in a few steps, and gradient descent in hundreds](images/lesson-convergence.svg)

You can repeat this in a few lines. logreg generates `gradient` and `hessian` from the log-likelihood $\ell$. They
differ from those of $J$ by the same factor, which cancels in the step.

```python
import numpy as np

from logreg.generated.logit import gradient, hessian

hours, y = np.array([[all_hours]]), np.array([[outcomes]])
X = np.column_stack([np.ones(len(y)), hours])

theta = np.zeros(2)
for _ in range(3):
    theta = theta - np.linalg.solve(hessian(theta, X, y), gradient(theta, X, y))
    print(f"{theta[0]:.6f} {theta[1]:.6f}")
```

```text
[[printed]]
```

[`logreg.solvers.newton`](textbook.md) is this loop with two additions. It stops when the step is negligible, and it
halves a step that would raise the cost, which can happen far from the minimum.
"""


@examples.precisely
def worked_step() -> Section:
    origin = dict.fromkeys([*examples.THETA, ridge.value], sympy.S.Zero)
    cost, slope, curvature = (part.xreplace(origin) for part in examples.students())
    X, rows, start = ImmutableMatrix([[1, x] for x in HOURS]), term(len(HOURS)), g(0).value
    errors, variance = ImmutableMatrix([start - outcome for outcome in PASSED]), start * (1 - start)
    gradient, H, step = Term(r"\nabla J", slope), Term("H", curvature), -curvature.inv() * slope
    thetas, at, hours = examples.newton(), examples.functions(), 5
    best, boundary = thetas[-1], -step[0] / step[1]
    lines = [[k, *(decimal(v, 6) for v in (*theta, at.J(*theta)))] for k, theta in enumerate(thetas[:7])]
    return chapter(
        "A worked Newton step",
        WORKED,
        probability=term(start),
        variance=term(variance),
        first_cost=equal(Term("J", cost), log(2)),
        decimal_cost=decimal(cost),
        gradient=equal(gradient, (1 / rows) * X.T * errors, slope),
        hessian=equal(H, (1 / rows) * variance * (X.T * X), curvature),
        step=equal(Term(r"\delta", step), -(H**-1) * gradient, -term(curvature.inv()) * slope, step),
        steps=table(["Steps taken", r"$\theta_0$", r"$\theta_1$", "$J$"], lines),
        boundary=decimal(boundary, 1),
        boundary_stays=checked(all(abs(theta[0] + float(boundary) * theta[1]) < 1e-20 for theta in thetas)),
        odds_ratio=decimal(sympy.exp(best[1]), 2),
        hours=str(hours),
        prediction=decimal(g(best[0] + hours * best[1]).value, 2),
        newton_steps=str(len(examples.excess("newton")) - 1),
        close=decimal(examples.CLOSE, 6),
        rate=str(examples.RATE),
        descent_steps=str(len(examples.excess("descent")) - 1),
        all_hours=str(HOURS),
        outcomes=str(PASSED),
        printed="\n".join(f"{float(theta[0]):.6f} {float(theta[1]):.6f}" for theta in thetas[1:4]),
    )
