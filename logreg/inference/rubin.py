"""Rubin's rules: the variance of an average over imputed data sets, and its degrees of freedom."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logreg.inference.covariance import Covariance, JointTest
from logreg.inference.distribution import Distribution
from logreg.rows.threads import repeatable


def degrees_of_freedom(share: np.ndarray, m: int, complete: float | None) -> np.ndarray:
    """Barnard and Rubin's, for the `share` of the variance that lies between the m imputations."""
    inverse = np.square(share) / (m - 1)
    with np.errstate(divide="ignore"):
        if complete is not None:
            inverse = inverse + (complete + 3) / ((complete + 1) * complete * (1 - share))
        return 1 / inverse


def combine(
    estimates: np.ndarray, errors: np.ndarray, complete: float | None
) -> tuple[np.ndarray, np.ndarray, Distribution]:
    """Single estimates and their standard errors, with the imputations along the first axis."""
    m = len(estimates)
    between = (1 + 1 / m) * estimates.var(axis=0, ddof=1)
    total = np.square(errors).mean(axis=0) + between
    share = between / np.where(total > 0, total, 1)
    return estimates.mean(axis=0), np.sqrt(total), Distribution(degrees_of_freedom(share, m, complete))


@dataclass(frozen=True, eq=False, kw_only=True)
class PooledCovariance(Covariance):
    """The root's last m columns give the variance between the imputations. `df` is that of complete data."""

    m: int

    @classmethod
    def of(cls, thetas: np.ndarray, parts: Sequence[Covariance], df: float | None) -> "PooledCovariance":
        m = len(parts)
        within, blind = (_mean_root([getattr(each, name) for each in parts]) for name in ("root", "blind"))
        between = (thetas - thetas.mean(axis=0)).T * math.sqrt((1 + 1 / m) / (m - 1))
        return cls(np.hstack([within, between]), blind, df, m=m)

    @property
    def within(self) -> Covariance:
        return Covariance(self.root[:, : -self.m], self.blind)

    def errors(self, gradients: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(self.within.errors(gradients)), np.nan, super().errors(gradients))

    def errors_at(self, positions: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(self.within.errors_at(positions)), np.nan, super().errors_at(positions))

    def _shares(self, positions: np.ndarray) -> np.ndarray:
        return np.square(self.root[positions, -self.m :]).sum(axis=-1) / np.square(self.errors_at(positions))

    @property
    def distribution(self) -> Distribution:
        """For a result that has none of its own, the fewest degrees of freedom of any coefficient."""
        share = np.nan_to_num(self._shares(np.arange(len(self.root)))).max(initial=0)
        return Distribution(float(degrees_of_freedom(share, self.m, self.df)))

    def distribution_at(self, positions: np.ndarray) -> Distribution:
        return Distribution(degrees_of_freedom(self._shares(positions), self.m, self.df))

    def details_at(self, positions: np.ndarray) -> dict[str, np.ndarray]:
        """The degrees of freedom, and the fraction of missing information."""
        share, df = self._shares(positions), self.distribution_at(positions).df
        return {"df": df, "fmi": share + (1 - share) * 2 / (df + 3)}

    def test(self, theta: np.ndarray, positions: np.ndarray) -> JointTest:
        """Li, Raghunathan and Rubin's D1. A few imputations cannot estimate a whole matrix, but only its size."""
        k, within = len(positions), self.within
        increase = sum(within.wald(column, positions) for column in self.root.T[-self.m :]) / k
        if math.isnan(statistic := within.wald(theta, positions) / (1 + increase)):
            return JointTest(statistic, k, math.nan, math.nan)
        df = _joint_df(increase, k, self.m, self.df)
        return JointTest(statistic, k, df, Distribution(df).joint_p(statistic, k))


def _mean_root(roots: list[np.ndarray]) -> np.ndarray:
    """Of the mean of these roots' squares, with no more columns than rows."""
    total = roots[0][:, :0]
    for root in roots:
        with repeatable(root):
            total = np.transpose(np.linalg.qr(np.hstack([total, root]).T, mode="r"))
    return total / math.sqrt(len(roots))


def _joint_df(r: float, k: int, m: int, complete: float | None) -> float:
    """For k restrictions whose variance the missing values raise by the factor 1 + r on average."""
    t = k * (m - 1)
    if k > 1 and complete is None and r > 1e-100:
        return 4 + (t - 4) * (1 + (1 - 2 / t) / r) ** 2 if t > 4 else t * (1 + 1 / k) * (1 + 1 / r) ** 2 / 2
    if k > 1 and complete is not None and t > 4:  # Reiter (2007)
        a, adjusted = r * t / (t - 2), complete * (complete + 1) / (complete + 3)
        b, c = adjusted - 2 * (1 + a), adjusted - 4 * (1 + a)
        if c > 0:
            terms = b / ((1 + a) ** 2 * c) + 8 * b / ((1 + a) * c**2) + 4 / ((1 + a) * c)
            terms += 4 / (b * c) + 16 * b / c**3 + 8 / c**2
            return 4 + 1 / (1 / c + a**2 * terms / (t - 4))
    # One restriction agrees with its t test. The same serves where Reiter's expansion does not hold.
    return float(degrees_of_freedom(np.array(r / (1 + r)), m, complete))
