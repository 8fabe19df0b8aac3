"""The later chapters: ridge, the perceptron, standard errors and other models."""

import sympy
from sympy import MatrixSymbol, oo

from ..links import cloglog, probit
from ..models.binomial import log_likelihood
from ..proofs import notation
from ..proofs.claims import Section
from . import examples
from .page import chapter, checked, decimal, defined, equal, positive, table, tends, together, update
from .symbols import (
    J,
    alpha,
    g,
    h_i,
    m,
    pulled_back,
    ridge,
    t,
    theta_0,
    theta_1,
    theta_j,
    theta_k,
    x_1,
    x_ij,
    x_ik,
    y,
    z,
)
from .terms import PRODUCT, Term, derivative, exp, log, over_rows, symbol, where

RIDGE = r"""
With few rows or many features, maximum likelihood fits the noise, and the coefficients come out too large. The
extreme case is *separation*, in which a boundary puts every row on its correct side. Scaling up the coefficients then
always lowers the cost, so the search never ends.

*Ridge* regression, or L2 regularisation, charges for large slopes. It leaves the intercept free, so that the model can
still match the overall share of each outcome. With a strength $\lambda$, the penalised cost is
[[penalised_cost]]
The penalty adds one term to each slope's derivative, and one to its place on the Hessian's diagonal:
[[derivatives]]
A step of gradient descent now shrinks each slope before it follows the data, which explains the name *weight decay*:
[[weight_decay]]
To see how this cures separation, take two rows and no intercept. One has the feature −1 and the outcome 0, and the
other has the feature 1 and the outcome 1. The penalised cost starts downhill but ends uphill, and it is convex:
[[one_minimum]]
So it has exactly one minimum, for any positive strength.

![Without a penalty the cost of separated rows falls for ever, and with one it has a minimum](images/lesson-ridge.svg)

For the six students, a stronger penalty gives a smaller slope[[slope_shrinks]] and so more cautious probabilities:

[[fits]]

The penalty depends on the units of each feature, so put the features on similar scales first. In logreg, $\lambda$ is
`ridge` in the textbook solvers and `alpha` in [the estimators](penalties.md).
"""


@examples.precisely
def ridge_penalty() -> Section:
    other_slopes = symbol("others").value
    squares = Term(r"\sum_{j=1}^{n} \theta_j^2", (theta_j**2 + theta_k**2).value + other_slopes, PRODUCT, True)
    whole = J + ridge / (2 * m) * squares
    penalised, separated = whole.called(r"J_\lambda"), Term(r"J_\lambda", examples.SEPARATED_COST)
    fits = {strength: examples.newton(strength)[-1] for strength in (0, 1, 10)}
    hours = examples.HOURS[-1]
    return chapter(
        "Ridge",
        RIDGE,
        penalised_cost=defined(penalised, whole),
        derivatives=together(
            equal(derivative(penalised, theta_j), derivative(J, theta_j) + ridge / m * theta_j),
            equal(derivative(penalised, theta_j, theta_j), derivative(J, theta_j, theta_j) + ridge / m),
        ),
        weight_decay=update(
            theta_j,
            theta_j - alpha * derivative(penalised, theta_j),
            (1 - alpha * ridge / m) * theta_j - alpha * derivative(J, theta_j),
        ),
        one_minimum=together(
            equal(where(derivative(separated, theta_1), theta_1, 0), -sympy.S.Half),
            tends(derivative(separated, theta_1), theta_1, oo, oo),
            positive(derivative(separated, theta_1, theta_1)),
        ),
        slope_shrinks=checked(fits[0][1] > fits[1][1] > fits[10][1] > 0),
        fits=table(
            [r"$\lambda$", r"$\theta_0$", r"$\theta_1$", f"Probability of passing after {hours} hours"],
            [[k, *map(decimal, (*fit, g(fit[0] + hours * fit[1]).value))] for k, fit in fits.items()],
        ),
    )


