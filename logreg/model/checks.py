"""`Model.check()`, and the summary's notes on checks that fail badly."""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from logreg.data.chunks.pieces import ChunkedRows
from logreg.inference.checks.collinearity import variance_inflation
from logreg.inference.checks.dispersion import overdispersion
from logreg.inference.checks.events import events_per_parameter
from logreg.inference.checks.finding import BAD, NOT_APPLICABLE, Evidence, Finding, NotApplicable
from logreg.inference.checks.hosmer_lemeshow import hosmer_lemeshow
from logreg.inference.checks.proportional_odds import proportional_odds
from logreg.inference.fit import Fit
from logreg.inference.pooling import PooledFit
from logreg.inference.sums import total_loss
from logreg.rows.base import Rows
from logreg.rows.block import Block
from logreg.rows.threads import add

# Each check, with the summary's words for its failure. They have no figures, since they may rest on a sample.
_CHECKS: dict[str, tuple[Callable[[Evidence], list[Finding]], str]] = {
    "Hosmer–Lemeshow": (hosmer_lemeshow, "the predicted probabilities miss the observed frequencies"),
    "overdispersion": (overdispersion, "the counts vary much more than binomial ones, so the errors are too small"),
    "events per parameter": (events_per_parameter, "there are fewer than 5 events for each slope"),
    "GVIF": (variance_inflation, "some terms are highly collinear ({})"),
    "proportional odds": (proportional_odds, "the effects of some terms differ between the cutpoints ({})"),
}
_SAMPLE, _SMALLEST_SAMPLE, _SAMPLE_NUMBERS = 10_000, 2000, 1_000_000
_MOST_NAMED = 5
_ALARM = "Checks that fail badly: "
_alarms: WeakKeyDictionary[Fit, list[str]] = WeakKeyDictionary()


def findings(fit: Fit) -> Iterator[tuple[str, Finding]]:
    """Each with the name of its check."""
    return _findings(_evidence(fit))


def alarms(fit: Fit) -> list[str]:
    """A note if some check fails badly, unless the fit's own notes have it. It works on a sample of many rows."""
    if any(note.startswith(_ALARM) for note in fit.notes):
        return []
    if fit not in _alarms:
        evidence = _quick_evidence(fit)
        failures = _failures(evidence)
        if failures and evidence.rows is not None and failures != (rest := _failures(Evidence(fit, None))):
            failures = failures if fit.has_intact_rows() else rest
        _alarms[fit] = [f"{_ALARM}{'; '.join(failures)}. model.check() has the details."] if failures else []
    return _alarms[fit]


def with_alarms(fit: Fit) -> Fit:
    """For a fit that is about to leave its rows behind, so that its summary stays the same."""
    return replace(fit, notes=fit.notes + found) if fit.training is not None and (found := alarms(fit)) else fit


def _findings(evidence: Evidence) -> Iterator[tuple[str, Finding]]:
    for name, (function, _) in _CHECKS.items():
        try:
            if not evidence.fit.converged:
                raise NotApplicable("The fit did not converge: leave out max_iter=.")
            yield from ((name, finding) for finding in function(evidence))
        except NotApplicable as reason:
            yield name, Finding(NOT_APPLICABLE, str(reason))


def _failures(evidence: Evidence) -> list[str]:
    terms: dict[str, list[str]] = {}
    for name, finding in _findings(evidence._replace(is_quick=True)):
        if finding.verdict == BAD:
            terms.setdefault(name, []).append(finding.term)
    return [
        _CHECKS[name][1].format(", ".join(names[:_MOST_NAMED] + ["..."] * (len(names) > _MOST_NAMED)))
        for name, names in terms.items()
    ]


def _evidence(fit: Fit) -> Evidence:
    if isinstance(fit, PooledFit):
        return Evidence(fit, None, "It needs the rows of one data set, so check each of the pooled model's .models.")
    if fit.training is None:
        return Evidence(fit, None, "It needs the rows of the fit, which a loaded or pickled model lacks.")
    if not fit.has_intact_rows():
        return Evidence(fit, None, "It needs the rows of the fit, but they have been changed since: fit again.")
    return Evidence(fit, fit.given_effects("check()").require_training("check()").rows)


def _quick_evidence(fit: Fit) -> Evidence:
    """With a sample of the rows, and with none if they are on a cluster, which may have been shut down."""
    if fit.training is None or fit.penalised or not fit.classes or _is_remote(fit.training.rows):
        return Evidence(fit, None)
    rows = fit.training.rows
    size = min(max(_SAMPLE_NUMBERS // len(fit.theta), _SMALLEST_SAMPLE), _SAMPLE)
    if fit.training.groups is not None:
        return _evidence(fit) if fit.trials is not None and rows.n_rows <= size else Evidence(fit, None)
    share = min(size / fit.n_obs, 1.0)
    if share < 1:
        blocks = rows.reduce(_sample, share, combine=operator.add)
        rows = blocks[0] if len(blocks) == 1 else _Sample(blocks, rows.n_columns)
    is_sound = rows.n_rows and math.isfinite(rows.reduce(total_loss, fit.family, fit.theta))
    return Evidence(fit, rows if is_sound else None, share=share)


def _is_remote(rows: Rows) -> bool:
    if not isinstance(rows, ChunkedRows):
        return False
    from logreg.data.chunks.local import Local

    return not isinstance(rows.blocks.site, Local)


def _sample(block: Block, share: float) -> list[Block]:
    """At random, since rows at even steps could all be the cases of matched pairs."""
    rng = np.random.default_rng(block.n_rows)
    chosen = np.sort(rng.choice(block.n_rows, round(share * block.n_rows), replace=False, shuffle=False))
    return [block.take(chosen)] if len(chosen) else []


class _Sample(Rows):
    def __init__(self, blocks: list[Block], n_columns: int) -> None:
        self.blocks, self.n_rows, self.n_columns = blocks, sum(block.n_rows for block in blocks), n_columns

    def reduce(self, function: Callable, *args: Any, combine: Callable[[Any, Any], Any] = add) -> Any:
        return reduce(combine, (function(block, *args) for block in self.blocks))
