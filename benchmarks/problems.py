"""Seeded problems, and their objectives in plain NumPy, so that logreg never marks its own work."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse, special

LAYOUTS = ("C", "F", "float32", "frame")

# log P(y = 0) and log P(y = 1) at a linear predictor.
LOG_PROBABILITIES = {
    "logit": lambda z: (special.log_expit(-z), special.log_expit(z)),
    "probit": lambda z: (special.log_ndtr(-z), special.log_ndtr(z)),
    "cloglog": lambda z: (-np.exp(z), np.log(-np.expm1(-np.exp(z)))),
}


@dataclass(frozen=True)
class Problem:
    """Data and a penalty. `values` holds X as float64; every entrant is handed `X`, in the chosen layout."""

    values: Any
    y: np.ndarray
    alpha: float = 0.0
    l1_ratio: float = 0.0
    weight: np.ndarray | None = None
    layout: str = "C"
    link: str = "logit"

    @cached_property
    def X(self) -> Any:
        if self.is_sparse:
            return self.values.asformat("csc" if self.layout == "F" else "csr").astype(self.dtype, copy=False)
        if self.layout == "frame":
            return pd.DataFrame(self.values, columns=self.names)
        return np.asarray(self.values, self.dtype, order="F" if self.layout == "F" else "C")

    @cached_property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.values, columns=self.names).assign(y=self.y)

    @cached_property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def dtype(self) -> type:
        return np.float32 if self.layout == "float32" else np.float64

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.values)

    @property
    def names(self) -> list[str]:
        return [f"x{j}" for j in range(self.values.shape[1])]

    @property
    def total_weight(self) -> float:
        return len(self.y) if self.weight is None else self.weight.sum()

    @property
    def accuracy(self) -> float:
        return 1e-6 if self.l1_ratio else 1e-8

    def __str__(self) -> str:
        return "{:,} × {:,}".format(*self.values.shape)

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def laid_out(self, layout: str) -> Self:
        if layout == "float32":
            return self.but(values=self.values.astype(np.float32).astype(np.float64), layout=layout)
        return self.but(layout=layout)

    def lasso(self, fraction: float, l1_ratio: float = 1.0) -> Self:
        """With a fraction of the smallest penalty that zeroes every coefficient."""
        classes = np.eye(self.n_classes)[self.y]
        largest = np.abs(self.values.T @ (classes - classes.mean(axis=0))).max()
        return self.but(alpha=fraction * largest / l1_ratio, l1_ratio=l1_ratio)

    def objective(self, answer: tuple[Any, Any]) -> float:
        intercept, coef = (np.asarray(part, np.float64) for part in answer)
        z = self.values @ coef.reshape(-1, self.values.shape[1]).T + intercept.ravel()
        if z.shape[1] == 1:
            losses = -np.where(self.y, *LOG_PROBABILITIES[self.link](z[:, 0])[::-1])
        else:
            losses = special.logsumexp(z, axis=1) - z[np.arange(len(z)), self.y]
        penalty = self.l1_ratio * np.abs(coef).sum() + (1 - self.l1_ratio) * np.square(coef).sum() / 2
        return (losses if self.weight is None else losses * self.weight).sum() + self.alpha * penalty

    def ordinal_objective(self, answer: tuple[Any, Any]) -> float:
        cutpoints, coef = answer
        edges, eta = np.r_[-np.inf, cutpoints, np.inf], self.values @ coef
        return -np.log(special.expit(edges[self.y + 1] - eta) - special.expit(edges[self.y] - eta)).sum()

    def firth_objective(self, answer: tuple[Any, Any]) -> float:
        design = np.column_stack([np.ones(len(self.y)), self.values])
        mean = special.expit(design @ np.r_[answer])
        information = (design.T * (mean * (1 - mean))) @ design
        return self.objective(answer) - np.linalg.slogdet(information).logabsdet / 2


class Generator:
    """Makes each kind of problem, with the rows multiplied by `scale`."""

    def __init__(self, seed: int, scale: float) -> None:
        self.random = np.random.default_rng(seed)
        self.scale = scale

    def size(self, n: int, least: int = 2000) -> int:
        return max(int(n * self.scale), min(n, least))

    def columns(self, n: int, p: int, correlation: float = 0.0) -> np.ndarray:
        """Standard normal columns, each correlated with its neighbour."""
        if not correlation:
            return self.random.standard_normal((n, p))
        columns = self.random.standard_normal((p, n))
        for j in range(1, p):
            columns[j] = correlation * columns[j - 1] + np.sqrt(1 - correlation**2) * columns[j]
        return np.ascontiguousarray(columns.T)

    def signal(self, X: Any, spread: float = 1.5, used: int | None = None) -> np.ndarray:
        coef = self.random.standard_normal(X.shape[1])
        if used is not None:
            coef[self.random.permutation(len(coef))[used:]] = 0
        eta = X @ coef
        return (eta - eta.mean()) * (spread / eta.std())

    def outcome(self, eta: np.ndarray, positives: float = 0.45) -> np.ndarray:
        latent = eta + self.random.logistic(size=len(eta))
        return (latent > np.quantile(latent, 1 - positives)).astype(np.int64)

    def classes(self, X: Any, count: int, spread: float = 1.5) -> np.ndarray:
        scores = np.column_stack([self.signal(X, spread) for _ in range(count)])
        return (scores + self.random.gumbel(size=scores.shape)).argmax(axis=1)

    def dense(
        self, n: int, p: int, correlation: float = 0.0, positives: float = 0.45, used: int | None = None
    ) -> Problem:
        X = self.columns(self.size(n, max(2000, 4 * p, int(20 * p / positives / 10))), p, correlation)
        return Problem(X, self.outcome(self.signal(X, used=used), positives))

    def wider_than_tall(self, n: int, p: int) -> Problem:
        X = self.columns(self.size(n, 200), self.size(p, 500), 0.5)
        return Problem(X, self.outcome(self.signal(X, 3.0, used=max(len(X) // 40, 2))))

    def tiny(self) -> Problem:
        X = self.columns(100, 2)
        return Problem(X * [10, 15] + [40, 65], self.outcome(self.signal(X)))

    def messy(self, n: int) -> Problem:
        n = self.size(n, 50_000)
        numbers = self.columns(n, 28, 0.7)
        numbers[:, ::3] = np.exp(numbers[:, ::3])
        shares = np.geomspace(0.1, 0.001, 12)
        level = self.random.choice(13, n, p=[*shares, 1 - shares.sum()])
        X = np.column_stack([numbers, level[:, None] == np.arange(12)])
        y = self.outcome(self.signal(X), 0.04)
        X[:, :28] *= self.random.permutation(np.geomspace(0.1, 1e4, 28))
        order = np.argsort(y, kind="stable")
        return Problem(X[order], y[order])

    def multinomial(self, n: int, p: int, count: int) -> Problem:
        X = self.columns(self.size(n), p, 0.7)
        return Problem(X, self.classes(X, count))

    def embeddings(self, n: int, p: int, count: int, decay: float = 0.0) -> Problem:
        """Rows of unit length around a centre for each class. The variance in direction j is j to the power -decay."""
        y = self.random.permutation(self.size(n, 20 * count)) % count
        X = 0.15 * self.columns(count, p)[y] + self.columns(len(y), p)
        if decay:
            X = (X + self.columns(1, p) / 2) * np.arange(1, p + 1) ** (-decay / 2) @ np.linalg.qr(self.columns(p, p)).Q
        return Problem(X / np.linalg.norm(X, axis=1, keepdims=True), y, alpha=0.1).laid_out("float32")

    def ordinal(self, n: int, p: int, levels: int) -> Problem:
        X = self.columns(self.size(n), p, 0.3)
        latent = self.signal(X) + self.random.logistic(size=len(X))
        return Problem(X, np.searchsorted(np.quantile(latent, np.arange(1, levels) / levels), latent))

    def words(self, count: int, p: int, power: float = 1.0) -> np.ndarray:
        """Draws from p words whose use follows Zipf's law."""
        use = 1 / np.arange(1, p + 1) ** power
        return self.random.choice(self.random.permutation(p), count, p=use / use.sum()).astype(np.int32)

    def counts(self, n: int, p: int) -> Problem:
        """How often each word occurs in rows of 60 words."""
        n, p = self.size(n, 500), self.size(p)
        X = sparse.csr_matrix((np.ones(n * 60), (np.arange(n).repeat(60), self.words(n * 60, p))), (n, p))
        return Problem(X, self.outcome(self.signal(X, 2.5)))

    def long_tail(self, n: int, levels: int) -> pd.DataFrame:
        """A number, and a factor with so many rare levels that some have one outcome only."""
        x = self.columns(self.size(n), 1)
        labels = np.char.add("level", self.words(len(x), levels, 1.5).astype(str))
        return pd.DataFrame({"x": x[:, 0], "g": labels, "y": self.outcome(self.signal(x), 0.25)})

    def text(self, n: int, p: int, count: int = 2) -> Problem:
        """Rows of unit length, each with 50 words."""
        n, p = self.size(n), self.size(p)
        words = self.words(n * 50, p)
        starts = np.arange(n + 1, dtype=np.int32) * 50
        X = sparse.csr_matrix((self.random.uniform(0.5, 1.5, n * 50), words, starts), (n, p))
        X.sum_duplicates()
        X.data /= np.repeat(np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1])), np.diff(X.indptr))
        return Problem(X, self.outcome(self.signal(X, 3.0)) if count == 2 else self.classes(X, count, 3.0))

    def factors(self, n: int, p: int, levels: tuple[int, ...]) -> tuple[Problem, pd.DataFrame]:
        """A table of factors and then numbers, and the same problem coded with dummies."""
        n = self.size(n, 200 * max(levels))
        numbers = self.columns(n, p)
        codes = [self.random.integers(count, size=n) for count in levels]
        dummies = [sparse.eye(k, format="csr")[code][:, 1:] for k, code in zip(levels, codes, strict=True)]
        X = sparse.hstack([*dummies, numbers], format="csr")
        factors = {
            f"f{count}": pd.Categorical.from_codes(code, [f"level{k:04}" for k in range(count)])
            for count, code in zip(levels, codes, strict=True)
        }
        table = pd.DataFrame(factors | {f"x{j}": numbers[:, j] for j in range(p)})
        y = self.outcome(self.signal(X))
        return Problem(X, y), table.assign(y=y)
