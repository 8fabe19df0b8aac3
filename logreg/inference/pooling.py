"""One fit that stands for the fits to several imputed data sets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import NoReturn

import numpy as np

from logreg.data.new_rows import Reader
from logreg.inference.comparable import check_comparable
from logreg.inference.fit import Fit, fields_of
from logreg.inference.rubin import PooledCovariance

_NOT_POOLED = ("loss", "loglik", "deviance", "null_loglik", "null_deviance")


@dataclass(frozen=True, kw_only=True, eq=False)
class PooledFit(Fit):
    """θ and the counts are means over `fits`. It has no likelihood, and no rows of its own."""

    fits: tuple[Fit, ...] = field(repr=False)

    @property
    def has_groups(self) -> bool:
        return self.fits[0].group_kind is not None

    def require_no_groups(self, purpose: str) -> None:
        if self.has_groups:
            raise ValueError(f"{purpose} needs the groups' effects, which are not pooled: use each of model.models")

    @cached_property
    def reader(self) -> Reader:
        self.require_no_groups("a prediction")
        return self.fits[0].reader

    @property
    def variables(self) -> list[str]:
        return self.fits[0].variables

    @property
    def errors_label(self) -> str:
        return f"Rubin's rules; in each data set {self.fits[0].errors_label.partition(', t tests')[0]}"

    def without_rows(self) -> "PooledFit":
        return replace(self, fits=tuple(fit.without_rows() for fit in self.fits))

    def require_training(self, purpose: str) -> NoReturn:
        raise ValueError(f"{purpose} needs the rows of one data set, so use it on each of a pooled model's .models")


def pool_fits(fits: Sequence[Fit], df: float | None = None) -> PooledFit:
    """`df` is what complete data would have: by default a survey design's, or the rows less the parameters."""
    if len(fits) < 2:
        raise ValueError(f"Rubin's rules need fits to two or more imputed data sets, not {len(fits)}")
    if any(isinstance(fit, PooledFit) for fit in fits):
        raise ValueError("a pooled model cannot be pooled again: pass the fits to each data set, which are its .models")
    check_comparable(fits)
    if df is None:
        df = min(map(_complete_df, fits))
    elif isinstance(df, bool) or not (isinstance(df, Real) and df >= 0):
        raise ValueError(f"df must be a number of degrees of freedom, or math.inf for a large sample, not {df!r}")
    thetas, parts = np.array([fit.theta for fit in fits]), [fit.require_covariance() for fit in fits]
    own = fields_of(Fit, fits[0])
    own |= dict.fromkeys(_NOT_POOLED, math.nan)
    for name in ("total_weight", "class_counts", "column_means"):
        own[name] = np.mean([getattr(fit, name) for fit in fits], axis=0).tolist()
    sizes = sorted(fit.n_obs for fit in fits)
    notes = [note for note in fits[0].notes if all(note in fit.notes for fit in fits)]
    notes += [f"The data sets have {sizes[0]:,} to {sizes[-1]:,} rows in use."] * (sizes[0] < sizes[-1])
    if n_others := sum(fit.notes != fits[0].notes for fit in fits):
        notes.append(f"{n_others:,} of the fits differ from the first in their notes: see the summaries of .models.")
    if (thetas == thetas[0]).all():
        notes.append("All the fits have the same estimates, so no imputed value reached the model.")
    own |= {"theta": thetas.mean(axis=0), "n_obs": round(sum(sizes) / len(sizes)), "notes": notes, "training": None}
    own |= {"covariance": PooledCovariance.of(thetas, parts, None if math.isinf(df) else float(df)), "errors": "pooled"}
    return PooledFit(**own, fits=tuple(fits))


def _complete_df(fit: Fit) -> float:
    if (df := fit.require_covariance().df) is not None:
        return df
    return max((fit.n_obs if fit.weighting == "sampling_weights" else fit.total_weight) - fit.n_parameters, 1)
