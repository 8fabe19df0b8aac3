import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def study():
    rng, n = np.random.default_rng(5), 600
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.gamma(4, size=n), "smoke": rng.integers(2, size=n)})
    data = data.assign(dose=rng.choice(["0-39", "40-79", "120+"], n), sex=rng.choice(["f", "m"], n))
    data = data.assign(site=rng.integers(30, size=n), w=rng.integers(4, size=n), sw=rng.uniform(1, 9, n), n=3)
    score = data.x + 0.7 * data.smoke + (data.dose == "120+") - 1 + rng.normal(size=30)[data.site]
    score += rng.logistic(size=n)
    data = data.assign(y=(score > 0) * 1, k=np.digitize(score, [-1, 1]), share=1 / (1 + np.exp(-score)))
    data.loc[data.site == 3, "y"] = 0
    data.loc[::11, "x"] = np.nan
    return data
