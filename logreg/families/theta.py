"""Where each parameter sits in the flat vector θ, and what centring the columns does to it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from logreg.compile.jit import jit
from logreg.families import Family

INTERCEPT = "Intercept"


def has_constant(family: Family, intercept: bool) -> bool:
    """Whether a model can shift its linear predictor: by an intercept, or by its cutpoints."""
    return intercept or family.outcome == "ordered"


@dataclass(frozen=True)
class Places:
    """θ holds a constant for each channel, then a row of slopes for each linear predictor."""

    family: Family
    n_columns: int

    @property
    def size(self) -> int:
        return self.family.channels + self.family.predictors * self.n_columns

    def split(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The constants and the slopes, as views. θ runs along the first axis."""
        channels = self.family.channels
        return theta[:channels], theta[channels:].reshape(self.family.predictors, self.n_columns, *theta.shape[1:])

    def first_channel(self, offset: np.ndarray | None) -> np.ndarray | None:
        """An offset as the engine takes it. Lowering a multinomial's baseline raises every other class."""
        return -offset if offset is not None and self.family.outcome == "nominal" else offset

    def of_channel(self, channel: int) -> np.ndarray:
        """The positions of a channel's constant and, if it has any, its slopes."""
        if channel >= self.family.predictors:
            return np.array([channel])
        first = self.family.channels + channel * self.n_columns
        return np.concatenate([[channel], np.arange(first, first + self.n_columns)])

    def of_columns(self, columns: np.ndarray) -> np.ndarray:
        """The positions of some columns' slopes, in every linear predictor."""
        return self.split(np.arange(self.size))[1][:, columns].ravel()

    def of_coef(self, intercept: bool) -> np.ndarray:
        """The positions of `Model.coef`, in its shape."""
        first = 0 if intercept else 1
        if self.family.outcome == "nominal":
            return np.array([self.of_channel(k)[first:] for k in range(1, self.family.channels)])
        return self.of_channel(0)[first:]

    def of_cutpoints(self) -> np.ndarray:
        return np.arange(1, self.family.channels if self.family.outcome == "ordered" else 1)

    def spread(self, columns: np.ndarray, constants: Any) -> np.ndarray:
        """A vector over θ from one over the columns, and one value for all the constants."""
        flat = np.empty(self.size, columns.dtype)
        own, slopes = self.split(flat)
        own[:], slopes[:] = constants, columns
        return flat

    def centred(self, theta: np.ndarray, centre: np.ndarray | None, sign: int = 1) -> np.ndarray:
        """θ for the columns less `centre`, or with sign -1 the way back. Further axes hold further θs."""
        moved = np.array(theta, np.float64, order="C")
        if centre is not None:
            if len(moved) != self.size or len(centre) != self.n_columns:
                raise ValueError(f"θ must have {self.size} entries, and the centre {self.n_columns}.")
            _shift(moved.reshape(len(moved), -1), centre, self.family.channels, self.family.predictors, float(sign))
        return moved

    def centred_gradient(self, gradient: np.ndarray, centre: np.ndarray | None, sign: int = 1) -> np.ndarray:
        """A gradient for the columns less `centre`, or with sign -1 the way back. Further axes hold further ones."""
        moved = gradient.copy()
        if centre is not None:
            constants, slopes = self.split(moved)
            slopes -= sign * np.einsum("k...,j->kj...", constants[: len(slopes)], centre)
        return moved


@jit()
def _shift(thetas: np.ndarray, centre: np.ndarray, channels: int, predictors: int, sign: float) -> None:
    for k in range(predictors):
        for j in range(len(centre)):
            for m in range(thetas.shape[1]):
                thetas[k, m] += sign * centre[j] * thetas[channels + k * len(centre) + j, m]
