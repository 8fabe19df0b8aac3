"""Linear restrictions on the coefficients, such as "2 * a - b = 0": reading them, and whether the data bear on them."""

import ast
import re
from difflib import get_close_matches
from itertools import pairwise

import numpy as np

from logreg.inference.fit import Fit
from logreg.inference.tables import cutpoint_names

_LONGEST = 20_000  # characters
_ROUNDING = 1e-9
_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def coefficient_places(fit: Fit) -> dict[str, np.ndarray]:
    """Where each name is in θ. In a multinomial model "x" is every class's x, and "b:x" is that of class b."""
    positions = np.atleast_2d(fit.positions)
    cutpoints = zip(cutpoint_names(fit.classes), fit.places.of_cutpoints(), strict=False)
    places = {name: np.array([at]) for name, at in cutpoints}
    if fit.positions.ndim == 2:
        for label, line in zip(fit.classes[1:], positions, strict=True):
            places |= {f"{label}:{name}": line[[j]] for j, name in enumerate(fit.names)}
    return places | {name: positions[:, j] for j, name in enumerate(fit.names)}


def read_restriction(text: str, places: dict[str, np.ndarray], size: int) -> np.ndarray:
    """Lines (r₀, r) such that the text says r₀ + r·θ = 0. Without "=", it says that its expression is 0."""
    if len(text) > _LONGEST:
        raise ValueError(f"a restriction may have up to {_LONGEST:,} characters; pass several")
    arithmetic, found = _with_numbered_names(text, places)
    values = {}
    for k, at in enumerate(found):
        values[f"v{k}"] = np.zeros((len(at), 1 + size))
        values[f"v{k}"][np.arange(len(at)), 1 + at] = 1
    try:
        with np.errstate(all="ignore"):
            trees = [ast.parse(side.strip(), mode="eval").body for side in re.split("==?", arithmetic)]
            sides = [_value(tree, values, size) for tree in trees]
            lines = np.vstack([left - right for left, right in pairwise(sides)] or sides)
    except (SyntaxError, RecursionError, MemoryError):
        lines = np.full((1, 2), np.nan)
    if not np.isfinite(lines).all():
        raise ValueError(
            f'{text!r:.200} is not a linear restriction. Add up multiples of coefficients, as in "2 * a - b = 0"'
        )
    if not lines[:, 1:].any():
        raise ValueError(f"{text!r:.200} says nothing about the coefficients")
    return lines


def _with_numbered_names(text: str, places: dict[str, np.ndarray]) -> tuple[str, list[np.ndarray]]:
    """Names hold signs and brackets of their own, so at each point the longest that fits is taken."""
    spellings = {f"`{name}`": name for name in places} | {name: name for name in places if not _NUMBER.fullmatch(name)}
    candidates = sorted((each for each in spellings if each and each in text), key=len, reverse=True)
    names = "|".join(re.escape(each) for each in candidates) or "(?!)"
    tokens = re.finditer(rf"(?P<name>{names})(?![\w.:\[])|(?P<sign>{_NUMBER.pattern}|[-+*/()=\s])|[^-+*/=\s]+", text)
    pieces: list[str] = []
    found: list[np.ndarray] = []
    for token in tokens:
        if token["name"]:
            pieces.append(f" v{len(found)} ")
            found.append(places[spellings[token["name"]]])
        elif token["sign"]:
            pieces.append(" " if token["sign"].isspace() else token["sign"])
        else:
            nearest = ", ".join(map(repr, get_close_matches(token[0], places, n=10, cutoff=0)))
            raise ValueError(
                f"{token[0]!r:.200} is not a coefficient of the model, which has {nearest}. To test a term, give its "
                "name alone, as drop1() shows it"
            )
    return "".join(pieces), found


def _value(node: ast.expr, values: dict[str, np.ndarray], size: int) -> np.ndarray:
    match node:
        case ast.Name(name) if name in values:
            return values[name]
        case ast.Constant(int() | float() as number):
            return float(str(number)) * np.eye(1, 1 + size)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return _value(operand, values, size) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(first, operator, second):
            left, right = _value(first, values, size), _value(second, values, size)
            if isinstance(operator, ast.Add | ast.Sub):
                return left + right if isinstance(operator, ast.Add) else left - right
            if isinstance(operator, ast.Mult | ast.Div) and not right[:, 1:].any():
                return left * right[:, :1] if isinstance(operator, ast.Mult) else left / right[:, :1]
            if isinstance(operator, ast.Mult) and not left[:, 1:].any():
                return left[:, :1] * right
    raise SyntaxError


def why_not_estimable(fit: Fit, lines: np.ndarray, sizes: np.ndarray) -> str | None:
    """Whether some line·θ would change with the choice of the aliased columns. `sizes` sets the scale of rounding."""
    places, aliasing = fit.places, fit.aliasing
    for i, (column, relation) in enumerate(zip(aliasing.columns, aliasing.relations, strict=True)):
        for channel in [fit.predictors.owners[column]] if fit.predictors else range(fit.family.predictors):
            idle = np.zeros(places.size)  # a move of θ that changes no row of the fit
            idle[places.of_channel(channel)] = relation
            if fit.family.outcome == "ordered":
                idle[places.of_cutpoints()], idle[0] = -idle[0], 0
            if (np.abs(np.einsum("lj,j", lines, idle)) > _ROUNDING * np.einsum("lj,j", sizes, np.abs(idle))).any():
                return aliasing.reason(i, fit.columns)
    for name in () if aliasing else fit.aliased:  # groups absorb these
        at = places.of_columns(np.array([fit.columns.index(name)]))
        if (np.abs(lines[:, at]) > _ROUNDING * sizes[:, at]).any():
            return f"it rests on {name}, which has no estimate"
    return None
