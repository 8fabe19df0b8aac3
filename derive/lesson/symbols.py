"""The lesson's symbols. Each has one meaning."""

from typing import Any

import sympy

from .. import link
from ..models.binomial import log_likelihood
from ..proofs import notation
from .terms import PRODUCT, Term, general, symbol, term

MEANINGS = {
    "m, n": "The numbers of rows and of features",
    "i": "The number of a row. As a subscript it picks that row's value",
    "j, k": "The numbers of two coefficients, or of their columns",
    "x, X": "A row's features with a 1 in front, and the matrix of all rows",
    "y": "The outcome. In a matrix formula, it and $h$ are columns with an entry for each row",
    r"\theta": "The coefficients. A hat marks their estimate",
    "z": "The score",
    "g": "The logistic function",
    "h": "The model's probability that the outcome is 1",
    "P": "The probability of an outcome",
    r"\ell": "The log-likelihood of all rows",
    "L, Q": "The log loss and the squared error of one row",
    "J": "The cost, which is the mean log loss",
    r"\nabla J, H": "The gradient and the Hessian of the cost",
    "A": "The diagonal matrix of the rows' variances",
    r"\alpha": "The learning rate",
    r"\delta": "A step in the coefficients",
    "t": "A multiple of a step or of a score",
    r"\lambda": "The strength of the ridge penalty",
    "s": "The perceptron's step function",
    "r": "The radius of a circular boundary",
    r"\psi": "The function that defines an exponential family",
    "a, b": "Two classes, among three or more",
    r"\kappa": "A cutpoint between ordered classes",
}

z, y, h = Term("z", link.z), Term("y", link.y), symbol("h")
m, t = Term("m", notation.m), symbol("t")
alpha, ridge = symbol(r"\alpha", positive=True), symbol(r"\lambda", positive=True)
theta_0, theta_1, x_1 = symbol(r"\theta_0"), symbol(r"\theta_1"), symbol("x_1")
theta_j, theta_k = Term(r"\theta_j", notation.theta_j), Term(r"\theta_k", notation.theta_k)
x_ij, x_ik, y_i = general("x_{ij}", notation.x_ij), general("x_{ik}", notation.x_ik), general("y_i", notation.y_i)
z_i, h_i = general("z_i", notation.z_i), general("h_i", notation.h_i)
ell, J = general(r"\ell", notation.ell), general("J", notation.J)
L = Term("L", -log_likelihood(h.value))
half = term(sympy.S.Half)


def g(score: Any) -> Term:
    return general(f"g({term(score).tex})", notation.g(term(score).value))


def chance(h: Term, y: Term) -> Term:
    return h**y * (1 - h) ** (1 - y)


def pulled_back(tex: str, each: Term) -> Term:
    """Entry j of Xᵀ times the column that has this entry for each row."""
    return Term(tex, (notation.X.T * notation.column(each.value))[notation.j, 0], PRODUCT)


def along_step(formula: Term) -> tuple[Term, Term]:
    """What a step δ adds to row i's score, and the formula after t times that step."""
    change = Term(r"(X \delta)_i", sympy.MatrixSymbol("change", notation.m, 1)[notation.i, 0])
    others = notation.OTHERS[notation.i, 0]
    moved = formula.value.xreplace({others: others + t.value * change.value})
    return change, Term(rf"{formula.tex}(\theta + t \delta)", moved, PRODUCT)
