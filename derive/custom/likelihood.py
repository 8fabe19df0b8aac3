"""`likelihood` and `from_plain`: the two ways to a family of one's own."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import sympy
from sympy import Expr, Symbol

from logreg.families import Support
from logreg.generated import MODULES

from ..emit.printer import Unprintable
from . import kernels
from .family import DerivedFamily
from .outcome import SHARE, classify
from .remembered import remembered
from .specification import Specification
from .tree import check_size, to_tree

OUTCOMES = (0.0, 1.0, 2.0, 7.0, 0.25, -1.0)
COLUMN_VALUES = (0.0, 1.0, 9.0)
KINDS = {"binary": Support(0, 1, whole=True), "count": Support(0, whole=True), "number": Support()}


def likelihood(
    log_likelihood: Expr,
    *,
    eta: Symbol,
    y: Symbol,
    mean: Expr | None = None,
    parameters: Mapping[Symbol, tuple] | None = None,
    columns: Sequence[Symbol] | Mapping[Symbol, Sequence[float]] = (),
    outcome: str | tuple | sympy.Interval | None = None,
    name: str = "custom",
    span: float = 10.0,
    outcomes: Sequence[float] | None = None,
    tolerance: float = 1e-8,
) -> DerivedFamily:
    """A family for `logreg.fit`, from the log-likelihood of one row.

    Parameters
    ----------
    log_likelihood : a SymPy expression in `eta`, the linear predictor, `y`, the outcome, and the symbols below.
    mean : the outcome's mean, which may hold any of the symbols but `y`. Prediction needs it.
    parameters : each further parameter's symbol and its open range, such as `{k: (0, oo)}`.
    columns : the symbols that are read from the data's columns of their names. A dict also gives values to check.
    outcome : "binary", "count", "number", an open range such as `(0, 1)`, or a SymPy `Interval`.
    name : what summaries call the family.
    span, outcomes, tolerance : the compiled value and its two derivatives must be within this relative tolerance
        of mpmath's, for channels within ±span and each of the outcomes, wherever the expression is defined.

    Raises
    ------
    ValueError : naming the part that cannot be compiled, or that makes the kernel inaccurate.
    """
    symbols = _symbols(eta, y, {} if parameters is None else parameters, columns)
    _check_name(name)
    if not (0 < span < np.inf and 0 < tolerance < np.inf and (outcomes is None or len(outcomes))):
        raise ValueError("span= and tolerance= must be positive and finite, and outcomes= must not be empty.")
    if outcome is None and y.is_integer and y.is_nonnegative:
        support = KINDS["count"]
    else:
        support = _support("number" if outcome is None else outcome)
    given = columns if isinstance(columns, Mapping) else dict.fromkeys(columns, COLUMN_VALUES)
    asked = Specification(
        log_likelihood=_tree(log_likelihood, "The log-likelihood", symbols, needed=[eta, *(parameters or ())]),
        mean=None if mean is None else _tree(mean, "mean=", symbols, needed=[eta], forbidden=[y]),
        parameters=[
            [x.name, *_plain_ends(_range(ends, f"The range of {x}"))] for x, ends in (parameters or {}).items()
        ],
        columns=[
            [x.name, bool(x.is_positive), [float(v) for v in values if v > 0 or not x.is_positive]]
            for x, values in given.items()
        ],
        support=[*_plain_ends(support[:2]), *support[2:]],
        outcomes=_outcomes(support) if outcomes is None else [float(value) for value in outcomes],
        span=float(span),
        tolerance=float(tolerance),
    )
    text, declared = Specification.read(asdict(asked)).text(), None if outcome is None else str(outcome)
    found = remembered(
        [text, declared], lambda: classify(kernels.statement_of(text), kernels.check_of(asked), declared)
    )
    if found:
        found = {**found, "support": [0.0, 1.0, False, False, True]}
        found["outcomes"] = [0.0, 1.0, *[SHARE] * found["takes_shares"]]
    family = DerivedFamily.of(name, replace(asked, **found), (eta.name, y.name), own_symbols=symbols)
    for kernel in ["loss", *["mean"] * family.has_mean, *["probabilities"] * bool(family.classes)]:
        family.kernel(kernel)
    return family


def from_plain(plain: Any) -> DerivedFamily:
    """The family that gave this `to_plain()`. A kernel is derived when it is first needed, unless it is cached."""
    match plain:
        case {"name": str(name), "eta": str(eta), "y": str(y), "formulas": bool(formulas), **rest}:
            _check_name(name)
            specification = Specification.read(rest)
            for tree in (specification.log_likelihood, specification.mean or []):
                check_size(tree)
            family = DerivedFamily.of(name, specification, (eta, y))
            with kernels.time_limit(True):
                kernels.statement_of(family.text)
            return family.with_formulas() if formulas else family
    raise ValueError("This is not a likelihood that to_plain() wrote.")


def _check_name(name: Any) -> None:
    if not isinstance(name, str):
        raise ValueError(f"name= must be text, not {name!r}.")
    if name in MODULES:
        raise ValueError(f"name={name!r} belongs to a built-in family. Choose another.")


def _symbols(eta: Symbol, y: Symbol, parameters: Any, columns: Any) -> tuple[Symbol, ...]:
    if not (isinstance(eta, Symbol) and isinstance(y, Symbol)) or eta == y:
        raise ValueError(f"eta= and y= must be two different SymPy symbols, not {eta!r} and {y!r}.")
    if not (isinstance(parameters, Mapping) and all(isinstance(x, Symbol) for x in parameters)):
        raise ValueError(f"parameters= must map each symbol to its range, as in {{k: (0, oo)}}, not {parameters!r}.")
    if not (isinstance(columns, Sequence | Mapping) and all(isinstance(x, Symbol) for x in columns)):
        raise ValueError(f"columns= must be a list of SymPy symbols, not {columns!r}.")
    symbols = (eta, y, *parameters, *columns)
    for x in symbols[2:]:
        if [other.name for other in symbols].count(x.name) > 1:
            raise ValueError(f"{x} has two roles among eta=, y=, parameters= and columns=. Give each its own name.")
    return symbols


def _tree(e: Any, role: str, symbols: Sequence[Symbol], needed: list, forbidden: Iterable = ()) -> list:
    if not isinstance(e, Expr):
        raise ValueError(f"{role} must be a SymPy expression, not {type(e).__name__}.")
    allowed = set(symbols) - set(forbidden)
    if strangers := sorted(map(str, e.free_symbols - allowed)):
        raise ValueError(
            f"{role} may depend only on {' and '.join(sorted(map(str, allowed)))}, but it holds"
            f" {', '.join(strangers)}. List it in parameters= or columns=, substitute a number, or pass the very"
            " symbols that it was built from."
        )
    for x in (x for x in needed if not e.has(x)):
        raise ValueError(f"{role} does not depend on the {'linear predictor' if x == symbols[0] else 'parameter'} {x}.")
    # The order of a sum's terms follows the symbols' names, which must not decide whether two families are equal.
    neutral = [Symbol(f"v{n}") for n in range(len(symbols))]
    try:
        to_tree(e, symbols)
    except Unprintable as error:
        raise kernels.uncompilable(error.part) from None
    return to_tree(e.xreplace(dict(zip(symbols, neutral, strict=True))), neutral)


def _range(ends: Any, role: str) -> tuple[float, float]:
    try:
        lower, upper = map(float, ends.args[:2] if isinstance(ends, sympy.Interval) else ends)
    except (TypeError, ValueError):
        lower = upper = math.nan
    if not lower < upper:
        raise ValueError(f"{role} must be two rising numbers, such as (0, oo), not {ends!r}.")
    return lower, upper


def _plain_ends(ends: Sequence[float]) -> list[float | None]:
    return [float(end) if math.isfinite(end) else None for end in ends]


def _support(outcome: Any) -> Support:
    if isinstance(outcome, str):
        if outcome not in KINDS:
            raise ValueError(f"outcome={outcome!r} is unknown. Give {', '.join(map(repr, KINDS))} or a range.")
        return KINDS[outcome]
    is_open = map(bool, outcome.args[2:]) if isinstance(outcome, sympy.Interval) else (True, True)
    return Support(*_range(outcome, "outcome="), *is_open)


def _outcomes(support: Support) -> list[float]:
    """The usual values where they belong to the outcome, and some near each of its ends."""
    lower, upper = support[:2]
    if math.isfinite(upper - lower):
        near = [lower + (upper - lower) * share for share in (0, 0.001, 0.25, 0.6, 0.999, 1)]
    else:
        near = [end + sign * step for end, sign in ((lower, 1), (upper, -1)) for step in (0, 0.25, 1, 7, 60)]
    values = np.array(list(dict.fromkeys([*OUTCOMES, *near])))
    return values[support.holds(values)].tolist()
