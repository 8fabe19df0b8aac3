"""Tests between nested models: `lr_test` and `drop1`."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from logreg.families import Family, builtin
from logreg.inference import sums
from logreg.inference.covariance import SINGULAR
from logreg.inference.fit import Fit
from logreg.inference.normal import chi_squared_p
from logreg.inference.profile import Profile, check_likelihood_ratio
from logreg.inference.tables import Table
from logreg.inference.whitening import inverse_root
from logreg.rows.block import Block


class Test(NamedTuple):
    statistic: float
    df: int
    p: float
    method: str


def ratio_name(fit: Fit) -> str:
    return "penalised likelihood ratio" if fit.firth else "likelihood ratio"


def for_dropping(fit: Fit, columns: np.ndarray) -> tuple[Fit, np.ndarray]:
    """The same fit, written so that setting some estimated entries of θ to 0 drops these columns; and those entries.

    A column that was aliased takes the place of a dropped one that it repeats, so the entries count the rank lost.
    """
    places, covariance = fit.places, fit.require_covariance()
    if fit.aliasing.broken_by_changing(columns) >= 0:
        sizes = np.linalg.norm(places.split(np.hstack([covariance.root, covariance.blind]))[1], axis=2).max(axis=0)
        aliasing = fit.aliasing.preferring(columns, np.where(sizes > 0, sizes, np.inf))
        if (aliasing.columns != fit.aliasing.columns).any():
            free, theta, root, blind = (a.copy() for a in (fit.free, fit.theta, covariance.root, covariance.blind))
            slopes = places.split(free)[1]
            slopes[:, fit.aliasing.columns] = slopes.any(axis=1, keepdims=True)
            if fit.predictors:
                slopes &= fit.predictors.owners == np.arange(len(slopes))[:, None]
            slopes[:, aliasing.columns] = False
            for values in (theta, root, blind):
                for own in map(places.of_channel, range(fit.family.predictors)):
                    values[own] -= np.einsum("mj,m...->j...", aliasing.relations, values[own[1 + aliasing.columns]])
                values[places.of_cutpoints()] -= values[0]  # the predictor beside cutpoints has no constant
                values[~free] = 0
            covariance = replace(covariance, root=root, blind=blind)
            fit = replace(fit, theta=theta, free=free, covariance=covariance, aliasing=aliasing)
    positions = places.of_columns(columns)
    return fit, positions[fit.free[positions]]


def droppable(fit: Fit) -> Iterator[tuple[str, np.ndarray]]:
    """Each term that no interaction contains, with its columns."""
    if fit.coding is None:
        yield from ((name, np.array([j])) for j, name in enumerate(fit.columns))
        return
    for term in fit.coding.terms:
        if not any(term.parts < other.parts and term.parameter == other.parameter for other in fit.coding.terms):
            yield term.name, np.array(term.columns, dtype=np.intp)


def drop1(fit: Fit) -> Table:
    fit.require_covariance()
    profile = Profile.of(fit, "drop1()") if fit.errors == "model" else None
    names, rows, notes, denominators = [], [], [], []
    for name, columns in droppable(fit):
        same, positions = for_dropping(fit, columns)
        statistic, denominator, p = np.nan, fit.distribution.df, np.nan
        if fit.at_edge[fit.places.of_columns(columns)].any():
            notes.append(f"{name} has no test: its parameter is at the edge of its range.")
        elif len(positions) == 0:
            relation = fit.aliasing.broken_by_changing(columns)
            why = f" In the data of the fit, {fit.aliasing.describe(relation, fit.columns)}." if relation >= 0 else ""
            notes.append(f"{name} has no test: it is aliased, so dropping it leaves the model as it is.{why}")
        elif profile is not None:
            statistic = (profile if same is fit else Profile(same, profile.rows)).statistic(positions)
            p = chi_squared_p(statistic, len(positions))
        else:
            statistic, _, denominator, p = same.require_covariance().test(same.theta, positions)
            notes += [f"{name} has no test: {SINGULAR}."] if np.isnan(statistic) else []
        names.append(name)
        denominators.append(denominator)
        rows.append((len(positions), statistic, p))
    values = dict(zip(("df", "chisq", "p"), np.reshape(rows, (-1, 3)).T, strict=True))
    if fit.distribution.df is not None:
        values |= {"F": values["chisq"] / values["df"].clip(1), "df_denominator": np.array(denominators, float)}
    return Table(names, None, values, method="Wald" if profile is None else ratio_name(fit), notes=notes)


def lr_test(larger: Fit, smaller: Fit) -> Test:
    check_likelihoods(larger, smaller)
    ours, theirs = same_rows(larger, smaller)
    df = added_parameters(larger, smaller)
    # For Firth's test both fits must carry the larger model's penalty, so the smaller is the larger less some columns.
    shared = set(smaller.columns if larger.firth else larger.columns)
    larger, dropped = for_dropping(larger, np.flatnonzero([name not in shared for name in larger.columns]))
    kept = larger.free | larger.at_edge
    kept[dropped] = False
    check_nested(larger, kept, smaller, ours, theirs, df)
    if not larger.firth:
        statistic = max(2 * (smaller.loss - larger.loss), 0.0)
    elif larger.intercept != smaller.intercept or np.any(_offset(ours) != _offset(theirs)):
        raise ValueError("Firth's test needs both models to have the same intercept and offset")
    else:
        statistic = Profile(larger, ours).statistic(dropped)
    return Test(statistic, df, chi_squared_p(statistic, df), ratio_name(larger))


def check_likelihoods(larger: Fit, smaller: Fit) -> None:
    for fit in (larger, smaller):
        check_likelihood_ratio(fit, "lr_test()")
    if _likelihood(larger) != _likelihood(smaller) or larger.firth != smaller.firth:
        raise ValueError("the models are not nested: they differ in family, link or firth=; compare their AIC")


def added_parameters(larger: Fit, smaller: Fit) -> int:
    if (df := larger.n_parameters - smaller.n_parameters) < 0:
        raise ValueError("the model passed has more parameters than this one: write larger.lr_test(smaller)")
    return df


def check_nested(larger: Fit, kept: np.ndarray, smaller: Fit, ours: Block, theirs: Block, df: int) -> None:
    """That the `kept` entries of the larger model's θ can give the smaller model, and that the two differ."""
    if not all(_contains(ours, theirs, *each) for each in _spans(larger, kept, smaller)):
        how = ", under the same name as Firth's test needs" if larger.firth else ""
        raise ValueError(f"the models are not nested: the smaller has a term that the larger lacks{how}")
    if df == 0:
        raise ValueError("the two models are the same model, so there is nothing to test")


