"""The values that an outcome or a further parameter can take, and the link that a parameter's range picks."""

import math
from typing import Any, NamedTuple

import numpy as np


class Support(NamedTuple):
    """The values of an outcome. An end belongs to them unless it is open."""

    lower: float = -math.inf
    upper: float = math.inf
    lower_open: bool = False
    upper_open: bool = False
    whole: bool = False

    def holds(self, y: np.ndarray) -> np.ndarray:
        inside = (y > self.lower if self.lower_open else y >= self.lower) & np.isfinite(y)
        inside &= y < self.upper if self.upper_open else y <= self.upper
        return inside & (y == np.rint(y)) if self.whole else inside

    def __str__(self) -> str:
        ends = [
            f"{'above' if self.lower_open else 'at least'} {self.lower:g}" * math.isfinite(self.lower),
            f"{'below' if self.upper_open else 'at most'} {self.upper:g}" * math.isfinite(self.upper),
        ]
        limits = " and ".join(filter(None, ends))
        return f"a {'whole' if self.whole else 'finite'} number" + f" that is {limits}" * bool(limits)


class Parameter(NamedTuple):
    """A further parameter, strictly between two ends. Its channel z is on the link's scale, and rises with it."""

    name: str
    lower: float
    upper: float

    @property
    def link(self) -> str:
        return ("identity", "log", "logit")[math.isfinite(self.lower) + math.isfinite(self.upper)]

    def from_link(self, z: Any) -> Any:
        if self.link == "logit":
            return self.lower + (self.upper - self.lower) * np.exp(-np.logaddexp(0, -z))
        if self.link == "identity":
            return z
        return self.lower + np.exp(z) if math.isfinite(self.lower) else self.upper - np.exp(-z)

    def to_link(self, value: Any) -> Any:
        if self.link == "identity":
            return value
        above = np.log(value - self.lower) if math.isfinite(self.lower) else 0
        return above - np.log(self.upper - value) if math.isfinite(self.upper) else above

    def slope(self, z: Any) -> Any:
        """The derivative of `from_link`."""
        if self.link == "logit":
            return (self.upper - self.lower) * np.exp(-np.logaddexp(0, -z) - np.logaddexp(0, z))
        if self.link == "identity":
            return np.ones_like(z, dtype=float)
        return np.exp(z if math.isfinite(self.lower) else -z)
