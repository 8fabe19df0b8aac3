"""Three errors in the course notes. A checker that accepted them would be broken."""

from sympy import Derivative as D
from sympy import Eq, S, Symbol, log, oo, solveset

from ..link import z
from ..models.binomial import log_likelihood
from .claims import Claim, Named, Parts, Section, equal, negative, positive, refuted, tends, unfold
from .notation import J, ell, g, m, theta_j

theta = Symbol("theta", real=True)
one_row = log_likelihood(g(z), S.One)
separated = Named(r"\ell(\theta)", log_likelihood(g(-theta), S.Zero) + log_likelihood(g(theta), S.One))

MISSING_SIGN = equal("The cost to minimise is (1/m) Σ y log h + (1 - y) log(1 - h)", J, ell / m)
BASE_TEN = equal("Logarithms to base 10 leave the gradient as it is", D(J / log(10), theta_j), D(J, theta_j))
ALWAYS_A_MAXIMUM = Claim(
    "A negative definite Hessian means that a maximum exists",
    r"\exists \theta : \ell'(\theta) = 0",
    lambda: solveset(Eq(unfold(D(separated, theta)), 0), theta, S.Reals).is_empty is False,
)


def section() -> Section:
    base_ten = Named(r"J_{10}", J / log(10))
    change = Named(
        r"\frac{\partial J_{10}}{\partial z} - \frac{\partial J}{\partial z}",
        D(one_row - one_row / log(10), z),
    )
    parts: Parts = [
        refuted(
            MISSING_SIGN,
            negative("For a row with y = 1 it is negative, and the true cost is its opposite.", one_row),
        ),
        tends("Minimising it would reward a confident mistake without limit.", one_row, z, -oo, -oo),
        refuted(BASE_TEN, positive("For a row with y = 1 the two gradients differ everywhere.", change)),
        equal(
            "The gradient shrinks by ln 10, so only its zeros stay.",
            D(base_ten, theta_j),
            D(J, theta_j) / log(10),
        ),
        f"Take two separated rows, $`x = (-1, 1)`$ and $`y = (0, 1)`$, so that $`{separated.definition()}`$.",
        negative("The Hessian is negative definite everywhere.", D(separated, theta, 2)),
        refuted(ALWAYS_A_MAXIMUM, positive("This log-likelihood rises for ever.", D(separated, theta))),
        tends("It only approaches its supremum.", separated, theta, oo, 0),
    ]
    return Section("Three errors in the notes", parts)
