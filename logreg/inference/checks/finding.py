"""What a check works from, what it finds, and how a test's result becomes a verdict."""

import math
from typing import NamedTuple

from logreg.inference.fit import Fit
from logreg.rows.base import Rows

OK, DOUBTFUL, BAD, NOT_APPLICABLE = "ok", "doubtful", "bad", "not applicable"
SIGNIFICANT, CERTAIN = 0.05, 1e-4

# A χ² statistic's excess for each event. For predicted risks it is about the square of their relative error.
_SLIGHT, _LARGE = 0.002, 0.02
MOST_FOR_QUICK = 200  # entries of θ


class NotApplicable(Exception):
    """A check cannot be made. The message says why, as a sentence."""


class Finding(NamedTuple):
    verdict: str
    sentence: str
    term: str = ""
    statistic: float = math.nan
    df: float = math.nan
    p: float = math.nan


class Evidence(NamedTuple):
    fit: Fit
    rows: Rows | None  # with any groups' effects in their offset
    no_rows: str = ""  # why there are none
    share: float = 1.0  # of the fit's rows, if these are a sample
    is_quick: bool = False  # whether to do without refits and large matrices

    def require_rows(self) -> Rows:
        if self.rows is None:
            raise NotApplicable(self.no_rows)
        return self.rows

    @property
    def scale(self) -> float:
        """The factor that gives sampling weights a mean of 1."""
        return self.fit.n_obs / self.fit.total_weight if self.fit.weighting == "sampling_weights" else 1.0

    def verdict(self, p: float, excess: float) -> str:
        """With enough rows every test rejects, so the statistic's excess over its expectation must be sizeable too."""
        counts = self.fit.class_counts
        size = excess / ((sum(counts) - max(counts)) * self.scale * self.share)
        return BAD if p < CERTAIN and size > _LARGE else DOUBTFUL if p < SIGNIFICANT and size > _SLIGHT else OK


def aliased(term: str) -> Finding:
    return Finding(NOT_APPLICABLE, f"{term} is aliased, so it has no estimate.", term)


def refuse_penalised(fit: Fit, why: str) -> None:
    if fit.penalised:
        raise NotApplicable(f"{'The penalty' if fit.alpha else 'A bound'} {why}.")
