"""Whether a likelihood of two classes predicts as ordinary logistic regression does, whatever its loss."""

from sympy import exp, simplify

from ..stages.statement import ETA
from .kernels import statement_of


def has_logistic_mean(text: str) -> bool:
    """`text` is the likelihood's specification. False means "not proved"."""
    return simplify(statement_of(text).chance_of_success() * (1 + exp(-ETA))) == 1
