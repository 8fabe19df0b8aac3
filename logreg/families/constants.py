"""The constants at the head of θ, from what an estimator shows of them."""

from collections.abc import Mapping

import numpy as np

from logreg.families import Family


@np.errstate(divide="ignore")
def with_parameters(intercept: np.ndarray, family: Family, values: Mapping[str, float]) -> np.ndarray:
    """The intercepts, then each further parameter on its link's scale. One that rounded to an end is far out."""
    linked = [parameter.to_link(np.float64(values[parameter.name])) for parameter in family.parameters]
    return np.append(intercept, np.nan_to_num(linked, nan=np.nan, posinf=40.0, neginf=-40.0))
