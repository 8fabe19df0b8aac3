"""Generated studies. As a script, `conftest.py 12 from_r.json` has from_r.R write R's values for that many."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

_CROSSING = (54, 69, 83)  # seeds in which a test of proportional odds lets some rows' cutpoints cross


def _study(seed):
    rng = np.random.RandomState(seed)  # its stream never changes
    n, digits = rng.randint(300, 900), rng.choice([0, 1, 6])
    x = rng.normal(size=n)
    u = rng.uniform(0, 0.95) * x + rng.normal(0, 0.4, n)
    g = np.array(list("abcd"))[np.digitize(rng.uniform(0, 1) * x + rng.normal(size=n), [-0.7, 0, 0.7])]
    eta = rng.uniform(0.2, 1) * x - 0.4 * u + 0.5 * (g == "b") + rng.uniform(0, 0.3) * x**2
    latent = eta + rng.logistic(size=n) * np.exp(rng.uniform(0, 0.15) * x)
    trials = rng.randint(3, 12, n)
    return pd.DataFrame(
        {
            "x": x.round(digits),
            "u": (50 + 10 * u).round(digits),
            "g": g,
            "y": (latent > rng.uniform(-1, 1.5)).astype(int),
            "grade": np.digitize(latent, np.linspace(-1, 1.4, rng.randint(2, 5))),
            "t": trials,
            "k": rng.binomial(trials, 1 / (1 + np.exp(-eta - rng.normal(0, rng.uniform(0, 0.6), n)))),
            "link": ["logit", "probit", "cloglog"][seed % 3],
        }
    )


@pytest.fixture(scope="session")
def study():
    return _study


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for seed in [*range(int(sys.argv[1])), *_CROSSING]:
            _study(seed).to_csv(f"{folder}/{seed:04}.csv", index=False)
        subprocess.run(["Rscript", Path(__file__).with_name("from_r.R"), folder, sys.argv[2]], check=True)
