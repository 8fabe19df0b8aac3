"""Levels that the fit never saw: finding their rows, and giving them the average of the known levels."""

from copy import copy
from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np

from logreg.data.formula.contrasts import contrast_matrix
from logreg.data.formula.evaluation import blame, value_of
from logreg.data.formula.expression import Expression
from logreg.data.formula.factors import unlisted
from logreg.data.formula.frame import Frame
from logreg.data.formula.terms import MAX_CELLS, Part, TermColumns, Values
from logreg.data.formula.tree import Call, Column, Constant, Node
from logreg.rows.matrix import Matrix


def lenient(expression: Expression, unseen: str) -> Expression:
    """The expression with a stand-in for each label that a call inside it would refuse."""

    def rewrite(node: Node, tests_equality: bool) -> Node:
        if not isinstance(node, Call):
            return node
        arguments = [rewrite(child, node.function in ("==", "!=", "in")) for child in node.arguments]
        given, options = node.constants, {name: rewrite(child, False) for name, child in node.options.items()}
        if node.function == "known" and tests_equality and unseen == "average":
            options["is_open"] = Constant(True)
        elif node.function in ("known", "C") and given.get("levels") is not None and not given.get("is_open"):
            listed = {name: option for name, option in options.items() if name in ("levels", "others")}
            arguments[0] = Call("stand in", (arguments[0],), listed)
        return Call(node.function, tuple(arguments), options)

    return Expression(expression.label, rewrite(expression.node, False)) if expression.calls else expression


def stood_in(expression: Expression, frame: Frame) -> np.ndarray | None:
    """Marks the rows in which a lenient expression used a stand-in."""
    found = []
    for call in expression.calls if frame.n_rows else ():
        if call.function == "stand in":
            with blame(expression.label):
                x = call.arguments[0]
                labels = frame.coded(x.name) if isinstance(x, Column) else value_of(x, frame, decimals=True)
                found.append(unlisted(labels, **call.constants))
    return np.any(found, axis=0) if found else None


class Averaged(NamedTuple):
    """X as W F: in W, a factor's unknown level has a column of its own, and F shares that among the known levels.

    X has an entry for every level in such a row, and W has one. So predictions go by W and F times the coefficients.
    """

    wide: Matrix
    folding: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.wide.shape[0], self.folding.shape[1]

    def scores(self, intercept: np.ndarray, coef: np.ndarray, *rest: Any) -> np.ndarray:
        return self.wide.scores(intercept, (self.folding @ coef.T).T, *rest)

    def predict(self, family: Any, intercept: np.ndarray, coef: np.ndarray, *rest: Any) -> np.ndarray:
        return self.wide.predict(family, intercept, (self.folding @ coef.T).T, *rest)

    def take(self, rows: Any) -> "Averaged":
        return Averaged(self.wide.take(rows), self.folding)

    def map(self, function: Any) -> "Averaged":
        """With np.abs, a bound on the size of each entry."""
        return Averaged(self.wide.map(function), abs(self.folding))


@dataclass(frozen=True, eq=False)
class Widened:
    """The columns of W and the matrix F, for factors whose code can be one past their last level."""

    columns: TermColumns
    folding: Any

    @classmethod
    def of(cls, columns: TermColumns, factors: frozenset[int]) -> "Widened":
        from scipy import sparse

        def block(index: int, skip: int) -> Any:
            part = columns.parts[index]
            if index not in factors:
                return sparse.eye_array(part.size - skip)
            own = _level_rows(part, skip)
            return sparse.vstack([own, sparse.csr_array(part.shares[None] @ own)])

        def product(blocks: list[Any]) -> Any:
            return reduce(lambda inner, outer: sparse.kron(outer, inner, format="csr"), blocks)

        blocks = [[block(*pair) for pair in skips.items()] for skips in columns.skips]
        _check_entries(sum(prod(one.nnz for one in term) for term in blocks))
        wide = copy(columns)
        wide.parts = [
            replace(part, levels=(*part.levels, "")) if at in factors else part for at, part in enumerate(columns.parts)
        ]
        wide.skips = [{at: 0 if at in factors else skip for at, skip in skips.items()} for skips in columns.skips]
        return cls(wide, sparse.csr_array(sparse.block_diag(list(map(product, blocks)))))

    def deferred(self, values: Values, n_rows: int) -> Averaged:
        return Averaged(self.columns.matrix(values, n_rows), self.folding)

    def pieces(self, values: Values, n_rows: int) -> tuple[list[np.ndarray], Any, np.ndarray]:
        """X itself, as `TermColumns.pieces` gives it. F passes the dense columns on as they are."""
        dense, sparse, order = self.columns.pieces(values, n_rows)
        kept, folding = self.folding[order[: len(dense)]].indices, self.folding[order[len(dense) :]]
        _check_entries(int(np.diff(folding.indptr)[sparse.indices].sum()))
        rest = np.setdiff1d(np.arange(folding.shape[1]), kept)
        return dense, (sparse @ folding[:, rest]).sorted_indices(), np.append(kept, rest)


def _level_rows(part: Part, skip: int) -> Any:
    from scipy import sparse

    if part.is_marks(skip):
        return sparse.eye_array(part.size, part.size - skip, k=-skip, format="csr")
    return sparse.csr_array(contrast_matrix(part.contrast, part.size))


def _check_entries(count: int) -> None:
    if count > MAX_CELLS // 4:
        raise ValueError(
            f"The average over the known levels takes {count:,} numbers here, and the limit is {MAX_CELLS // 4:,}. "
            "Give fewer rows at a time, or pool rare levels with lump()."
        )
