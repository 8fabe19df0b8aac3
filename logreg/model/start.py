"""Where a fit starts, when it continues from an earlier model."""

import numpy as np

from logreg.data.training import Training
from logreg.engine.penalties.penalty import Penalty
from logreg.engine.solve import Task
from logreg.families.theta import Places
from logreg.inference.fit import Fit

_NONE = np.empty(0, np.intp)
_KINDS = {"binary": "two classes", "nominal": "unordered classes", "ordered": "ordered classes", "number": "a number"}


def start_from(earlier: Fit, training: Training, task: Task, penalty: Penalty) -> np.ndarray | None:
    """The earlier coefficients, matched by name. None if they fit worse than no slopes at all."""
    old, new = earlier.family.outcome, training.family.outcome
    if old != new and {old, new} != {"binary", "nominal"}:
        raise ValueError(
            f"start= is a model of {_KINDS[old]}, but this outcome has {_KINDS[new]}. Leave it out, or give a model "
            "of the same kind"
        )
    problem, cold = task.pose(penalty, None, _NONE, {})
    theta = _matched(earlier, training, problem.places.centred(cold, problem.centre, -1))
    if new == "nominal":
        constants, slopes = problem.places.split(theta)
        constants -= constants[0]
        # A lasso treats the classes alike, and is least where a column's middle coefficient is 0.
        slopes -= slopes[0].copy() if task.baseline else np.median(slopes, axis=0)
    warm = task.pose(penalty, theta, _NONE, {})[1]
    with np.errstate(all="ignore"):
        values = [problem.evaluate(each, None).value for each in (warm, cold)]
    return theta if values[0] <= values[1] else None


def _matched(earlier: Fit, training: Training, theta: np.ndarray) -> np.ndarray:
    """θ, with each entry that the earlier model also has taken from it."""
    family, known = training.family, {name: j for j, name in enumerate(earlier.columns)}
    columns = [j for j, name in enumerate(training.columns) if name in known]
    constants, slopes = Places(family, len(training.columns)).split(theta)
    old_constants, old_slopes = earlier.places.split(earlier.theta)
    old_slopes = old_slopes[:, [known[training.columns[j]] for j in columns]]
    if "nominal" in (family.outcome, earlier.family.outcome):
        lines = np.column_stack([old_constants[: len(old_slopes)], old_slopes])
        by_class = dict(zip(earlier.classes, [0 * lines[0], *lines][-len(earlier.classes) :], strict=True))
        typical = np.mean(list(by_class.values()), axis=0)
        lines = np.array([by_class.get(label, typical) for label in training.classes])
        lines = (lines - lines[0])[-len(slopes) :]
        constants[: len(slopes)], slopes[:, columns] = lines[:, 0], lines[:, 1:]
        return theta
    sign = -1 if training.classes and training.classes[::-1] == earlier.classes else 1
    constants[0], slopes[0, columns] = sign * old_constants[0], sign * old_slopes[0]
    if family.outcome == "ordered" and training.classes[::sign] == earlier.classes:
        constants[1:] = sign * old_constants[1:][::sign]
    channels = {parameter.name: c for c, parameter in enumerate(earlier.family.parameters, 1)}
    for channel, parameter in enumerate(family.parameters, 1):
        if (old := channels.get(parameter.name)) and parameter.name not in earlier.edges:
            constants[channel] = old_constants[old]
            if channel < len(slopes) and old < len(old_slopes):
                slopes[channel, columns] = old_slopes[old]
    return theta
