"""Contests for `logreg.fit` and what follows a fit."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
import sympy
from statsmodels.miscmodels.ordinal_model import OrderedModel

import logreg
from benchmarks import peers
from benchmarks.contest import DECADES, Contest, Entrant, agreement
from benchmarks.fitting import ours
from benchmarks.problems import Problem


def with_errors(model: Any) -> Any:
    """The fitted model, after asking for its standard errors, which a library may leave until then."""
    getattr(model, "se" if isinstance(model, logreg.Model) else "bse")
    return model


def split(coef: Any) -> tuple[Any, Any]:
    """Coefficients that start with the intercept; a multinomial's get the baseline's row of zeros."""
    coef = np.asarray(coef)
    coef = np.pad(coef, ((1, 0), (0, 0))) if coef.ndim == 2 else coef
    return coef[..., 0], coef[..., 1:]


def _glum(problem: Problem, X: Any) -> Entrant:
    peers.warm_up("frame")

    def run(tol: float) -> Any:
        model = peers.glum_model(problem, tol, drop_first=True, robust=False).fit(X, problem.y, problem.weight)
        model.std_errors(X, problem.y, problem.weight)
        return model

    return Entrant("glum", run, peers.attributes, DECADES)


def arrays(problem: Problem) -> Contest:
    """From arrays to standard errors."""
    family = "binomial" if problem.n_classes == 2 else "multinomial"
    options = {"family": family, "link": problem.link, "weights": problem.weight}
    entrant = ours(lambda: with_errors(logreg.fit(problem.X, problem.y, **options)), lambda m: split(m.coef))

    def rivals() -> list[Entrant]:
        glum = [_glum(problem, problem.X)] * (family == "binomial" and problem.link == "logit")
        return [*glum, peers.statsmodels(problem)]

    return Contest(str(problem), entrant, rivals, problem.objective)


def formula(problem: Problem, table: pd.DataFrame) -> Contest:
    """From a data frame to standard errors."""
    inputs = table.drop(columns="y")
    text = f"y ~ {' + '.join(inputs)}"
    statsmodels = Entrant(
        "statsmodels",
        lambda tol: with_errors(smf.logit(text, table).fit(disp=0, tol=tol)),
        lambda result: split(result.params),
        (1.0, 0.1, *DECADES),
    )
    entrant = ours(lambda: with_errors(logreg.fit(text, table)), lambda model: split(model.coef))
    return Contest(str(problem), entrant, lambda: [_glum(problem, inputs), statsmodels], problem.objective)


def separation(table: pd.DataFrame) -> Contest:
    """The time to the error that names a level with one outcome.

    No peer refuses such data, so the rival is the penalised fit that the error suggests.
    """
    outcomes = table.groupby("g")["y"].nunique()

    def refuse() -> str:
        try:
            logreg.fit("y ~ x + g", table)
        except logreg.SeparationError as error:
            return str(error)
        return ""

    def names_such_levels(message: str) -> bool:
        named = re.findall(r"level\d+", message)
        return bool(named) and bool((outcomes[named] == 1).all())

    rival = Entrant("ridge fit", lambda _: logreg.fit("y ~ x + g", table, alpha=1), lambda m: m.converged, forks=False)
    problem = f"{len(table):,} rows, {len(outcomes):,} levels"
    return Contest(problem, ours(refuse, names_such_levels), lambda: [rival], agreement(True), optimum=1.0)


def ordinal(problem: Problem) -> Contest:
    def rival(method: str, name: str) -> Entrant:
        def run(tol: float) -> Any:
            model = OrderedModel(problem.y, problem.X, distr="logit")
            return with_errors(model.fit(method=method, disp=0, maxiter=1000, **{name: tol}))

        def read(result: Any) -> tuple[Any, Any]:
            params = np.asarray(result.params)
            return result.model.transform_threshold_params(params)[1:-1], params[: len(problem.names)]

        return Entrant(f"statsmodels {method}", run, read, DECADES[1:])

    return Contest(
        f"{problem}, {problem.n_classes} levels",
        ours(
            lambda: with_errors(logreg.fit(problem.X, problem.y, family="ordinal")),
            lambda model: (model.cutpoints, model.coef),
        ),
        lambda: [rival("lbfgs", "pgtol"), rival("bfgs", "gtol"), rival("newton", "tol")],
        problem.ordinal_objective,
    )


def firth(problem: Problem) -> Contest:
    def rival(backend: str) -> Entrant:
        model = peers.firthmodels(backend)
        return Entrant(
            f"firthmodels {backend}",
            lambda tol: model(tol).fit(problem.X, problem.y),
            peers.attributes,
            (0.1, *DECADES),
        )

    entrant = ours(lambda: logreg.fit(problem.X, problem.y, firth=True), lambda model: split(model.coef))
    return Contest(str(problem), entrant, lambda: [rival("numba"), rival("numpy")], problem.firth_objective)


def profile_intervals(problem: Problem, firth: bool) -> Contest:
    """The fit is timed too, since a fitted model may keep its intervals."""

    def theirs(backend: str, tol: float) -> np.ndarray:
        model = peers.firthmodels(backend)(tol, penalty_weight=firth / 2).fit(problem.X, problem.y)
        return np.roll(model.conf_int(method="pl", tol=tol, max_iter=200), 1, axis=0)

    def rival(backend: str) -> Entrant:
        peers.firthmodels(backend)
        return Entrant(f"firthmodels {backend}", partial(theirs, backend), tolerances=DECADES)

    entrant = ours(lambda: logreg.fit(problem.X, problem.y, firth=firth).conf_int(method="profile"))
    judge = agreement(theirs("numpy", 1e-7))
    return Contest(str(problem), entrant, lambda: [rival("numba"), rival("numpy")], judge, 1e-5, 1.0)


def against(
    name: str,
    problem: object,
    run: Callable[[], Any],
    theirs: Callable[[], Any],
    read: Callable[[Any], Any] = lambda result: result,
    accuracy: float = 1e-6,
) -> Contest:
    """One peer, whose answer ours must agree with. `read` takes that answer from our result, and is not timed."""
    rival = Entrant(name, lambda _: theirs())
    return Contest(str(problem), ours(run, read), lambda: [rival], agreement(theirs()), accuracy, 1.0)


def sandwich(problem: Problem, clustered: bool) -> Contest:
    """From arrays to robust or clustered standard errors."""
    groups = np.arange(len(problem.y)) % 40
    options = {"cluster": groups} if clustered else {"robust": True}
    keywords = {"cov_type": "cluster", "cov_kwds": {"groups": groups, "use_correction": False}}
    rival = peers.statsmodels(problem, **(keywords if clustered else {"cov_type": "HC0"}))
    return against(
        "statsmodels",
        problem,
        lambda: logreg.fit(problem.X, problem.y, **options).se,
        lambda: rival.run(1e-4).bse * np.sqrt(40 / 39 if clustered else 1),
    )


def after_fit(problem: Problem, method: str) -> Contest:
    """One method of a model that is already fitted. Both sides start from a formula and a data frame."""
    table, design = problem.table, peers.with_ones(problem)
    text = f"y ~ {' + '.join(problem.names)}"
    model, result = logreg.fit(text, table), smf.logit(text, table).fit(disp=0)

    def drop1() -> list[float]:
        smaller = (sm.Logit(problem.y, np.delete(design, j, 1)) for j in range(1, design.shape[1]))
        return [2 * (result.llf - each.fit(disp=0).llf) for each in smaller]

    def first_summary() -> bool:
        """A model keeps what its first summary computed, so the fit is timed too."""
        return bool(str(logreg.fit(text, table).summary()))

    def diagnostics() -> pd.DataFrame:
        influence = result.get_influence()
        return pd.DataFrame({"leverage": influence.hat_matrix_diag, "cooks": influence.cooks_distance[0]})

    run, theirs, *read = {
        "summary": (lambda: bool(str(model.summary())), lambda: bool(str(result.summary()))),
        "first summary": (first_summary, lambda: bool(str(smf.logit(text, table).fit(disp=0).summary()))),
        "drop1": (lambda: model.drop1()["chisq"], drop1),
        "marginal effects": (
            lambda: model.marginal_effects()["se"],
            lambda: result.get_margeff().summary_frame()["Std. Err."],
        ),
        "influence": (model.influence, diagnostics, lambda found: found[["leverage", "cooks"]]),
        "predict": (lambda: model.predict_proba(table)[:, 1], lambda: result.predict(table)),
        "predict interval": (
            lambda: model.predict_interval(table).lower[:, 1],
            lambda: result.get_prediction(table).conf_int()[:, 0],
        ),
    }[method]
    return against("statsmodels", problem, run, theirs, *read)


def own_likelihood(problem: Problem) -> Contest:
    """Poisson regression, with the classes' numbers as the counts."""
    eta, y = sympy.symbols("eta y", real=True)
    family = logreg.derive.likelihood(y * eta - sympy.exp(eta), eta=eta, y=y, mean=sympy.exp(eta))
    return against(
        "statsmodels",
        problem,
        lambda: logreg.fit(problem.X, problem.y, family=family).se,
        lambda: sm.Poisson(problem.y, peers.with_ones(problem)).fit(disp=0, tol=1e-4).bse,
    )
