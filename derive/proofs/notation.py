"""The logistic model in SymPy, for any number m of rows and n of columns."""

from sympy import Expr, FunctionMatrix, Lambda, MatrixSymbol, Sum, Symbol, symbols

from ..link import z
from ..links import logit
from ..models.binomial import log_likelihood
from .claims import Named, latex

m, n = symbols("m n", integer=True, positive=True)
i, j, k = symbols("i j k", integer=True, nonnegative=True)
theta_j, theta_k = symbols("theta_j theta_k", real=True)
X, Y, OTHERS = MatrixSymbol("X", m, n), MatrixSymbol("y", m, 1), MatrixSymbol("c", m, 1)


def g(argument: Expr) -> Named:
    return Named(f"g({latex(argument)})", logit.g.subs(z, argument))


def over_rows(term: Expr) -> Sum:
    return Sum(term, (i, 0, m - 1))


def column(entry: Expr) -> FunctionMatrix:
    """The vector with this entry for row i."""
    return FunctionMatrix(m, 1, Lambda((i, Symbol("unused")), entry))


x_ij, x_ik, y_i = Named("x_{ij}", X[i, j]), Named("x_{ik}", X[i, k]), Named("y_i", Y[i, 0])
# A derivative involves at most two coefficients; the terms of all the others are one constant for each row.
z_i = Named("z_i", theta_j * x_ij + theta_k * x_ik + Named("c_i", OTHERS[i, 0]))
h_i = Named("h_i", g(z_i))
ell = Named(r"\ell", over_rows(log_likelihood(h_i, y_i)))
J = Named("J", over_rows(-log_likelihood(h_i, y_i)) / m)
