"""Tests between nested models with groups.

A variance of 0 is on the boundary. The likelihood ratio for it, and for d − 1 other parameters, is then χ² with d − 1
or with d degrees of freedom, each half of the time. For several variances at once that mixture gives an upper bound on
p.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from logreg.data.formula.groups import ABSORBED, CONDITIONAL, MIXED
from logreg.engine.groups.random_terms import Random
from logreg.engine.solution import Solution
from logreg.inference import nested
from logreg.inference.fit import Fit
from logreg.inference.groups.fit import GroupedFit, TrainingGroups
from logreg.inference.groups.solving import randoms_of, solve_grouped
from logreg.inference.nested import Test
from logreg.inference.normal import chi_squared_p
from logreg.inference.tables import Table
from logreg.rows.block import Block

_ROUNDING = 1e-9  # a statistic this small beside the loss is 0


def _p(statistic: float, df: int, is_on_boundary: bool) -> float:
    if not statistic:
        return 1.0
    fewer = chi_squared_p(statistic, df - 1) if df > 1 else 0.0
    return (fewer + chi_squared_p(statistic, df)) / 2 if is_on_boundary else chi_squared_p(statistic, df)


def _statistic(larger: GroupedFit, loss: float) -> float:
    rise = loss - larger.loss
    return float(2 * rise) if rise > min(_ROUNDING * abs(loss), 1e-7) else 0.0


def _method(fit: GroupedFit) -> int | None:
    """The argument quadrature= that integrates as this fit did."""
    return None if fit.chose_points else fit.points


def _refit(
    like: GroupedFit, fit: Fit, block: Block, names: Sequence[str], seen: TrainingGroups, randoms: Sequence[Random]
) -> tuple[float, int]:
    """The loss and the number of aliased columns, by the same method of integration as `like`."""
    found = solve_grouped(block, fit.family, fit.intercept, names, seen.rows, randoms, _method(like))
    return found.loss, len(found.aliased if isinstance(found, Solution) else found.aliasing.columns)


def _without_each_term(randoms: list[Random]) -> Iterator[tuple[str, int, list[Random]]]:
    """Each random slope with its covariances, and each intercept that is alone; with the parameters that they take."""
    for at, random in enumerate(randoms):
        for term, name in enumerate(random.terms):
            if name != "Intercept" or len(random.terms) == 1:
                rest = [*randoms[:at], *[random.without(term)] * (len(random.terms) > 1), *randoms[at + 1 :]]
                label = f"({'1' if name == 'Intercept' else name} | {random.factor.name})"
                yield label, int((random.blocks == random.blocks[term]).sum()), rest


def drop1(fit: GroupedFit) -> Table:
    if fit.errors != "model":
        return nested.drop1(fit.fixed_part())
    training, seen = fit.own("drop1()")
    block, randoms, rows, notes = training.block(), randoms_of(seen.rows), {}, []
    for name, columns in nested.droppable(fit):
        kept = np.setdiff1d(np.arange(block.n_columns), columns)
        loss, aliased = _refit(fit, fit, block.select(kept), [fit.columns[j] for j in kept], seen, randoms)
        df, statistic = len(columns) - len(fit.aliased) + aliased, _statistic(fit, loss)
        rows[name] = (df, statistic, _p(statistic, df, False)) if df else (0, np.nan, np.nan)
        notes += [f"{name} has no test: it is aliased, so dropping it leaves the model as it is."] * (not df)
    for name, df, rest in _without_each_term(randoms):
        statistic = _statistic(fit, _refit(fit, fit, block, fit.columns, seen, rest)[0])
        rows[name] = df, statistic, _p(statistic, df, True)
    values = dict(zip(("df", "chisq", "p"), np.reshape(list(rows.values()), (-1, 3)).T, strict=True))
    return Table(list(rows), None, values, method="likelihood ratio", notes=notes)


def lr_test(larger: GroupedFit, smaller: Fit) -> Test:
    nested.check_likelihoods(larger, smaller)
    plain = smaller.fixed_part() if isinstance(smaller, GroupedFit) else smaller
    ours, theirs = nested.same_rows(larger.fixed_part(), plain)
    df, loss = nested.added_parameters(larger, smaller), smaller.loss
    new_variances = _new_variances(larger, smaller)
    spanning = larger.fixed_part(intercept=larger.intercept or larger.kind != MIXED)  # the groups hold a constant
    nested.check_nested(spanning, larger.free | larger.at_edge, plain, ours, theirs, df)
    if isinstance(smaller, GroupedFit) and _method(smaller) != _method(larger):  # or its error would count as evidence
        seen = smaller.own("lr_test()")[1]
        loss = _refit(larger, smaller, theirs, smaller.columns, seen, randoms_of(seen.rows))[0]
    how = ("", ", with a variance at its boundary", ", conservative for variances at their boundary")
    statistic = _statistic(larger, loss)
    return Test(statistic, df, _p(statistic, df, new_variances > 0), "likelihood ratio" + how[min(new_variances, 2)])


def _new_variances(larger: GroupedFit, smaller: Fit) -> int:
    """How many random terms only the larger model has. Also refuses groups that are not nested."""
    ours, kept = larger.own("lr_test()")[1][:2]
    theirs, also_kept = smaller.own("lr_test()")[1][:2] if isinstance(smaller, GroupedFit) else (None, True)
    if ours.kind != (theirs.kind if theirs else ours.kind) or (theirs is None and ours.kind == CONDITIONAL):
        raise ValueError("the models treat their groups in different ways, so their likelihoods cannot be compared")
    for at, factor in enumerate(theirs.factors if theirs else ()):
        finer = [k for k, own in enumerate(ours.factors) if own.lies_within(factor.codes) is not None]
        alike = finer if ours.kind == ABSORBED else [k for k in finer if ours.factors[k].size == factor.size]
        if theirs and ours.kind == MIXED:
            alike = [k for k in alike if _holds(randoms_of(ours)[k], randoms_of(theirs)[at])]
        if not alike:
            raise ValueError(
                f"the models are not nested: the smaller has effects of {factor.name} that the larger lacks"
            )
    if (kept != also_kept).any():
        raise ValueError("the larger model left out rows that the smaller used. Fit both on data[larger.rows]")
    return sum(map(len, ours.values)) - sum(map(len, theirs.values if theirs else ()))


def _holds(larger: Random, smaller: Random) -> bool:
    """Whether one factor's terms, and the correlations among them, include another's."""
    places = [next((k for k, own in enumerate(larger.z) if np.array_equal(own, z)), -1) for z in smaller.z]
    blocks = larger.blocks[places]
    return -1 not in places and bool(((blocks[:, None] == blocks) >= (smaller.blocks[:, None] == smaller.blocks)).all())
