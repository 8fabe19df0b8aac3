"""Problems that pile awkward traits on one another at random. Whether each has an optimum is for the checks to find."""

import numpy as np

from .case import FAMILIES, LAYOUTS, Case


def draw(seed):
    rng = np.random.default_rng(seed)
    traits = []

    def has(trait, chance):
        if found := rng.random() < chance:
            traits.append(trait)
        return found

    family, link = FAMILIES[rng.integers(len(FAMILIES))]
    layout = list(LAYOUTS)[rng.integers(len(LAYOUTS))]
    classes = 2 if family == "binomial" else int(rng.integers(3, 6))
    n, p = int(rng.integers(20, 400)), int(rng.integers(1, 12))
    if has("tall", 0.08):
        n, p = int(rng.integers(20_000, 60_000)) // classes, int(rng.integers(3, 30))
    elif has("n-close-to-p", 0.15):
        p = int(rng.integers(5, 160 if classes == 2 else 40))
        n = max(int(p * rng.uniform(0.7, 4)), 2 * classes)

    X = rng.normal(size=(n, p))
    if has("correlated", 0.3):
        X += rng.normal(size=(n, 1)) * 10 ** rng.uniform(0, 2)
    if has("skewed", 0.15):
        X[:, ::2] = np.exp(2 * X[:, ::2] / X[:, ::2].std())
    if has("rare-dummies", 0.2):
        X[:, 1::3] = rng.random(X[:, 1::3].shape) < 10 ** rng.uniform(0.3, 1.3) / n
    if has("zeros", 0.2):
        X *= rng.random((n, p)) < 0.3
    if p > 1 and has("nearly-collinear", 0.15):
        X[:, -1] = X[:, 0] + 10 ** rng.uniform(-5, -2) * X[:, 0].std() * rng.normal(size=n)

    strength = 10 ** rng.uniform(0.7, 2) if has("nearly-separated", 0.2) else rng.uniform(0, 2)
    y = _outcome(rng, X, family, classes, strength, has("rare-class", 0.15))

    if has("outlier", 0.08):
        X[rng.integers(n), rng.integers(p)] = rng.choice([-1, 1]) * 10 ** rng.uniform(3, 8)
    if has("far-from-zero", 0.1):
        X[:, 0] += 10 ** rng.uniform(2, 4 if layout == "float32" else 7)
    if has("extreme-scales", 0.3):
        X *= 10 ** rng.uniform(-8, 8, p)
    if p > 2 and has("collinear", 0.1):
        X[:, -1] = [X[:, 0], np.full(n, 0.7), 2 * X[:, 1], np.zeros(n)][rng.integers(4)]
    if layout == "float32":
        X = X.astype(np.float32).astype(np.float64)
    if has("sorted", 0.2):
        order = np.argsort(y, kind="stable")
        X, y = X[order], y[order]

    weight = np.ones(n)
    if has("heavy-weights", 0.2):
        weight = np.round(10 ** (rng.uniform(1, 8) * rng.random(n) ** rng.choice([1, 8])))
    if has("zero-weights", 0.1):
        weight[rng.random(n) < 0.3] = 0
        weight[np.unique(y, return_index=True)[1]] = 1

    case = Case(seed, family, link, layout, X, y, weight, traits, is_large="tall" in traits)
    if rng.random() < 0.6:
        case.alpha, case.l1_ratio = 10 ** rng.uniform(-5, 3), float(rng.choice([0, 0, 0.5, 1]))
        if rng.random() < 0.15:
            case.factor = rng.choice([0, 0.1, 1, 10], p)
    if rng.random() < 0.1 and family != "multinomial":
        case.bounds = (rng.choice([-np.inf, 0, -0.1], p), rng.choice([np.inf, np.inf, 0.2], p))
    return case


def _outcome(rng, X, family, classes, strength, rare):
    n, p = X.shape
    standard = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-300)
    scores = strength * standard @ rng.normal(size=(p, classes)) / np.sqrt(p)
    if family == "multinomial":
        y = np.argmax(scores + rng.gumbel(size=(n, classes)) - 4 * rare * np.eye(classes)[0], axis=1)
    else:
        latent, shares = scores[:, 0] + rng.logistic(size=n), np.linspace(0, 1, classes + 1)[1:-1]
        y = np.searchsorted(np.quantile(latent, shares ** (5 if rare else 1)), latent)
    while len(absent := np.setdiff1d(np.arange(classes), y)):
        y[rng.integers(n)] = absent[0]
    return y
