"""Seeded models, with questions for R's marginaleffects and car. Run it to have R answer them:

python compared.py 0 24 Rscript > compared.jsonl
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

NUMBERS = (
    "x",
    "x + I(x^2)",
    "poly(x, 3, raw = TRUE)",
    "ns(x, knots = c(-0.5, 0.5), Boundary.knots = c(-2, 2))",
    "x * u",
)
OTHERS = ("g + b + u", "g * b + log(u)", "g * x + b + sqrt(u)", "g + b * u", "g * u + b")
KINDS = (
    ("y", {}),
    ("y", {"link": "probit"}),
    ("y", {"link": "cloglog", "weights": "w"}),
    ("cbind(k, t - k)", {}),
    ("y", {"robust": True}),
    ("y", {"cluster": "site", "weights": "w"}),
    ("y", {"sampling_weights": "s", "cluster": "site", "sampling_strata": "stratum"}),
    ("share", {"family": "fractional"}),
    ("grade", {"family": "multinomial"}),
    ("grade", {"family": "ordinal"}),
    ("grade", {"family": "ordinal", "link": "probit", "weights": "w"}),
    ("y", {"offset": "o"}),
)


def table(rng):
    n = rng.integers(300, 600)
    data = pd.DataFrame({"x": rng.normal(size=n), "u": rng.uniform(1, 9, n), "g": rng.choice(list("abc"), n)})
    data = data.assign(b=rng.integers(0, 2, n), site=rng.integers(0, 40, n), o=rng.normal(0, 0.4, n))
    data = data.assign(w=rng.integers(1, 4, n), s=rng.lognormal(0, 0.5, n), t=rng.integers(1, 5, n))
    eta = np.c_[data.x, np.log(data.u) - 1.5, data.g == "b", data.b, data.x * data.b] @ rng.normal(0, 0.5, 5)
    latent, chance = eta + rng.logistic(size=n), 1 / (1 + np.exp(-eta))
    data = data.assign(y=(latent > 0) * 1, grade=np.digitize(latent, [-0.8, 0.8]), k=rng.binomial(data.t, chance))
    return data.assign(share=rng.beta(3 * chance, 3 - 3 * chance), stratum=data.site % 5)


def questions(rng, has_odds):
    """Each is a method of the model with its arguments."""

    def where(*taken):
        by, at = rng.permutation([name for name in "gb" if name not in taken] + [None])[:2]
        at = {"g": {"g": "c"}, "b": {"b": 1}, None: {} if "u" in taken else {"u": 4.5}}[at]
        return ({"by": by} if by else {}) | ({"at": at} if at and rng.random() < 0.6 else {})

    scales = rng.permutation(["difference", "ratio", "odds_ratio" if has_odds else "ratio"]).tolist()
    values = np.sort(rng.uniform(-1.5, 1.5, 2)).round(2).tolist()
    slope = str(rng.choice(["x", "u"]))
    return [
        {"method": "margins", "variable": "g"} | where("g"),
        {"method": "compare", "variable": "g", "scale": scales[0]} | where("g"),
        {"method": "compare", "variable": "x", "values": values, "scale": scales[1]} | where(),
        {"method": "compare", "variable": "u", "step": 2, "scale": scales[2]} | where("u"),
        {"method": "marginal_effects", "variables": slope} | where(slope),
    ]


def case(seed):
    rng = np.random.default_rng(seed)
    outcome, options = KINDS[seed % len(KINDS)]
    number, others = str(rng.choice(NUMBERS)), str(rng.choice(OTHERS))
    others = others.replace("g * x", "g") if number.startswith(("ns", "poly")) else others
    has_odds = "link" not in options and "family" not in options
    return table(rng), f"{outcome} ~ {number} + {others}", options, questions(rng, has_odds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        listed = []
        for seed in range(int(sys.argv[1]), int(sys.argv[2])):
            data, formula, options, asked = case(seed)
            data.to_csv(file := f"{folder}/{seed}.csv", index=False)
            listed.append({"seed": seed, "file": file, "formula": formula, "questions": asked, **options})
        (cases := Path(folder, "cases.json")).write_text(json.dumps(listed))
        subprocess.run([sys.argv[3], Path(__file__).with_suffix(".R"), cases], check=True)
