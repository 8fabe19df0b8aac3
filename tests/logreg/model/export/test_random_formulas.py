"""Every target equals predict_proba on random formulas. LOGREG_EXPORT_ROUNDS=first:last runs other seeds."""

import os
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest

import logreg

SEEDS = range(*map(int, os.environ.get("LOGREG_EXPORT_ROUNDS", "24:32").split(":")))
SMOOTH = (
    *("log({})", "sqrt(abs({}))", "log1p(abs({}))", "exp({} / 9)", "tanh({})", "I({} ** 2)", "I({} ** 3)", "cbrt({})"),
    *("I(-{})", "I({} / {})", "I({} * {})", "I({} - {})", "I(1 / {})", "I(abs({}) ** 0.3)", "I(2 ** ({} / 9))"),
    *("pmin({}, 1)", "pmax({}, {})", "pmax({}, {}, na.rm=TRUE)", "clip({}, -1, 2)", "scale({})", "center({})"),
    *("plogis({})", "pnorm({})", "asinh({})", "expm1({} / 9)", "sinh({} / 9)", "cosh({} / 9)", "log10({})"),
    *("fill({})", "fillna({}, 0.5)", "I({} - mean(x))", "log2(abs({}) + 1)", "atanh({} / 9)", "acosh(abs({}) + 2)"),
)
STEPS = (
    *("I(k / 2)", "I(k // 2)", "I(k % 3)", "I(x % 0.7)", "I(x // 0.3)", "round(x, 1)", "np.round(k / 2)", "floor(x)"),
    *("ceil(u)", "trunc(x)", "sign(k)", "as.integer(x)", "as.numeric(o)", "sin(k)", "I(k / n)", "floor(log10(n))"),
    *("year(d)", "month(d)", "dayofyear(d)", "dayofweek(d)", "day(d)", "hour(d)", "quarter(d)"),
)
TESTS = (
    *("x > 0.3", "k == 2", "k != 0", "u <= median(u)", "x < k", "g == 'b'", "g != 'a'", "g %in% c('a', 'c')", "b"),
    *("k %in% c(1, 2)", "is.na(x)", "is.na(g)", "o > 'low'", "g == h", "d > '2021-03-01'", "log(x) > -1"),
)
BASES = (
    *("poly({}, 3)", "poly({}, 2, raw=TRUE)", "ns({}, df=3)", "bs({}, df=5)", "bs({}, df=4, degree=1)", "cr({}, df=4)"),
    *("cc({}, df=3)", "bs({}, df=4, extrapolation='clip')", "ns({}, df=2, extrapolation='raise')"),
)
FACTORS = (
    *("g", "h", "o", "b", "C(k)", "C(g, Sum)", "C(o, contr.poly)", "C(h, Helmert)", "relevel(g, 'c')", "fill(g)"),
    *("fill(b)", "lump(g, 40)", "lump(k, 40)", "lump(fill(h), 5)", "qcut(x, 4)", "qcut(k, 3)", "fill(qcut(u, 3))"),
    *("cut(x, 3)", "cut(k, c(-2, 0, 1, 4), include.lowest=TRUE)", "cut(x, c(-1, 0, 0.7, 5), right=FALSE)"),
    *("interaction(g, b)", "fillna(g, 'none')", "fillna(g, h)", "as.character(k)", "factor(g, levels=c('b', 'a'))"),
    *("ifelse(x > 0, g, 'z')", "ifelse(b, g, h)", "C(month(d) > 6)", "factor(k > 0, labels=c('no', 'yes'))"),
)
FAMILIES = [
    *({"link": link} for link in ("logit", "probit", "cloglog")),
    *({"family": "ordinal", "link": link} for link in ("logit", "probit", "cloglog")),
    {"family": "multinomial"},
    {"family": "fractional", "link": "probit"},
]


def table(rng, n, is_new):
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=n).round(2),
            "u": rng.lognormal(size=n),
            "k": pd.array(rng.integers(-2, 4 + is_new, n)),
            "n": rng.choice([1, 3, 10, 70, 1000], n),
            "g": rng.choice([*"aaabbccd", *["new", " "] * is_new], n),
            "h": rng.choice([*"abe", *"z" * is_new], n),
            "o": pd.Categorical(rng.choice(["low", "mid", "high"], n), ["low", "mid", "high"], ordered=True),
            "b": pd.array(rng.random(n) < 0.5),
            "d": pd.Timestamp("2019-06-01") + pd.to_timedelta(rng.integers(0, 30_000, n), "h"),
        }
    )
    if is_new:
        extremes = [0, 40, -40, 750, -750, 1e5, -1e5, 1e-320, 1e-170, 1e30, -1e200]
        for name in ("x", "u"):
            frame.loc[rng.choice(n, len(extremes), replace=False), name] = extremes
    gappy = [name for name in "xukgobd" if is_new or rng.random() < 0.5]
    return frame.assign(**{name: frame[name].mask(rng.random(n) < 0.04) for name in gappy})


def formula_of(rng):
    def filled(choices, depth):
        text = str(rng.choice(choices))
        return text.format(*(number(depth - 1) for _ in range(text.count("{}"))))

    def logical():
        form = str(rng.choice(["{}", "{}", "({}) & ({})", "({}) | ({})", "!({})", "xor({}, {})"]))
        return form.format(*rng.choice(TESTS, 2))

    def number(depth):
        kind = rng.integers(7) if depth > 0 else 0
        if kind == 6:
            return f"ifelse({logical()}, {number(depth - 1)}, {number(depth - 1)})"
        return filled(("x", "u", "k") if kind < 2 else STEPS if kind == 2 else SMOOTH, depth)

    def variable():
        kind = rng.integers(6)
        return number(2) if kind < 2 else f"I({logical()})" if kind == 2 else filled(BASES if kind == 3 else FACTORS, 1)

    terms = [str(rng.choice([":", "*"])).join(variable() for _ in range(rng.choice([1, 1, 2]))) for _ in range(3)]
    return "y ~ " + " + ".join([*terms, *["offset(log(n) / 9)"] * (rng.random() < 0.2)])


@cache
def problem(seed):
    rng, options = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    while True:
        data, family = table(rng, 300, False), options.get("family")
        y = rng.random(300) if family == "fractional" else rng.integers(0, 4 if family else 2, 300)
        try:
            with warnings.catch_warnings(action="ignore"):
                model = logreg.fit(formula_of(rng), data.assign(y=y), alpha=rng.choice([0, 0.01]), **options)
        except (ValueError, logreg.ConvergenceError):  # a term is infinite or constant, or it separates the classes
            continue
        return model, table(rng, 80, True), str(rng.choice(["missing", "average"]))


@pytest.mark.parametrize("seed", SEEDS)
def test_an_export_equals_predict_proba(agrees, seed):
    model, new, unseen = problem(seed)
    if "cc(" in repr(model):  # where x is huge, the last digit of its place in the cycle decides
        new = new[~(new[["x", "u"]].abs() > 1e3).any(axis=1)]
    if " % " in repr(model):  # only Python has a remainder of such numbers
        new = new[~(new.x.abs() > 1e15)]
    agrees(model, new, unseen=unseen)
