"""Each peer as an entrant. An answer is (intercept, coefficients), for the objective that logreg states."""

import logging
import subprocess
import sys
import warnings
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from os import environ
from pathlib import Path
from typing import Any

import numpy as np
import statsmodels.api as sm
from firthmodels import FirthLogisticRegression
from glum import GeneralizedLinearRegressor
from liblinear import liblinearutil
from scipy import sparse
from skglm import SparseLogisticRegression
from sklearn import linear_model
from threadpoolctl import threadpool_limits

from benchmarks.contest import DECADES, Entrant
from benchmarks.problems import Generator, Problem

ADELIE = Path(environ.get("LOGREG_ADELIE_VENV", Path(__file__).parents[1] / ".venv-adelie"))
PLENTY = 100_000  # of iterations: only the tolerance may stop a peer
HESSIAN_FITS = 6000  # parameters


def attributes(model: Any) -> tuple[Any, Any]:
    return model.intercept_, model.coef_


def sklearn(problem: Problem, solver: str) -> Entrant:
    def run(tol: float) -> Any:
        C = 1 / problem.alpha if problem.alpha else np.inf
        model = linear_model.LogisticRegression(C=C, l1_ratio=problem.l1_ratio, solver=solver, tol=tol, max_iter=PLENTY)
        return model.fit(problem.X, problem.y, problem.weight)

    return Entrant(f"scikit-learn {solver}", run, attributes, DECADES)


def _refuse_fallback(record: logging.LogRecord) -> bool:
    if "fallback" in record.getMessage():
        raise RuntimeError(record.getMessage())
    return False


def intelex(problem: Problem) -> Entrant:
    """It ignores a loose `tol`, so a tolerance of 10^-k stands for a cap of 2k iterations.

    It hands what it does not support to scikit-learn, and says so only in its log. That includes an infinite C.
    """

    def run(tol: float) -> Any:
        from sklearnex.linear_model import LogisticRegression  # in the fork, which its threads would not survive

        C, cap = 1 / (problem.alpha or 1e-12), round(-2 * np.log10(tol))
        return LogisticRegression(C=C, tol=1e-15, max_iter=cap).fit(problem.X, problem.y)

    def prepare() -> None:
        import_module("sklearnex")  # which sets its log's level
        log = logging.getLogger("sklearnex")
        log.setLevel(logging.INFO)
        log.addFilter(_refuse_fallback)
        with warnings.catch_warnings(action="ignore"):
            run(0.1)
        log.setLevel(logging.WARNING)

    caps = np.unique(np.geomspace(3, 600, 40).round())
    return Entrant("scikit-learn-intelex", run, attributes, tuple(10 ** (-caps / 2)), prepare, stride=3)


def glum_model(problem: Problem, tol: float, **options: Any) -> Any:
    alpha = problem.alpha / problem.total_weight
    return GeneralizedLinearRegressor(
        family="binomial", alpha=alpha, l1_ratio=problem.l1_ratio, gradient_tol=tol, max_iter=1000, **options
    )


def glum(problem: Problem) -> Entrant:
    def run(tol: float) -> Any:
        return glum_model(problem, tol).fit(problem.X, problem.y, problem.weight)

    return Entrant("glum", run, attributes, DECADES)


def with_ones(problem: Problem) -> np.ndarray:
    return np.column_stack([np.ones(len(problem.y)), problem.X])


def statsmodels(problem: Problem, **options: Any) -> Entrant:
    """Newton's method, which brings the standard errors with it."""

    def run(tol: float) -> Any:
        if problem.weight is not None or problem.link == "cloglog":
            link = sm.families.links.CLogLog() if problem.link == "cloglog" else sm.families.links.Logit()
            family = sm.families.Binomial(link)
            model = sm.GLM(problem.y, with_ones(problem), family, freq_weights=problem.weight)
            return model.fit(tol=tol, **options)
        kind = sm.MNLogit if problem.n_classes > 2 else sm.Probit if problem.link == "probit" else sm.Logit
        return kind(problem.y, with_ones(problem)).fit(disp=0, tol=tol, **options)

    def read(result: Any) -> tuple[Any, Any]:
        params = np.pad(result.params, ((0, 0), (1, 0))) if problem.n_classes > 2 else result.params
        return params[0], params[1:].T

    return Entrant("statsmodels", run, read, (1.0, 0.1, *DECADES))


def liblinear(problem: Problem, solver: int) -> Entrant:
    """Building liblinear's own copy of the rows is timed, as every entrant's input handling is."""

    def run(tol: float) -> Any:
        X = sparse.csr_matrix(problem.X, dtype=np.float64)
        return liblinearutil.train(problem.y, X, f"-s {solver} -c {1 / problem.alpha} -e {tol} -B 1 -R -q")

    def read(model: Any) -> tuple[Any, Any]:
        w = np.ctypeslib.as_array(model.w, (problem.values.shape[1] + 1,))
        w = w * (1 if model.get_labels()[0] == 1 else -1)
        return w[-1], w[:-1]

    return Entrant("liblinear", run, read, DECADES)


