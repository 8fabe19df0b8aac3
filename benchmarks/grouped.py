"""Contests for rows in groups: from a data frame to standard errors, with every library at its defaults.

The peers stop at tolerances of their own, so an answer counts if its slopes agree with logreg's to the accuracy given.
"""

import json
import math
import shutil
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sympy
from statsmodels.discrete.conditional_models import ConditionalLogit

import logreg
from benchmarks.contest import DECADES, Contest, Entrant, agreement
from benchmarks.files import reloaded
from benchmarks.fitting import ours
from benchmarks.inference import against, with_errors
from benchmarks.limits import in_fits
from benchmarks.problems import Generator
from benchmarks.report import Measurement
from benchmarks.runner import Setting, Workload
from benchmarks.storage import COMMAND, output_of, write_bytecode

_GLMM_SCRIPT = """
import sys, glmm, pandas
fit = glmm.fit(pandas.read_csv(sys.argv[1], dtype={"g": "category"}), sys.argv[2], "binomial", nagq=1)
print(fit.summary())
print(list(map(float, fit.beta)))
"""


class Grouped(NamedTuple):
    table: pd.DataFrame
    columns: list[str]
    factors: list[str]
    terms: str  # what follows the columns in the formula

    @property
    def formula(self) -> str:
        return f"y ~ {' + '.join(self.columns)} {self.terms}"

    def __str__(self) -> str:
        levels = " and ".join(f"{self.table[name].nunique():,}" for name in self.factors)
        return f"{len(self.table):,} × {len(self.columns)}, {levels} groups, {self.terms.removeprefix('+ ')}"


