"""The record of a run's steps."""

from collections.abc import Iterable

import numpy as np

MOST_NUMBERS = 2_000_000  # of θ, over all the steps that are kept


class Trail:
    """A measure before every step, and θ before every `stride`-th. The stride doubles when there are too many."""

    def __init__(self) -> None:
        self.history: list[float] = []
        self._pieces: list[np.ndarray] = []
        self._stride = 1

    def add(self, thetas: np.ndarray, history: Iterable[float]) -> None:
        """Further steps, with a row of thetas for each. The caller must not change them afterwards."""
        if self._stride > 1:
            thetas = thetas[-len(self.history) % self._stride :: self._stride].copy()
        self._pieces.append(thetas)
        self.history += history
        while len(self.history) > (MOST_NUMBERS // thetas.shape[1] or 1) * self._stride:
            self._pieces, self._stride = [np.concatenate(self._pieces)[::2].copy()], 2 * self._stride

    def ending_at(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many steps led to each θ that was kept, and those θs, with this one last."""
        n = len(self.history)
        steps = np.arange(0, n + self._stride, self._stride)
        steps[-1] = n
        return steps, np.concatenate([*self._pieces, theta[None]])
