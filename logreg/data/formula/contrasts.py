"""R's contrasts other than treatment: the k - 1 columns that stand for a factor of k levels."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from logreg.data.formula.levels import Level
from logreg.data.formula.moments import lanczos

# The most levels for each. These columns are dense, and R itself stops polynomials at 95.
CONTRASTS = {"treatment": np.inf, "sum": 1000, "helmert": 1000, "poly": 95}


def check_contrast(label: str, contrast: str, n_levels: int) -> None:
    if n_levels > CONTRASTS[contrast]:
        raise ValueError(
            f"{label} has {n_levels:,} levels, and {contrast} contrasts are offered for up to "
            f"{CONTRASTS[contrast]:,}. Use treatment contrasts."
        )


@lru_cache(maxsize=8)
def contrast_matrix(contrast: str, n_levels: int) -> np.ndarray:
    """A row for each level."""
    if contrast == "sum":
        return np.vstack([np.eye(n_levels - 1), -np.ones(n_levels - 1)])
    if contrast == "helmert":
        return (np.diag(np.arange(n_levels)) - np.triu(np.ones((n_levels, n_levels)), 1))[:, 1:]
    points = np.arange(n_levels) - (n_levels - 1) / 2
    return np.transpose(lanczos(points, np.full(n_levels, n_levels**-0.5), n_levels)[2][1:])


def contrast_names(contrast: str, levels: Sequence[Level]) -> list[str]:
    if contrast == "poly":
        return [f".{'LQC'[power - 1]}" if power < 4 else f"^{power}" for power in range(1, len(levels))]
    return [f"S.{level}" for level in levels[:-1]] if contrast == "sum" else [f"H.{level}" for level in levels[1:]]
