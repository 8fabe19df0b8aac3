"""Where a fit with further parameters starts, and why it may have no estimate."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from logreg.data.predictors import Predictors, task_settings
from logreg.data.training import Training
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solution import Solution
from logreg.engine.solve import Task
from logreg.errors import ConvergenceError, SeparationError
from logreg.families import Family
from logreg.inference import sums
from logreg.inference.covariance import score_covariances
from logreg.rows.base import Largest
from logreg.rows.block import Block

_FAR = 12.0  # on a log or logit scale
_NO_INFORMATION = 1e3  # a standard error on that scale
_SUSPECT = 3.0  # and one below which nothing need be checked
_NUDGE = 0.25
_INFLATED = 1e3  # a parameter's variance, beside what it would be if the other coefficients were known


@contextmanager
def explaining(family: Family) -> Iterator[None]:
    """Add the causes that the engine does not know of to its error."""
    try:
        yield
    except (ConvergenceError, ValueError) as error:
        is_overflow = str(error).startswith("The Hessian is not finite")
        if not (family.parameters and (is_overflow or isinstance(error, ConvergenceError))):
            raise
        names = ", ".join(parameter.name for parameter in family.parameters)
        raise ConvergenceError(
            f"{error} A further parameter ({names}) may also have no best value, as a scale has none in a perfect fit. "
            'Simplify its formula, or if it only rescales the linear predictor, leave out its intercept: "~ z - 1".'
        ) from None


def check_parameters(training: Training, predictors: Predictors | None, solution: Solution) -> None:
    """Refuse a maximum that is not finite or not unique in a further parameter, though the solver came to rest."""
    rows, family, places, run = training.rows, training.family, solution.problem.places, solution.run
    is_conditioned = run.pivot > 1 / _INFLATED and not run.is_repaired
    try:
        root, failure = solution.root(), None
    except ConvergenceError as error:
        root, failure = None, error
    for channel, parameter in enumerate(family.parameters, 1):
        is_precise = root is not None and np.abs(root[places.of_channel(channel)]).max(initial=0) < _SUSPECT
        if (is_precise and is_conditioned) or channel in solution.edges:
            continue
        farthest, curvature = rows.reduce(_extent, family, solution.theta, channel)
        least, largest = 0.0, np.inf
        if root is not None:
            least, largest = np.abs(rows.reduce(_variances, family, root, channel, combine=np.maximum))
        own = np.flatnonzero(predictors.owners == channel if predictors else [])
        if len(own) and parameter.link != "identity" and farthest.values > _FAR and largest > _NO_INFORMATION**2:
            raise SeparationError(
                f"{parameter.name} runs to the edge of its range in some rows but not in all, so the coefficients of "
                "its formula have no finite estimates. Drop terms from that formula or merge their levels, or use "
                "a penalty (alpha > 0).",
                [training.columns[j] for j in own],
            )
        if least * abs(curvature) > _INFLATED and _is_on_a_ridge(training, predictors, solution, channel):
            failure = ConvergenceError(f"A change in {parameter.name} can be undone by the other coefficients.")
    if failure is not None:
        raise failure


def _is_on_a_ridge(training: Training, predictors: Predictors | None, solution: Solution, channel: int) -> bool:
    """Whether another value of the parameter fits as well. On a curved ridge the Hessian is only nearly singular."""
    problem, root = solution.problem, solution.root()
    own, sizes = problem.places.of_channel(channel), np.append(1.0, problem.extents())
    at = (np.linalg.norm(root[own], axis=1) * sizes[: len(own)]).argmax()
    direction = np.einsum("jm,m", root, root[own[at]])
    start = solution.theta + direction / direction[own[at]] * _NUDGE / sizes[at]
    held = [own[at], *problem.places.of_columns(solution.aliased)]
    task = Task(training.rows, training.family, training.has_constant, information=True, **task_settings(predictors))
    rise = task.solve(Penalty(), start, {int(place): start[place] for place in held}).loss - solution.loss
    return rise < 1e-12 * (abs(solution.loss) + problem.size)


def _extent(block: Block, family: Family, theta: np.ndarray, channel: int) -> tuple[Largest, float]:
    """How far out the channel gets, and its total curvature."""
    z = sums.scores(block, family, theta)
    curve = family.loss(z, block.outcomes)[2][channel]
    return Largest(np.abs(z[channel]).max()), sums.weighted_sum(curve, sums.weight_of(block))


def _variances(block: Block, family: Family, root: np.ndarray, channel: int) -> np.ndarray:
    """The least variance of the channel in any row, negated, and the largest."""
    each = np.concatenate([part[channel, channel] for _, part in score_covariances(block.matrix, family, root)])
    return np.array([-each.min(), each.max()])