def _skglm_fit(X: Any, y: np.ndarray, alpha: float, l1_ratio: float, tol: float) -> Any:
    return SparseLogisticRegression(alpha / len(y), l1_ratio, tol=tol, max_iter=200).fit(X, y)


@cache
def _compile_skglm(is_sparse: bool, dtype: type) -> None:
    problem = Generator(0, 1).dense(100, 20)
    X: Any = problem.values.astype(dtype)
    with warnings.catch_warnings(action="ignore"):
        _skglm_fit(sparse.csr_matrix(X) if is_sparse else X, problem.y, 1.0, 1.0, 1e-4)


def skglm(problem: Problem) -> Entrant:
    _compile_skglm(problem.is_sparse, problem.dtype)

    def run(tol: float) -> Any:
        return _skglm_fit(problem.X, problem.y, problem.alpha, problem.l1_ratio, tol)

    return Entrant("skglm", run, attributes, DECADES)


def skglm_path(problem: Problem, alphas: np.ndarray) -> Entrant:
    _compile_skglm(problem.is_sparse, problem.dtype)

    def run(tol: float) -> tuple[Any, Any]:
        X = problem.X.tocsc() if problem.is_sparse else np.asfortranarray(problem.X)
        model = SparseLogisticRegression(l1_ratio=problem.l1_ratio, tol=tol, max_iter=200, warm_start=True)
        intercepts, coefs = [], []
        for alpha in alphas:
            model.set_params(alpha=alpha / len(problem.y)).fit(X, problem.y)
            intercepts.append(model.intercept_)
            coefs.append(model.coef_.copy())
        return intercepts, coefs

    return Entrant("skglm", run, tolerances=DECADES)


@cache
def firthmodels(backend: Any) -> Any:
    """The estimator's class with its backend chosen and, for Numba's, compiled."""

    def model(tol: float, **options: Any) -> Any:
        return FirthLogisticRegression(backend, gtol=tol, xtol=tol, max_iter=200, **options)

    problem = Generator(0, 1).dense(100, 2)
    model(1e-4).fit(problem.X, problem.y).conf_int(method="pl")
    return model


@cache
def _adelie_python() -> Path:
    """adelie needs NumPy 1, so it gets an environment of its own, made on first use."""
    python = ADELIE / "bin" / "python"
    if not any(ADELIE.glob("lib/*/site-packages/adelie")):
        subprocess.run([sys.executable, "-m", "venv", ADELIE], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "adelie", "numpy<2"], check=True)
    return python


def adelie(problem: Problem, alphas: Any, folder: Path, threads: int) -> Entrant:
    """A path on dense data, or for a single alpha one fit."""
    worker: Any = None
    file = folder / "adelie.npz"

    def ask(request: str) -> None:
        print(request, file=worker.stdin, flush=True)
        if not worker.stdout.readline():
            raise RuntimeError("adelie's process ended")

    def prepare() -> None:
        nonlocal worker
        penalties = np.atleast_1d(alphas) / len(problem.y)
        np.savez(file, X=problem.X, y=problem.y, alphas=penalties, l1_ratio=problem.l1_ratio, threads=threads)
        command: list[Any] = [_adelie_python(), "-P", Path(__file__).with_name("adelie_worker.py"), file]
        worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        ask("load")

    def read(_: None) -> tuple[Any, Any]:
        ask("save")
        with np.load(file) as saved:
            return saved["intercepts"], saved["coefs"]

    tolerances = tuple(tol / 1000 for tol in DECADES)
    return Entrant(f"adelie, {threads} thread(s)", lambda tol: ask(str(tol)), read, tolerances, prepare)


@cache
def warm_up(layout: str) -> None:
    """Pay for the peers' lazy imports here, or every forked peer would pay again and be cut off for it.

    With one thread OpenMP starts no pool, which would not survive a fork.
    """
    problem = Generator(0, 1).dense(100, 2).laid_out(layout)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for peer in (sklearn(problem, "lbfgs"), glum(problem), statsmodels(problem)):
            peer.run(1e-4)


def for_fit(problem: Problem) -> list[Entrant]:
    """Every peer that solves this problem."""
    warm_up(problem.layout)
    n, p = problem.values.shape
    binary, plain = problem.n_classes == 2, problem.weight is None
    small = p * (1 if binary else problem.n_classes) <= HESSIAN_FITS
    if problem.l1_ratio:
        peers = [skglm(problem)] * (binary and plain) + [glum(problem)] * (binary and small)
        peers += [liblinear(problem, 6)] * (binary and plain and problem.l1_ratio == 1)
        peers += [sklearn(problem, "saga")]
    else:
        solvers = ["newton-cholesky"] * small + ["lbfgs", "newton-cg"] + ["saga"] * problem.is_sparse
        peers = [sklearn(problem, solver) for solver in solvers] + [glum(problem)] * (binary and small)
        if binary and plain and problem.alpha and (problem.is_sparse or n * p <= 1e6):
            peers.append(liblinear(problem, 0))
        if plain and not problem.is_sparse and n * p > 1e6 and find_spec("sklearnex"):
            peers.append(intelex(problem))
        if not problem.alpha and not problem.is_sparse and (binary or plain):
            peers.append(statsmodels(problem))
    return peers
