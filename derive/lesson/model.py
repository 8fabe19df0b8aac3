"""The first chapters: the model, and what it means for it to fit."""

from sympy import Rational, latex, oo

from ..proofs.claims import Section
from . import examples
from .page import chapter, decimal, defined, equal, negative, nonnegative, positive, solved, table, tends, together
from .symbols import J, L, chance, ell, g, h, h_i, half, m, theta_0, theta_1, x_1, y, y_i, z
from .terms import Term, derivative, exp, log, over_rows, product_over_rows, symbol, term, where

ODDS = r"""
Six students studied for an exam. We want to predict, from the hours that a new student studies, whether that
student will pass.

[[students]]

Each student is a *row* of the data, and there are $m$ rows. A row has an *outcome* $y$, which is 1 or 0, and $n$
*features*; here the only feature is the hours, $x_1$. The hours do not settle the matter, since one student passed
with less study than another who failed. So we predict a probability $h$ that the outcome is 1.

The simplest thing to compute from the features is a weighted sum. Put a 1 in front of the features to make a
vector $x$, and give each entry a *coefficient* in a vector $\theta$. The sum $\theta^T x$ is the row's *score*
$z$. For the students it is [[score]], where $\theta_0$ is called the *intercept* and $\theta_1$ a *slope*.

A score can be any number, but a probability lies between 0 and 1, so the score cannot be the probability. Two steps
stretch a probability over the whole number line. The *odds* [[odds]] compare the chance of passing with the
chance of failing, and can be any positive number. Their logarithm, the *log-odds* or *logit*, can be any number.

[[ladder]]

Logistic regression makes one assumption about the probability: **the log-odds equal the score.** The odds are then
$e^z$, and solving for the probability gives the *logistic function* $g$, also called the sigmoid:
[[logistic_function]]
Putting it back into the log-odds returns the score, as it should:
[[log_odds_are_the_score]]
This tells us how to read a coefficient. One more hour adds $\theta_1$ to the log-odds, so it multiplies the odds by
a fixed *odds ratio*, however many hours the student had studied already:
[[odds_ratio]]
"""


def odds() -> Section:
    score, shares = theta_0 + theta_1 * x_1, [Rational(k, 10) for k in (1, 2, 5, 8, 9)]
    ratio = h / (1 - h)
    return chapter(
        "Odds and log-odds",
        ODDS,
        students=table(["Hours $x_1$", *map(str, examples.HOURS)], [["Passed $y$", *examples.PASSED]]),
        score=score,
        odds=ratio,
        ladder=table(
            ["Probability", *(decimal(share, 1) for share in shares)],
            [
                ["Odds", *(ratio.at((h, share)) for share in shares)],
                ["Log-odds", *(decimal(log(ratio).at((h, share)), 2) for share in shares)],
            ],
        ),
        logistic_function=defined(g(z).called("h"), g(z), exp(z) / (1 + exp(z)), 1 / (1 + exp(-z))),
        log_odds_are_the_score=equal(log(g(z) / (1 - g(z))), log(exp(z)), z),
        odds_ratio=equal(exp(theta_0 + theta_1 * (x_1 + 1)) / exp(score), exp(theta_1)),
    )


LOGISTIC = r"""
![The logistic function rises from 0 to 1, and its derivative peaks at a score of 0](images/lesson-logistic.svg)

A score of 0 means even odds, [[even_odds]], and changing the score's sign swaps the two outcomes: [[symmetry]].
Far to either side, the function approaches certainty without reaching it:
[[limits]]
Fitting the model will need the derivative of $g$. Write $g$ as a power and use the chain rule. The outer derivative
brings down the exponent, the inner one is [[inner_derivative]], and the two minus signs cancel:
[[chain_rule]]
Split that fraction into two factors:
[[two_factors]]
The first factor is $g(z)$. To recognise the second, add and subtract 1 in its numerator:
[[second_factor]]
So the derivative is the product of the two outcomes' probabilities:
[[derivative]]
Both are positive, so $g$ rises everywhere: [[rises]]. It is steepest at a score of 0, where [[steepest]], and
nearly flat wherever the model is confident.
"""


def logistic() -> Section:
    below, slope = 1 + exp(-z), derivative(g(z), z).called("g'(z)")
    return chapter(
        "The logistic function and its derivative",
        LOGISTIC,
        even_odds=equal(g(0), half),
        symmetry=equal(g(-z), 1 - g(z)),
        limits=together(tends(g(z), z, -oo, 0), tends(g(z), z, oo, 1)),
        inner_derivative=equal(derivative(below, z), -exp(-z)),
        chain_rule=equal(slope, derivative(below**-1, z), -(below**-2) * -exp(-z), exp(-z) / below**2),
        two_factors=equal(exp(-z) / below**2, (1 / below) * (exp(-z) / below)),
        second_factor=equal(exp(-z) / below, (below - 1) / below, 1 - 1 / below, 1 - g(z)),
        derivative=equal(slope, g(z) * (1 - g(z))),
        rises=positive(slope),
        steepest=equal(Term("g'(0)", slope.at((z, 0))), Rational(1, 4)),
    )


BOUNDARY = r"""
To turn a probability into a label, predict 1 when that outcome is at least as likely as 0. Because $g$ rises, the
sign of the score decides:
[[sign_decides]]
The points with a score of 0 form the *decision boundary*. With two features, and $\theta_2 \ne 0$, it is a straight
line:
[[line]]
The score must be linear in the coefficients, but we may compute any features that we like, and that bends the
boundary. Add the feature [[squares]] with a coefficient $\theta_3 \ne 0$, and complete the squares:
[[circle]]
Here [[radius]]. Whenever that is positive, the boundary is a circle of radius $r$.
"""


