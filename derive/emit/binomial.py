"""The kernels of a family with one linear predictor, and the textbook's functions of (theta, X, y)."""

from sympy import Symbol

from ..facts import quantile
from ..link import Curve, Link
from ..models import binomial
from ..steps import Steps
from . import facts
from .printer import assignments, kernel, module, row_loop

Z, Y = Symbol("zi", real=True), Symbol("yi", real=True)
INPUTS = {Z: "z[i]", Y: "y[i]"}
LOSS = "Minus the log-likelihood of each row, and its two derivatives."
MEAN = "The mean of the outcome, and its two derivatives."
INFORMATION = "Fisher's weight W, and the two derivatives of log W."
PROBABILITIES = "The probability of each class, a line of `slope` each."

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
            z[i] += np.float64(X[i, j]) * theta[j]
    return z


@jit()
def log_likelihood(theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    """ℓ(θ) = Σ y log h + (1 - y) log(1 - h)."""
{scores}
    for i in range(len(z)):
        zi, yi = z[i], np.float64(y[i])
{value}
    return -z.sum()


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
            total[j] -= z[i] * X[i, j]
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
            weighted = z[i] * X[i, j]
            for k in range(j + 1):
                total[j, k] -= weighted * X[i, k]
    for j in range(len(theta)):
        for k in range(j):
            total[k, j] = total[j, k]
    return total
'''


def curve_kernel(name: str, summary: str, steps: Steps, curve: Curve) -> str:
    results = {f"{target}[i]": result for target, result in curve._asdict().items()}
    return kernel(name, summary, row_loop(steps, INPUTS, results))


def _textbook_functions(steps: Steps, forms: binomial.Binomial) -> str:
    losses = {name: assignments(steps, {"z[i]": result}, 2) for name, result in forms.loss._asdict().items()}
    sigmoid = assignments(steps, {"h": forms.mean.value}, 1)
    return TEXTBOOK.format(sigmoid=sigmoid, scores=SCORES, **losses)


def source(link: Link) -> str:
    steps, forms = binomial.stable(link, Z, Y)
    classes = dict(zip(("slope[i]", "slope[stride + i]"), forms.probabilities, strict=True))
    functions = [
        facts.declarations(binomial.facts(link)),
        facts.null_start({"above, below": "totals[0], totals[1]"}, quantile(link)),
        facts.margins(binomial.MARGINS),
        curve_kernel("loss", LOSS, steps, forms.loss),
        kernel("probabilities", PROBABILITIES, row_loop(steps, INPUTS, classes)),
        curve_kernel("mean", MEAN, steps, forms.mean),
        curve_kernel("information", INFORMATION, steps, forms.information),
    ]
    if link.name == "logit":
        functions.append(_textbook_functions(steps, forms))
    return module(f"Two classes with the {link.name} link: g(z) = {link.cdf}.", functions)
