"""Awkward mixed, conditional and absorbed-factor problems, and their judge."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

import logreg

from . import grouped_oracle as oracle
from .judge import require

TERMS = {
    "conditional": ["+ strata(g)"],
    "absorbed": ["| g", "| g + h", "| h + g + k"],
    "mixed": ["+ (1 | g)", "+ (1 | g)", "+ (1 + a | g)", "+ (1 + a || g)", "+ (1 | h) + (1 | g)", "+ (1 | g/k)"],
}


@dataclass
class Grouped:
    seed: int
    kind: str
    formula: str
    table: pd.DataFrame
    options: dict
    X: np.ndarray  # the columns a, b and c, before they were rescaled and moved
    scale: np.ndarray
    level: np.ndarray

    def __str__(self):
        return f"seed {self.seed}: {self.formula}, {self.options}, {len(self.table)} rows in {self.table.g.nunique()}"

    def fit(self):
        try:
            return logreg.fit(self.formula, self.table, **self.options)
        except (ValueError, logreg.ConvergenceError) as error:
            return error


def draw(seed):
    rng, kind = np.random.default_rng(seed), list(TERMS)[seed % 3]
    terms, link = (
        rng.choice(TERMS[kind]),
        "logit" if kind == "conditional" else rng.choice(["logit", "probit", "cloglog"]),
    )
    mean_size = rng.choice([2, 3, 6, 20, 60])
    sizes = 1 + rng.geometric(1 / mean_size, rng.integers(3, 8 + 200 // mean_size)) - rng.integers(2)
    g = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    n, h, k = len(g), rng.integers(0, rng.integers(2, 12), len(g)), rng.integers(0, 3, len(g))
    X = np.column_stack([rng.normal(size=n), rng.random(n) < rng.choice([0.03, 0.5]), rng.standard_t(3, n)])
    if (trait := rng.integers(8)) < 3:  # constant in the groups, a combination of others, or nearly one
        X[:, 2] = [rng.normal(size=len(sizes))[g], X[:, 0] - 2 * X[:, 1], X[:, 0] + 1e-3 * X[:, 2]][trait]
    offset, trials = rng.normal(size=n) * (rng.random() < 0.3), rng.integers(1, rng.choice([2, 2, 4, 12]), n)
    z = rng.choice([0, -3]) + X @ rng.normal(size=3) * rng.choice([0.3, 1, 4]) + offset
    z += rng.choice([0, 0.5, 2, 6]) * rng.normal(size=len(sizes))[g] + rng.choice([0, 1]) * rng.normal(size=12)[h]
    z += ("a |" in terms) * rng.choice([0, 1]) * rng.normal(size=len(sizes))[g] * X[:, 0]
    y = rng.binomial(trials, 1 / (1 + np.exp(-z)))
    y[:2] = 0, 1
    scale, level = 10.0 ** rng.choice([-6, 0, 0, 6], 3), np.array([0, 0, rng.choice([0, 2000])])
    table = pd.DataFrame((X + level) * scale, columns=list("abc")).assign(y=y, f=trials - y, o=offset, g=g, h=h, k=k)
    options = {"link": str(link)} | ({"quadrature": 1} if kind == "mixed" and rng.random() < 0.4 else {})
    if "a |" in terms and trials.sum() > 150:  # the oracle's grid in two dimensions would take minutes
        options["quadrature"] = 1
    return Grouped(seed, kind, f"cbind(y, f) ~ a + b + c + offset(o) {terms}", table, options, X, scale, level)


def judge(case, fit=Grouped.fit):
    answer = fit(case)
    return f"{case.kind} {_judge_mixed(case, answer) if case.kind == 'mixed' else _judge_within(case, answer)}"


def _require_maximum(loss, theta, root, loglik, slack=1):
    """Along each column of `root`, which is about a standard error long, the slope must vanish and the loss rise."""
    centre = loss(theta)
    require(abs(centre + loglik) <= 3e-6 * slack + 1e-9 * abs(loglik), "wrong likelihood", f"{loglik} for {-centre}")
    for step in 1e-3 * root.T:
        up, down = loss(theta + step) - centre, loss(theta - step) - centre
        require(
            abs(up - down) <= 1e-6 * slack and up + down >= -1e-9,
            "not the maximum",
            f"rises by {up:.2g} and {down:.2g}",
        )


def _rank(*parts):
    return np.linalg.matrix_rank(np.hstack(parts), 1e-8)


def _judge_within(case, model):
    table, link = case.table, case.options["link"]
    names = "g" if case.kind == "conditional" else case.formula.split("|")[1].replace("+", "").split()
    levels, counts = (
        np.hstack([oracle.dummies(table[name].to_numpy()) for name in names]),
        table[["y", "f"]].to_numpy().T,
    )
    kept = ~oracle.separated_rows(levels, *counts)
    if not kept.any():
        require(isinstance(model, ValueError), "a fit without rows")
        return "nothing left"
    X, levels, counts, offset = case.X[kept], levels[kept], counts[:, kept], table.o.to_numpy()[kept]
    if oracle.separated_rows(np.hstack([X, levels]), *counts).any():
        require(isinstance(model, logreg.SeparationError), "separation missed", repr(model))
        named = [list("abc").index(name) for name in model.columns]
        require(oracle.separated_rows(np.hstack([X[:, named], levels]), *counts).any(), "wrong columns", str(model))
        return "separated"
    if len(names) > 2 and isinstance(model, logreg.SeparationError):
        # Rows that only three factors together predict are not dropped, so a column may vary in those alone.
        named = [list("abc").index(name) for name in model.columns]
        require(not kept.all() and _rank(levels, X[:, named]) < _rank(levels) + len(named), "refused")
        return "separated"
    require(not isinstance(model, Exception), "refused", repr(model))
    require(len(names) > 2 or np.array_equal(model.rows, kept), "wrong rows")
    free = [_rank(levels, X[:, : j + 1]) > _rank(levels, X[:, :j]) for j in range(3)]
    require(np.array_equal(~np.isnan(model.coef), free), "wrong aliasing", f"{model.aliased} for {free}")
    X, scale = X[:, free], case.scale[free]
    theta, root = model.coef[free] * scale, np.linalg.cholesky(model.cov[np.ix_(free, free)] * np.outer(scale, scale))
    constant = oracle.log_choices(*counts)
    if case.kind == "conditional":
        rows, y = np.repeat(np.tile(np.arange(len(X)), 2), counts.ravel()), np.repeat([1.0, 0.0], counts.sum(axis=1))
        sets = table.g.to_numpy()[kept][rows]
        loss = lambda beta: oracle.conditional_loss((X @ beta + offset)[rows], y, sets)  # noqa: E731
        _require_maximum(loss, theta, root, model.loglik - constant)
        return "optimum"
    z = X @ theta + offset + (case.level * np.nan_to_num(model.coef * case.scale)).sum()
    z += sum(model.group_effects(name).estimate[table[name][kept]].to_numpy() for name in names)
    loss, slope, curve = oracle.row_terms(link, z, *counts)
    constant = oracle.log_choices(*table[["y", "f"]].to_numpy()[model.rows].T)
    require(abs(loss.sum() - constant + model.loglik) < 1e-6, "wrong likelihood", f"{model.loglik}")
    require(np.abs(np.hstack([X, levels]).T @ slope).max() < 1e-5, "not the maximum")
    weights = np.sqrt(curve)[:, None]
    left = weights * X - weights * levels @ np.linalg.lstsq(weights * levels, weights * X, 1e-9)[0]
    require(np.allclose(root.T @ left.T @ left @ root, np.eye(len(theta)), atol=1e-4), "wrong errors")
    return "optimum"


def _judge_mixed(case, model):
    table, link, counts = case.table, case.options["link"], case.table[["y", "f"]].to_numpy().T
    X = np.column_stack([np.ones(len(table)), case.X])
    if oracle.separated_rows(X, *counts).any():
        require(isinstance(model, logreg.SeparationError), "separation missed", repr(model))
        return "separated"
    groups = {"g": table.g.to_numpy()}
    groups |= {"h": table.h.to_numpy()} if "| h" in case.formula else {}
    groups |= {"g:k": (3 * table.g + table.k).to_numpy()} if "g/k" in case.formula else {}
    Z = X[:, : 2 if "a |" in case.formula else 1]
    members = [oracle.dummies(codes) for codes in groups.values()]
    if isinstance(model, Exception):  # a variance can be infinite only if the effects can predict every row
        effects = np.hstack([X, *(each * z[:, None] for each in members for z in Z.T)])
        is_same = len({each.shape[1] for each in members}) < len(members) and "same groups" in str(model)
        require(is_same or oracle.separated_rows(effects, *counts).all(), "refused", repr(model))
        return "without a finite variance"
    free = ~np.isnan(model.coef)
    require(free.sum() == _rank(X), "wrong aliasing", str(model.aliased))
    change = np.diag(np.append(1, case.scale))
    change[0, 1:] = case.level * case.scale
    change, sd = change[np.ix_(free, free)], model.variances.set_index(["group", "term"]).sd
    if Z.shape[1] == 2:
        (first, second), r = sd.to_numpy() * [1, case.scale[0]], np.nan_to_num(model.correlations("g").iloc[0, 1])
        spreads = [first, second * np.sqrt(1 - r * r), *[second * r] * ("||" not in case.formula)]
    else:
        spreads = [sd[name, "Intercept"] for name in groups]

    def loss(theta):
        fixed, own = X[:, free] @ theta[: free.sum()] + table.o.to_numpy(), theta[free.sum() :]
        loadings = Z @ [[own[0], 0], [own[2:].sum(), own[1]]] if Z.shape[1] == 2 else Z * own
        if len(members) == 1 and "quadrature" not in case.options:
            return oracle.integrated_loss(link, fixed, loadings, groups["g"], *counts)
        design = np.hstack([members[j % len(members)] * each[:, None] for j, each in enumerate(loadings.T)])
        return oracle.laplace_loss(link, fixed, design, *counts)

    root = block_diag(np.linalg.cholesky(change @ model.cov[np.ix_(free, free)] @ change.T), np.eye(len(spreads)) / 5)
    is_unsettled = "has not quite settled" in model.summary()
    theta = np.append(change @ model.coef[free], spreads)
    _require_maximum(loss, theta, root, model.loglik - oracle.log_choices(*counts), 1e4 if is_unsettled else 1)
    return "optimum, said to be rough" if is_unsettled else "optimum"