def boundary() -> Section:
    x_2, theta_2, theta_3 = symbol("x_2"), symbol(r"\theta_2"), symbol(r"\theta_3", nonzero=True)
    slope, squares = symbol(r"\theta_2", nonzero=True), x_1**2 + x_2**2
    radius = (theta_1**2 + theta_2**2 - 4 * theta_0 * theta_3) / (4 * theta_3**2)
    circle = (x_1 + theta_1 / (2 * theta_3)) ** 2 + (x_2 + theta_2 / (2 * theta_3)) ** 2 - radius.called("r^2")
    return chapter(
        "The decision boundary",
        BOUNDARY,
        sign_decides=solved(g(z), half, z, 0, or_more=True),
        line=solved(theta_0 + theta_1 * x_1 + slope * x_2, 0, x_2, -((theta_0 + theta_1 * x_1) / slope)),
        squares=squares,
        circle=equal(theta_0 + theta_1 * x_1 + theta_2 * x_2 + theta_3 * squares, theta_3 * circle),
        radius=defined(radius.called("r^2"), radius),
    )


LIKELIHOOD = r"""
Which coefficients are best? The method of *maximum likelihood* picks those under which the outcomes that we saw
were most probable. One formula gives the probability of either outcome:
[[one_formula]]
An exponent of 0 removes its factor, so that [[if_passed]] and [[if_failed]].

Now give each row $i$ its own outcome $y_i$, score $z_i$ and probability $h_i$. If the rows are independent, the
probability of all their outcomes is the product of the rows' probabilities. Seen as a function of $\theta$, that
product is the *likelihood*. Its logarithm has its maximum in the same place and turns the product into a sum, which
is easier to differentiate and does not underflow. This is the *log-likelihood*:
[[log_likelihood]]
It is customary to minimise, so we change the sign. One row's share is then its *log loss*, or cross-entropy:
[[log_loss]]
Only one of the two terms counts in any row:
[[two_cases]]
![The log loss is 0 for a confident right answer and unbounded for a confident wrong one](images/lesson-loss.svg)

A confident right answer costs almost nothing, and a confident wrong answer costs without limit. The *cost* $J$ is
the mean loss of the rows, so minimising the cost is the same as maximising the likelihood:
[[cost]]
"""


def likelihood() -> Section:
    def P(outcome: Term) -> Term:
        return chance(h, outcome).called(f"P({outcome.tex})")

    rows = over_rows(y_i * log(h_i) + (1 - y_i) * log(1 - h_i))
    return chapter(
        "The likelihood and the cost",
        LIKELIHOOD,
        one_formula=defined(P(y), chance(h, y)),
        if_passed=equal(P(term(1)), h),
        if_failed=equal(P(term(0)), 1 - h),
        log_likelihood=equal(ell, log(product_over_rows(chance(h_i, y_i))), rows),
        log_loss=defined(L, -y * log(h) - (1 - y) * log(1 - h)),
        two_cases=together(equal(where(L, y, 1), -log(h)), equal(where(L, y, 0), -log(1 - h))),
        cost=equal(J, (1 / m) * over_rows(Term("L_i", L.at((h, h_i), (y, y_i)))), -(ell / m)),
    )


SQUARED = r"""
Linear regression minimises the squared error, so why not use [[squared_error]] here? Take a row whose outcome is 1,
and look at both losses as functions of its score.

![For a wrong score the squared error levels off, while the log loss keeps rising](images/lesson-squared.svg)

The first trouble is that **the squared error stops learning from its worst mistakes.** Its derivative contains the
factor $g'(z)$, which vanishes when the model is confident, even when it is confidently wrong. The log loss has no
such factor:
[[slopes]]
At a score of [[far]] the model is badly wrong, yet the squared error has a derivative of only [[weak]], while the
log loss has one of [[strong]]. The more wrong the score, the greater the contrast:
[[worst_mistakes]]
The second trouble is that **the squared error is not convex.** A function is *convex* if its second derivative is
never negative, so that it curves like a bowl. Where the model gives our row a probability of [[quarter]], the squared
error curves the other way:
[[not_convex]]
A sum of such terms can have several valleys, and a method that walks downhill may stop in the wrong one. The log
loss is convex at every score, and for either outcome:
[[convex]]
"""


def squared_error() -> Section:
    Q, loss, far, point = ((g(z) - 1) ** 2).called("Q"), Term("L", L.at((h, g(z)), (y, 1))), -8, -log(3)
    return chapter(
        "Why squared error is the wrong loss",
        SQUARED,
        squared_error=defined(((h - y) ** 2).called("Q"), (h - y) ** 2),
        slopes=together(
            equal(derivative(Q, z), 2 * (g(z) - 1) * derivative(g(z), z).called("g'(z)")),
            equal(derivative(loss, z), g(z) - 1),
        ),
        far=decimal(far, 0),
        weak=decimal(derivative(Q, z).at((z, far)), 4),
        strong=decimal(derivative(loss, z).at((z, far)), 4),
        worst_mistakes=together(tends(derivative(Q, z), z, -oo, 0), tends(derivative(loss, z), z, -oo, -1)),
        quarter=f"${latex(g(point).value)}$",
        not_convex=negative(where(derivative(Q, z, z), z, point), Rational(-9, 128)),
        convex=nonnegative(derivative(Term("L", L.at((h, g(z)))), z, z), g(z) * (1 - g(z))),
    )
