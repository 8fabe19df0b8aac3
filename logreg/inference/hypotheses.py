"""Joint tests of terms and linear restrictions, and the test of the whole model."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from logreg.inference.covariance import SINGULAR
from logreg.inference.estimability import warn
from logreg.inference.fit import Fit
from logreg.inference.nested import for_dropping, ratio_name
from logreg.inference.normal import chi_squared_p
from logreg.inference.profile import Profile
from logreg.inference.restrictions import coefficient_places, read_restriction, why_not_estimable
from logreg.rows.threads import repeatable

_MOST_SUMMARISED = 1000  # slopes in a summary's Wald test, whose cost grows with their cube
_REDUNDANT = 1e-10


def format_p(p: float) -> str:
    return "<1e-300" if p < 1e-300 else f"{p:.1e}" if p < 1e-4 else f"{p:.4f}"


class HypothesisTest(NamedTuple):
    statistic: float  # χ², or F if there is a `df_denominator`
    df: int
    p: float
    method: str
    df_denominator: float | None = None

    def __str__(self) -> str:
        name = f"Chi²({self.df})" if self.df_denominator is None else f"F({self.df}, {self.df_denominator:.6g})"
        p = f"p = {format_p(self.p)}".replace("= <", "< ")
        return f"{name} = {self.statistic:.3f}, {p} ({self.method})"


def wald_test(fit: Fit, hypotheses: Sequence[str | Sequence[str]]) -> HypothesisTest:
    """Without hypotheses, that all the slopes are 0."""
    if len(hypotheses) == 1 and isinstance(hypotheses[0], list | tuple) and hypotheses[0]:
        hypotheses = hypotheses[0]
    fit.require_covariance()
    columns, lines = [] if hypotheses else _slope_columns(fit), [np.empty((0, 1 + len(fit.theta)))]
    places = coefficient_places(fit)
    for text in hypotheses:
        if not isinstance(text, str):
            raise ValueError(f'give terms and restrictions as text, as in wald_test("race", "a = b"), not {text!r:.60}')
        if (own := _columns_of(fit, text)) is not None:
            columns += own
        else:
            lines.append(read_restriction(text, places, len(fit.theta)))
    test, reason = _wald(fit, np.unique(np.array(columns, np.intp)), np.vstack(lines))
    if reason:
        warn(f"The test is NaN: {reason}.")
    return test


def overall_test(fit: Fit, method: str | None = None, has_null: bool = True) -> HypothesisTest | None:
    """That all the slopes are 0: by the likelihood ratio where the null model is this one without them, or by Wald."""
    columns = np.array(_slope_columns(fit), np.intp)
    positions = fit.places.of_columns(columns)
    positions = positions[fit.free[positions]]
    if fit.covariance is None or not len(positions):
        return None
    gain = fit.loglik - fit.null_loglik
    has_null = has_null and fit.errors == "model" and not (fit.family.parameters or math.isnan(gain))
    if has_null and (not fit.firth or method == "profile"):
        statistic = Profile.of(fit, "The model's test").statistic(positions) if fit.firth else max(2 * gain, 0.0)
        return HypothesisTest(statistic, len(positions), chi_squared_p(statistic, len(positions)), ratio_name(fit))
    if len(positions) > _MOST_SUMMARISED:
        return None
    test, reason = _wald(fit, columns, np.empty((0, 1 + len(fit.theta))))
    return None if reason or math.isnan(test.p) else test


def _slope_columns(fit: Fit) -> list[int]:
    """Those of the main formula."""
    return np.flatnonzero(fit.predictors.owners == 0).tolist() if fit.predictors else list(range(len(fit.columns)))


def _columns_of(fit: Fit, text: str) -> list[int] | None:
    """Those of a term or else, for a variable, of all the terms that hold it."""
    if (coding := fit.coding) is None:
        return [fit.columns.index(text)] if text in fit.columns else None

    def parts(name: str) -> list[str]:
        return sorted("".join(name.split()).replace("`", "").split(":"))

    def without_c(indices: Iterable[int]) -> str:
        expressions = (coding.parts[index].expression for index in indices)
        return ":".join(each.source or each.label for each in expressions)

    terms, wanted = coding.terms, parts(text)
    chosen = [term for term in terms if term.name == text] or [term for term in terms if parts(term.name) == wanted][:1]
    # "race" must test the same in race * sex as in C(race) * sex.
    main = (pair for pair in zip(terms, coding.skips, strict=True) if not pair[0].parameter)
    chosen = chosen or [term for term, skips in main if parts(without_c(skips)) == wanted][:1]
    chosen = chosen or [term for term in terms if text.strip() in term.variables]
    return [j for term in chosen for j in term.columns] if chosen else None


def _wald(fit: Fit, columns: np.ndarray, lines: np.ndarray) -> tuple[HypothesisTest, str | None]:
    """That these columns have no effect and these restrictions hold; and the reason if there is no such test."""
    reason = why_not_estimable(fit, lines[:, 1:], np.abs(lines[:, 1:]))
    if fit.at_edge[fit.places.of_columns(columns)].any() or lines[:, 1:][:, fit.at_edge].any():
        reason = "a parameter in it is at the edge of its range"
    fit, positions = for_dropping(fit, columns)
    covariance, theta = fit.require_covariance(), fit.theta
    if len(lines) and not reason:
        lines = lines * np.append(True, fit.free)
        lines[:, 1 + positions] = 0  # as the terms' part of the hypothesis says
        lines = _independent(lines, np.linalg.norm(np.hstack([covariance.root, covariance.blind]), axis=1))
        units = np.zeros((len(positions), lines.shape[1]))
        units[np.arange(len(positions)), 1 + positions] = 1
        lines = np.vstack([units, lines])
        covariance, theta = covariance.along(lines[:, 1:]), np.einsum("lj,j", lines, np.append(1, theta))
        positions = np.arange(len(lines))
    if reason or not len(positions):
        reason = reason or "the model has no coefficient for it, or only aliased ones"
        return HypothesisTest(math.nan, len(positions), math.nan, "Wald"), reason
    statistic, df, df_denominator, p = covariance.test(theta, positions)
    test = HypothesisTest(statistic if df_denominator is None else statistic / df, df, p, "Wald", df_denominator)
    return test, SINGULAR if math.isnan(statistic) else None


def _independent(lines: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Without the restrictions that follow from the others. `errors` puts the coefficients on one scale."""
    from scipy.linalg import qr

    scaled = lines * np.append(1, errors)
    sizes = np.linalg.norm(scaled[:, 1:], axis=1, keepdims=True)
    scaled /= np.where(sizes > 0, sizes, 1)
    with repeatable(scaled):
        triangle, order = qr(scaled[:, 1:].T, mode="r", pivoting=True)
        rank = np.count_nonzero(np.abs(triangle.diagonal()) > _REDUNDANT)
        kept, others = order[:rank], order[rank:]
        shares = np.linalg.solve(triangle[:rank, :rank], triangle[:rank, rank:])
        gaps = np.abs(scaled[others, 0] - scaled[kept, 0] @ shares)
    if (gaps > 1e-8 * np.abs(scaled[:, 0]).max()).any():
        raise ValueError("the hypotheses contradict each other, so no coefficients could satisfy them all")
    return lines[np.sort(kept)]
