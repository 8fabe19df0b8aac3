"""Robust, clustered and survey covariances: the scores' own spread, between two inverse Hessians."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from logreg.inference.covariance import NEGLIGIBLE, Covariance
from logreg.inference.scores import Scores
from logreg.rows.threads import repeatable

_REPAIRED = (
    "The clustered covariance was not positive semi-definite, as happens with few clusters in one of the ways or "
    "with a coefficient for each. Its negative eigenvalues were set to zero, which can only enlarge standard errors."
)


class Meat(NamedTuple):
    """The variance of the total score, along the columns of the inverse Hessian's root."""

    matrix: np.ndarray
    clusters: tuple[int, ...] = ()  # those with rows in the fit, in each way
    n_strata: int | None = None
    design_df: int | None = None
    usual: float = 1.0  # its size beside the Hessian's


def require_two_clusters(count: int) -> None:
    if count < 2:
        raise ValueError("the rows used are all in one cluster; clustered errors need at least two clusters")


def meat_of(scores: Scores) -> Meat:
    clustering = scores.clustering
    if clustering.has_strata:
        meat = _stratified(scores)
    elif clustering.drawn is not None and clustering.n_ways < 2:
        matrix, n_units = scores.of_clusters((0,)) if clustering.n_ways else (scores.of_rows(), scores.n_rows())
        drawn = clustering.drawn[0]
        meat = Meat(matrix * (drawn / max(drawn - 1, 1)), (n_units,) * clustering.n_ways, design_df=n_units - 1)
    elif clustering.n_ways:
        meat = clustered(scores.of_clusters, clustering.n_ways)
        meat = meat if clustering.drawn is None else meat._replace(design_df=min(meat.clusters) - 1)
    else:
        meat = Meat(scores.of_rows())
    require_two_clusters(min(meat.clusters, default=2))
    return meat._replace(usual=scores.usual_size())


def clustered(products: Callable[[tuple[int, ...]], tuple[np.ndarray, int]], n_ways: int) -> Meat:
    """By inclusion and exclusion, two rows count once if they share a cluster in any way.

    `products` gives Σ S Sᵀ over the combinations of clusters in some ways, and the number of those.
    """
    total: Any = 0.0
    counts = []
    for size in range(1, n_ways + 1):
        for ways in combinations(range(n_ways), size):
            matrix, count = products(ways)
            total = total + matrix * ((-1) ** (size + 1) * count / max(count - 1, 1))
            counts.append(count)
    return Meat(total, tuple(counts[:n_ways]))


def _stratified(scores: Scores) -> Meat:
    """Σ n/(n − 1) (Σ S Sᵀ − T Tᵀ/n) over the strata, each with n units and the total score T.

    A unit that has no row in the fit has S = 0, and still counts in n.
    """
    clustering, drawn = scores.clustering, scores.clustering.drawn
    assert drawn is not None
    is_lonely = drawn < 2
    factors = np.where(is_lonely, clustering.lonely == "adjust", drawn / np.maximum(drawn - 1, 1))
    if clustering.n_ways:
        within, n_units = scores.of_clusters((0, 1), factors)
    else:
        within, n_units = scores.of_rows(factors), scores.n_rows()
    between, n_strata = scores.of_clusters((0,), np.where(is_lonely, 0, factors / drawn))
    scale = 1 / (1 - is_lonely.mean()) if clustering.lonely == "average" else 1.0
    return Meat((within - between) * scale, (n_units,) * clustering.n_ways, n_strata, n_units - n_strata)


def sandwich(meat: Meat, root: np.ndarray, n_columns: int = 0) -> dict[str, Any]:
    """The fields of a `Fit` on its errors. As in svyglm, each of `n_columns` but one costs a degree of freedom."""
    notes = []
    with repeatable(root):
        values, vectors = np.linalg.eigh(meat.matrix)
        if len(meat.clusters) > 1 and values.min(initial=0) < -NEGLIGIBLE * meat.usual:
            values, vectors = np.linalg.eigh(_positive_part(meat.matrix, root))
            notes.append(_REPAIRED)
        seen = values > NEGLIGIBLE * meat.usual
        if len(meat.clusters) == 1:  # their scores add up to 0, though only as nearly as the fit converged
            seen[: 1 - meat.clusters[0]] = False
        parts = root @ (vectors[:, seen] * np.sqrt(values[seen])), root @ vectors[:, ~seen] * np.sqrt(meat.usual)
    df = None if meat.design_df is None else max(meat.design_df + 1 - n_columns, 0)
    counts = {"n_clusters": min(meat.clusters, default=None), "cluster_counts": list(meat.clusters)}
    return {"covariance": Covariance(*parts, df), **counts, "n_strata": meat.n_strata, "notes": notes}


def _positive_part(matrix: np.ndarray, root: np.ndarray) -> np.ndarray:
    """The meat that gives root · matrix · rootᵀ with its negative eigenvalues at 0 (Cameron, Gelbach and Miller).

    Along the root's own axes the covariance falls in size from the top left corner. The QR algorithm then keeps the
    digits of its small eigenvalues, which columns in very different units would otherwise lose.
    """
    from scipy.linalg import eigh

    _, sizes, axes = np.linalg.svd(root[np.argsort(-np.abs(root).max(axis=1))], full_matrices=False)
    values, vectors = eigh(sizes[:, None] * (axes @ matrix @ axes.T) * sizes, driver="ev")
    lacking = axes.T @ (vectors * np.sqrt(np.maximum(-values, 0)) / sizes[:, None])
    return matrix + lacking @ lacking.T
