"""Firth's adjusted score, for any link and any number of rows and columns."""

from sympy import (
    BlockMatrix,
    Function,
    Identity,
    Matrix,
    MatrixSymbol,
    ZeroMatrix,
    block_collapse,
    log,
    symbols,
)
from sympy import Derivative as D

from ..models import firth
from .claims import Claim, Named, Section, equal, latex
from .notation import n

STORY = r"""
Firth's estimate maximises $`\ell + \frac{1}{2} \log \det F`$, where $`F = \sum_i W(z_i) \, x_i x_i^T`$ is the
expected information and $`W = g'^2 / (g (1 - g))`$. A coefficient acts on $`F`$ only through the weights, so
by the chain rule its derivative is a sum with a term for each row, found by letting that row's weight alone
change.
"""
RESULT = r"""
Here $`h_i = W(z_i) \, x_i^T F^{-1} x_i`$ is the row's leverage. The adjusted score is therefore

```math
\frac{\partial \ell}{\partial \theta_j} + \frac{1}{2} \sum_i h_i \, (\log W)'(z_i) \, x_{ij}
```

and each link's `information` kernel supplies $`W`$, $`(\log W)'`$ and $`(\log W)''`$.
"""
HESSIAN = r"""
Newton's method needs the Hessian of the penalty $`P = -\frac{1}{2} \log \det F`$ too. In a basis where $`F`$ is
the identity, moving two coefficients by $`s`$ and $`t`$ makes it $`I + sA + tB + stC`$. The formulas in
`generated/firth.py` are found from general 2 × 2 matrices and proved for 3 × 3 ones. To this order a
determinant holds only minors of one and two rows, so they are true for any size.
"""


def determinant_lemma() -> Claim:
    u, x = MatrixSymbol("u", n, 1), MatrixSymbol("x", n, 1)
    eye, one, zero = Identity(n), Identity(1), ZeroMatrix(n, 1)
    shear, unshear = BlockMatrix([[eye, zero], [x.T, one]]), BlockMatrix([[eye, zero], [-x.T, one]])
    large, small = (
        BlockMatrix([[eye + u * x.T, u], [zero.T, one]]),
        BlockMatrix([[eye, u], [zero.T, one + x.T * u]]),
    )

    def holds() -> bool:
        pairs = zip(block_collapse(shear * large * unshear).blocks, small.blocks, strict=True)
        return all(equal("", left, right).holds() for left, right in pairs)

    sentence = "All four matrices here are block triangular, so det(I + uxᵀ) = 1 + xᵀu."
    return Claim(sentence, f"{latex(shear)} {latex(large)} {latex(unshear)} = {latex(small)}", holds)


def one_row() -> Claim:
    t, z, x, det, reach = symbols("t z x_{ij} det reach", real=True)
    W = Function("W")
    penalty = log(det * (1 + (W(z + t * x) - W(z)) * reach)) / 2
    moved = r"F + (W(z_i + t x_{ij}) - W(z_i)) \, x_i x_i^T"
    name = rf"\left. \frac{{d}}{{dt}} \frac{{1}}{{2}} \log \det \left( {moved} \right) \right|_{{t=0}}"
    leverage, slope = Named("h_i", W(z) * reach), Named(r"(\log W)'(z_i)", D(log(W(z)), z))
    sentence = "With u = εF⁻¹x that is det(F + εxxᵀ) = (1 + εxᵀF⁻¹x) det F, which gives one row's term."
    return equal(sentence, Named(name, penalty.diff(t).subs(t, 0).doit()), leverage * slope * x / 2)


def assembled() -> Claim:
    X, t = Matrix(3, 2, symbols("x:3:2", real=True)), symbols("t", real=True)
    weights, slopes = symbols("w:3", real=True), symbols("s:3", real=True)
    F = X.T * Matrix.diag(*weights) * X
    moved = X.T * Matrix.diag(*(w * (1 + t * s * x) for w, s, x in zip(weights, slopes, X[:, 0], strict=True))) * X
    hat = X * F.adjugate() * X.T / F.det()
    score = sum(weights[i] * hat[i, i] * slopes[i] * X[i, 0] for i in range(3)) / 2
    return equal(
        "Expanding the whole determinant for three general rows and two columns gives the same sum.",
        Named(
            r"\frac{\partial}{\partial \theta_j} \frac{1}{2} \log \det F",
            (log(moved.det()) / 2).diff(t).subs(t, 0),
        ),
        Named(r"\frac{1}{2} \sum_i h_i \, (\log W)'(z_i) \, x_{ij}", score),
    )


def hessian() -> list[Claim]:
    first, second, traces = firth.by_two_coefficients(3)
    slope, curve = (firth.formulas()[name].expression for name in ("penalty_slope", "penalty_curve"))
    names = {
        firth.trace: r"\mathrm{tr}(A)",
        firth.second_trace: r"\mathrm{tr}(C)",
        firth.cross_trace: r"\mathrm{tr}(A B)",
    }
    named = {symbol: Named(name, traces[symbol]) for symbol, name in names.items()}
    return [
        equal("The penalty's slope is a trace.", Named(r"\frac{\partial P}{\partial s}", first), slope.xreplace(named)),
        equal(
            "Its Hessian is made of two more.",
            Named(r"\frac{\partial^2 P}{\partial s \, \partial t}", second),
            curve.xreplace(named),
        ),
    ]


def section() -> Section:
    return Section(
        "Firth's adjusted score", [STORY, determinant_lemma(), one_row(), RESULT, assembled(), HESSIAN, *hessian()]
    )
