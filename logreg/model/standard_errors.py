"""The covariance that a fit's options ask for, from the root of its inverse Hessian."""

from functools import partial
from typing import Any

import numpy as np

from logreg.data.training import Training
from logreg.families import builtin
from logreg.families.theta import Places
from logreg.inference.covariance import Covariance
from logreg.inference.jeffreys import Fisher
from logreg.inference.sandwich import meat_of, sandwich
from logreg.inference.scores import Scores
from logreg.inference.whitening import inverse_root
from logreg.rows.block import Block


def errors_of(training: Training, kind: str, theta: np.ndarray, free: np.ndarray, root: np.ndarray) -> dict[str, Any]:
    """The fields of a `Fit` on its errors, of a kind among `ERRORS`."""
    if kind == "model":
        return {"covariance": Covariance(root, root[:, :0])}
    rows, family, n_columns = training.rows, training.family, 0
    if training.clustering.drawn is not None:
        # Those of the model matrix, however many classes have a coefficient for each.
        n_columns = training.has_constant + int(Places(family, rows.n_columns).split(free)[1].any(axis=0).sum())
        if (fisher := expected_information(training, theta)) and free.any():
            root = inverse_root(rows, family, partial(_weights, fisher), free)
    return sandwich(meat_of(Scores(rows, family, theta, root, training.clustering)), root, n_columns)


def expected_information(training: Training, theta: np.ndarray) -> Fisher | None:
    """What svyglm has in place of the Hessian, if the fit is a survey's and the two differ."""
    family = training.family
    if training.clustering.drawn is None or family.is_derived or family.channels > 1 or family.link == "logit":
        return None
    return Fisher(builtin("binomial", link=family.link), theta)


def _weights(fisher: Fisher, block: Block) -> Any:
    weight = fisher.of(block)[0]
    return lambda c, d, rows: weight[rows]
