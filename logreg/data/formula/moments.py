"""Transforms whose constants are moments of a column: center, scale, poly, mean and sd."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

MAX_DEGREE = 25


class Lesson(NamedTuple):
    """What a transform still has to learn from its column."""

    summarise: Callable[[np.ndarray], Any]  # one chunk to a summary that has .merge(other)
    finish: Callable[[Any], dict[str, Any]]  # the summary of all rows to further arguments of the transform
    in_chunks: bool = True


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
    def of(cls, x: np.ndarray, steps: int) -> "Moments":
        start = np.full(len(x), len(x) ** -0.5)
        return cls(steps, len(x), float(x[0]), *_lanczos(x - x[0], start, steps))

    def merge(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        points, roots = np.hstack([self._rule(self.origin), other._rule(self.origin)])
        return Moments(self.steps, count, self.origin, *_lanczos(points, roots / count**0.5, self.steps))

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


def _lanczos(points: np.ndarray, start: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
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
    return np.array(alpha), np.array(beta)


def whole_number(value: Any, name: str, low: int, high: int) -> int:
    if not isinstance(value, int | float) or not low <= value <= high or value != int(value):
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def scale(x: np.ndarray, center: float | bool = True, scale: float | bool = True, ddof: float = 1) -> Any:
    return (x - float(center)) / (1.0 if scale is False else float(scale))


def scale_lesson(center: float | bool = True, scale: float | bool = True, ddof: float = 1) -> Lesson | None:
    def finish(moments: Moments) -> dict[str, Any]:
        centre = moments.mean if center is True else float(center)
        if scale is not True:
            return {"center": centre}
        # A constant column stays constant, and the fit then lists it as aliased.
        return {"center": centre, "scale": moments.spread(centre, ddof) or 1.0}

    return Lesson(partial(Moments.of, steps=2), finish) if center is True or scale is True else None


def center(x: np.ndarray, center: float | bool = True) -> Any:
    return scale(x, center, scale=False)


def statistic(x: np.ndarray, value: float | None = None, ddof: float | None = None) -> Any:
    """mean() and sd() are numbers of the fit, whatever rows they meet later."""
    return value


def statistic_lesson(value: float | None = None, ddof: float | None = None) -> Lesson | None:
    """Learns the standard deviation with this ddof, or the mean without one."""

    def finish(moments: Moments) -> dict[str, Any]:
        return {"value": moments.mean if ddof is None else moments.spread(moments.mean, ddof)}

    return Lesson(partial(Moments.of, steps=2), finish) if value is None else None


def poly(
    x: np.ndarray, degree: int = 1, raw: bool = False, alpha: Sequence[float] = (), beta: Sequence[float] = ()
) -> np.ndarray:
    """R's polynomials: orthogonal and of length one over the fit's rows, or plain powers if raw."""
    degree = whole_number(degree, "degree", 1, MAX_DEGREE)
    if raw:
        return np.array([x**power for power in range(1, degree + 1)]).T
    basis: list[Any] = [0.0, 1 / beta[0]]
    for k in range(degree):
        basis.append(((x - alpha[k]) * basis[-1] - beta[k] * basis[-2]) / beta[k + 1])
    return np.array(basis[2:]).T


def poly_lesson(
    degree: int = 1, raw: bool = False, alpha: Sequence[float] = (), beta: Sequence[float] = ()
) -> Lesson | None:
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

    return None if raw or alpha else Lesson(partial(Moments.of, steps=degree + 1), finish)
