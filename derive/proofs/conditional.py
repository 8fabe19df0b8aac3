"""The conditional likelihood of a matched set, and the recursion that gives it with its derivatives."""

from collections.abc import Sequence
from itertools import combinations

from sympy import Expr, Mul, S, Symbol, expand, log, symbols

from .claims import Claim, Named, Parts, Section, equal

ROWS, EVENTS = 5, 2

STORY = r"""
A set has $`n`$ rows with predictors $`\eta_i`$, and $`m`$ of them are events. Give it any intercept $`c`$, let $`p_i`$
be the logistic function of $`\eta_i + c`$, and let $`q_i = 1 - p_i`$. Write $`P_i(k)`$ for the chance of $`k`$ events
among the first $`i`$ rows. The likelihood given the total is the ordinary one over $`P_n(m)`$. The claims about a whole
set are checked on five general rows with two events, against the sum over all choices of the events.
"""
STABLE = r"""
Since $`c`$ cancels, it is free. The fit chooses it so that $`\sum_i p_i`$ is near $`m`$, and then $`P_n(m)`$ is far
from underflow, however large the set. Every term is a product of probabilities, so nothing overflows or cancels. The
textbook's recursion on $`e^{\eta_i}`$ is this one times $`\prod_i q_i^{-1}`$, which overflows in large sets.
"""
DERIVATIVES = r"""
For the derivatives, let $`Q_i(k)`$ be the chance of $`k`$ events after row $`i`$, by the same recursion run backward.
Let $`G_i(k)`$ be $`P_i(k)`$ times the mean of $`\sum_{j \le i} y_j x_j`$ given that count. Then

```math
G_i(k) = q_i G_{i-1}(k) + p_i \left( G_{i-1}(k-1) + P_{i-1}(k-1) \, x_i \right)
```

and each row's chance of being an event, its pairs with earlier events, and the mean of the events' sum are

```math
\pi_i = \frac{p_i \sum_k P_{i-1}(k) \, Q_i(m-1-k)}{P_n(m)}, \qquad
v_i = \frac{p_i \sum_k G_{i-1}(k) \, Q_i(m-1-k)}{P_n(m)}, \qquad \mu = \frac{G_n(m)}{P_n(m)}.
```
"""
COST = r"""
With $`d`$ columns this takes $`n m d + n d^2`$ operations, where a recursion on the Hessian itself would take
$`n m d^2`$.
"""


def _counts(p: Sequence[Expr]) -> list[dict[int, Expr]]:
    """P_i(k) for each i, by the recursion. A count that is not listed has no chance."""
    table: list[dict[int, Expr]] = [{0: S.One}]
    for each in p:
        last = table[-1]
        table.append({k: (1 - each) * last.get(k, 0) + each * last.get(k - 1, 0) for k in range(len(table) + 1)})
    return table


def _by_enumeration(p: Sequence[Expr]) -> Expr:
    """The sum of the odds' products over every choice of the events."""
    odds = [each / (1 - each) for each in p]
    return sum(Mul(*chosen) for chosen in combinations(odds, EVENTS))


def one_more_row() -> Claim:
    s, p, earlier = Symbol("s"), Symbol("p"), symbols("P:4")
    generating = expand((1 - p + p * s) * sum(chance * s**k for k, chance in enumerate(earlier)))
    return equal(
        "A further row multiplies the count's generating function by q + ps. That is the recursion, for any n.",
        Named("P_i(k)", generating.coeff(s, 2)),
        Named("q_i P_{i-1}(k) + p_i P_{i-1}(k-1)", (1 - p) * earlier[2] + p * earlier[1]),
    )


def intercept_cancels() -> Claim:
    scale, odds = Symbol("c"), symbols(f"r:{ROWS}")
    p = [scale * each / (1 + scale * each) for each in odds]
    ordinary = Mul(*p[:EVENTS], *(1 - each for each in p[EVENTS:]))
    return equal(
        "The intercept cancels, and what is left is the exact conditional likelihood.",
        Named(r"\frac{\prod_i p_i^{y_i} q_i^{1 - y_i}}{P_n(m)}", ordinary / _counts(p)[-1][EVENTS]),
        Named(
            r"\frac{\exp \sum_i y_i \eta_i}{\sum_{|S| = m} \exp \sum_{i \in S} \eta_i}",
            Mul(*odds[:EVENTS]) / sum(Mul(*chosen) for chosen in combinations(odds, EVENTS)),
        ),
    )


def derivatives() -> Parts:
    """Both sides are linear in each column, so it is enough to take columns that mark one row each."""
    p = symbols(f"p:{ROWS}")
    before, after, total = _counts(p), _counts(p[::-1])[::-1][1:], _counts(p)[-1][EVENTS]

    def joined(lines: list[dict[int, Expr]]) -> list[Expr]:
        sums = (sum(value * after[i].get(EVENTS - 1 - k, 0) for k, value in lines[i].items()) for i in range(ROWS))
        return [each * value / total for each, value in zip(p, sums, strict=True)]

    def moments(row: int) -> list[dict[int, Expr]]:
        table: list[dict[int, Expr]] = [{}]
        for i, each in enumerate(p):
            grown = {k + 1: table[-1].get(k, 0) + before[i].get(k, 0) * int(i == row) for k in range(EVENTS)}
            table.append({k: (1 - each) * table[-1].get(k, 0) + each * value for k, value in grown.items()})
        return table

    def by_predictor(expression: Expr, row: int) -> Expr:
        return expression.diff(p[row]) * p[row] * (1 - p[row])

    def hessian(j: int, k: int) -> Expr:
        pairs = joined(moments(j))[k] + joined(moments(k))[j]
        return chances[j] * int(j == k) + pairs - moments(j)[-1][EVENTS] * moments(k)[-1][EVENTS] / total**2

    chances, denominator, name = joined(before), log(_by_enumeration(p)), r"\frac{\partial^2 L}{\partial \beta^2}"
    formula = r"\sum_i \left( \pi_i x_i x_i^T + x_i v_i^T + v_i x_i^T \right) - \mu \mu^T"
    entries = [equal("", by_predictor(by_predictor(denominator, 1), k), hessian(1, k)) for k in (1, 3)]
    return [
        equal(
            "The gradient of L, which is minus the log-likelihood, has the form of an ordinary logit's.",
            Named(r"\frac{\partial L}{\partial \eta_i}", by_predictor(denominator, 2) - Symbol("y")),
            Named(r"\pi_i - y_i", chances[2] - Symbol("y")),
        ),
        Claim(
            "Its Hessian is the covariance of the events' sum.",
            f"{name} = {formula}",
            lambda: all(entry.holds() for entry in entries),
        ),
    ]


def section() -> Section:
    parts = [STORY, one_more_row(), intercept_cancels(), STABLE, DERIVATIVES, *derivatives(), COST]
    return Section("The conditional likelihood's recursion", parts)
