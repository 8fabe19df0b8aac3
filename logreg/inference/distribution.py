"""The distribution that Wald intervals and tests refer to: the normal, or Student's t."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from logreg.inference import normal


@dataclass(frozen=True, eq=False)
class Distribution:
    """Of an estimate's error over its standard error. With no degrees of freedom, every result is NaN."""

    df: Any = None  # None for the normal; else a number, or an array with one for each estimate

    @property
    def letter(self) -> str:
        return "z" if self.df is None else "t"

    def critical_value(self, level: float) -> Any:
        """The multiple of the standard error that is half an interval's width."""
        z = normal.critical_value(level)
        if self.df is None:
            return z
        from scipy.special import stdtrit

        return -stdtrit(self.df, (1 - level) / 2)

    def two_sided_p(self, ratio: np.ndarray) -> np.ndarray:
        if self.df is None:
            return normal.two_sided_p(ratio)
        from scipy.special import stdtr

        return 2 * stdtr(self.df, -np.abs(ratio))

    def joint_p(self, statistic: float, n_tested: int) -> float:
        """For Wald's χ² statistic. With degrees of freedom, statistic / n_tested is referred to F."""
        if self.df is None or math.isinf(self.df) or not n_tested:
            return normal.chi_squared_p(statistic, n_tested)
        from scipy.special import fdtrc

        return float(fdtrc(n_tested, self.df, statistic / n_tested)) if self.df > 0 else math.nan

    def wald(self, estimate: np.ndarray, se: np.ndarray, level: float) -> dict[str, np.ndarray]:
        """The columns of a Wald table that follow the estimate. The ratio's column is "z" for t as well."""
        margin = self.critical_value(level) * se
        with np.errstate(invalid="ignore", divide="ignore"):
            z = estimate / se
        return {"se": se, "z": z, "p": self.two_sided_p(z), "lower": estimate - margin, "upper": estimate + margin}
