"""Seeded surveys, panels and imputed data sets. Run it to have R fit them:

python sampled.py 0 60 Rscript > sampled.jsonl
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

KINDS = ("survey", "survey", "survey", "ways", "ways", "pool")
LINKS = ("logit", "probit", "cloglog")


def table(rng, lonely=False):
    """Clusters are numbered within their strata."""
    drawn = rng.integers(2, 6, rng.integers(6, 12))
    drawn[: 2 * lonely] = 1
    sizes = rng.integers(12, 30, drawn.sum())
    n, unit = sizes.sum(), np.repeat(np.arange(len(sizes)), sizes)
    data = pd.DataFrame({"stratum": np.repeat(np.arange(len(drawn)), drawn)[unit], "unit": unit})
    data["psu"] = np.concatenate([np.arange(count) for count in drawn])[unit]
    data["year"], data["kind"] = rng.integers(0, rng.integers(5, 14), n), rng.integers(0, 9, n)
    data["x"] = rng.normal(size=n) + rng.normal(size=len(sizes))[unit]
    data["z"], data["g"] = rng.uniform(0, 50, n), rng.choice(["a", "b", "c"], n)
    data["w"], data["t"] = rng.lognormal(3, 0.5, n), rng.integers(1, 5, n)
    eta = 0.5 * data.x - 0.01 * data.z + rng.normal(0, 0.5, len(sizes))[unit] + 0.3 * np.sin(data.year * data.x)
    latent, chance = eta + rng.logistic(size=n), 1 / (1 + np.exp(-eta))
    data["y"], data["grade"] = (latent > 0).astype(int), np.digitize(latent, [-1, 0.7])
    return data.assign(k=rng.binomial(data.t, chance), share=rng.beta(3 * chance, 3 - 3 * chance), inside=True)


def survey(rng):
    options = {"sampling_weights": "w"}
    options |= {"sampling_strata": "stratum"} if rng.random() < 0.75 else {}
    options |= {"cluster": "psu" if "sampling_strata" in options else "unit"} if rng.random() < 0.75 else {}
    if len(options) == 3 and rng.random() < 0.4:
        options["lonely_cluster"] = str(rng.choice(["adjust", "average", "certainty"]))
    data = table(rng, "lonely_cluster" in options)
    for column, gap in {"x": np.nan, "w": 0, "inside": False}.items():
        if rng.random() < 0.6:  # single rows go, and a whole cluster, and for a subset a whole stratum
            lost = (rng.random(len(data)) < 0.1) | (data.unit == rng.integers(3, 12))
            data.loc[lost | ((data.stratum == 5) & (column == "inside")), column] = gap
    link = {"link": str(rng.choice(LINKS))}
    formula, own = [
        ("y ~ x + z + g", link),
        ("y ~ x * g - 1", link),
        ("y ~ x + z | g + kind", link),
        ("k ~ x + g", {"trials": "t"} | link),
        ("share ~ x + z", {"family": "fractional"} | link),
        ("grade ~ x + g", {"family": "multinomial"}),
        ("grade ~ x + g", {"family": "ordinal"}),
    ][rng.integers(7)]
    return [data], formula, options | own | {"subset": "inside"}


def ways(rng):
    formula, own = [
        ("y ~ x + z + g", {}),
        ("y ~ x + z + factor(year)", {}),  # which is not positive semi-definite
        ("share ~ x + z", {"family": "fractional"}),
        ("k ~ x + g", {"trials": "t"}),
        ("y ~ x + z | unit + year", {}),
    ][rng.integers(5)]
    return [table(rng)], formula, own | {"cluster": ["unit", "year", "kind"][: rng.integers(2, 4)]}


def pool(rng):
    data = table(rng)
    gaps, sets = rng.random(len(data)) < rng.uniform(0.1, 0.5), []
    for _ in range(rng.choice([4, 5, 8])):
        drawn = data.sample(frac=1, random_state=rng).reset_index()
        sets.append(data.assign(x=data.x.mask(gaps, drawn.x), g=data.g.mask(gaps, drawn.g)))
    design = {"sampling_weights": "w", "sampling_strata": "stratum", "cluster": "psu"}
    return sets, "y ~ x + z + g", design if rng.random() < 0.4 else {}


def case(seed):
    """The data sets, the formula and the arguments of `fit`."""
    return globals()[KINDS[seed % len(KINDS)]](np.random.default_rng(seed))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(int(sys.argv[1]), int(sys.argv[2])):
            sets, formula, options = case(seed)
            pd.concat(sets, keys=range(len(sets)), names=["set"]).to_csv(f"{folder}/{seed:05}.csv")
            asked = {"seed": seed, "kind": KINDS[seed % len(KINDS)], "formula": formula, **options}
            Path(f"{folder}/{seed:05}.json").write_text(json.dumps(asked))
        subprocess.run([sys.argv[3], Path(__file__).with_suffix(".R"), folder], check=True)
