"""A likelihood, as the rest of the runtime sees it: generated kernels that know one row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType

import numpy as np

from logreg.compile.calls import call
from logreg.compile.jit import compile_kernel, jit
from logreg.families.saturated import least_loss
from logreg.generated import MODULES

STRIDE = 264  # a line of a kernel's buffers: 256 rows, and 8 more so that lines fall in different cache sets
BLOCK = 256

Derivatives = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Family:
    """A row's loss is a function of `channels` inputs. The first `predictors` of them have slopes in X."""

    name: str
    link: str
    classes: int

    @cached_property
    def channels(self) -> int:
        return self.module().shape(self.classes)[0]

    @cached_property
    def predictors(self) -> int:
        return self.module().shape(self.classes)[1]

    @cached_property
    def outcome(self) -> str:
        """What y is: "binary", "nominal", "ordered" or "number"."""
        return self.module().OUTCOME if self.classes else "number"

    @cached_property
    def has_odds(self) -> bool:
        """Whether a coefficient is a log odds ratio."""
        return self.module().HAS_ODDS

    @cached_property
    def is_canonical(self) -> bool:
        """Whether a row's slope is its probability less its outcome, so that the Hessian does not depend on y.

        Such a slope is at most 1, and neither it nor the curvature changes faster than itself.
        """
        return self.module().IS_CANONICAL

    @cached_property
    def is_shift_invariant(self) -> bool:
        """Whether adding one number to all channels leaves the loss as it is."""
        return self.module().IS_SHIFT_INVARIANT

    def null_start(self, totals: np.ndarray) -> np.ndarray | float:
        """The intercepts that give each class its share of the weight."""
        return self.module().null_start(totals) if self.classes else 0.0

    def saturated_loss(self, y: np.ndarray) -> np.ndarray:
        """Each row's least loss, given a linear predictor of its own. NaN where the loss has no lower bound."""
        if self.outcome == "number":
            return least_loss(self.loss, y)
        if self.outcome != "binary":
            return np.zeros(len(y))
        return -sum(share * np.log(np.where(share > 0, share, 1)) for share in (y, 1 - y))

    def demands(self, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The directions in which a row's loss never rises: groups of rows, and for each the signs of its channels."""
        if not self.classes:
            for sign in (1.0, -1.0):
                rows = np.flatnonzero(~self._levels_out(y, -sign))
                yield rows, np.full((len(rows), 1), sign)
            return
        for applies, terms in self.module().margins(y, self.channels):
            rows = np.flatnonzero(applies)
            signs = np.zeros((len(rows), self.channels))
            for channel, sign in terms:
                signs[np.arange(len(rows)), np.broadcast_to(channel, y.shape)[rows].astype(np.intp)] = sign
            yield rows, signs

    def _levels_out(self, y: np.ndarray, side: float) -> np.ndarray:
        """For a user's likelihood, the rows whose loss falls toward a limit as the predictor runs off to a side."""
        far, farther = (side * self.loss(np.full((1, len(y)), side * z), y)[1][0] for z in (700, 1e15))
        return (far <= 0) & (far > -1e-3) & ~(farther > 0)

    def module(self) -> ModuleType:
        """The generated module that holds the kernels."""
        return _module(self.name, self.link)

    def address(self, kernel: str) -> int:
        """A kernel's machine code, for `call`. An integer costs nothing to pass, and is never stale."""
        return _address(self, kernel)

    def loss(self, z: np.ndarray, y: np.ndarray | float, against: int = -1) -> Derivatives:
        """Each row's loss, its slopes, and the diagonal of its Hessian (or the column `against`)."""
        return self._apply("loss", z, y, against)

    def mean(self, z: np.ndarray) -> Derivatives:
        """The outcome's mean and its first two derivatives, for a family with one channel."""
        return self._apply("mean", z, 0.0, -1)

    def information(self, z: np.ndarray) -> Derivatives:
        """A binomial row's Fisher weight, and the first two derivatives of its logarithm."""
        return self._apply("information", z, 0.0, -1)

    def _apply(self, kernel: str, z: np.ndarray, y: np.ndarray | float, against: int) -> Derivatives:
        z = np.ascontiguousarray(np.atleast_2d(z), dtype=np.float64)
        if z.ndim != 2 or len(z) != self.channels or against >= self.channels:
            raise ValueError(f"z must have a line for each of {self.channels} channels, not shape {z.shape}.")
        value, slope, curve = np.empty(z.shape[1]), np.empty_like(z), np.empty_like(z)
        value[:] = y
        _apply(self.address(kernel), against, z, value, slope, curve)
        return value, slope, curve


@cache
def builtin(name: str, link: str = "logit", classes: int = 2) -> Family:
    if name not in MODULES:
        raise ValueError(f"family={name!r} is unknown. Choose {' or '.join(map(repr, MODULES))}.")
    if link not in MODULES[name]:
        choices = " or ".join(map(repr, MODULES[name]))
        raise ValueError(f"link={link!r} is not offered for the {name} model. Choose {choices}.")
    return Family(name, link, int(classes))


@cache
def _module(name: str, link: str) -> ModuleType:
    return import_module(f"logreg.generated.{MODULES[name][link]}")


@cache
def _address(family: Family, kernel: str) -> int:
    return compile_kernel(getattr(family.module(), kernel)).address


@jit()
def _apply(kernel: int, against: int, z: np.ndarray, value: np.ndarray, slope: np.ndarray, curve: np.ndarray) -> None:
    """Run a kernel a block at a time. `value` comes in holding y."""
    channels, n = z.shape
    lines = np.empty((4, channels, STRIDE))
    for first in range(0, n, BLOCK):
        rows = min(BLOCK, n - first)
        for c in range(channels):
            for i in range(rows):
                lines[0, c, i] = z[c, first + i]
        call(kernel, (rows, STRIDE, channels, against, lines[0], value[first:], lines[1], lines[2], lines[3]))
        for i in range(rows):
            value[first + i] = lines[1, 0, i]
        for c in range(channels):
            for i in range(rows):
                slope[c, first + i] = lines[2, c, i]
                curve[c, first + i] = lines[3, c, i]