PERCEPTRON = r"""
Multiply every score by a large number, and the logistic function becomes a step. For a positive score [[step_up]],
and for a negative one [[step_down]]. The *perceptron* puts such a step function $s$ in the place of $g$: it is 1 where
the score is at least 0, and 0 elsewhere. It keeps the update of gradient descent, and takes one row at a time:
[[rule]]
A row with the right label has an error of 0 and changes nothing. After a mistake the error is 1 or −1, and the update
moves that row's score toward the correct side. With one feature, the new score is
[[new_score]]
Here it runs on six points with two features each, from coefficients of 0 and with a rate of 1:

[[passes]]

![The perceptron's boundary moves until it separates the two classes](images/lesson-perceptron.svg)

The perceptron stops at the first boundary that makes no mistake, however narrowly. If no boundary separates the
classes, as with the six students, it never stops. Although the update looks the same, it does not maximise a
likelihood, and it gives labels but no probabilities.

```python
from logreg.solvers import perceptron

points = [[points]]
run = perceptron(points, [[labels]])
print(*run.history)
print(*run.theta)
```

```text
[[printed]]
```
"""


def perceptron() -> Section:
    error, score, passes = y - symbol("s(z)"), theta_0 + theta_1 * x_1, examples.perceptron()
    return chapter(
        "The perceptron",
        PERCEPTRON,
        step_up=tends(g(t * symbol("z", positive=True)), t, oo, 1),
        step_down=tends(g(t * symbol("z", negative=True)), t, oo, 0),
        rule=update(theta_j, theta_j + alpha * error * symbol("x_j")),
        new_score=equal(
            theta_0 + alpha * error + (theta_1 + alpha * error * x_1) * x_1,
            score.called("z") + alpha * error * (1 + x_1**2),
        ),
        passes=table(
            ["Pass", "Mistakes", r"$\theta$ after the pass"],
            [[k, mistakes, str(theta).replace("-", "−")] for k, (mistakes, theta) in enumerate(passes, 1)],
        ),
        points=str(examples.POINTS),
        labels=str(examples.LABELS),
        printed=f"{' '.join(str(count) for count, _ in passes)}\n{' '.join(str(float(v)) for v in passes[-1][1])}",
    )


ERRORS = r"""
Six other students with the same hours would have had other outcomes, and we would have found another estimate
$\hat\theta$. A *standard error* is the standard deviation of an estimate over such repetitions. We can work it out
without repeating anything, in three steps. Suppose that the model is right, and that $\theta$ holds the true
coefficients.

**First, find how much one row varies.** Its error [[error]] is [[if_one]] with probability $h_i$, and otherwise it is
[[if_zero]]. So its mean is [[mean]], and its variance is
[[variance]]
These are the entries of $A$.

**Second, find how much the gradient varies.** The gradient of the log-likelihood sums the errors times the features.
Variances and covariances add over independent rows, so the covariance of its entries $j$ and $k$ is
[[information]]
The matrix [[matrix]] is called the *Fisher information*. We have met it before as the curvature of the log-likelihood.

**Third, carry that over to the estimate.** With many rows the estimate is close to the truth, so a single Newton step
from the truth all but reaches it. That step is the inverse of the information times the gradient of the log-likelihood.
Multiplying a random vector by a matrix multiplies its covariance by that matrix on both sides, so the covariance of
$\hat\theta$ is approximately
[[covariance]]
The standard errors are the square roots of its diagonal. We do not know the true coefficients, so we compute $A$ at the
estimate. A sharply curved log-likelihood pins the coefficients down, and a flat one leaves them uncertain.

![A parabola follows the log-likelihood near its peak, and its width is the standard error](images/lesson-errors.svg)

The picture shows the students' log-likelihood, with the intercept fitted afresh for each slope, and the parabola that
has the same curvature at the peak. The slope of [[slope]] has a standard error of [[slope_error]]. A 95% interval
reaches [[quantile]] standard errors to either side, from [[low]] to [[high]]. It includes 0,[[includes_zero]] so six
students do not show that studying helps. With so few rows the approximation is also rough, as the gap between the two
curves shows. [Inference](inference.md) has intervals that follow the curve itself, and standard errors for when the
model is wrong or the rows are not independent.

```python
import pandas as pd

import logreg

model = logreg.fit("passed ~ hours", pd.DataFrame({"hours": hours, "passed": y}))
print(*(f"{error:.3f}" for error in model.se))
```

```text
[[printed]]
```
"""


