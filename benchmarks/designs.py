"""Contests for survey designs, clustering in two ways, subsets and pooling."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from statsmodels.imputation.mice import MICE

import logreg
from benchmarks import peers
from benchmarks.contest import Contest
from benchmarks.inference import against
from benchmarks.problems import Problem


def two_ways(problem: Problem) -> Contest:
    """From arrays to standard errors that are clustered by firm and by year."""
    n, k = len(problem.y), problem.X.shape[1] + 1
    groups = np.column_stack(np.divmod(np.arange(n), 20 if n < 10_000 else 200))
    rival = peers.statsmodels(problem, cov_type="cluster", cov_kwds={"groups": groups})

    def theirs() -> np.ndarray:
        """statsmodels leaves negative eigenvalues in."""
        values, vectors = np.linalg.eigh(rival.run(1e-4).cov_params() * ((n - k) / (n - 1)))
        return np.sqrt(np.square(vectors) @ np.maximum(values, 0))

    return against("statsmodels", problem, lambda: logreg.fit(problem.X, problem.y, cluster=groups).se, theirs)


def survey(problem: Problem) -> Contest:
    """statsmodels has no strata, so its scores are added up by pandas."""
    rows = np.arange(len(problem.y))
    weight, stratum, cluster = 1.0 + rows % 7, rows % 15, rows // 15 % 4
    design = {"sampling_weights": weight, "sampling_strata": stratum, "cluster": cluster}

    def theirs() -> np.ndarray:
        model = sm.GLM(problem.y, peers.with_ones(problem), sm.families.Binomial(), var_weights=weight)
        result = model.fit()
        totals = pd.DataFrame(model.score_obs(result.params)).groupby([stratum, cluster]).sum()
        moves = np.linalg.solve(model.hessian(result.params), (totals - totals.groupby(level=0).transform("mean")).T)
        return np.sqrt(4 / 3 * np.square(moves).sum(axis=1))

    return against("statsmodels", problem, lambda: logreg.fit(problem.X, problem.y, **design).se, theirs)


def subset(problem: Problem) -> Contest:
    chosen = np.arange(len(problem.y)) % 3 > 0
    return against(
        "statsmodels",
        problem,
        lambda: logreg.fit(problem.X, problem.y, subset=chosen).se,
        lambda: sm.Logit(problem.y[chosen], peers.with_ones(problem)[chosen]).fit(disp=0).bse,
    )


def pool(problem: Problem) -> Contest:
    """From five data sets that differ in one column to the pooled standard errors."""
    rng, sets = np.random.default_rng(0), [np.array(problem.X) for _ in range(5)]
    for X in sets:
        X[::4, 0] = rng.permutation(X[::4, 0])

    def theirs() -> np.ndarray:
        mice = MICE("", sm.Logit, None)
        mice.results_list = [sm.Logit(problem.y, sm.add_constant(X)).fit(disp=0) for X in sets]
        mice.exog_names, mice.endog_names = [], "y"
        return mice.combine().bse

    return against("statsmodels", problem, lambda: logreg.pool([logreg.fit(X, problem.y) for X in sets]).se, theirs)
