"""What kind of outcome a likelihood has, where the user has not said."""

from typing import Any

import numpy as np
from sympy import log

from ..algebra import is_zero
from ..measure.exact import exact
from ..measure.own import Check
from ..stages.statement import ETA, Statement, Y, textbook_logistic

PROBES = (-30, -2.3, -0.7, -0.2, 0.3, 0.6, 1.1, 2.9, 30)
SHARE = 0.25


def classify(statement: Statement, check: Check, declared: str | None) -> dict[str, Any]:
    """The fields of a specification that say whether there are two classes, and how they behave."""
    row = exact((statement.on_link_scale(statement.log_likelihood),), (*statement.channels, *statement.data))
    parameters, columns = [-0.4] * len(statement.ranges), [values[-1] for values in check.data[1:]]

    def along(y: float) -> np.ndarray:
        found = (row.at((eta, *parameters, y, *columns), 60) for eta in PROBES)
        return np.array([np.nan if value is None else value[0, 0] for value in found])

    failure, success, mixed = along(0.0), along(1.0), along(SHARE)
    with np.errstate(all="ignore"):
        defined = np.isfinite(failure + success)  # the log link, for one, is a probability only below 0
        adds_up = defined.sum() > 1 and np.allclose((np.exp(failure) + np.exp(success))[defined], 1, rtol=0, atol=1e-8)
        # A focal or a weighted loss: each class's loss falls toward 0 on its own side, and grows on the other.
        is_classifier = (
            statement.mean is not None
            and (np.diff(success) > 0).all()
            and (np.diff(failure) < 0).all()
            and max(abs(success[-1]), abs(failure[0])) < 1e-9
            and max(success[0], failure[-1]) < -2
        )
        is_linear = np.isclose(mixed, SHARE * success + (1 - SHARE) * failure, rtol=1e-9, atol=0)[defined].all()
    if declared == "binary" and not adds_up and statement.mean is None:
        raise ValueError("The likelihoods of 0 and 1 do not add up to 1, so pass the probability of a 1 as mean=.")
    if not (declared == "binary" or (declared is None and (adds_up or is_classifier))):
        return {}
    return {"is_binary": True, "takes_shares": bool(is_linear), "is_logit": bool(adds_up) and _is_logit(statement)}


def _is_logit(statement: Statement) -> bool:
    g = textbook_logistic(ETA)
    rows = ((statement.log_likelihood.subs(Y, y), log(p)) for y, p in ((1, g), (0, 1 - g)))
    return not statement.ranges and all(is_zero(row - logit) for row, logit in rows)
