"""Likelihoods that a user types: the time to fit them, and to derive them."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import statsmodels.api as sm
from scipy import special, stats
from sympy import exp, log, loggamma, oo, symbols

import logreg
from benchmarks import peers
from benchmarks.contest import DECADES, Contest, Entrant, fastest
from benchmarks.fitting import ours
from benchmarks.inference import with_errors
from benchmarks.problems import Generator, Problem
from benchmarks.report import Measurement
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

eta, y, k = symbols("eta y k")


def negative_binomial(make: Generator, n: int, p: int) -> Contest:
    """From arrays to standard errors, with the dispersion estimated."""
    X = make.columns(make.size(n), p)
    counts = make.random.negative_binomial(2, special.expit(np.log(2) - 1 - make.signal(X, spread=0.7)))
    problem, mu = Problem(X, counts), exp(eta)
    row = loggamma(y + k) - loggamma(k) - loggamma(y + 1) + k * log(k / (k + mu)) + y * log(mu / (k + mu))
    family = likelihood(row, eta=eta, y=y, mean=mu, parameters={k: (0, oo)}, outcome="count")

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
        script = Path(__file__).parents[1] / "examples" / f"{name}.py"
        cache = folder / ("cached" if cached else name)
        run = partial(output_of, sys.executable, "-c", _DERIVE, str(script), NUMBA_CACHE_DIR=str(cache))
        return float([run() for _ in range(1 + cached)][-1])

    times = {name: seconds(name) for name in EXAMPLES}
    slowest = max(times, key=times.__getitem__)
    return Measurement(f"{len(times)} examples, of which the slowest is {slowest}", times[slowest], "s")
