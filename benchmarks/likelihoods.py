"""Likelihoods that a user types: the time to fit them, and to derive them."""

import io
import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import special, stats
from statsmodels.othermod.betareg import BetaModel
from sympy import erf, exp, log, sqrt, symbols

import logreg
from benchmarks import peers
from benchmarks.contest import DECADES, Contest, Entrant, fastest
from benchmarks.fitting import ours
from benchmarks.inference import against, with_errors
from benchmarks.problems import Generator, Problem
from benchmarks.report import Measurement
from benchmarks.runner import Setting, Workload
from benchmarks.storage import output_of
from logreg.derive import likelihood

EXAMPLES = ("negative_binomial", "zero_inflated", "beta", "beta_binomial", "tobit", "heteroskedastic", "mislabelled")

# Runs an example as far as its family, and prints how long the derivation took.
_DERIVE = """
import runpy, sys, time
import logreg.derive
derive = logreg.derive.likelihood
def timed(*args, **options):
    start = time.perf_counter()
    derive(*args, **options)
    print(time.perf_counter() - start)
    sys.exit()
logreg.derive.likelihood = timed
runpy.run_path(sys.argv[1])
"""

eta, y = symbols("eta y")


def _script(name: str) -> str:
    return str(Path(__file__).parents[1] / "examples" / f"{name}.py")


@cache
def example(name: str) -> Any:
    """The family that an example derives."""
    with redirect_stdout(io.StringIO()):
        return runpy.run_path(_script(name))["family"]


class Pair(NamedTuple):
    """One model in both libraries. Its further parameter depends on x0."""

    table: pd.DataFrame
    fit: Callable[[], logreg.Model]
    theirs: Callable[[], Any]  # statsmodels' model, before its fit
    order: list[int]  # of our coefficients among theirs


def zero_inflated(make: Generator, n: int) -> Pair:
    X, family = make.columns(make.size(n), 3), example("zero_inflated")
    counts = make.random.poisson(np.exp(1 + make.signal(X, 0.5))) * (make.random.logistic(size=len(X)) > X[:, 0] - 1)
    table = Problem(X, counts).table

    def theirs() -> Any:
        return sm.ZeroInflatedPoisson(counts, design := sm.add_constant(X), design[:, :2])

    fit = partial(logreg.fit, "y ~ .", table, family=family, formulas={"rate": "~ x0"})
    return Pair(table, fit, theirs, [4, 5, 0, 1, 2, 3])


def beta(make: Generator, n: int) -> Pair:
    X, family = make.columns(make.size(n), 3), example("beta")
    mean, precision = special.expit(make.signal(X, 0.5)), np.exp(3 + X[:, 0] / 4)
    table = Problem(X, make.random.beta(mean * precision, (1 - mean) * precision)).table

    def theirs() -> Any:
        return BetaModel(table["y"].to_numpy(), design := sm.add_constant(X), design[:, :2])

    return Pair(
        table, partial(logreg.fit, "y ~ .", table, family=family, formulas={"phi": "~ x0"}), theirs, [*range(6)]
    )


def with_formula(draw: Callable[[Generator, int], Pair], n: int, s: Setting) -> Contest:
    """To standard errors. statsmodels' log-likelihood judges both sides."""
    pair = draw(s.make, n)
    judge = pair.theirs()

    def run(tol: float) -> Any:
        return with_errors(pair.theirs().fit(method="bfgs", disp=0, maxiter=1000, gtol=tol))

    entrant = ours(lambda: with_errors(pair.fit()), lambda model: model.coef[pair.order])
    rival = Entrant("statsmodels bfgs", run, lambda result: result.params, DECADES)
    return Contest(f"{len(pair.table):,} rows", entrant, lambda: [rival], lambda theta: -judge.loglike(theta))


def after_fit(method: str, n: int, s: Setting) -> Contest:
    """Of a negative binomial model."""
    X = s.make.columns(s.make.size(n), 3)
    table = Problem(X, _counts(s.make, X)).table
    model = logreg.fit("y ~ .", table, family=example("negative_binomial"))
    result = smf.negativebinomial("y ~ x0 + x1 + x2", table).fit(disp=0, gtol=1e-9)
    run, theirs = {
        "predict": (lambda: model.predict(table), lambda: result.predict(table)),
        "marginal effects": (
            lambda: model.marginal_effects()["se"],
            lambda: result.get_margeff().summary_frame()["Std. Err."],
        ),
        "summary": (lambda: bool(str(model.summary())), lambda: bool(str(result.summary()))),
    }[method]
    return against("statsmodels", f"{len(table):,} rows", run, theirs, accuracy=1e-5)


