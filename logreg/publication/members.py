"""The fits and the rows behind a model, whether it is plain, has groups or is pooled."""

from collections.abc import Sequence

from logreg.data.training import Training
from logreg.inference.fit import Fit
from logreg.inference.groups.fit import GroupedFit
from logreg.inference.pooling import PooledFit


def members(fit: Fit) -> Sequence[Fit]:
    """A pooled model's fits to each imputed data set; otherwise the fit itself."""
    return fit.fits if isinstance(fit, PooledFit) else [fit]


def has_rows(fit: Fit) -> bool:
    return all(each.training is not None for each in members(fit))


def training_of(fit: Fit, purpose: str) -> Training:
    return fit.own(purpose)[0] if isinstance(fit, GroupedFit) else fit.intact_training(purpose)
