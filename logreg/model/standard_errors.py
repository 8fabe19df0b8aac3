"""The covariance that a fit's options ask for, from the root of its inverse Hessian."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from logreg.data.training import Training
from logreg.families import Family, builtin
from logreg.families.theta import Places
from logreg.inference import sums
from logreg.inference.covariance import Covariance
from logreg.inference.sandwich import meat_of, sandwich
from logreg.inference.scores import Scores
from logreg.inference.whitening import inverse_root
from logreg.rows.block import Block

Information = Callable[[np.ndarray], np.ndarray]


def errors_of(training: Training, kind: str, theta: np.ndarray, free: np.ndarray, root: np.ndarray) -> dict[str, Any]:
    """The fields of a `Fit` on its errors, of a kind among `ERRORS`."""
    if kind == "model":
        return {"covariance": Covariance.of_root(root)}
    rows, family, n_columns = training.rows, training.family, 0
    if training.clustering.drawn is not None:
        # Those of the model matrix, however many classes have a coefficient for each.
        n_columns = training.has_constant + int(Places(family, rows.n_columns).split(free)[1].any(axis=0).sum())
        if (information := expected_information(training)) and free.any():
            root = inverse_root(rows, family, partial(_weights, information, family, theta), free)
    return sandwich(meat_of(Scores(rows, family, theta, root, training.clustering)), root, n_columns)


def expected_information(training: Training) -> Information | None:
    """A row's weight from its predictor, which svyglm has in place of the Hessian's; None where that is not needed."""
    family = training.family
    if training.clustering.drawn is None or family.is_derived or family.channels > 1 or family.link == "logit":
        return None
    return partial(_information, builtin("binomial", link=family.link))


def _information(binomial: Family, z: np.ndarray) -> np.ndarray:
    return binomial.information(z[None])[0]


def _weights(information: Information, family: Family, theta: np.ndarray, block: Block) -> Callable:
    weight = information(sums.scores(block, family, theta)[0]) * sums.weight_of(block)
    return lambda c, d, rows: weight[rows]
