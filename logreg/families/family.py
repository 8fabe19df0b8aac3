"""A likelihood, as the rest of the runtime sees it: generated kernels that know one row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import ClassVar

import numpy as np

from logreg.compile.calls import call
from logreg.compile.jit import compile_kernel, jit
from logreg.families.ranges import Parameter, Support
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

    # A user's likelihood may be undefined in places, have several maxima, and miss the classes' shares.
    is_derived: ClassVar[bool] = False

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The further parameters, which are the channels from 1 on."""
        return ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the further columns of data."""
        return ()

    @property
    def has_mean(self) -> bool:
        return self.channels == 1

    @property
    def mean_inputs(self) -> tuple[str, ...]:
        """The further parameters and columns that the mean, or the probabilities, depend on."""
        return ()

    @cached_property
    def width(self) -> int:
        """How many numbers a kernel reads for each row: the outcome, then the further columns."""
        return 1 + len(self.columns)

    @property
    def support(self) -> Support:
        """The values of the outcome. Classes are counted from 0."""
        return Support(0, self.classes - 1, whole=True) if self.classes else Support(0, 1)

    @property
    def takes_shares(self) -> bool:
        """Whether the loss at a share of successes is the mean of the trials' losses."""
        return self.module().OUTCOME == "binary"

    @cached_property
    def is_likelihood(self) -> bool:
        """Whether the loss is minus the log of the outcome's probability, and not just something to minimise."""
        return self.classes > 0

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

    def null_start(self, totals: np.ndarray, sample: np.ndarray | None = None) -> np.ndarray | float:
        """The intercepts that give each class its share of the weight.

        An outcome that is a number has no classes: `sample`, the y of some rows, then guides the start.
        """
        if self.classes:
            return self.module().null_start(totals)
        share = 0.5 if sample is None else (sample.sum() + 0.5) / (len(sample) + 1)
        return self.module().null_start(np.array([1 - share, share]))

    def saturated_loss(self, y: np.ndarray, constants: np.ndarray | None = None) -> np.ndarray:
        """Each row's least loss, given a linear predictor of its own. NaN where the loss has no lower bound.

        `constants` holds the channels of any further parameters: one number each, or one for each row.
        """
        if self.outcome in ("nominal", "ordered"):
            return np.zeros(len(y))
        shares = np.array([y, 1 - y])
        return -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=0)

    def check_outcome(self, y: np.ndarray, name: str) -> None:
        """Refuse an outcome that is a number, if the likelihood cannot give it."""
        values = y if y.ndim == 1 else y[:, 0]
        if not (holds := self.support.holds(values)).all():
            raise ValueError(
                f"{name} has the value {values[~holds][0]:g}, but the {self.name} family needs {self.support}. "
                "Correct or drop such rows, or choose another family"
            )

    def demands(self, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The directions in which a row's loss never rises: groups of rows, and for each the signs of its channels."""
        for applies, terms in self.module().margins(y, self.channels):
            rows = np.flatnonzero(applies)
            signs = np.zeros((len(rows), self.channels))
            for channel, sign in terms:
                signs[np.arange(len(rows)), np.broadcast_to(channel, y.shape)[rows].astype(np.intp)] = sign
            yield rows, signs

    def module(self) -> ModuleType:
        """The generated module that holds the kernels."""
        return _module(self.name, self.link)

    def address(self, kernel: str) -> int:
        """A kernel's machine code, for `call`. An integer costs nothing to pass, and is never stale."""
        return _address(self, kernel)

    def loss(self, z: np.ndarray, y: np.ndarray | float, against: int = -1) -> Derivatives:
        """Each row's loss, its slopes, and the diagonal of its Hessian (or the column `against`)."""
        return self._apply("loss", z, y, against)

    def curvature(self, z: np.ndarray, y: np.ndarray | float, against: int = -1) -> Derivatives:
        """As `loss`, but of the loss's second derivative by channel 0: so the second, third and fourth derivatives."""
        return self._apply("curvature", z, y, against)

    def mean(self, z: np.ndarray, y: np.ndarray | float = 0.0, against: int = -1) -> Derivatives:
        """As `loss`, but of the outcome's mean. Of y it reads only the further columns."""
        return self._apply("mean", z, y, against)

    def information(self, z: np.ndarray) -> Derivatives:
        """A binomial row's Fisher weight, and the first two derivatives of its logarithm."""
        return self._apply("information", z, 0.0, -1)

    def _apply(self, kernel: str, z: np.ndarray, y: np.ndarray | float, against: int) -> Derivatives:
        z = np.ascontiguousarray(np.atleast_2d(z), dtype=np.float64)
        if z.ndim != 2 or len(z) != self.channels or against >= self.channels:
            raise ValueError(f"z must have a line for each of {self.channels} channels, not shape {z.shape}.")
        value, slope, curve = np.empty(z.shape[1]), np.empty_like(z), np.empty_like(z)
        if self.width == 1:
            value[:], data = np.ravel(y), value
        else:
            data = np.ravel(np.broadcast_to(y, (len(value), self.width))).astype(np.float64)
        apply_kernel(self.address(kernel), against, z, data, self.width, value, slope, curve)
        return value, slope, curve


@cache
def builtin(name: str, link: str = "logit", classes: int = 2) -> Family:
    if name not in MODULES:
        raise ValueError(f"family={name!r} is unknown. Choose {' or '.join(map(repr, MODULES))}.")
    if link not in MODULES[name]:
        choices = " or ".join(map(repr, MODULES[name]))
        raise ValueError(f"link={link!r} is not offered for the {name} model. Choose {choices}.")
    return Family(name, link, 0 if name == "fractional" else int(classes))


@cache
def _module(name: str, link: str) -> ModuleType:
    return import_module(f"logreg.generated.{MODULES[name][link]}")


@cache
def _address(family: Family, kernel: str) -> int:
    return compile_kernel(getattr(family.module(), kernel)).address


@jit()
def apply_kernel(
    kernel: int, against: int, z: np.ndarray, y: np.ndarray, width: int,
    value: np.ndarray, slope: np.ndarray, curve: np.ndarray,
) -> None:  # fmt: skip
    """Run a kernel a block at a time. `value` may be y itself."""
    channels, n = z.shape
    lines = np.empty((4, channels, STRIDE))
    for first in range(0, n, BLOCK):
        rows = min(BLOCK, n - first)
        for c in range(channels):
            for i in range(rows):
                lines[0, c, i] = z[c, first + i]
        call(kernel, (rows, STRIDE, channels, against, lines[0], y[first * width :], lines[1], lines[2], lines[3]))
        for i in range(rows):
            value[first + i] = lines[1, 0, i]
        for c in range(channels):
            for i in range(rows):
                slope[c, first + i] = lines[2, c, i]
                curve[c, first + i] = lines[3, c, i]
