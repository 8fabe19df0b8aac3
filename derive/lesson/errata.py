"""Three common errors. A checker that accepted them would be broken."""

from sympy import Eq, Reals, oo, solveset

from ..proofs.claims import Claim, Section, refuted
from . import examples
from .page import chapter, decimal, equal, negative, positive, tends
from .symbols import J, L, ell, g, h, m, theta_1, theta_j, y, z
from .terms import Term, derivative, log

separated, base_ten = Term(r"\ell", examples.SEPARATED), (J / log(10)).called("J_{10}")

MISSING_SIGN = equal(J, ell / m)
BASE_TEN = Claim("", "", lambda: equal(derivative(base_ten, theta_j), derivative(J, theta_j)).holds())
ALWAYS_A_MAXIMUM = Claim(
    "", "", lambda: solveset(Eq(derivative(separated, theta_1).value, 0), theta_1.value, Reals).is_empty is False
)

ERRORS = r"""
**Dropping the minus sign from the cost.** It is easy to write the cost as [[unsigned]] and then minimise it. But that
is the mean log-likelihood, which should be maximised. A row whose outcome is 1 contributes [[missing_sign]], and
minimising this rewards a confident mistake without limit:
[[rewards_mistakes]]
If your cost is negative, look for this error.

**Taking logarithms to base 10.** On a calculator, "log" usually means base 10, and one may think that the base leaves
the gradient as it is. In fact the cost in base 10 is [[in_base_ten]], so its gradient is smaller by the same factor of
about [[factor]]:
[[smaller_gradient]]
The minimum stays where it was, but the costs and the steps of gradient descent change, and the formula for the
gradient no longer matches the cost. For a row whose outcome is 1, the two derivatives differ at every score:
[[base_ten]]
**Concluding that a maximum exists because the Hessian is negative definite.** Curving downward everywhere means that
the log-likelihood has at most one maximum, but it may have none. For the two separated rows of the section on ridge,
[[two_rows]], and this does curve downward everywhere: [[concave]]. Yet it never stops rising:
[[always_a_maximum]]
It only approaches its upper bound, [[supremum]]. A program that stops because the gradient is small will report a
large slope that means nothing. Without a penalty, logreg's fits raise a `SeparationError` instead, and its textbook
solvers report that they have not converged.
"""


def section() -> Section:
    loss = Term("L", L.at((h, g(z)), (y, 1)))
    return chapter(
        "Three common errors",
        ERRORS,
        unsigned=ell / m,
        missing_sign=refuted(MISSING_SIGN, negative(log(g(z)))),
        rewards_mistakes=tends(log(g(z)), z, -oo, -oo),
        in_base_ten=equal(base_ten, J / log(10)),
        factor=decimal(log(10).value, 1),
        smaller_gradient=equal(derivative(base_ten, theta_j), (1 / log(10)) * derivative(J, theta_j)),
        base_ten=refuted(BASE_TEN, positive(derivative(loss / log(10), z) - derivative(loss, z))),
        two_rows=equal(separated, 2 * log(g(theta_1))),
        concave=negative(derivative(separated, theta_1, theta_1)),
        always_a_maximum=refuted(ALWAYS_A_MAXIMUM, positive(derivative(separated, theta_1), 2 * (1 - g(theta_1)))),
        supremum=tends(separated, theta_1, oo, 0),
    )
