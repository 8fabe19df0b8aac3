"""Contests for the estimators, paths and the textbook solvers."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from scipy import special
from sklearn import linear_model
from sklearn.model_selection import StratifiedKFold

import logreg
from benchmarks import peers
from benchmarks.contest import DECADES, Contest, Entrant, agreement
from benchmarks.problems import Problem

CORES = os.cpu_count() or 1


def ours(run: Callable[[], Any], read: Callable[[Any], Any] = lambda result: result) -> Entrant:
    """logreg takes no tolerance: it runs at its defaults."""
    return Entrant("logreg", lambda _: run(), read)


def estimator(problem: Problem) -> Any:
    model = logreg.LogisticRegression(alpha=problem.alpha, l1_ratio=problem.l1_ratio)
    return model.fit(problem.X, problem.y, problem.weight)


def fit(problem: Problem, first: str = "newton-cholesky", folder: Path | None = None) -> Contest:
    """The peer named by `first` is the likely winner: once it has passed, the rest are cut off early.

    With a `folder` to pass the data through, adelie takes part too.
    """

    def rivals() -> list[Entrant]:
        adelie = [peers.adelie(problem, problem.alpha, folder, 1)] if folder else []
        return sorted(peers.for_fit(problem) + adelie, key=lambda peer: first not in peer.name)

    dense = None if problem.is_sparse else np.asarray(problem.X)
    entrant = ours(lambda: estimator(problem), peers.attributes)
    return Contest(str(problem), entrant, rivals, problem.objective, problem.accuracy, dense=dense)


def probe(problem: Problem) -> Contest:
    """Only newton-cg reaches the accuracy on embeddings in good time, and the others would take minutes to show it."""
    return replace(fit(problem), peers=lambda: [peers.sklearn(problem, "newton-cg")])


def predict(problem: Problem, rows: int, method: str = "predict_proba") -> Contest:
    model, rival = estimator(problem), linear_model.LogisticRegression()
    vars(rival).update({name: value for name, value in vars(model).items() if name.endswith("_")})
    new = problem.X[:rows]
    rival.predict(new[:1])  # its lazy imports, before the fork
    z = problem.values[:rows] @ model.coef_.T + model.intercept_
    proba = special.softmax(np.column_stack([0 * z, z]) if z.shape[1] == 1 else z, axis=1)
    return Contest(
        "{:,} × {:,}".format(*new.shape),
        ours(lambda: getattr(model, method)(new)),
        lambda: [Entrant("scikit-learn", lambda _: getattr(rival, method)(new))],
        agreement(proba if method == "predict_proba" else proba.argmax(axis=1)),
        accuracy=1e-5 if problem.layout == "float32" else 1e-12,
        optimum=1.0,
    )


def path(problem: Problem, count: int, folder: Path) -> Contest:
    """`count` penalties, from the one that zeroes every coefficient down to 1% of it."""
    alphas = problem.lasso(1.0, problem.l1_ratio).alpha * np.geomspace(1, 0.01, count)

    def judge(answer: tuple[Any, Any]) -> list[float]:
        return [problem.but(alpha=a).objective((b, coef)) for a, b, coef in zip(alphas, *answer, strict=True)]

    def rivals() -> list[Entrant]:
        adelie = [peers.adelie(problem, alphas, folder, threads) for threads in sorted({1, CORES})]
        return adelie * (not problem.is_sparse) + [peers.skglm_path(problem, alphas)]

    entrant = ours(
        lambda: logreg.path(problem.X, problem.y, l1_ratio=problem.l1_ratio, alphas=alphas),
        lambda result: (result.intercepts, result.coefs),
    )
    return Contest(f"{problem}, {count} penalties", entrant, rivals, judge, problem.accuracy)


def cross_validate(problem: Problem, scoring: str = "neg_log_loss") -> Contest:
    """Ten ridge penalties on five folds. Each of the fifty fits must be accurate."""
    X, y, alphas = problem.X, problem.y, np.logspace(4, -4, 10)
    folds = [np.bincount(train, minlength=len(y)) for train, _ in StratifiedKFold(5).split(y, y)]

    def judge(paths: np.ndarray) -> list[float]:
        return [
            problem.but(alpha=alpha, weight=fold).objective((theta[:, -1], theta[:, :-1]))
            for fold, thetas in zip(folds, paths[:, 0], strict=True)
            for alpha, theta in zip(alphas, thetas, strict=True)
        ]

    def rival(solver: str, jobs: int) -> Entrant:
        def run(tol: float) -> Any:
            options = {"tol": tol, "max_iter": peers.PLENTY, "n_jobs": jobs, "use_legacy_attributes": False}
            model = linear_model.LogisticRegressionCV(l1_ratios=(0,), scoring=scoring, solver=solver, **options)
            with joblib.parallel_config("threading"):
                return model.fit(X, y).coefs_paths_

        return Entrant(f"scikit-learn {solver}, {jobs} job(s)", run, tolerances=DECADES)

    solvers = ["newton-cg" if problem.is_sparse else "newton-cholesky", "lbfgs"]
    return Contest(
        f"{problem}, 10 penalties, 5 folds",
        ours(lambda: logreg.LogisticRegressionCV(scoring=scoring).fit(X, y).coefs_paths_),
        lambda: [rival(solver, jobs) for solver in solvers for jobs in sorted({1, CORES})],
        judge,
    )


def textbook_newton(problem: Problem) -> Contest:
    entrant = ours(lambda: logreg.solvers.newton(problem.X, problem.y), lambda run: (run.theta[0], run.theta[1:]))
    return Contest(
        str(problem),
        entrant,
        lambda: [peers.sklearn(problem, "newton-cholesky"), peers.statsmodels(problem)],
        problem.objective,
    )


def textbook_passes(problem: Problem, method: str, passes: int = 10) -> Contest:
    """These stop short of an optimum, so each side makes the same steps and the results must agree."""
    X, y, rate = problem.X, problem.y, 0.01
    same = {"max_iter": passes, "shuffle": False}

    def numpy_descent() -> np.ndarray:
        values, theta = np.asarray(X), np.zeros(X.shape[1] + 1)
        for _ in range(passes):
            residual = special.expit(values @ theta[1:] + theta[0]) - y
            theta -= rate * np.r_[residual.mean(), residual @ values / len(y)]
        return theta

    def online(**options: Any) -> np.ndarray:
        model = linear_model.SGDClassifier(penalty=None, learning_rate="constant", tol=None, **same, **options)
        model.fit(X, y)
        return np.r_[model.intercept_, model.coef_[0]]

    descend = logreg.solvers.gradient_descent
    run, name, rival = {
        "descent": (lambda: descend(X, y, learning_rate=rate, tol=0, **same), "NumPy", numpy_descent),
        "by row": (
            lambda: descend(X, y, learning_rate=rate, batch_size=1, tol=0, **same),
            "scikit-learn SGD",
            lambda: online(loss="log_loss", eta0=rate),
        ),
        "perceptron": (
            lambda: logreg.solvers.perceptron(X, y, **same),
            "scikit-learn perceptron",
            lambda: online(loss="perceptron", eta0=1.0),
        ),
    }[method]
    # The perceptrons break the tie at a score of 0 differently, so only their work is the same.
    judge = (lambda _: 1.0) if method == "perceptron" else agreement(rival())
    entrant = ours(run, lambda result: result.theta)
    return Contest(str(problem), entrant, lambda: [Entrant(name, lambda _: rival())], judge, 1e-3, 1.0)
