"""The linear predictors of a model whose further parameters have formulas. X holds their designs side by side."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.families import Family
from logreg.families.theta import INTERCEPT, Places

if TYPE_CHECKING:
    from logreg.data.formula import Coding


@dataclass(frozen=True, eq=False)
class Predictors:
    places: Places
    owners: np.ndarray  # each column's channel
    intercepts: dict[int, bool]  # for each channel that has a formula, in the order of their columns

    @classmethod
    def of(cls, family: Family, coding: "Coding | None") -> "Predictors | None":
        """None if no further parameter has a formula."""
        if coding is None or not coding.further:
            return None
        channels = {None: 0} | {parameter.name: c for c, parameter in enumerate(family.parameters, 1)}
        owners = np.array([channels[term.parameter] for term in coding.terms for _ in term.columns], dtype=np.intp)
        intercepts = {0: coding.intercept} | {channels[side.parameter]: side.intercept for side in coding.further}
        return cls(Places(family, len(owners)), owners, intercepts)

    def positions_of(self, channel: int) -> np.ndarray:
        """Where a channel's own coefficients are in θ. Its slopes in the others' columns stay at 0."""
        return self.places.of_channel(channel)[np.append(self.intercepts.get(channel, True), self.owners == channel)]

    @property
    def positions(self) -> np.ndarray:
        """Those of `Model.coef`."""
        return np.concatenate([self.positions_of(channel) for channel in self.intercepts])

    def names(self, columns: list[str]) -> list[str]:
        prefixes = ["", *(f"{parameter.name}:" for parameter in self.places.family.parameters)]
        names = []
        for channel, intercept in self.intercepts.items():
            names += [prefixes[channel] + INTERCEPT] * intercept
            names += [columns[j] for j in np.flatnonzero(self.owners == channel)]
        return names


def task_settings(predictors: Predictors | None) -> dict[str, Any]:
    """What the engine's `Task` needs to know of them."""
    if predictors is None:
        return {}
    without = [channel for channel, intercept in predictors.intercepts.items() if channel and not intercept]
    return {"owners": predictors.owners, "without_constant": without}
