"""The one test of whether the data determine a quantity, when some columns are aliased.

Each aliased column gives a relation r with rᵀ(1, x) = 0 in every row of the fit. Adding r to a linear predictor's
coefficients changes no fitted value, so the data determine a row's prediction only if the row obeys every relation.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from logreg.errors import first_few, warn_caller
from logreg.families.theta import INTERCEPT
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.matrix import Matrix
from logreg.rows.products import in_chunks

ROUNDING = 1e-11  # of a relation in a row, relative to the size of its terms
_CANCELLED = 1e-8
_MOST_NAMES = 6


class NotEstimableWarning(UserWarning):
    """A result is NaN because the data do not determine it. The message gives the reason."""


def warn(reason: str) -> None:
    warn_caller(reason, NotEstimableWarning)


@contextmanager
def collecting_reasons() -> Iterator[list[str]]:
    """Yields a list that, once the block has ended, has the messages of these warnings. Other warnings pass on."""
    reasons: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NotEstimableWarning)
        yield reasons
    for each in caught:
        if each.category is NotEstimableWarning:
            reasons.append(str(each.message))
        else:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)


@dataclass(frozen=True, eq=False)
class Aliasing:
    columns: np.ndarray  # the aliased column of each relation, in which it is 1 and the other relations are 0
    relations: np.ndarray  # [relation, 1 + column]
    slack: np.ndarray  # by how much a row may miss each, since the fit's own rows obey them only to rounding

    def __bool__(self) -> bool:
        return len(self.columns) > 0

    @classmethod
    def none(cls, n_columns: int) -> "Aliasing":
        return cls(np.empty(0, np.intp), np.empty((0, 1 + n_columns)), np.empty(0))

    @classmethod
    def of(cls, rows: Rows, columns: np.ndarray, dependencies: np.ndarray) -> "Aliasing":
        """`dependencies` holds the combination of (1, x) that equals each of these columns."""
        relations = 0.0 - dependencies
        relations[np.arange(len(columns)), 1 + columns] = 1
        return cls(columns, relations, rows.reduce(_slack, relations, combine=np.maximum))

    def broken_by(self, matrix: Matrix) -> np.ndarray:
        """For each row, the number of a relation that it breaks, or −1 if its prediction is estimable."""
        broken = np.full(matrix.shape[0], -1)
        for rows, chunk in in_chunks(matrix, len(self.columns)) if self else ():
            excess = _gaps(chunk, self.relations) - self.slack[:, None]
            if len(doubtful := np.flatnonzero((excess > 0).any(axis=0))):
                breaks = excess[:, doubtful] > ROUNDING * _sizes(chunk.take(doubtful), self.relations)
                broken[rows][doubtful] = np.where(breaks.any(axis=0), breaks.argmax(axis=0), -1)
        return broken

    def broken_by_changing(self, columns: np.ndarray | list[int]) -> int:
        """The number of a relation that a row breaks when one of these columns changes alone, or −1."""
        broken = np.flatnonzero(self.relations[:, 1:][:, columns].any(axis=1))
        return int(broken[0]) if len(broken) else -1

    def preferring(self, columns: np.ndarray, scale: np.ndarray) -> "Aliasing":
        """The same relations, with as many as possible of the aliased columns among these.

        The rest of these columns then add to the others' rank. `scale` is a typical size of each column's slope.
        """
        aliased, relations = self.columns.copy(), self.relations.copy()
        for i in np.flatnonzero(~np.isin(aliased, columns)):
            sizes = np.abs(relations[i, 1 + columns]) / scale[columns]
            if not sizes.any():
                continue
            aliased[i] = columns[sizes.argmax()]
            pivot = relations[i] / relations[i, 1 + aliased[i]]
            others = np.flatnonzero(relations[:, 1 + aliased[i]])
            removed = np.outer(relations[others, 1 + aliased[i]], pivot)
            rest = relations[others] - removed
            relations[others] = np.where(np.abs(rest) > _CANCELLED * np.abs(removed), rest, 0)
            relations[i] = pivot
        return Aliasing(aliased, relations, self.slack)

    def describe(self, relation: int, names: list[str]) -> str:
        """What an aliased column depends on."""
        column = self.columns[relation]
        others = [names[j - 1] if j else INTERCEPT for j in np.flatnonzero(self.relations[relation]) if j != 1 + column]
        if others in ([], [INTERCEPT]):
            return f"{names[column]} is {'the same' if others else '0'} in every row"
        return f"{names[column]} is a combination of {first_few(others, _MOST_NAMES)}"

    def reason(self, relation: int, names: list[str]) -> str:
        return f"it rests on an aliased column. In the data of the fit, {self.describe(relation, names)}"


def _gaps(matrix: Matrix, relations: np.ndarray) -> np.ndarray:
    return np.abs(matrix.scores(relations[:, 0], relations[:, 1:]))


def _sizes(matrix: Matrix, relations: np.ndarray) -> np.ndarray:
    return _gaps(matrix.map(np.abs), np.abs(relations))


def _slack(block: Block, relations: np.ndarray) -> np.ndarray:
    slack = np.zeros(len(relations))
    for piece in block.pieces():
        for _, chunk in in_chunks(piece.matrix, len(relations)):
            misses = 16 * _gaps(chunk, relations) + 1e-3 * ROUNDING * _sizes(chunk, relations)
            slack = np.maximum(slack, misses.max(axis=1))
    return slack
