"""The textbook's functions of (theta, X, y). The template has the checks and the ranges; the maths is filled in."""

from sympy import Expr, symbols

from .. import pipeline
from ..emit.printer import assignments, code
from ..stages.statement import Statement

# Numba settles the dimensions while it compiles, so each function must test them before it uses the scores.
SCORES = """    if X.ndim != 2 or theta.ndim != 1 or y.ndim != 1:
        raise ValueError("X must have two dimensions, and theta and y one each")
    z = _scores(theta, X, y)"""

TEXTBOOK = '''@numba.vectorize
def _sigmoid(z: float) -> float:
    zi = np.float64(z)
{sigmoid}
    return h


@jit()
def sigmoid(z: float | np.ndarray) -> float | np.ndarray:
    """g(z), of a number or of each entry of an array."""
    return _sigmoid(z)


@jit()
def _scores(theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    if len(theta) != X.shape[1]:
        raise ValueError("theta needs one entry for each column of X, which holds its own column of ones")
    if len(y) != len(X):
        raise ValueError("y needs one entry for each row of X")
    z = np.zeros(len(X))
    for i in range(len(X)):
        for j in range(len(theta)):
            x_ij, theta_j = np.float64(X[i, j]), theta[j]
            z[i] += {score}
    return z


@jit()
def log_likelihood(theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    """ℓ(θ) = Σ y log h + (1 - y) log(1 - h)."""
{scores}
    for i in range(len(z)):
        zi, yi = z[i], np.float64(y[i])
{value}
    value = z.sum()
    return {total}


@jit()
def gradient(theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """∇ℓ(θ) = Xᵀ(y - h)."""
{scores}
    for i in range(len(z)):
        zi, yi = z[i], np.float64(y[i])
{slope}
    total = np.zeros(len(theta))
    for i in range(len(z)):
        for j in range(len(theta)):
            slope, x_ij = z[i], X[i, j]
            total[j] += {by_j}
    return total


@jit()
def hessian(theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """∇²ℓ(θ) = -Xᵀ diag(h(1 - h)) X."""
{scores}
    for i in range(len(z)):
        zi = z[i]
{curve}
    total = np.zeros((len(theta), len(theta)))
    for i in range(len(z)):
        for j in range(len(theta)):
            curve, x_ij = z[i], X[i, j]
            for k in range(j + 1):
                x_ik = X[i, k]
                total[j, k] += {by_j_and_k}
    for j in range(len(theta)):
        for k in range(j):
            total[k, j] = total[j, k]
    return total
'''


def _chain_rule() -> dict[str, Expr]:
    """A row's terms in ℓ and its derivatives, from the Taylor polynomial of its loss in the score."""
    value, slope, curve, x_ij, x_ik, theta_j, theta_k = symbols("value slope curve x_ij x_ik theta_j theta_k")
    score = x_ij * theta_j
    change = score + x_ik * theta_k
    row = -(value + slope * change + curve * change**2 / 2)
    terms = {"total": row, "by_j": row.diff(theta_j), "by_j_and_k": row.diff(theta_j, theta_k)}
    return {"score": score} | {name: term.subs({theta_j: 0, theta_k: 0}) for name, term in terms.items()}


def functions(statement: Statement) -> str:
    steps, results = pipeline.forms(statement, "loss")
    names = ("value", "slope", "curve")
    parts = {name: assignments(steps, {"z[i]": result}, 2) for name, result in zip(names, results, strict=True)}
    parts |= {name: code(term) for name, term in _chain_rule().items()}
    steps, results = pipeline.forms(statement, "mean")
    return TEXTBOOK.format(sigmoid=assignments(steps, {"h": results[0]}, 1), scores=SCORES, **parts)
