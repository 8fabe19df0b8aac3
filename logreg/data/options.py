"""The arguments of `fit`, and which of them go together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from logreg.families import Family

FAMILIES = ("binomial", "multinomial", "ordinal")
PER_ROW = ("weights", "sampling_weights", "trials", "offset", "cluster")

_CONFLICTS = (
    ("weights", "sampling_weights", "multiply them and pass the product as sampling_weights="),
    ("firth", "alpha", "each is a penalty of its own, so choose one"),
    ("firth", "bounds", "Firth's estimate is finite without them"),
    ("firth", "sampling_weights", "Firth's penalty would depend on the weights' scale; use alpha="),
    ("firth", "robust", "Firth's method relies on the model's own variance"),
    ("firth", "cluster", "Firth's method relies on the model's own variance"),
    ("alpha", "robust", "a penalised fit has no standard errors"),
    ("alpha", "cluster", "a penalised fit has no standard errors"),
)


@dataclass(kw_only=True)
class Options:
    """See `logreg.fit` for the meaning of each."""

    family: str | Family | None
    link: str | None
    classes: Sequence | None
    reference: Mapping[str, Any] | None
    weights: Any
    sampling_weights: Any
    trials: Any
    offset: Any
    cluster: Any
    robust: bool
    firth: bool
    alpha: float
    l1_ratio: float
    penalty_factor: Any
    bounds: Any
    intercept: bool
    names: Sequence[str] | None
    tol: float | None
    max_iter: int | None

    def __post_init__(self) -> None:
        for name in ("robust", "firth", "intercept"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name}= must be True or False, not {getattr(self, name)!r}")
        if not (self.family is None or isinstance(self.family, Family) or self.family in FAMILIES):
            raise ValueError(
                f"family={self.family!r} is not offered: use one of {', '.join(map(repr, FAMILIES))}, "
                "or derive your own with logreg.derive.likelihood"
            )
        if not isinstance(self.reference, Mapping | None):
            raise ValueError(f"reference= must be a dict such as {{'rank': 1}}, not {self.reference!r}")
        for first, second, advice in _CONFLICTS:
            if self.uses(first) and self.uses(second):
                raise ValueError(f"{first}= together with {second}= is not offered: {advice}")
        for name in ("l1_ratio", "penalty_factor"):
            if self.uses(name) and not self.uses("alpha"):
                raise ValueError(f"{name}= has no effect without a penalty: give alpha= as well")

    def uses(self, name: str) -> bool:
        value = getattr(self, name)
        return bool(value) if name in ("firth", "robust", "alpha", "l1_ratio") else value is not None

    def per_row(self) -> dict[str, Any]:
        """The arguments given that have a value for each row: each a column's name or an array."""
        return {name: value for name in PER_ROW if (value := getattr(self, name)) is not None}

    def named_columns(self) -> list[str]:
        return list(dict.fromkeys(value for value in self.per_row().values() if isinstance(value, str)))

    def column_of(self, name: str) -> str | None:
        """The column that a per-row argument names; "" for an array; None if it was not given."""
        value = getattr(self, name)
        return value if value is None or isinstance(value, str) else ""

    @property
    def weighting(self) -> str | None:
        if self.sampling_weights is not None:
            return "sampling_weights"
        return None if self.weights is None else "weights"

    @property
    def errors(self) -> str:
        """The kind of standard errors: a key of `state.ERRORS`."""
        if self.cluster is not None:
            return "cluster"
        if self.sampling_weights is not None:
            return "sampling"
        return "robust" if self.robust else "model"
