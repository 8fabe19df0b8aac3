"""Problems of any size with hard columns planted in them, so that separation and aliasing are known beforehand.

Rows far outnumber the unpenalised columns and the signal is moderate, so nothing separates unless it was planted.
"""

from math import comb

import numpy as np
from scipy import sparse

from .case import FAMILIES, LAYOUTS, Case, Fill, Tangle, Truth

SHAPES = {"tall": 0.44, "saturated": 0.1, "factor": 0.18, "wide": 0.1, "counts": 0.1, "long-path": 0.08}
# Only the logit has a float32 screen, and an ordinal fit seldom samples its Hessian.
LIKELIER = {"long-path": FAMILIES[:6], "saturated": FAMILIES[:8], "counts": FAMILIES + FAMILIES[:4]}
LIKELIER |= {"short-path": FAMILIES[:4] + FAMILIES[6:8], "many-classes": FAMILIES[4:5]}
PLAIN = 3  # the first columns are left as they are, and only they may be bounded or exempt from a penalty


def draw(seed, is_large, shape=None):
    return _Draft(seed, is_large, shape).finish()


class _Draft:
    def __init__(self, seed, is_large, shape):
        self.seed, self.is_large, self.rng = seed, is_large, np.random.default_rng(seed)
        self.shape = shape or str(self.rng.choice(list(SHAPES), p=list(SHAPES.values())))
        self.traits, self.tangles, self.fills, self.truth = [self.shape], [], [], Truth([], [], [])
        self.family, self.link = self.pick(LIKELIER.get(self.shape, FAMILIES))
        self.classes = 2 if self.family == "binomial" else self.pick([5, 10] if shape else [3, 3, 4])
        self.lines = self.classes if self.family == "multinomial" else 1
        self.layout = self.pick(self._layouts())
        self.n, self.p = self._size()
        self.X = self.rng.standard_normal((self.n, self.p), np.float32).astype(float)
        self.unused, self.is_taken = list(range(PLAIN, self.p)), np.zeros(self.n, bool)
        self.tail = self.codes = None

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def between(self, low, high):
        return low * (high / low) ** self.rng.random()

    def has(self, trait, chance, columns=0):
        chance *= 0.3 if self.shape == "saturated" else 1  # other traits would force an exact Hessian
        if found := self.rng.random() < chance and columns <= len(self.unused):
            self.traits.append(trait)
        return found

    def columns(self, count):
        return sorted(self.unused.pop(self.rng.integers(len(self.unused))) for _ in range(count))

    def rows(self, outcomes):
        """Rows that nothing else was planted in, which get these outcomes."""
        rows = self.rng.choice(np.flatnonzero(~self.is_taken), len(outcomes), replace=False)
        self.y[rows], self.is_taken[rows] = outcomes, True
        return rows

    def few(self, is_mixed):
        """A few outcomes: each class at least once, or the last class alone."""
        if is_mixed:
            return np.arange(self.classes + self.rng.integers(4)) % self.classes
        return np.full(self.rng.integers(1, 6), self.classes - 1)

    def _layouts(self):
        if self.shape == "factor":
            return ["formula", "formula", "csr", "csc", *([] if self.is_large else ["C"])]
        if self.shape in ("short-path", "many-classes"):
            return ["C", "F", "float32", "frame"]
        if self.is_large and self.shape in ("counts", "long-path"):
            return ["csr", "csc"] if self.shape == "counts" else ["C", "F"]
        return [*LAYOUTS, "C", "C", "F", "float32", "frame"]

    def _size(self):
        if not self.is_large:
            n = int(self.between(150, 500)) * self.classes
            return n, int(self.between(105, 140) if self.shape == "wide" else self.between(5, 14))
        if self.shape == "factor":
            return int(self.between(20_000, 80_000)) // self.lines, 6
        if self.shape == "counts":
            return int(self.between(1_200, 3_000)) // self.lines, 4
        if self.shape == "short-path":
            return int(self.between(150, 400)), int(self.between(200, 1_500))
        if self.shape == "many-classes":
            return int(self.between(4_000, 9_000)), int(self.between(100, 130))
        if self.shape == "long-path":  # just above 16 MB
            p = int(self.between(300, 1_500))
            return 2_150_000 // p, p
        if self.shape == "saturated":
            p = int(self.between(28, 50))
            return int(self.between(3e6, 4e6) / self.lines / (p + 10)), p
        p = int(self.between(200, 500) / self.lines**0.5 if self.shape == "wide" else self.between(16, 50))
        cost = (3 if self.layout in ("csr", "csc") else 1) * (1 if self.classes == 2 else 2.5)
        return max(int(self.between(1.5e6, 3.5e6) / cost / (p + 10)), 1_000), p

    def finish(self):
        signal = self._signal()
        fills = [(trait, *self.columns(1)) for trait in ("fill-right", "fill-wrong") if self.has(trait, 0.13, 1)]
        for _, j in fills:  # so strong that the sign of its slope is beyond doubt
            signal[:, -1] += 1.5 * self.X[:, j]
        self._draw_outcome(signal)
        if self.shape == "factor":
            self._balance_levels()
        for trait, j in fills:
            self._fill(j, trait == "fill-right")
        self._plant_rare_columns()
        if self.layout == "float32":
            self.X = self.X.astype(np.float32).astype(float)
        weight = self.rng.integers(1, 4, self.n) * 1.0 if self.has("weights", 0.15) else np.ones(self.n)
        known = {name: getattr(self, name) for name in ("is_large", "tail", "codes", "tangles", "fills", "truth")}
        case = Case(self.seed, self.family, self.link, self.layout, self.X, self.y, weight, self.traits, **known)
        self._penalise(case)
        return case

    def _signal(self):
        rng, X, few = self.rng, self.X, min(self.p, 30)
        signal = X[:, :PLAIN] @ rng.normal(size=(PLAIN, self.lines)) * 0.4
        signal += X[:, :few] @ rng.normal(size=(few, self.lines)) * 0.3 / few**0.5
        if self.has("correlated", 0.25):
            X[:, :PLAIN] += rng.normal(size=(self.n, 1)) * self.between(1, 10)
        if self.shape in ("short-path", "many-classes") and self.has("few-factors", 0.6):
            X += (rng.normal(size=(self.n, 8)) @ rng.normal(size=(8, self.p))).astype(np.float32) / 2
        if self.layout != "float32":
            for trait, plant in (("years", self._years), ("times", self._times), ("remainder", self._remainder)):
                if self.has(trait, 0.08, 4 if trait == "years" else 2):
                    signal[:, -1] += plant()
        if self.shape == "counts":
            signal += self._counts()
        if self.shape == "factor":
            signal += self._factor()
        return signal

    def _years(self):
        """Raw powers, all of them exact in float64."""
        degree, reach = self.pick([(2, 3), (3, 3), (3, 10), (4, 25)])
        columns, powers = self.columns(degree), np.arange(1, degree + 1)
        u = self.rng.integers(-reach, reach + 1, (self.n, 1))
        self.X[:, columns] = (2021 + u) ** powers
        mix = np.array([[comb(k, i) * 2021.0 ** (k - i) for k in powers] for i in powers])
        self.tangles.append(Tangle(columns, 2021.0**powers, 1.0 * u**powers, mix))
        return (u / reach) ** powers @ self.rng.choice([-0.6, 0.6], degree)

    def _pair(self, first, difference, origin=0.0):
        columns, second = self.columns(2), first + difference
        self.X[:, columns] = np.column_stack([first, second])
        basis = np.column_stack([first - origin, second - first])
        self.tangles.append(Tangle(columns, np.full(2, origin), basis, np.array([[1.0, 1.0], [0.0, 1.0]])))
        return columns

    def _times(self):
        duration, span = self.rng.exponential(size=self.n), self.between(1e5, 1e8)
        self._pair(1.7e9 + span * self.rng.random(self.n), duration * self.between(0.5, 100), 1.7e9 + span / 2)
        return 0.6 * (duration - 1)

    def _remainder(self):
        first, remainder = self.rng.normal(size=(2, self.n))
        self._pair(first, remainder * self.between(1e-10, 1e-5))
        return 0.6 * remainder

    def _counts(self):
        words, length = (4 * self.n, 40) if self.is_large else (int(self.between(50, 300)), 8)
        shares = 1 / np.arange(1, words + 1)
        cells = np.arange(self.n).repeat(length), self.rng.choice(words, self.n * length, p=shares / shares.sum())
        self.tail = sparse.csr_array((np.ones(self.n * length), cells), shape=(self.n, words))
        signal = self.tail @ self.rng.normal(size=(words, self.lines)) * 0.25
        return signal - signal.mean(axis=0)

    def _factor(self):
        """Levels whose sizes fall as a power of their rank, down to one row of each class."""
        count = int(self.between(100, 1_200) / self.lines if self.is_large else self.between(5, 30))
        shares = np.arange(1, count + 1) ** -self.rng.uniform(1.3, 2.2)
        drawn = self.rng.choice(count, self.n - count * self.classes, p=shares / shares.sum())
        ranks = self.rng.permutation(np.append(np.arange(count).repeat(self.classes), drawn))
        self.codes = self.rng.permutation(count)[ranks]
        self.tail = sparse.csr_array((np.ones(self.n), (np.arange(self.n), self.codes)))[:, 1:]
        return 0.3 * self.rng.normal(size=(count, self.lines))[self.codes]

    def _draw_outcome(self, signal):
        if self.family == "multinomial":
            self.y = np.argmax(signal + self.rng.gumbel(size=signal.shape), axis=1)
            return
        latent, shares = signal[:, 0] + self.rng.logistic(size=self.n), np.arange(1, self.classes) / self.classes
        is_rare = self.n > 20_000 and (self.shape == "saturated" or self.has("rare-events", 0.4))
        self.y = np.searchsorted(np.quantile(latent, shares ** (0.1 if is_rare else 1)), latent)

    def _balance_levels(self):
        """Give each level every class, then take all but one class from the levels that are to separate."""
        order, sizes = np.argsort(self.codes, kind="stable"), np.bincount(self.codes)
        rows = order[(np.cumsum(sizes) - sizes)[:, None] + np.arange(self.classes)]
        self.y[rows], self.is_taken[rows] = np.arange(self.classes), True
        rare = np.flatnonzero(sizes <= np.median(sizes))
        if rare[0] == 0 and self.has("one-outcome-reference", 0.4):
            self.truth.levels.append(0)
        elif self.has("one-outcome-levels", 0.35):
            self.truth.levels.extend(self.rng.choice(rare, self.pick([1, len(rare) // 2]), replace=False).tolist())
        for level in self.truth.levels:
            self.y[self.codes == level] = self.pick([0, self.classes - 1])
            self.is_taken[self.codes == level] = True

    def _fill_value(self):
        return self.pick([1e20, 9.96921e36, self.between(1e12, 1e37), self.between(1e12, 1e16)])

    def _fill(self, j, is_right):
        rows = self.rows(self.few(is_mixed=False)[: self.pick([1, 1, 5])])
        self.X[rows, j] = self._fill_value() * (1 if is_right else -1)
        self.fills.append(Fill(rows, j, is_right))

    def _rare_and_huge(self, j, outcomes, size):
        is_mixed, self.X[:, j] = len(set(outcomes)) > 1, 0
        self.X[self.rows(outcomes), j] = size * (1 if is_mixed else self.rng.uniform(0.5, 2, len(outcomes)))
        self.truth.separating.extend([] if is_mixed else [{j}])

    def _plant_rare_columns(self):
        rng, X = self.rng, self.X
        if self.has("fill-in-all-classes", 0.06, 1):
            X[self.rows(self.few(is_mixed=True)), self.columns(1)] = self._fill_value() * self.pick([-1, 1])
        if self.shape == "saturated":
            size = self.between(1e4, 1e7)
            for j in self.columns(min(rng.integers(3, 7), len(self.unused))):
                self._rare_and_huge(j, np.full(rng.integers(3, 7), self.classes - 1), size)
        for trait, is_mixed in (("rare-huge", False), ("rare-huge-mixed", True)):
            if self.has(trait, 0.08 if is_mixed else 0.2, 1):
                for j in self.columns(min(rng.integers(1, 6), len(self.unused))):
                    self._rare_and_huge(j, self.few(is_mixed), self.between(1e2, 1e6))
        if self.has("two-row-level", 0.2, 1):
            (j,) = self.columns(1)
            X[:, j] = 0
            X[self.rows(np.arange(self.classes)), j] = 1
        for trait, is_mixed in (("edited-copy", False), ("edited-copy-mixed", True)):
            if self.has(trait, 0.06 if is_mixed else 0.12, 2):
                edits = np.zeros(self.n)
                edits[self.rows(self.few(is_mixed))] = self.pick([1, 1, -1, 2**-7, 64])
                columns = self._pair(np.round(rng.normal(size=self.n) * 1024) / 1024, edits)
                self.truth.separating.extend([] if is_mixed else [set(columns)])
        if self.has("aliased", 0.1, 1):
            (j,) = self.columns(1)
            rounded = [] if self.layout == "float32" else [X[:, 0] + 0.3 * X[:, 1], 1000 + X[:, 2] / 3]
            X[:, j] = self.pick([X[:, 0], 0.7, -2 * X[:, 1], *rounded])
            self.truth.aliased.append(j)

    def _penalise(self, case):
        rng, shape = self.rng, self.shape
        is_tall = shape in ("tall", "factor") or (shape == "wide" and self.n > 20 * self.p * self.classes)
        if is_tall and rng.random() < 0.5:
            case.alpha = 0.0
        elif shape == "saturated":
            case.alpha, case.l1_ratio = self.pick([1.0, self.between(1e-2, 10)]), self.pick([0.0] * 6 + [0.5, 1.0])
        elif shape == "counts":
            case.alpha, case.l1_ratio = self.between(0.005, 0.5), self.pick([1.0, 1.0, 1.0, 0.95])
        elif shape == "long-path":
            case.alpha, case.l1_ratio = self.n**0.5 * rng.uniform(0.7, 1.2), self.pick([1.0, 1.0, 0.9])
        elif shape == "short-path":
            case.alpha, case.l1_ratio = self.n**0.5 * self.between(0.03, 0.5), self.pick([1.0, 1.0, 0.5])
        elif shape == "wide" and rng.random() < 0.5:
            case.alpha, case.l1_ratio = self.n**0.5 * rng.uniform(0.3, 1.2), self.pick([1.0, 0.5])
        else:
            case.alpha = self.pick([1.0, self.between(1e-3 if is_tall else 0.3, 100)])
            case.l1_ratio = self.pick([0.0, 0.0, 0.0, 0.5, 1.0]) if is_tall else 0.0
        if self.layout == "formula":
            return
        if case.alpha and (shape.endswith("path") or rng.random() < 0.1):
            count = 20 if shape.endswith("path") else 4
            case.alphas = np.geomspace(max(self.n / 10, 10 * case.alpha), case.alpha, count)
        others = case.width - PLAIN
        if case.alpha and rng.random() < 0.1:
            case.factor = np.append(rng.choice([0, 0.1, 10], PLAIN), np.ones(others))
        if self.family != "multinomial" and not self.truth.aliased and rng.random() < 0.08:
            lower, upper = rng.choice([-np.inf, 0, -0.1], PLAIN), rng.choice([np.inf, 0.2], PLAIN)
            case.bounds = np.append(lower, np.full(others, -np.inf)), np.append(upper, np.full(others, np.inf))
