"""Tests between nested models: `lr_test` and `drop1`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from logreg.inference import sums
from logreg.inference.normal import chi_squared_p
from logreg.inference.profile import Profile, check_likelihood_ratio
from logreg.inference.tables import Table
from logreg.rows.block import Block

if TYPE_CHECKING:
    from logreg.model.model import Model


class Test(NamedTuple):
    statistic: float
    df: int
    p: float
    method: str


def _ratio_name(model: "Model") -> str:
    return "penalised likelihood ratio" if model.state.firth else "likelihood ratio"


def lr_test(larger: "Model", smaller: "Model") -> Test:
    if not isinstance(smaller, type(larger)):
        raise ValueError(f"lr_test takes a model from logreg.fit, not {type(smaller).__name__}")
    for model in (larger, smaller):
        check_likelihood_ratio(model, "lr_test()")
    _check_same_likelihood(larger, smaller)
    ours, theirs = _same_rows(larger, smaller)
    df = larger.n_parameters - smaller.n_parameters
    if df < 0:
        raise ValueError("the model passed has more parameters than this one: write larger.lr_test(smaller)")
    kept = _estimated_columns(larger)
    if larger.state.firth:
        kept = kept[np.isin(np.array(larger.state.columns)[kept], smaller.state.columns)]
    if not _spans(larger, ours, kept, _what_it_can_add(smaller, theirs, ours)):
        how = ", under the same name as Firth's test needs" if larger.state.firth else ""
        raise ValueError(f"the models are not nested: the smaller has a term that the larger lacks{how}")
    if df == 0:
        raise ValueError("the two models are the same model, so there is nothing to test")
    if larger.state.firth:  # both fits must carry the larger model's penalty
        if larger.state.intercept != smaller.state.intercept or np.any(_offset(ours) != _offset(theirs)):
            raise ValueError("Firth's test needs both models to have the same intercept and offset")
        dropped = np.setdiff1d(_estimated_columns(larger), kept)
        statistic = Profile(larger, "lr_test()").statistic(larger.layout.of_columns(dropped))
    else:
        statistic = max(2 * (smaller.state.loss - larger.state.loss), 0.0)
    return Test(statistic, df, chi_squared_p(statistic, df), _ratio_name(larger))


def _check_same_likelihood(larger: "Model", smaller: "Model") -> None:
    if larger.family != smaller.family or larger.state.firth != smaller.state.firth:
        raise ValueError("the models are not nested: they differ in family, link or firth=; compare their AIC")


def _same_rows(larger: "Model", smaller: "Model") -> tuple[Block, Block]:
    one, other = (model.data_in_memory("lr_test(), unlike drop1(),") for model in (larger, smaller))
    ours, theirs, used, other_used = one.block(), other.block(), one.marks(), other.marks()
    if ours.n_rows != theirs.n_rows or (len(used) == len(other_used) and (used != other_used).any()):
        raise ValueError(
            f"the models were fitted on different rows ({ours.n_rows:,} and {theirs.n_rows:,}), so their "
            "likelihoods cannot be compared. Fit the smaller on data[larger.rows], or use drop1()"
        )
    if not np.array_equal(ours.y, theirs.y) or not np.array_equal(sums.weight_of(ours), sums.weight_of(theirs)):
        raise ValueError(
            "the models' rows differ in their outcomes or weights, so they cannot be compared. Fit both with the "
            "same weights, and with the rows and the classes in the same order"
        )
    return ours, theirs


def _estimated_columns(model: "Model") -> np.ndarray:
    return np.flatnonzero(model.layout.split(model.state.free)[1].any(axis=0))


def _offset(block: Block) -> np.ndarray:
    return np.zeros(block.n_rows) if block.offset is None else block.offset


def _what_it_can_add(smaller: "Model", theirs: Block, ours: Block) -> list[np.ndarray]:
    """Vectors that the larger model's columns span if, and almost surely only if, it contains the smaller."""
    theta = smaller.errors_at(np.arange(smaller.layout.size))  # a scale on which every column counts
    theta = np.nan_to_num(theta) * np.random.default_rng(0).uniform(1, 2, len(theta))
    slopes = smaller.layout.split(theta)[1]
    vectors = [theirs.matrix.scores(np.zeros(1), slopes[-1:])[0]]
    if smaller.has_constant:
        vectors.append(np.ones(ours.n_rows))
    return [*vectors, _offset(theirs) - _offset(ours)]


def _spans(model: "Model", block: Block, columns: np.ndarray, vectors: list[np.ndarray]) -> bool:
    """Whether least squares on these columns of the model leaves nothing of the vectors."""
    matrix = block.matrix if len(columns) == block.n_columns else block.matrix.select(columns)
    rest, ones = np.array(vectors), np.ones(block.n_rows)
    first = 0 if model.has_constant else 1
    centre = sums.centre_of(block.with_matrix(matrix), model.family) * (1 - first)
    gram = matrix.gram(ones, centre)[first:, first:]
    size = np.linalg.norm(rest, axis=1)
    allowed = 1e-12 * size + 1e-6 * (size if first else rest.std(axis=1) * np.sqrt(len(ones)))
    for _ in range(2):  # the second round removes the first one's rounding error
        total = rest.sum(axis=1, keepdims=True)
        fitted = np.hstack([total, matrix.transpose_dot(rest) - total * centre])
        fitted[:, first:], fitted[:, :first] = np.linalg.solve(gram, fitted[:, first:].T).T, 0
        rest -= matrix.scores(fitted[:, 0] - fitted[:, 1:] @ centre, fitted[:, 1:])
    return bool(np.all(np.linalg.norm(rest, axis=1) <= allowed))


def _droppable(model: "Model") -> Iterator[tuple[str, np.ndarray]]:
    """Each term that no interaction contains, with its columns."""
    if model.coding is None:
        yield from ((name, np.array([j])) for j, name in enumerate(model.state.columns))
        return
    for term in model.coding.terms:
        if not any(term.parts < other.parts for other in model.coding.terms):
            yield term.name, np.array(term.columns, dtype=np.intp)


def drop1(model: "Model") -> Table:
    covariance, state = model.free_covariance(), model.state
    profile = Profile(model, "drop1()") if state.errors == "model" else None
    names, rows = [], []
    for name, columns in _droppable(model):
        positions = model.layout.of_columns(columns)
        positions = positions[state.free[positions]]
        if len(positions) == 0:
            statistic = np.nan
        elif profile is not None:
            statistic = profile.statistic(positions)
        elif state.n_clusters is not None and len(positions) >= state.n_clusters:
            raise ValueError(f"{state.n_clusters} clusters are too few to test the {len(positions)} slopes of {name}")
        else:
            among_free = np.cumsum(state.free)[positions] - 1
            estimate = state.theta[positions]
            statistic = estimate @ np.linalg.solve(covariance[np.ix_(among_free, among_free)], estimate)
        names.append(name)
        rows.append((len(positions), statistic, chi_squared_p(statistic, len(positions))))
    columns_of_table = dict(zip(("df", "chisq", "p"), np.reshape(rows, (-1, 3)).T, strict=True))
    return Table(names, None, columns_of_table, method="Wald" if profile is None else _ratio_name(model))
