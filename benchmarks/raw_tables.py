"""Contests for raw tables: `Design`, prediction with unseen levels or from dicts, and `to_sklearn`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import linear_model
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder

import logreg
from benchmarks import peers
from benchmarks.contest import DECADES, Contest, Entrant, agreement
from benchmarks.fitting import ours
from benchmarks.runner import Setting, Workload

TERMS = "~ fill(income) + qcut(age, 5) + lump(shop, 20)"


def _table(n: int, levels: int) -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, levels + 1) ** 1.5
    table = pd.DataFrame(
        {
            "income": np.where(random.random(n) < 0.2, np.nan, random.lognormal(size=n)),
            "age": random.uniform(20, 80, n),
            "shop": np.char.mod("s%05d", random.choice(levels, n, p=shares / shares.sum())),
        }
    )
    return table, random.random(n) < table["age"].to_numpy() / 100


def _steps() -> Any:
    """The same columns from scikit-learn's transformers, but for the first bin, which has a column here."""
    return make_column_transformer(
        (SimpleImputer(strategy="median", add_indicator=True), ["income"]),
        (KBinsDiscretizer(5, quantile_method="linear", subsample=None), ["age"]),
        (OneHotEncoder(min_frequency=20, drop="first", handle_unknown="infrequent_if_exist"), ["shop"]),
        sparse_threshold=1,
    )


def _sums(matrix: Any, without: list[int]) -> np.ndarray:
    return np.delete(sparse.csr_array(matrix).sum(axis=0), without)


def design(n: int, levels: int, s: Setting) -> Contest:
    table = _table(s.make.size(n), levels)[0]
    entrant = ours(lambda: logreg.Design(TERMS).fit_transform(table), partial(_sums, without=[]))
    peer = Entrant("scikit-learn", lambda _: _steps().fit_transform(table), partial(_sums, without=[2]))
    return Contest(f"{len(table):,} raw rows", entrant, lambda: [peer], agreement(peer.read(peer.run(None))))


def _pipeline_of(model: Any, table: pd.DataFrame, y: np.ndarray) -> Any:
    """scikit-learn's pipeline with the model's coefficients."""
    steps = _steps().fit(table)
    estimator = linear_model.LogisticRegression()
    estimator.classes_, estimator.intercept_ = np.unique(y), model.coef[:1]
    estimator.coef_ = np.insert(model.coef[1:], 2, 0.0)[None]
    return make_pipeline(steps, estimator)


def records(n: int, levels: int, s: Setting) -> Contest:
    """Prediction from a list of dicts, in which every tenth shop is new."""
    table, y = _table(20_000, levels)
    model = logreg.fit(f"y {TERMS}", table.assign(y=y), alpha=1)
    pipeline, new = _pipeline_of(model, table, y), _table(s.make.size(n, 1), levels)[0]
    rows = new.assign(shop=new["shop"].mask(new.index % 10 == 0, "new")).to_dict("records")
    peer = Entrant("scikit-learn", lambda _: pipeline.predict_proba(pd.DataFrame(rows)))
    entrant = ours(lambda: model.predict_proba(rows), np.asarray)
    return Contest(f"{len(rows):,} dicts", entrant, lambda: [peer], agreement(entrant.run(None)))


def unseen(n: int, levels: int, s: Setting) -> Contest:
    """The peer's new level gets zeros, which is the average once the coefficients are centred."""
    table, y = _table(50_000, levels)
    model = logreg.fit("y ~ 0 + shop", table.assign(y=y), alpha=1)
    encoder, estimator = OneHotEncoder(handle_unknown="ignore").fit(table[["shop"]]), linear_model.LogisticRegression()
    mean = model.coef @ table["shop"].value_counts(normalize=True).sort_index()
    estimator.classes_, estimator.intercept_, estimator.coef_ = np.unique(y), np.array([mean]), model.coef[None] - mean
    new = _table(s.make.size(n, 1), levels)[0][["shop"]]
    new.loc[::10, "shop"] = "new"
    peer = Entrant("scikit-learn", lambda _: estimator.predict_proba(encoder.transform(new)))
    entrant = ours(lambda: model.predict_proba(new, unseen="average"), np.asarray)
    return Contest(f"{len(new):,} rows with new levels", entrant, lambda: [peer], agreement(peer.run(None)))


def conversion(n: int, p: int, s: Setting) -> Contest:
    """From arrays to a fitted estimator of scikit-learn's class."""
    problem = s.make.dense(n, p, 0.5, 0.45).but(alpha=1.0)
    entrant = ours(lambda: logreg.LogisticRegression().fit(problem.X, problem.y).to_sklearn(), peers.attributes)

    def run(tol: float) -> Any:
        return linear_model.LogisticRegression(solver="newton-cholesky", tol=tol).fit(problem.X, problem.y)

    peer = Entrant("newton-cholesky", run, peers.attributes, DECADES)
    return Contest(str(problem), entrant, lambda: [peer], problem.objective)


def sweep() -> Iterator[Workload]:
    shapes = {
        design: [(500, 40), (500_000, 5000)],
        records: [(1, 500), (50_000, 500)],
        unseen: [(1, 50), (500_000, 5000)],
        conversion: [(300, 8), (100_000, 20)],
    }
    for contest, sizes in shapes.items():
        for n, width in sizes:
            yield Workload(f"raw {contest.__name__} {n}x{width}", 1, partial(contest, n, width))
