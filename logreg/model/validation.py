"""`Model.validate()`: the scores on the fit's own rows, less their optimism, by Efron and Harrell's bootstrap."""

from collections import Counter
from dataclasses import replace
from itertools import islice
from numbers import Integral

import numpy as np

from logreg.data.chunks.pieces import identity
from logreg.engine.penalties.penalty import Penalty
from logreg.errors import ConvergenceError, SeparationError, is_whole, warn_caller
from logreg.inference import sums
from logreg.inference.firth import solve_firth
from logreg.inference.fit import Fit
from logreg.inference.frames import ResultFrame
from logreg.inference.validation.cases import Cases
from logreg.inference.validation.own_rows import clusters_of, predicted
from logreg.inference.validation.resampling import samples
from logreg.inference.validation.scores import Means, Probabilities
from logreg.model.display import NOT_TYPESET, as_text, paragraphs, wrapped
from logreg.model.options import Options
from logreg.model.penalty_options import has_baseline, task_of
from logreg.model.tuning import tuned_penalty
from logreg.rows.block import Block

_TOLERANCE = 1e-3  # it leaves an error of about a thousandth of a standard error
_NOTABLE = 0.1  # a share of failed rounds


class ValidationTable(ResultFrame):
    """It shows the sentences in `attrs["notes"]` below it."""

    def __repr__(self) -> str:
        table = self.to_string(float_format="{:z.4f}".format).splitlines()
        return as_text([*table, "", *wrapped(self.attrs.get("notes", ()))])

    def _repr_html_(self) -> str:
        notes = "".join(paragraphs(self.attrs.get("notes", ())))
        return self.to_html(float_format="{:z.4f}".format, classes=NOT_TYPESET) + notes


class _NoEstimate(Exception):
    """A bootstrap sample has no fit. The arguments are what happened, and any columns that caused it."""


class _Refits:
    """The fit's own method, on its rows under other weights. Columns that were aliased are left out."""

    def __init__(self, fit: Fit, block: Block) -> None:
        training = fit.require_training("validate()")
        penalty = replace(training.penalty or Penalty(), scale=None, excluded=None)
        size = fit.n_obs if fit.weighting == "sampling_weights" else sums.total_weight(block)
        tolerance = None if fit.firth else min(_TOLERANCE, 0.5 / size**0.5)  # with more rows, samples differ less
        self.options, self.units = Options(alpha=fit.alpha, standardize=fit.standardized, tol=tolerance), None
        if fit.cv is not None:  # the copies of a row, were they in two folds, would give each other away
            self.options = replace(self.options, alpha="cv", folds=fit.cv.folds, rule=fit.cv.rule, tol=None)
            self.units = clusters_of(block, training.clustering)
            self.units = np.arange(block.n_rows) if self.units is None else self.units
        self.task = replace(task_of(training, self.options, has_baseline(fit.family, penalty)), rows=block)
        self.fit, self.block, self.penalty, self.theta = fit, block, penalty, fit.theta
        if fit.aliasing:
            kept = np.setdiff1d(np.arange(block.n_columns), fit.aliasing.columns)
            self.task, self.penalty = replace(self.task.on(kept), tol=self.task.tol), penalty.select(kept)
            self.theta = np.delete(fit.theta, fit.places.of_columns(fit.aliasing.columns))
            self.block = self.task.rows.reduce(identity)

    def estimate(self, sample: Cases) -> np.ndarray:
        block = Block(self.block.matrix, sample.y, sample.weight, self.block.offset, self.units, extra=self.block.extra)
        try:
            task = replace(self.task, rows=block)
        except ValueError:
            raise _NoEstimate("lacked a class", []) from None
        try:
            penalty = tuned_penalty(task, self.penalty, self.options)[0]
            solution = solve_firth(task) if self.fit.firth else task.solve(penalty, self.theta)
        except SeparationError as error:
            raise _NoEstimate("were separated", error.columns) from None
        except (ConvergenceError, ValueError) as error:
            raise _NoEstimate(f"could not be fitted ({str(error).split(':')[0].rstrip('.')})", []) from None
        if len(solution.aliased):
            raise _NoEstimate("left a coefficient undetermined", [(task.names or ())[j] for j in solution.aliased])
        return solution.theta

    def predictions(self, theta: np.ndarray, rough: bool = False) -> Probabilities | Means:
        family = self.fit.family
        values = predicted(self.block, family, theta)
        return Probabilities(values, rough) if family.classes else Means(values, family.has_mean)