def draw(make: Generator, n: int, p: int, levels: Sequence[int], terms: str) -> Grouped:
    """Groups of uneven size in no order; but matched sets are all of one size."""
    rng, rows = make.random, make.size(n)
    table = pd.DataFrame(make.columns(rows, p), columns=[f"x{j}" for j in range(p)])
    columns, eta = list(table), make.signal(table.to_numpy(), 1.0)
    for name, size, sd in zip("gh", levels, (1.0, 0.6), strict=False):
        size = max(size * rows // n, 10)
        shares = rng.lognormal(0, 0.7, size)
        codes = rng.permutation(rows) % size if "strata" in terms else rng.choice(size, rows, p=shares / shares.sum())
        if "h/g" in terms and name == "h":
            codes = table["g"].to_numpy() % size
        table[name], effects = codes, rng.normal(0, sd, size)
        eta += effects[codes]
        if "x0" in terms:
            eta += (0.15 * effects + rng.normal(0, 0.5, size))[codes] * table["x0"].to_numpy()
    return Grouped(table.assign(y=make.outcome(eta, 0.4)), columns, list("gh"[: len(levels)]), terms)


def _contest(problem: Grouped, peers: Callable[[], list[Entrant]], accuracy: float, **options: Any) -> Contest:
    def run(**changes: Any) -> np.ndarray:
        model = logreg.fit(problem.formula, problem.table, **options | changes)
        return np.array([model.coef, model.se])[0, -len(problem.columns) :]

    is_exact = "|" in problem.terms and problem.terms.startswith("+") and not options
    return Contest(str(problem), ours(run), peers, agreement(run(quadrature=41) if is_exact else run()), accuracy, 1.0)


def _glmm(problem: Grouped, is_laplace: bool = True, family: str = "binomial") -> Entrant:
    import glmm

    table = problem.table.astype(dict.fromkeys(problem.factors, str)).astype(dict.fromkeys(problem.factors, "category"))

    def run(tolerance: float | None) -> Any:
        """It has no tolerance, so each decade stands for two more points."""
        points = 1 if tolerance is None else min(2 * max(math.ceil(-math.log10(tolerance)), 1) - 1, 25)
        return glmm.fit(table, problem.formula, family, nagq=points)

    return Entrant("glmm", run, lambda fit: fit.beta[1:], (None,) if is_laplace else DECADES)


def _gpboost(problem: Grouped) -> Entrant:
    def run(_: None) -> Any:
        import gpboost

        table = problem.table
        model = gpboost.GPModel(group_data=table[problem.factors].to_numpy(), likelihood="bernoulli_logit")
        model.fit(y=table["y"].to_numpy(), X=np.column_stack([np.ones(len(table)), table[problem.columns]]))
        return model.get_coef(std_err=True)

    return Entrant("gpboost", run, lambda coef: np.asarray(coef)[0, 1:], prepare=lambda: __import__("gpboost"))


def _fereg(problem: Grouped) -> Entrant:
    import fereg

    def run(_: None) -> Any:
        with warnings.catch_warnings(action="ignore"):
            fit = fereg.feglm(problem.formula, data=problem.table, family="logit")
        return fit.coef(), fit.se()

    return Entrant("fereg", run, lambda found: np.asarray(found[0]))


def _in_r(name: str, package: str, call: str, problem: Grouped, folder: Path) -> list[Entrant]:
    """An R session that holds the data, so that only the fit is timed. Without Rscript on the path, no peer."""
    if not (rscript := shutil.which("Rscript")):
        return []
    problem.table.to_csv(path := folder / "table.csv", index=False)
    script = f"""
        suppressMessages(library({package})); d <- read.csv(commandArgs(TRUE)); f <- {problem.formula}
        input <- file("stdin", "r"); cat("\\n")
        while (length(readLines(input, 1))) {{
            cat(sprintf("%.17g", coef(summary({call}))[, 1]), "\\n"); flush(stdout())
        }}
    """
    (folder / "peer.R").write_text(script)
    session: list[Any] = []

    def prepare() -> None:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        session.append(subprocess.Popen([rscript, folder / "peer.R", path], **pipes))
        session[0].stdout.readline()

    def run(_: None) -> np.ndarray:
        session[0].stdin.write("\n")
        return np.array(session[0].stdout.readline().split(), float)[-len(problem.columns) :]

    return [Entrant(name, run, prepare=prepare)]


def laplace(problem: Grouped) -> Contest:
    def peers() -> list[Entrant]:
        return [_glmm(problem)] * (len(problem.factors) == 1) + [_gpboost(problem)] * ("x0" not in problem.terms)

    return _contest(problem, peers, 2e-2, quadrature=1)


def quadrature(problem: Grouped) -> Contest:
    """The default, against glmm with the fewest points that come as close to the exact likelihood's maximum."""
    return _contest(problem, lambda: [_glmm(problem, is_laplace=False)], 1e-6)


def against_lme4(problem: Grouped, folder: Path) -> Contest:
    return _contest(
        problem, lambda: _in_r("lme4", "lme4", "glmer(f, d, binomial)", problem, folder), 2e-2, quadrature=1
    )


def absorbed(problem: Grouped) -> Contest:
    return _contest(problem, lambda: [_fereg(problem)], 1e-5)


def counts(problem: Grouped) -> Contest:
    """Random effects in a Poisson likelihood that is typed in SymPy."""
    eta, y = sympy.symbols("eta y")
    family = logreg.derive.likelihood(y * eta - sympy.exp(eta), eta=eta, y=y, mean=sympy.exp(eta))
    problem = problem._replace(table=problem.table.eval("y = y * (1 + g % 4)"))
    return _contest(problem, lambda: [_glmm(problem, family="poisson")], 2e-2, quadrature=1, family=family)


def matched(problem: Grouped) -> Contest:
    """Against the one conditional logit in Python."""

    def run(_: None) -> Any:
        table = problem.table
        return with_errors(ConditionalLogit(table["y"], table[problem.columns], groups=table["g"]).fit(disp=0))

    return _contest(problem, lambda: [Entrant("statsmodels", run, lambda result: result.params)], 1e-3)


def command(problem: Grouped, folder: Path) -> Contest:
    """From a file to a mixed model's summary, with each side a new process."""
    write_bytecode()
    problem.table.to_csv(file := folder / "table.csv", index=False)
    line = (COMMAND, "fit", file, problem.formula, "--quadrature", "1")
    return against(
        "pandas and glmm",
        problem,
        lambda: output_of(*line),
        lambda: json.loads(output_of(sys.executable, "-c", _GLMM_SCRIPT, file, problem.formula).splitlines()[-1]),
        lambda _: json.loads(output_of(*line, "--json"))["coef"],
        2e-2,
    )


def conditional(problem: Grouped, folder: Path) -> Contest:
    return _contest(problem, lambda: _in_r("clogit", "survival", "clogit(f, d)", problem, folder), 1e-5)


AFTER_FIT: dict[str, Callable[[Any, Grouped, Setting], Any]] = {
    "summary": lambda model, *_: str(model.summary()),
    "predict": lambda model, problem, _: model.predict_proba(problem.table),
    "predict new groups": lambda model, problem, _: model.predict_proba(problem.table.assign(g=-1)),
    "predict interval": lambda model, problem, _: model.predict_interval(problem.table),
    "effects": lambda model, *_: model.group_effects("g"),
    "marginal effects": lambda model, *_: model.marginal_effects(),
    "drop1": lambda model, *_: model.drop1(),
    "cluster": lambda _, problem, __: logreg.fit(problem.formula, problem.table, cluster="g"),
    "save": lambda model, _, s: reloaded(model, s.folder / "model"),
}
_MOST_FITS = {"drop1": 4, "cluster": 1.5, "marginal effects": 2}  # the other methods may cost one


def after_fit(method: str, problem: Grouped, s: Setting) -> Measurement:
    def run(model: Any) -> Any:
        with warnings.catch_warnings(action="ignore", category=logreg.NotEstimableWarning):  # of dropped levels
            return AFTER_FIT[method](model, problem, s)

    return in_fits(problem, partial(logreg.fit, problem.formula, problem.table), run)


def sweep() -> Iterator[Workload]:
    def cases(name: str, terms: str, contest: Callable, sizes: Sequence[int], target: float = 1) -> Iterator[Workload]:
        def build(n: int, s: Setting) -> Any:
            return contest(draw(s.make, n, 3, [n // 10, n // 100 + 5][: 1 + ("h" in terms)], terms), s)

        return (Workload(f"groups {name} {n} rows", target, partial(build, n)) for n in sizes)

    intercepts, absorbing, sets = "+ (1 | g)", "| g + h", "+ strata(g)"
    for name, (terms, contest, large) in {
        "intercepts": (intercepts, laplace, 30_000),
        "quadrature": (intercepts, quadrature, 5000),
        "slopes": ("+ (1 + x0 | g)", laplace, 10_000),
        "crossed": ("+ (1 | g) + (1 | h)", laplace, 10_000),
        "nested": ("+ (1 | h/g)", laplace, 10_000),
        "counts": (intercepts, counts, 10_000),
        "absorbed": (absorbing, absorbed, 100_000),
        "conditional": (sets, matched, 2000),
    }.items():
        yield from cases(name, terms, partial(lambda contest, problem, _: contest(problem), contest), (500, large))
    yield from cases("command", intercepts, lambda problem, s: command(problem, s.folder), [20_000])
    shared = ("summary", "predict", "drop1", "cluster", "save")
    for name, (terms, methods) in {
        "mixed": (intercepts, AFTER_FIT),
        "absorbed": (absorbing, (*shared, "effects")),
        "conditional": (sets, shared),
    }.items():
        for method in methods:
            target = _MOST_FITS.get(method, 1)
            yield from cases(f"{name} {method}", terms, partial(after_fit, method), (500, 20_000), target)
