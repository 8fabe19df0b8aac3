"""The number of events for each coefficient."""

import numpy as np

from logreg.inference.checks.finding import BAD, DOUBTFUL, OK, Evidence, Finding, NotApplicable
from logreg.inference.sums import weight_of
from logreg.inference.totals import totals
from logreg.rows.block import Block

_ENOUGH, _TOO_FEW = 10, 5


def events_per_parameter(evidence: Evidence) -> list[Finding]:
    fit = evidence.fit
    if not fit.classes:
        raise NotApplicable("The outcome is a number, so it has no events to count.")
    if not (slopes := int(np.count_nonzero(fit.places.split(fit.free)[1]))):
        raise NotApplicable("The model has no slopes.")
    counts = np.array(fit.class_counts)
    if fit.weighting == "sampling_weights":  # it is the people in the sample who carry the information
        rows = evidence.require_rows().map(_unweighted)
        counts = rows.reduce(totals, fit.family, len(counts)).class_counts / evidence.share
    if fit.family.outcome == "ordered":
        events = np.minimum(counts.cumsum(), counts.sum() - counts.cumsum()).max()
        where = "on the smaller side of the most even cutpoint"
    else:
        events, where = counts.min(), f"in the smallest class ({fit.classes[counts.argmin()]})"
    ratio = float(events / slopes)
    sentence = f"With {events:,.0f} {where} and {slopes:,} slope{'s' * (slopes > 1)}, there are "
    sentence += f"{np.floor(10 * ratio) / 10:,.1f} events for each"
    if ratio >= _ENOUGH:
        verdict, ending = OK, f", which meets the usual guide of {_ENOUGH}."
    elif fit.alpha or fit.firth:
        remedy = "the penalty" if fit.alpha else "Firth's method"
        verdict, ending = DOUBTFUL, f". That is few, though {remedy} limits the harm."
    elif ratio >= _TOO_FEW:
        verdict, ending = DOUBTFUL, f". Below {_ENOUGH}, estimates tend to be somewhat too large."
    else:
        verdict, ending = BAD, ". With so few, estimates tend to be too large: use fewer terms"
        ending += "." if fit.group_kind else " or a penalty."
    return [Finding(verdict, sentence + ending, statistic=ratio)]


def _unweighted(block: Block) -> Block:
    trials = 1.0 if block.trials is None else block.trials
    return Block(block.matrix, block.y, (weight_of(block) > 0) * trials, extra=block.extra)
