"""Seeded designs with groups, some of them awkward, and R's fits of them.

`python -m tests.logreg.model.groups.designs RSCRIPT COUNT OUTPUT` fits the first COUNT with lme4, survival and fixest.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

KINDS = ("intercept", "conditional", "absorbed", "slopes", "conditional", "absorbed", "quadrature", "crossed", "nested")
MEANS = {"logit": expit, "probit": ndtr, "cloglog": lambda z: -np.expm1(-np.exp(np.minimum(z, 30)))}


class Design(NamedTuple):
    kind: str
    formula: str
    table: pd.DataFrame
    options: dict


def draw(seed):
    rng, kind = np.random.default_rng([14, seed]), KINDS[seed % len(KINDS)]
    # lme4's Laplace approximation takes the expected curvature, which is the observed one only for the logit.
    link = rng.choice(list(MEANS)) if kind in ("absorbed", "quadrature") else "logit"
    mean_size = rng.choice([2, 3, 6, 15, 40] if kind in ("intercept", "conditional", "quadrature") else [4, 8, 20])
    sizes = 1 + rng.poisson(mean_size - 1, rng.integers(12, 12 + 600 // mean_size))
    g = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    n, sd = len(g), rng.choice([0, 0.3, 1, 2, 5] if link == "logit" else [0, 0.3, 1])
    table = pd.DataFrame({"g": g, "h": rng.integers(0, rng.integers(3, 15), n), "x": rng.normal(size=n).round(3)})
    table["t"], table["o"] = rng.integers(0, 2, n), rng.normal(0, 0.5, n).round(2)
    z = rng.choice([0, -1, -3] if link == "logit" else [0, -1]) + 0.7 * table.x - 0.4 * table.t
    z += sd * rng.normal(size=len(sizes))[g]
    if kind == "slopes":
        z += rng.choice([0, 0.5, 1.5]) * rng.normal(size=len(sizes))[g] * table.x
    if kind in ("crossed", "absorbed"):
        z += rng.choice([0, 0.7]) * rng.normal(size=15)[table.h]
    if kind == "nested":
        table["h"] %= 3
        z += rng.choice([0, 1]) * rng.normal(size=(len(sizes), 3))[g, table.h]
    has_offset, has_trials = rng.random() < 0.25, rng.random() < 0.25 and kind not in ("conditional", "quadrature")
    trials = rng.integers(1, 8, n) if has_trials else 1
    table["y"] = rng.binomial(trials, MEANS[link](z + has_offset * table.o))
    table["f"] = trials - table.y
    groups = {
        "conditional": ["+ strata(g)"],
        "absorbed": ["| g", "| g + h"],
        "slopes": ["+ (1 + x | g)", "+ (1 + x || g)"],
        "crossed": ["+ (1 | g) + (1 | h)", "+ (1 + x | g) + (1 | h)", "+ (1 | g) + (1 + t | h)"],
        "nested": ["+ (1 | g/h)"],
    }.get(kind, ["+ (1 | g)"])
    formula = f"{'cbind(y, f)' if has_trials else 'y'} ~ x + t{' + offset(o)' * has_offset} {rng.choice(groups)}"
    points = {} if kind in ("conditional", "absorbed") else {"quadrature": 25 if kind == "quadrature" else 1}
    return Design(kind, formula, table, {"link": str(link), **points})


def fit_in_r(rscript, count, output):
    with TemporaryDirectory() as folder:
        listed = []
        for seed in range(count):
            design = draw(seed)
            design.table.to_csv(path := f"{folder}/{seed}.csv", index=False)
            listed.append({"path": path, "kind": design.kind, "formula": design.formula, **design.options})
        Path(folder, "list.json").write_text(json.dumps(listed))
        subprocess.run([rscript, Path(__file__).with_suffix(".R"), f"{folder}/list.json", output], check=True)


if __name__ == "__main__":
    fit_in_r(sys.argv[1], int(sys.argv[2]), sys.argv[3])
