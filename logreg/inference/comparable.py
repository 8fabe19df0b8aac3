"""Whether the coefficients of several fits mean the same, so that they may be averaged."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.inference.fit import Fit

if TYPE_CHECKING:
    from logreg.data.formula import Coding

_SETTINGS: dict[str, Callable[[Any], Any]] = {
    "family or link": lambda fit: fit.family,
    "outcome": lambda fit: (fit.outcome, fit.trials is None),
    "groups": lambda fit: [(fit.kind, each.levels.name, each.names) for each in getattr(fit, "groupings", ())],
    "terms": lambda fit: fit.coding and (fit.intercept, [term.name for term in fit.coding.terms]),
    "offset": lambda fit: (fit.offset is None, [each.label for each in fit.coding.offsets] if fit.coding else []),
    "weights": lambda fit: fit.weighting,
    "kind of standard errors": lambda fit: (fit.errors, len(fit.cluster_counts), fit.n_strata is None),
    "use of Firth's method": lambda fit: fit.firth,
}
_WAYS_OUT = {
    "poly": "Write the polynomial with raw=True",
    "scale": "Give it numbers, as in scale(x, center=50, scale=10)",
    "center": "Subtract a number, as in I(x - 50)",
    "cut": "List the breaks, as in cut(x, [0, 40, 60, 120])",
    "qcut": "List the breaks, as in cut(x, [0, 40, 60, 120])",
    "lump": "Merge the rare levels in the data, alike in every set",
    "fill": "Impute that column too, and leave out fill()",
}


def check_comparable(fits: Sequence[Fit]) -> None:
    for number, fit in enumerate(fits, 1):
        if fit.covariance is None:
            raise ValueError(f"Rubin's rules need standard errors, and model {number} has none. {fit.no_errors}")
        if not fit.converged:
            raise ValueError(f"model {number} did not converge, so it cannot be pooled: leave out max_iter=")
        for difference in _differences(fits[0], fit) if number > 1 else ():
            raise ValueError(f"models 1 and {number} cannot be pooled: {difference}")


def _differences(first: Fit, other: Fit) -> Iterator[str]:
    """Each check relies on those before it."""
    if first.classes != other.classes:
        yield f"their classes are {first.classes} and {other.classes}. Give each fit the same outcome and classes="
    for name, setting in _SETTINGS.items():
        if setting(first) != setting(other):
            yield f"they differ in their {name}. Fit the same formula, with the same arguments, to every data set"
    if first.coding and other.coding:
        yield from _coding_differences(first.coding, other.coding)
    for ours, theirs in zip_longest(first.names, other.names):
        if ours != theirs:
            yield f"one has the column {ours!r} where the other has {theirs!r}. Give them the same columns in one order"
    if first.edges != other.edges:
        name = min(dict(first.edges.items() ^ other.edges.items()))
        yield f"{name} is at an edge of its range in one only. Fit a likelihood that holds it fixed"
    if first.aliased != other.aliased or not _agree(first.aliasing.relations, other.aliasing.relations, 1e-6):
        name = min(set(first.aliased) ^ set(other.aliased) or first.aliased)
        yield f"{name} is aliased in one, and not in the same way in the other. Merge rare levels, or drop that term"


def _coding_differences(first: "Coding", other: "Coding") -> Iterator[str]:
    from logreg.data.formula.levels import list_some
    from logreg.data.formula.tree import Call, walk

    both = [[*(part.expression for part in each.parts), *each.offsets, *each.responses] for each in (first, other)]
    for ours, theirs in zip(*both, strict=False):
        calls = [[node for node in walk(each.node) if isinstance(node, Call)] for each in (ours, theirs)]
        for one, two in zip_longest(*([call for call in some if not _only_checks(call)] for some in calls)):
            if one is None or two is None or not _agree(_constants(one), _constants(two)):
                yield (
                    f"{ours.label} took other constants from each data set, so its coefficients mean different "
                    f"things. {_way_out(one or two)}"
                )
    for one, two in zip(first.parts, other.parts, strict=False):
        if (one.levels, one.contrast) != (two.levels, two.contrast):
            levels = [list_some(part.levels) or "none" for part in (one, two)]
            yield (
                f"{one.expression.label} has the levels {levels[0]} in one and {levels[1]} in the other. Merge a "
                "level that some sets lack with another, and give the column the same type and order in all"
            )


def _only_checks(call: Any) -> bool:
    """The labels that a column has do not change its comparison with one of them."""
    return call.function == "known" and call.constants.get("use") == "compare" and not call.constants.get("ordered")


def _constants(call: Any) -> list:
    written = [getattr(node, "value", None) for node in call.arguments]
    return [written, sorted(call.constants.items(), key=lambda item: item[0])]


def _agree(one: Any, other: Any, tolerance: float = 1e-9) -> bool:
    """To within the rounding of sums that were taken in another order."""
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_agree, one, other))
    if not isinstance(one, float | np.ndarray) or not isinstance(other, int | float | np.ndarray):
        return bool(one == other)
    return np.shape(one) == np.shape(other) and np.allclose(one, other, tolerance, 1e-14, equal_nan=True)


def _way_out(call: Any) -> str:
    if "knots" not in (given := call.constants):
        return _WAYS_OUT.get(call.function, "Write the constants in the formula, or make that column beforehand")
    knots = ", ".join(f"{knot:.6g}" for knot in given["knots"])
    bounds = ", ".join(f"{name}={given[name]:.6g}" for name in ("lower_bound", "upper_bound") if name in given)
    return f"In place of df=, give every fit the same knots and bounds, such as the first's: knots=[{knots}], {bounds}"
