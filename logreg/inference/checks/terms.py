"""The terms of the linear predictor. Without a formula, each column is one."""

from typing import NamedTuple

import numpy as np

from logreg.inference.fit import Fit


class Term(NamedTuple):
    name: str
    columns: np.ndarray
    variables: tuple[str, ...]


def terms_of(fit: Fit) -> list[Term]:
    if fit.coding is None:
        return [Term(name, np.array([j]), ()) for j, name in enumerate(fit.columns)]
    own = (term for term in fit.coding.terms if term.parameter is None)
    return [Term(term.name, np.array(term.columns, np.intp), term.variables) for term in own]
