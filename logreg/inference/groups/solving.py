"""One call for the three kinds of model, for the fit itself and for the smaller ones that tests need."""

from collections.abc import Sequence

from logreg.data.formula.groups import CONDITIONAL, MIXED
from logreg.data.groups import GroupedRows
from logreg.engine.checks.counting import Levels
from logreg.engine.groups.estimate import Estimate
from logreg.engine.groups.random_terms import Random
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solution import Solution
from logreg.engine.solve import Task
from logreg.errors import SeparationError
from logreg.families import Family
from logreg.rows.block import Block


def randoms_of(rows: GroupedRows) -> list[Random]:
    parts = zip(rows.factors, rows.groupings, rows.values, strict=False)  # only a mixed model has values
    return [Random(factor, grouping.names, values, grouping.blocks) for factor, grouping, values in parts]


def solve_grouped(
    block: Block, family: Family, intercept: bool, names: Sequence[str], rows: GroupedRows,
    randoms: Sequence[Random], points: int | None, levels: Levels | None = None,
) -> Estimate | Solution:  # fmt: skip
    """A mixed model that has no random terms left is an ordinary one."""
    if rows.kind == MIXED:
        from logreg.engine.groups.mixed import solve_mixed

        try:
            plain = Task(block, family, intercept, names=names, information=True, levels=levels).solve(Penalty())
        except SeparationError as error:  # its advice is a penalty, which a mixed model does not take
            finding = str(error).rpartition(" Use ")[0] or str(error)
            raise SeparationError(f"{finding} Drop or merge what separates.", error.columns) from None
        return solve_mixed(block, plain, randoms, points) if randoms else plain
    if rows.kind == CONDITIONAL:
        from logreg.engine.groups.conditional import solve_conditional

        return solve_conditional(block, family, rows.factors[0], names)
    from logreg.engine.groups.absorbed import solve_absorbed

    return solve_absorbed(block, family, rows.factors, names)
