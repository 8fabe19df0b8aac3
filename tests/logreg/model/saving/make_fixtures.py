"""Writes the saved models of the format that the installed logreg has, with what they must give when loaded.

Users hold files like those of a released format, so run it again only for a format that is still unreleased.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sympy import exp, log, oo, symbols

import logreg
from logreg.saving import dumps

HERE = Path(__file__).parent
ROWS = json.loads((HERE / "format1" / "expected.json").read_text())["rows"]
MODELS = {
    "aliased": ("y ~ g * flag + x + I(2 * x)", {}),
    "clustered": ("y ~ x + g", {"cluster": "g"}),
    "survey": ("y ~ x", {"sampling_weights": "z", "sampling_strata": "g", "cluster": "k", "subset": "z > 2"}),
    "splines": ("y ~ ns(x, df=2) + poly(z, 2) + scale(`blood pressure`) + offset(log(k))", {"link": "probit"}),
    "nominal": ("grade ~ x + g", {"family": "multinomial", "robust": True}),
    "ordered": ("grade ~ x + C(k)", {"family": "ordinal", "link": "cloglog", "weights": "k"}),
    "lasso": ("y ~ x + z + g", {"alpha": 2.0, "l1_ratio": 1.0}),
    "shares": ("I(z / 10) ~ x + g", {"family": "fractional"}),
}


def derived_models(data):
    """Their likelihoods are short, since each process that loads one may have to derive it."""
    eta, y, sigma, k, rate = symbols("eta y sigma k rate")
    row = -log(sigma) - ((y - k * eta) / sigma) ** 2 / 2
    normal = logreg.derive.likelihood(row, eta=eta, y=y, mean=k * eta, parameters={sigma: (0, oo)}, columns=[k])
    p = (1 - rate) / (1 + exp(-eta))
    capped = logreg.derive.likelihood(y * log(p) + (1 - y) * log(1 - p), eta=eta, y=y, parameters={rate: (0, 1)})
    return {
        "derived": logreg.fit("grade ~ x", data, family=normal, formulas={"sigma": "~ z + g"}),
        "derived_at_edge": logreg.fit("I(x + z / 9 > 0.5) ~ x", data, family=capped),
        "derived_classifier": logreg.LogisticRegression(family=capped).fit(data[["x", "z"]], data.y),
    }


def table(n=300):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.uniform(1, 9, n), "k": rng.integers(1, 5, n)})
    data["blood pressure"], data["g"] = rng.uniform(90, 160, n), rng.choice(["a", "b", "é"], n)
    data["flag"] = (rng.random(n) < 0.5) & (data.g != "é")  # leaves a cell empty
    latent = data.x + rng.logistic(size=n)
    return data.assign(y=np.where(latent > 0, "yes", "no"), grade=np.digitize(latent, [-1, 1]))


def results(model):
    """Lists, with NaN where there is no number."""
    rows = pd.DataFrame(ROWS)
    if not isinstance(model, logreg.Model):
        return {"probabilities": model.predict_proba(rows[["x", "z"]]).tolist()}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        predicted = model.predict_proba(rows) if len(model.classes) else model.predict(rows)
        found = {"probabilities": predicted, "table": model.table(), "fit": [model.deviance, model.aic]}
        if "se" in found["table"]:
            found |= {"intervals": model.predict_interval(rows), "cov": model.cov}
    return {name: np.asarray(values).tolist() for name, values in found.items()}


if __name__ == "__main__":
    data = table()
    models = {name: logreg.fit(formula, data, **options) for name, (formula, options) in MODELS.items()}
    models["classifier"] = logreg.LogisticRegression().fit(data[["x", "z"]], data.grade)
    models |= derived_models(data)
    folder = HERE / f"format{json.loads(dumps(models['lasso']))['version']}"
    folder.mkdir(exist_ok=True)
    for name, model in models.items():
        model.save(folder / f"{name}.json")
    lines = (f"{json.dumps(name)}: {json.dumps(results(model))}" for name, model in models.items())
    (folder / "results.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