def _likelihood(fit: Fit) -> Family:
    return fit.family.with_formulas() if fit.family.parameters else fit.family  # type: ignore[attr-defined]


def same_rows(larger: Fit, smaller: Fit) -> tuple[Block, Block]:
    one, other = (fit.intact_training("lr_test(), unlike drop1(),", in_memory=True) for fit in (larger, smaller))
    ours, theirs, used, other_used = one.block(), other.block(), one.marks(), other.marks()
    if ours.n_rows != theirs.n_rows or (len(used) == len(other_used) and (used != other_used).any()):
        raise ValueError(
            f"the models were fitted on different rows ({ours.n_rows:,} and {theirs.n_rows:,}), so their "
            "likelihoods cannot be compared. Fit the smaller on data[larger.rows], or use drop1()"
        )
    if not all(np.array_equal(of(ours), of(theirs)) for of in (attrgetter("outcomes"), sums.weight_of)):
        raise ValueError(
            "the models' rows differ in their outcomes or weights, so they cannot be compared. Fit both with the "
            "same weights, and with the rows and the classes in the same order"
        )
    return ours, theirs


def _offset(block: Block) -> np.ndarray:
    return np.zeros(block.n_rows) if block.offset is None else block.offset


def _spans(larger: Fit, kept: np.ndarray, smaller: Fit) -> Iterator[tuple[np.ndarray, np.ndarray, bool, bool]]:
    """For the linear predictor and each further parameter, the last four arguments of `_contains`.

    A random move of about a standard error in every direction almost surely stands for all of a model's columns.
    """
    root, rng = smaller.require_covariance().root, np.random.default_rng(0)
    move = np.einsum("jm,m", root, rng.uniform(1, 2, root.shape[1])) + smaller.at_edge * rng.uniform(1, 2, len(root))
    ours, theirs = larger.places.split(kept)[1], smaller.places.split(move)[1]
    first = -1 if larger.family.outcome == "nominal" else 0  # its first class is the baseline
    yield np.append(larger.has_constant, ours[first]), theirs[[first]], smaller.has_constant, True
    for c in range(1, 1 + len(larger.family.parameters)):
        columns, slopes = (lines[c] if c < len(lines) else np.zeros_like(lines[0]) for lines in (ours, theirs))
        yield np.append(kept[c], columns), slopes[None], smaller.free[c] or smaller.at_edge[c], False


def _contains(ours: Block, theirs: Block, kept: np.ndarray, slopes: np.ndarray, constant: bool, offset: bool) -> bool:
    """Whether least squares on our kept columns of (1, X) leaves nothing of their slopes, constant and offset."""
    ones, moved = np.ones(ours.n_rows), theirs.matrix.scores(np.zeros(1), slopes)[0]
    rest = np.array([moved, ones * constant, (_offset(theirs) - _offset(ours)) * offset])
    size = np.linalg.norm(rest, axis=1)
    allowed = 1e-12 * size + 1e-6 * (rest.std(axis=1) * np.sqrt(len(ones)) if kept[0] else size)

    family = builtin("binomial")  # stands for any one linear predictor
    root = inverse_root(ours, family, lambda _: lambda c, d, rows: ones[rows], kept)
    total = np.zeros((len(rest), len(kept)))
    for _ in range(2):  # the second round removes the first one's rounding error
        coefficients = np.column_stack([rest.sum(axis=1), ours.matrix.transpose_dot(rest)]) @ root @ root.T
        rest -= ours.matrix.scores(coefficients[:, 0], coefficients[:, 1:])
        total += np.abs(coefficients)
    if (np.linalg.norm(rest, axis=1) <= allowed).all():
        return True
    terms = ours.matrix.map(np.abs).scores(total[:, 0], total[:, 1:])  # large ones that cancel leave more rounding
    terms[0] += theirs.matrix.map(np.abs).scores(np.zeros(1), np.abs(slopes))[0]
    return bool((np.linalg.norm(rest, axis=1) <= allowed + 16 * sums.EPSILON * np.linalg.norm(terms, axis=1)).all())
