"""Which of `fit`'s arguments go with which kind of groups."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from logreg.data.formula import Formula
from logreg.data.formula.groups import ABSORBED, CALLED, CONDITIONAL, MIXED
from logreg.data.groups import GroupedRows
from logreg.engine.groups.grouping import Factor
from logreg.engine.groups.random_terms import MOST_POINTS, Random, offers_quadrature
from logreg.errors import is_whole
from logreg.families import Family
from logreg.rows.block import Block

_FAMILIES = {
    MIXED: "two classes or a derived likelihood with one linear predictor",
    CONDITIONAL: "two classes with the logit link",
    ABSORBED: "two classes or fractions, with a built-in link",
}
_ALWAYS_CONVERGES = "such a fit always runs until it has converged"
_REFUSED = {
    "firth": "leave it out, or write the groups as a factor, C(g)",
    "alpha": "leave it out, or write the groups as a factor, C(g)",
    "bounds": "leave it out",
    "start": "leave it out",
    "formulas": "leave it out",
    "tol": _ALWAYS_CONVERGES,
    "max_iter": _ALWAYS_CONVERGES,
    "sampling_weights": "use cluster= on an ordinary model, or absorb the groups with |",
}


def check_formula(formula: Formula, options: Any) -> None:
    """All that can be refused before the data is read."""
    kind, points = formula.groups[0][0].kind, options.quadrature
    for name, advice in _REFUSED.items():
        if hasattr(options, name) and options.uses(name) and (name, kind) != ("sampling_weights", ABSORBED):
            raise ValueError(f"{name}= is not offered for {CALLED[kind]}: {advice}")
    if isinstance(options.family, Family):
        check_family(kind, options.family)
    elif options.family in ("multinomial", "ordinal") or (kind == CONDITIONAL and options.link not in (None, "logit")):
        _refuse_family(kind)
    if points is None or kind != MIXED:
        return
    if not is_whole(points, 1, MOST_POINTS[0]):
        raise ValueError(f"quadrature= must be a whole number from 1 to {MOST_POINTS[0]}, not {points!r}")
    if points > 1 and len({frozenset(term.columns) for term, _ in formula.groups}) > 1:
        _refuse_points()


def check_family(kind: str, family: Family) -> None:
    is_built_in = not family.is_derived and family.outcome in ("binary", "number")
    is_offered = {
        MIXED: family.predictors == 1 if family.is_derived else family.outcome == "binary",
        CONDITIONAL: family.outcome == "binary" and family.has_odds and family.is_canonical,
        ABSORBED: is_built_in,
    }
    if not is_offered[kind]:
        _refuse_family(kind)


def _refuse_family(kind: str) -> None:
    raise ValueError(f"{CALLED[kind]} is offered for {_FAMILIES[kind]}. For other outcomes, use cluster=")


def check_points(randoms: Sequence[Random], points: int | None) -> None:
    if points is not None and points > 1:
        if not offers_quadrature(randoms):
            _refuse_points()
        if points > (most := MOST_POINTS[len(randoms[0].terms) - 1]):
            raise ValueError(f"quadrature= may be at most {most} with two random terms, as it is used for each")


def _refuse_points() -> None:
    raise ValueError(
        "quadrature= above 1 is offered for one grouping factor with one or two random terms. Leave it out, "
        "for Laplace's method"
    )


def check_clusters(rows: GroupedRows, block: Block, options: Any) -> list[Factor]:
    """For a likelihood that is a sum over groups, the clusters in each way. robust= takes those groups as clusters."""
    if rows.kind == ABSORBED:
        return []
    if block.cluster is not None:
        ways = [Factor("cluster=", codes, int(codes.max()) + 1) for codes in block.cluster.reshape(block.n_rows, -1).T]
    else:
        ways = [min(rows.factors, key=lambda factor: factor.size)] if options.robust else []
    for factor, clusters in product(rows.factors, ways):
        if factor.lies_within(clusters.codes) is None:
            raise ValueError(
                f"sandwich errors for {CALLED[rows.kind]} need clusters that hold whole groups, but a level of "
                f"{factor.name} lies in several of {clusters.name}. Use larger clusters, or the model's own errors"
            )
    return ways
