"""How often 95% intervals hold the truth: `python -m tests.logreg.model.groups.coverage [REPEATS]`."""

import sys

import numpy as np
import pandas as pd

import logreg

SLOPE, SD, SLOPES_SD = 0.7, 1.2, 0.6
# Each with its groups, their size, and whether the data has random slopes and a second factor.
SETTINGS = {
    "+ (1 | g)": (100, 5, False, False),
    "+ strata(g)": (150, 4, False, False),
    "| g": (12, 150, False, False),
    "+ (1 + x | g)": (50, 15, True, False),
    "+ (1 | g) + (1 | h)": (40, 25, False, True),
}


def covered(terms, seed):
    """For the slope and for each standard deviation."""
    (groups, size, has_slopes, is_crossed), rng = SETTINGS[terms], np.random.default_rng(seed)
    g, h, x = np.repeat(np.arange(groups), size), np.tile(np.arange(size), groups), rng.normal(size=groups * size)
    z = (SLOPE + has_slopes * rng.normal(0, SLOPES_SD, groups)[g]) * x + rng.normal(0, SD, groups)[g] - 0.5
    z += is_crossed * rng.normal(0, SLOPES_SD, size)[h]
    model = logreg.fit(f"y ~ x {terms}", pd.DataFrame({"y": rng.logistic(size=len(z)) < z, "x": x, "g": g, "h": h}))
    limits = [model.conf_int()[-1], *(model.variances[["lower", "upper"]].to_numpy() if "(1" in terms else ())]
    return [low <= truth <= high for (low, high), truth in zip(limits, (SLOPE, SD, SLOPES_SD), strict=False)]


def coverage(terms, repeats):
    return np.mean([covered(terms, seed) for seed in range(repeats)], axis=0)


if __name__ == "__main__":
    for each in SETTINGS:
        print(f"y ~ x {each:<20}", *(f"{share:.1%}" for share in coverage(each, int((sys.argv[1:] or [1000])[0]))))
