import numpy as np
import pandas as pd
import pytest


def _panel(seed=0, n=900, groups=60, sd=1.0):
    rng = np.random.default_rng(seed)
    g, h, x = rng.integers(0, groups, n), rng.integers(0, 8, n), rng.normal(size=n)
    table = pd.DataFrame({"g": g, "h": h, "x": x, "f": rng.choice(list("abc"), n), "o": rng.normal(0, 0.3, n)})
    effects, slopes = sd * rng.normal(size=groups), 0.7 * sd * rng.normal(size=groups)
    z = -0.4 + (0.8 + slopes[g]) * x + 0.5 * (table.f == "b") + effects[g] + 0.6 * sd * rng.normal(size=8)[h]
    trials, p = rng.integers(1, 5, n), 1 / (1 + np.exp(-z))
    counts = rng.negative_binomial(3, 3 / (3 + np.exp(z / 2 + 1)))
    table = table.assign(y=rng.binomial(1, p), t=trials, k=rng.binomial(trials, p), count=counts)
    return table.assign(w=rng.integers(0, 4, n), region=g // 3, level=rng.normal(size=groups)[g])


@pytest.fixture(scope="session")
def make_panel():
    """Crossed groups g and h, with regions that hold whole levels of g. `level` is constant within g."""
    return _panel


@pytest.fixture
def panel():
    return _panel()


@pytest.fixture(
    params=["+ (1 | g)", "+ (1 + x | g) + (1 | h)", "+ (1 | region/g)", "+ strata(g)", "+ strata(g, h)", "| g + h"]
)
def terms(request):
    return request.param
