"""The check that a kernel of one's own likelihood must pass."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from .. import pipeline
from ..stages.statement import Statement
from . import run
from .errors import Miss, worst_miss
from .exact import exact

PREDICTORS = 81
POINTS = 300  # with further parameters
SHARED = 16
TINY = 1e-290
# Terms that cancel by design, as when a parameter nears the end of its range, leave an error of fixed size.
SMALL = 1e-4
NEAR = 1e-3  # at a root, the error is relative to the result this far away


class Check(NamedTuple):
    span: float
    tolerance: float
    data: Sequence[Sequence[float]]  # the values to try, for the outcome and for each column

    def points(self, channels: int) -> np.ndarray:
        """A row of channels and data for each point. They include the corners, and favour the middle."""
        random = np.random.default_rng(0)
        if channels == 1:
            z = np.repeat(np.linspace(-self.span, self.span, PREDICTORS), len(self.data[0]))[:, None]
        else:
            corners = np.repeat(list(product((-1, 1), repeat=min(channels, 3))), len(self.data[0]), axis=0)
            inside = random.uniform(-1, 1, (POINTS, channels)) * random.choice([1, 1, 0.25], (POINTS, 1))
            z = self.span * np.vstack([corners[:, np.arange(channels) % corners.shape[1]], inside])
        columns = [random.choice(values, len(z)) for values in self.data[1:]]
        return np.column_stack([z, np.resize(self.data[0], len(z)), *columns])


def measure(statement: Statement, name: str, kernel: run.Kernel, check: Check) -> Miss | None:
    """Relative errors. A derivative's is relative to the largest derivative of its order or a lower one."""
    channels = len(statement.channels)
    if name in ("mean", "probabilities"):
        check = check._replace(data=[check.data[0][:1], *check.data[1:]])
    blocks = [check.points(channels)]
    # Rows with the same parameters and small counts take another way through a kernel.
    counts = blocks[0][np.isin(blocks[0][:, channels], np.arange(SHARED))][:: 5 * channels]
    if len(counts):
        blocks.append(np.resize(counts, (2 * SHARED, counts.shape[1])))
        blocks[1][:, 1:channels] = check.span / 7

    def results(block: np.ndarray) -> np.ndarray:
        z, y = block[:, :channels], block[:, channels:]
        return run.call(kernel, z, y)[1, :2].T if name == "probabilities" else run.results(kernel, z, y)

    points, computed = np.vstack(blocks), np.vstack([results(block) for block in blocks])
    expressions, floor = pipeline.textbook(statement, name), TINY if channels == 1 else SMALL
    lower = pipeline.textbook(statement, "loss")[1:2] if pipeline.order_of(name) else []  # the loss's own slope

    def unit(values: np.ndarray, point: np.ndarray) -> np.ndarray:
        sizes = np.maximum(abs(values[: len(expressions)]), max([floor, *abs(values[len(expressions) :])]))
        if name != "probabilities":
            slope, curve = sizes[1 : 1 + channels].max(), sizes[1 + channels :].max()
            sizes[0] = max(sizes[0], NEAR * slope)
            sizes[1 : 1 + channels], sizes[1 + channels :] = max(slope, NEAR * curve), max(slope, curve)
        return sizes

    reference = exact((*expressions, *lower), (*statement.channels, *statement.data))
    return worst_miss(reference, points, computed, unit, check.tolerance)
