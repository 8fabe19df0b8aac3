"""Transforms whose constants are moments of a column: center, scale, poly, mean and sd."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from logreg.data.formula.summaries import Learner
from logreg.data.formula.values import flag, whole_number

MAX_DEGREE = 25


@dataclass(frozen=True)
class Moments:
    """A column's first 2 * steps moments, as the recurrence of its orthonormal polynomials.

    Sums of powers would lose every digit on a column like Unix times. The recurrence defines a Gauss rule
    of `steps` points with the same moments, so two chunks merge by pooling their points.
    """

    steps: int
    count: float
    origin: float
    alpha: np.ndarray  # relative to origin; shorter than steps if the column has fewer distinct values
    beta: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, weights: np.ndarray | None, steps: int) -> "Moments":
        count = len(x) if weights is None else float(weights.sum())
        start = np.full(len(x), count**-0.5) if weights is None else np.sqrt(weights / count)
        return cls(steps, count, float(x[0]), *lanczos(x - x[0], start, steps)[:2])

    def merge(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        points, roots = np.hstack([self._rule(self.origin), other._rule(self.origin)])
        return Moments(self.steps, count, self.origin, *lanczos(points, roots / count**0.5, self.steps)[:2])

    def _rule(self, origin: float) -> np.ndarray:
        """The Gauss points, and the square roots of their weights."""
        points, vectors = np.linalg.eigh(np.diag(self.alpha) + np.diag(self.beta, -1))
        return np.array([points + (self.origin - origin), np.abs(vectors[0]) * self.count**0.5])

    @property
    def mean(self) -> float:
        return self.origin + float(self.alpha[0])

    def spread(self, centre: float, ddof: float) -> float:
        """The root mean square about a centre."""
        if self.count <= ddof:
            raise ValueError("there are too few rows for a standard deviation")
        deviation = self.beta[0] if len(self.beta) else 0.0
        return float(np.hypot(deviation, self.mean - centre) * (self.count / (self.count - ddof)) ** 0.5)


def lanczos(points: np.ndarray, start: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The recurrence of the orthonormal polynomials on some points, and their values there."""
    # einsum rather than BLAS, whose sums depend on the number of threads
    dot = partial(np.einsum, "i,i")
    basis, alpha, beta = [start], [], []
    while True:
        vector = points * basis[-1]
        alpha.append(dot(vector, basis[-1]))
        if len(basis) == steps:
            break
        before = np.sqrt(dot(vector, vector))
        for earlier in basis[::-1] * 2:  # twice is enough to keep the basis orthogonal
            vector -= dot(vector, earlier) * earlier
        after = np.sqrt(dot(vector, vector))
        if not after > 1e-12 * before:
            break
        beta.append(after)
        basis.append(vector / after)
    return np.array(alpha), np.array(beta), basis


def scale(x: np.ndarray, center: float | bool = True, scale: float | bool = True, ddof: float = 1) -> Any:
    return (x - float(center)) / (1.0 if scale is False else float(scale))


def scale_learner(center: float | bool = True, scale: float | bool = True, ddof: float = 1) -> Learner | None:
    def finish(moments: Moments) -> dict[str, Any]:
        centre = moments.mean if center is True else float(center)
        if scale is not True:
            return {"center": centre}
        # A constant column stays constant, and the fit then lists it as aliased.
        return {"center": centre, "scale": moments.spread(centre, ddof) or 1.0}

    return Learner(partial(Moments.of, steps=2), finish) if center is True or scale is True else None


def center(x: np.ndarray, center: float | bool = True) -> Any:
    return scale(x, center, scale=False)


def statistic(x: np.ndarray, *, value: Any = None) -> Any:
    """A statistic is a number of the fit, whatever rows it meets later."""
    return value


def deviation(x: np.ndarray, *, ddof: float = 1, value: Any = None) -> Any:
    return value


def moment_learner(power: int, value: Any = None, ddof: float = 1) -> Learner | None:
    """Learns the standard deviation to this power, or for 0 the mean."""

    def finish(moments: Moments) -> dict[str, Any]:
        return {"value": moments.spread(moments.mean, ddof) ** power if power else moments.mean}

    return Learner(partial(Moments.of, steps=2), finish) if value is None else None


def poly(
    x: np.ndarray, degree: int = 1, raw: bool = False, *, alpha: Sequence[float] = (), beta: Sequence[float] = ()
) -> np.ndarray:
    """R's polynomials: orthogonal and of length one over the fit's rows, or plain powers if raw."""
    degree = whole_number(degree, "degree", 1, MAX_DEGREE)
    if raw:
        return np.array([x**power for power in range(1, degree + 1)]).T
    basis: list[Any] = [0.0, 1 / beta[0]]
    for k in range(degree):
        basis.append(((x - alpha[k]) * basis[-1] - beta[k] * basis[-2]) / beta[k + 1])
    return np.array(basis[2:]).T


def poly_learner(
    degree: int = 1, raw: bool = False, alpha: Sequence[float] = (), beta: Sequence[float] = ()
) -> Learner | None:
    degree = whole_number(degree, "degree", 1, MAX_DEGREE)

    def finish(moments: Moments) -> dict[str, Any]:
        if len(moments.beta) < degree:
            raise ValueError(
                f"degree {degree} needs {degree + 1} distinct values, and there are {len(moments.alpha)}. "
                "Lower the degree"
            )
        return {
            "alpha": (moments.origin + moments.alpha[:degree]).tolist(),
            "beta": [moments.count**0.5, *moments.beta.tolist()],
        }

    return None if flag(raw, "raw") or alpha else Learner(partial(Moments.of, steps=degree + 1), finish)
