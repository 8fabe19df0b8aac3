"""Whether counts of successes vary more than binomial ones do."""

import numpy as np

from logreg.families import Family
from logreg.inference import sums
from logreg.inference.checks.extension import DesignEffect
from logreg.inference.checks.finding import (
    BAD,
    CERTAIN,
    DOUBTFUL,
    OK,
    SIGNIFICANT,
    Evidence,
    Finding,
    NotApplicable,
    refuse_penalised,
)
from logreg.inference.validation.own_rows import predicted
from logreg.rows.block import Block

_SLIGHT, _LARGE = 1.1, 2.0
_SPARSE = 1.5  # the statistic's variance over that of χ², beyond which χ² is no guide


def overdispersion(evidence: Evidence) -> list[Finding]:
    fit = evidence.fit
    if fit.trials is None:
        raise NotApplicable("It is for counts of successes out of several trials.")
    if fit.group_kind == "conditional":
        raise NotApplicable("The sets' totals are held fixed, so the counts are not binomial.")
    refuse_penalised(fit, "leaves the degrees of freedom unknown")
    totals = evidence.require_rows().reduce(_pearson, fit.family, fit.theta)
    statistic, n_rows, variance, several = totals * evidence.scale
    if not several:
        raise NotApplicable("Every row has one trial, and one trial cannot vary more than a binomial does.")
    if (df := round(n_rows - fit.n_parameters * evidence.share)) < 1:
        raise NotApplicable("The model has a parameter for each row, so no variation is left to measure.")
    ratio, is_sparse = statistic / df, variance > _SPARSE * 2 * n_rows
    sentence = f"The counts vary {ratio:,.2f} times as much as binomial ones"
    if fit.errors != "model":
        return [Finding(OK, f"{sentence}. The standard errors do not assume otherwise.", "", ratio, df)]
    p = DesignEffect(evenness=2 * n_rows / variance if is_sparse else 1.0).p(statistic, df)
    verdict = BAD if p < CERTAIN and ratio > _LARGE else DOUBTFUL if p < SIGNIFICANT and ratio > _SLIGHT else OK
    if verdict != OK:
        remedy = "Add a random effect for each row" if fit.group_kind == "mixed" else "Use robust=True"
        sentence += f", so the standard errors should be about {ratio**0.5:,.2f} times as large. {remedy}."
    else:
        sentence += ", which is no sign of overdispersion." if p >= SIGNIFICANT else ", which is too slight to matter."
    sentence += " The p-value allows for the small expected counts." * bool(is_sparse)
    sentence += " The groups' effects take up some of any excess." * (fit.group_kind == "mixed")
    return [Finding(verdict, sentence, "", ratio, df, p)]


def _pearson(block: Block, family: Family, theta: np.ndarray) -> np.ndarray:
    """Pearson's statistic, the rows, the statistic's variance if the model holds, and the rows of several trials."""
    assert block.trials is not None
    (q, p), trials, y = predicted(block, family, theta).T, np.maximum(block.trials, 1), block.y
    spread, copies = np.maximum(p * q, sums.EPSILON), sums.copies_of(block)
    # A row that hardly ever misses has a huge variance, which says nothing of how the statistic usually falls.
    variance = 2 + (1 - 6 * spread) / np.maximum(trials * spread, 0.01)
    terms = trials * (y * q - (1 - y) * p) ** 2 / spread, np.ones(len(y)), variance, trials > 1
    return np.array([sums.weighted_sum(np.where(copies > 0, each, 0.0), copies) for each in terms])
