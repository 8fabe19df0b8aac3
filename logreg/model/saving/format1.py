"""The state of a `Model` in format 1, rewritten as format 2. An estimator's is the same in both."""

from typing import Any

import numpy as np

from logreg.model.saving.state import require_array
from logreg.rows.threads import one_blas_thread


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 did not record what an aliased column depends on. With no relations, every prediction stays."""
    new: dict[str, Any] = dict(state, root=None, blind=None, related=[], slack=np.empty(0))
    new |= {"likelihood": None, "edges": {}, "column_means": []}
    new |= {"df": None, "n_strata": None, "cluster_counts": [state["n_clusters"]] if state["n_clusters"] else []}
    new |= {"standardized": False, "cv": None}
    new["relations"] = np.empty((0, 1 + len(state["columns"])))
    if state["covariance"] is not None:
        size = int(np.count_nonzero(state["free"]))
        covariance = require_array(state, "covariance", (size, size))
        new["root"], new["blind"] = _roots(covariance, state["errors"] == "cluster")
    if state["coding"] is not None:
        from logreg.data.formula import migrate_coding

        new["coding"] = migrate_coding(state["coding"])
    return new


@np.errstate(all="raise", under="ignore")
def _roots(covariance: np.ndarray, clustered: bool) -> tuple[np.ndarray, np.ndarray]:
    scale = np.sqrt(np.maximum(covariance.diagonal(), np.finfo(float).tiny))[:, None]
    with one_blas_thread():
        values, vectors = np.linalg.eigh(covariance / scale / scale.T)
    blind = clustered & (values < 1e-15 * len(values))  # where too few clusters left it singular
    return (scale * vectors * np.sqrt(np.maximum(values, 0)))[:, ~blind], scale * vectors[:, blind]