@examples.precisely
def standard_errors() -> Section:
    variance, errors = h_i * (1 - h_i), examples.standard_errors()
    X, A = Term("X", notation.X), Term("A", MatrixSymbol("A", notation.m, notation.m))
    information = Term((X.T * A * X).tex, MatrixSymbol("information", notation.n, notation.n), PRODUCT)
    slope, quantile = examples.newton()[-1][1], (sympy.sqrt(2) * sympy.erfinv(sympy.Rational(95, 100))).evalf()
    low, high = slope - quantile * errors[1], slope + quantile * errors[1]
    return chapter(
        "Where standard errors come from",
        ERRORS,
        error=y.called("y_i") - h_i,
        if_one=1 - h_i,
        if_zero=-h_i,
        mean=equal(h_i * (1 - h_i) + (1 - h_i) * -h_i, 0),
        variance=equal(h_i * (1 - h_i) ** 2 + (1 - h_i) * (-h_i) ** 2, variance),
        information=equal(
            over_rows(variance * x_ij * x_ik), pulled_back(r"\left( X^T A X \right)_{jk}", variance * x_ik)
        ),
        matrix=information,
        covariance=equal(information**-1 * information * information**-1, information**-1),
        slope=decimal(slope, 2),
        slope_error=decimal(errors[1], 2),
        quantile=decimal(quantile, 2),
        low=decimal(low, 2),
        high=decimal(high, 2),
        includes_zero=checked(low < 0 < high),
        printed=" ".join(map(decimal, errors)),
    )


OTHERS = r"""
The same recipe, which is to state a probability, take its logarithm and differentiate, gives logreg's other models.
The page on [the kernels](kernels.md) shows how each is computed without overflow.

**Other links.** Any smooth function that rises from 0 to 1 can take the place of $g$. The *probit* model uses the
normal distribution function, and the *complementary log-log* model uses a lopsided curve:
[[links]]
The denominators of the chain rule no longer cancel, so each row's error gets a weight:
[[weighted_error]]
**Three or more classes.** The *multinomial* or *softmax* model gives each class its own coefficients and so its own
score, and predicts the class with the largest. The probability of class $a$ is
[[softmax]]
With two classes this is logistic regression on the difference of the scores, since [[two_classes]]. The derivatives
are still errors. For a row of class $a$, and any other class $b$,
[[softmax_errors]]
**Ordered classes.** For outcomes such as grades, the *ordinal* model keeps one score and adds rising *cutpoints*
$\kappa$. The probability of class $a$ or a lower one is [[at_most]], so that of class $a$ alone is [[exactly]].
The log-odds of being above a cutpoint are linear in the score, so one odds ratio serves for all the cutpoints:
[[proportional_odds]]
**Firth's method.** This adds half the logarithm of the determinant of the Fisher information to the log-likelihood.
It removes most of the bias of small samples, and keeps the estimates finite even when the classes are separated.

To try a likelihood of your own, see [its page](add-a-model.md).
"""


def other_models() -> Section:
    any_h = Term("h", sympy.Function("h")(z.value))
    z_a, z_b, cut, below = symbol("z_a"), symbol("z_b"), symbol(r"\kappa_a"), symbol(r"\kappa_{a-1}")
    # A derivative involves two classes at most, so the others' terms are one constant.
    total = Term(r"\sum_b e^{z_b}", (exp(z_a) + exp(z_b) + symbol("others", nonnegative=True)).value)
    P_a, P_b = (exp(z_a) / total).called("P(a)"), (exp(z_b) / total).called("P(b)")
    loss = (-log(P_a)).called("L")
    erf = Term(r"\mathrm{erf} \left( z / \sqrt{2} \right)", sympy.erf(z.value / sympy.sqrt(2)))
    return chapter(
        "Other models",
        OTHERS,
        links=together(
            defined(Term(r"h_{\mathrm{probit}}", probit.LINK.cdf), (1 + erf) / 2),
            defined(Term(r"h_{\mathrm{cloglog}}", cloglog.LINK.cdf), 1 - exp(-exp(z))),
        ),
        weighted_error=equal(
            derivative(Term("L", -log_likelihood(any_h.value)), z),
            (any_h - y) / (any_h * (1 - any_h)) * derivative(any_h, z),
        ),
        softmax=defined(P_a, exp(z_a) / total),
        two_classes=equal(exp(z_a) / (exp(z_a) + exp(z_b)), g(z_a - z_b)),
        softmax_errors=together(equal(derivative(loss, z_a), P_a - 1), equal(derivative(loss, z_b), P_b)),
        at_most=g(cut - z),
        exactly=g(cut - z) - g(below - z),
        proportional_odds=equal(log((1 - g(cut - z)) / g(cut - z)), z - cut),
    )
