"""Why a fit with further parameters may have no estimate."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from logreg.data.predictors import Predictors
from logreg.engine.solution import Solution
from logreg.errors import ConvergenceError, SeparationError
from logreg.families import Family
from logreg.inference import sums
from logreg.inference.covariance import score_covariances
from logreg.rows.base import Rows
from logreg.rows.block import Block

_FAR = 12.0  # on a log or logit scale
_NO_INFORMATION = 1e3  # a standard error on that scale


@contextmanager
def explaining(family: Family) -> Iterator[None]:
    """Add the causes that the engine does not know of to its error."""
    try:
        yield
    except ConvergenceError as error:
        if not family.parameters:
            raise
        names = ", ".join(parameter.name for parameter in family.parameters)
        raise ConvergenceError(
            f"{error} The data may also fail to determine a further parameter ({names}): simplify its formula, "
            'or if it only rescales the linear predictor, leave out its intercept, as in "~ z - 1".'
        ) from None


def refuse_partial_edges(rows: Rows, predictors: Predictors, solution: Solution, names: list[str]) -> None:
    """A parameter that is at its edge in some rows and not in others has infinite coefficients, as in separation."""
    family, theta = predictors.places.family, solution.theta
    farthest = rows.reduce(_farthest, family, theta, combine=np.maximum)
    for channel, parameter in enumerate(family.parameters, 1):
        own = predictors.owners == channel
        if channel in solution.edges or not own.any() or parameter.link == "identity" or farthest[channel] < _FAR:
            continue
        try:
            errors = rows.reduce(_largest_errors, family, solution.root(), combine=np.maximum)
        except ConvergenceError:
            errors = np.full(family.channels, np.inf)
        if errors[channel] > _NO_INFORMATION:
            raise SeparationError(
                f"{parameter.name} runs to the edge of its range in some rows but not in all, so the coefficients of "
                "its formula have no finite estimates. Drop terms from that formula or merge their levels, or use "
                "a penalty (alpha > 0).",
                [names[j] for j in np.flatnonzero(own)],
            )


def _farthest(block: Block, family: Family, theta: np.ndarray) -> np.ndarray:
    return np.abs(sums.scores(block, family, theta)).max(axis=1)


def _largest_errors(block: Block, family: Family, root: np.ndarray) -> np.ndarray:
    variances = (np.einsum("ccn->cn", each).max(axis=1) for _, each in score_covariances(block.matrix, family, root))
    return np.sqrt(np.max(list(variances), axis=0))
