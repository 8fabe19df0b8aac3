"""Whether an optimum exists and is unique, for problems whose generator does not know."""

import numpy as np
from scipy.optimize import linprog

BATCH = 700  # rows that join the linear program at a time


def separates(oracle, columns):
    """Whether some direction in these columns and the intercepts helps a row and harms none."""
    likelihood, margins = oracle.likelihood, oracle.likelihood.margins()
    allowed = oracle.flat(np.isin(np.arange(oracle.case.width), columns), True) & (oracle.l1 + oracle.ridge == 0)
    typical = _typical(oracle.X)
    sizes = (abs(oracle.X) / typical)[:, oracle.slopes(allowed)[0]].max(axis=1, initial=1)
    margins, scale = margins / sizes[:, None, None], oracle.flat(typical, 1)[allowed]
    box = np.column_stack([-1.0 * (oracle.lower == -np.inf), oracle.upper == np.inf])[allowed]
    gain, direction = oracle.total(margins.sum(axis=1))[allowed] / scale, np.zeros(len(allowed))
    rows, tight = np.arange(0, len(sizes), len(sizes) // BATCH + 1), {"primal_feasibility_tolerance": 1e-10}
    while True:
        demands = (margins[rows] @ oracle.jacobian(rows))[..., allowed].reshape(-1, len(scale)) / scale
        demands = demands[demands.any(axis=1)]
        best = linprog(-gain, -demands, np.zeros(len(demands)), bounds=box, options=tight)
        assert best.success, f"the oracle's linear program failed: {best.message}"
        direction[allowed] = best.x / scale
        z = likelihood.inputs(direction[: oracle.leads], oracle.X @ oracle.slopes(direction).T)
        reached = (margins @ z[..., None])[..., 0]
        worst = reached.min(axis=1)
        broken = np.setdiff1d(np.flatnonzero(worst < -1e-10), rows)
        if not len(broken):
            return reached.max() > 1e-6 and worst.min() > -1e-10
        rows = np.append(rows, broken[np.argsort(worst[broken])[:BATCH]])


def aliased(oracle):
    """The columns that must be dropped, and those that may be: for a few, rounding leaves room for doubt."""
    case, is_free = oracle.case, (oracle.l1 + oracle.ridge == 0) & (oracle.lower == -np.inf) & (oracle.upper == np.inf)
    columns = np.flatnonzero(oracle.slopes(is_free)[0])
    X = np.column_stack([np.ones(len(oracle.X)), oracle.X[:, columns]])
    levels = np.linalg.norm(case.X[oracle.used][:, columns], axis=0)
    doubt, must, may = 2e-7 if case.layout == "float32" else 1e-12, [], []
    X = np.linalg.qr(X, mode="r")
    basis = X[:, :1] / np.linalg.norm(X[:, 0])
    for j, column, level in zip(columns.tolist(), X.T[1:], levels, strict=True):
        for _ in range(2):
            column = column - basis @ (column @ basis)
        remainder = np.linalg.norm(column)
        may += [j] if remainder <= doubt * level else []
        if remainder <= 1e-14 * level:
            must.append(j)
        else:
            basis = np.column_stack([basis, column / remainder])
    return must, may


def _typical(X):
    return np.array([np.median(abs(column[column != 0])) if column.any() else 1 for column in X.T])