def in_estimator(n: int, p: int, s: Setting) -> Contest:
    """A probit that is typed in SymPy, as the estimator's `family=`."""
    problem, chance = s.make.dense(n, p, 0.5).but(link="probit"), (1 + erf(eta / sqrt(2))) / 2
    family = likelihood(y * log(chance) + (1 - y) * log(1 - chance), eta=eta, y=y, mean=chance)
    entrant = ours(
        lambda: logreg.LogisticRegression(alpha=0, family=family).fit(problem.X, problem.y), peers.attributes
    )
    return Contest(str(problem), entrant, lambda: [peers.statsmodels(problem)], problem.objective)


def _counts(make: Generator, X: np.ndarray) -> np.ndarray:
    return make.random.negative_binomial(2, special.expit(np.log(2) - 1 - make.signal(X, spread=0.7)))


def negative_binomial(make: Generator, n: int, p: int) -> Contest:
    """From arrays to standard errors, with the dispersion estimated."""
    X = make.columns(make.size(n), p)
    counts = _counts(make, X)
    problem, family = Problem(X, counts), example("negative_binomial")

    def objective(answer: np.ndarray) -> float:
        """Of the coefficients followed by 1/k."""
        shape = 1 / answer[-1]
        return -stats.nbinom.logpmf(counts, shape, special.expit(np.log(shape) - answer[0] - X @ answer[1:-1])).sum()

    def rival(method: str, name: str) -> Entrant:
        def run(tol: float) -> Any:
            model = sm.NegativeBinomial(counts, peers.with_ones(problem))
            return with_errors(model.fit(method=method, disp=0, maxiter=1000, **{name: tol}))

        return Entrant(f"statsmodels {method}", run, lambda result: result.params, (0.1, *DECADES))

    entrant = ours(
        lambda: with_errors(logreg.fit(X, counts, family=family)),
        lambda model: np.append(model.coef, 1 / model.parameters["estimate"]),
    )
    methods = {"bfgs": "gtol", "newton": "tol", "lbfgs": "pgtol"}
    return Contest(str(problem), entrant, lambda: [rival(*each) for each in methods.items()], objective, dense=X)


def typed_logit(problem: Problem) -> Measurement:
    g = 1 / (1 + exp(-eta))
    typed = likelihood(y * log(g) + (1 - y) * log(1 - g), eta=eta, y=y)
    fits = (partial(logreg.fit, problem.X, problem.y, family=family) for family in (typed, "binomial"))
    theirs, built_in = (fastest(fit, 1.0, least=3)[0] for fit in fits)
    return Measurement(str(problem), theirs / built_in, "× the built-in logit's time")


def deriving(folder: Path, cached: bool) -> Measurement:
    """The slowest example, each in a new process. An empty cache lacks the compiled helpers too."""

    def seconds(name: str) -> float:
        kept = folder / ("cached" if cached else name)
        run = partial(output_of, sys.executable, "-c", _DERIVE, _script(name), NUMBA_CACHE_DIR=str(kept))
        return float([run() for _ in range(1 + cached)][-1])

    times = {name: seconds(name) for name in EXAMPLES}
    slowest = max(times, key=times.__getitem__)
    return Measurement(f"{len(times)} examples, of which the slowest is {slowest}", times[slowest], "s")


def sweep() -> Iterator[Workload]:
    for n in (300, 20_000):
        yield Workload(f"likelihood dispersion {n} rows", 1, partial(lambda n, s: negative_binomial(s.make, n, 3), n))
        for draw in (zero_inflated, beta):
            yield Workload(f"likelihood {draw.__name__} {n} rows", 1, partial(with_formula, draw, n))
        for method in ("predict", "marginal effects", "summary"):
            yield Workload(f"likelihood {method} {n} rows", 1, partial(after_fit, method, n))
        yield Workload(f"likelihood estimator {n} rows", 1, partial(in_estimator, n, 8))
