"""Runs emitted source in NumPy, all rows at once, with the real primitives. So a mutant needs no compiling."""

import ast
import math
from functools import cache
from types import SimpleNamespace

import numba
import numpy as np

from logreg.compile import elementary, gamma, repeats, special

ARITIES = {
    elementary: {"exp": 1, "expm1": 1, "log": 1, "log1p": 1, "log1p_near": 1, "phi": 1},
    special: {"exp_remainder": 1, "mills_remainder": 1, "window_mass": 2, "window_moment": 2},
    gamma: {"log_gamma": 1},
}


class Rows(int):
    """A loop over these has one round, whose index is an array."""


def _ufunc(function, arity):
    wrapper = (lambda x: function(x)) if arity == 1 else (lambda x, n: function(x, n))
    return numba.vectorize([numba.float64(*[numba.float64] * arity)])(wrapper)


@cache
def namespace():
    names = {name: _ufunc(getattr(home, name), n) for home, found in ARITIES.items() for name, n in found.items()}
    return names | {
        "range": lambda *ends: [np.arange(*ends)] if isinstance(ends[-1], Rows) else range(*ends),
        "where": lambda condition, a, b: np.where(condition, a, b) * 1.0,
        "times": lambda a, b: np.where(a == 0, 0.0, a * b),
        "scratch": lambda rows: np.full(rows, 54321.0),
        "count_parameters": lambda *arguments: Rows(repeats.count_parameters(*arguments)),
        "list_outcomes": lambda *arguments: Rows(repeats.list_outcomes(*arguments)),
        "repeat": repeats.repeat,
        "look_up": repeats.look_up,
        "jit": lambda: lambda function: function,
        "numba": SimpleNamespace(vectorize=lambda function: function),
        "math": SimpleNamespace(inf=math.inf, nan=math.nan, sqrt=np.sqrt),
        "np": np,
        "Ptr": None,
        "Any": None,
    }


@cache
def _module(source):
    tree, names = ast.parse(source), dict(namespace())
    tree.body = [node for node in tree.body if not isinstance(node, ast.Import | ast.ImportFrom)]
    exec(compile(tree, "<mutant>", "exec"), names)
    return names


def build(source, name):
    function = _module(source)[name]
    if f"def {name}(\n    rows: int" in source:
        return lambda rows, *rest: function(Rows(rows), *rest)
    return function