def validate(fit: Fit, bootstrap: int = 200, seed: int | None = 0) -> ValidationTable:
    if not is_whole(bootstrap, 1):
        raise ValueError(f"bootstrap= is the number of rounds: a whole number, 1 or more, not {bootstrap!r}")
    if not (seed is None or (isinstance(seed, Integral) and seed >= 0)):
        raise ValueError(f"seed= must be a whole number, 0 or more, not {seed!r}")
    if fit.group_kind:
        raise ValueError(
            "validate() is not offered for a model with groups, since a group that a sample lacks has no effect to "
            "predict with. Hold out some rows or groups, and score them with logreg.evaluate(model, data)"
        )
    if not fit.converged:
        raise ValueError("validate() needs a fit that converged: leave out max_iter=")
    block = fit.intact_training("validate()", in_memory=True).block()
    refits, whole = _Refits(fit, block), Cases(block.y, sums.weight_of(block))
    drawn, unit = samples(fit, block, np.random.default_rng(seed))
    gaps, causes, columns = [], Counter[str](), Counter[str]()
    for sample in islice(drawn, bootstrap):
        try:
            round_ = refits.predictions(refits.estimate(sample), rough=True)
        except _NoEstimate as failure:
            causes[failure.args[0]] += 1
            columns.update(failure.args[1])
            if causes.total() > bootstrap / 2:
                raise ValueError(f"validate() has too few rounds to go on. {_failed(fit, causes, columns)}") from None
        else:
            gaps.append([round_.scores(sample), round_.scores(whole)])
    notes = [f"The optimism is the mean of {len(gaps):,} bootstrap rounds, which resample {unit}; se is its error."]
    if causes:
        notes.append(
            f"{_failed(fit, causes, columns)} Those rounds are left out. They overfit most, so the corrected scores "
            "are still somewhat too good."
        )
        if causes.total() > _NOTABLE * bootstrap:
            warn_caller(notes[-1])
    own = refits.predictions(refits.theta)
    return _table(own.names(fit.classes), np.array(own.scores(whole)), -np.diff(gaps, axis=1)[:, 0], notes)


def _failed(fit: Fit, causes: Counter[str], columns: Counter[str]) -> str:
    counts = " and ".join(f"{count:,} {cause}" for cause, count in causes.most_common())
    named = f", most often through {', '.join(name for name, _ in columns.most_common(3))}" if columns else ""
    remedy = "firth=True or alpha=" if fit.family.outcome == "binary" and not fit.firth else "alpha="
    advice = f"Pool rare levels or classes{'' if fit.alpha else f', or fit with {remedy}'}."
    return f"Of the bootstrap samples, {counts}{named}. {advice}"


def _table(names: list[str], apparent: np.ndarray, gaps: np.ndarray, notes: list[str]) -> ValidationTable:
    """A score may be undefined in some rounds, as a slope is when a lasso keeps no column."""
    is_known = np.isfinite(gaps)
    rounds = is_known.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        optimism = np.where(is_known, gaps, 0).sum(axis=0) / rounds
        error = np.sqrt(np.square(np.where(is_known, gaps - optimism, 0)).sum(axis=0) / (rounds - 1) / rounds)
    columns = {"apparent": apparent, "optimism": optimism, "corrected": apparent - optimism}
    table = ValidationTable({**columns, "se": error, "rounds": rounds}, names)
    table.attrs["notes"] = notes
    return table
