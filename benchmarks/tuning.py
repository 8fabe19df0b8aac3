"""Contests for standardised fits, paths from a formula, `alpha="cv"` and `start=`."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.preprocessing import StandardScaler

import logreg
from benchmarks import peers
from benchmarks.contest import DECADES, Contest, Entrant
from benchmarks.fitting import ours
from benchmarks.inference import split
from benchmarks.problems import Problem


def _scaled(X: Any) -> tuple[Any, np.ndarray]:
    scaler = StandardScaler(with_mean=False)
    return scaler.fit_transform(X), scaler.scale_


def _peer(problem: Problem, solver: str, tol: float, **options: Any) -> Any:
    return linear_model.LogisticRegression(
        C=1 / problem.alpha, l1_ratio=problem.l1_ratio, solver=solver, tol=tol, max_iter=peers.PLENTY, **options
    )


def _solvers(problem: Problem) -> list[str]:
    return ["saga"] if problem.l1_ratio else ["newton-cg" if problem.is_sparse else "newton-cholesky", "lbfgs"]


def standardized(problem: Problem) -> Contest:
    """One fit, against scaling a copy of X and fitting that."""
    values, scale = _scaled(problem.values)
    options: dict[str, Any] = {"alpha": problem.alpha, "l1_ratio": problem.l1_ratio, "standardize": True}
    entrant = ours(lambda: logreg.fit(problem.X, problem.y, **options), lambda m: (m.coef[0], m.coef[1:] * scale))

    def rival(solver: str) -> Entrant:
        def run(tol: float) -> Any:
            return _peer(problem, solver, tol).fit(_scaled(problem.X)[0], problem.y)

        return Entrant(f"StandardScaler, scikit-learn {solver}", run, peers.attributes, DECADES)

    judge = problem.but(values=values).objective
    return Contest(str(problem), entrant, lambda: list(map(rival, _solvers(problem))), judge, problem.accuracy)


def formula_path(problem: Problem, count: int = 30) -> Contest:
    """A lasso's path from a data frame with a factor of 20 levels."""
    table = problem.table.assign(g=pd.Categorical(np.arange(len(problem.y)) % 20))
    whole = problem.but(values=pd.get_dummies(table.drop(columns="y"), drop_first=True).to_numpy(float)).lasso(1.0)
    alphas = whole.alpha * np.geomspace(1, 0.01, count)

    def judge(answer: tuple[Any, Any]) -> list[float]:
        return [whole.but(alpha=a).objective((b, coef)) for a, b, coef in zip(alphas, *answer, strict=True)]

    def run(tol: float) -> Any:
        model = peers.glum_model(whole, tol, drop_first=True, alpha_search=True).set_params(
            alpha=None, alphas=(alphas / len(table)).tolist()
        )
        return model.fit(table.drop(columns="y"), table.y)

    entrant = ours(lambda: logreg.path("y ~ .", table, alphas=alphas), lambda path: (path.intercepts, path.coefs))
    glum = Entrant("glum", run, lambda model: (model.intercept_path_, model.coef_path_), DECADES)
    return Contest(f"{problem}, {count} penalties", entrant, lambda: [glum], judge, whole.accuracy)


def searched(problem: Problem) -> Contest:
    """The same penalties on three folds. The folds differ, so the judge asks for the optimum at the chosen penalty."""
    X, y = problem.X, problem.y

    def search() -> Any:
        return logreg.fit(X, y, alpha="cv", l1_ratio=problem.l1_ratio, folds=3)

    def judge(answer: tuple[float, Any]) -> float:
        chosen = problem.but(alpha=answer[0])
        best = logreg.fit(X, y, alpha=chosen.alpha, l1_ratio=chosen.l1_ratio, tol=1e-9)
        return chosen.objective(answer[1]) / chosen.objective(split(best.coef))

    def rival(solver: str) -> Entrant:
        options = {"Cs": 1 / search().cv.alpha.to_numpy(), "l1_ratios": (problem.l1_ratio,), "cv": 3, "solver": solver}
        options |= {"scoring": "neg_log_loss", "max_iter": peers.PLENTY, "use_legacy_attributes": False}
        return Entrant(
            f"scikit-learn {solver}",
            lambda tol: linear_model.LogisticRegressionCV(tol=tol, **options).fit(X, y),
            lambda model: (1 / model.C_, peers.attributes(model)),
            DECADES,
        )

    entrant = ours(search, lambda model: (model.alpha, split(model.coef)))
    return Contest(str(problem), entrant, lambda: list(map(rival, _solvers(problem))), judge, problem.accuracy, 1.0)


def continued(problem: Problem) -> Contest:
    """A fit that starts from one on the first 95% of the rows."""
    X, y, old = problem.X, problem.y, slice(len(problem.y) * 95 // 100)
    options: dict[str, Any] = {"alpha": problem.alpha, "l1_ratio": problem.l1_ratio}
    earlier = logreg.fit(X[old], y[old], **options)

    def rival(solver: str) -> Entrant:
        before = _peer(problem, solver, 1e-8, warm_start=True).fit(X[old], y[old])

        def run(tol: float) -> Any:
            return deepcopy(before).set_params(tol=tol).fit(X, y)

        return Entrant(f"scikit-learn {solver}", run, peers.attributes, DECADES)

    entrant = ours(lambda: logreg.fit(X, y, start=earlier, **options), lambda model: split(model.coef))
    return Contest(str(problem), entrant, lambda: list(map(rival, _solvers(problem))), problem.objective)
