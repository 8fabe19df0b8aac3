"""Whatever a file holds, loading gives a model that works or a ValueError, promptly and in little memory."""

import copy
import faulthandler
import json
import os
import random
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import logreg
from logreg.derive.custom import kernels
from logreg.model.saving.document import checksum
from logreg.saving import dumps, loads

FILES = sorted(
    path for path in Path(__file__).parent.glob("format*/*.json") if path.stem not in ("expected", "results")
)
ROWS = pd.DataFrame(json.loads((Path(__file__).parent / "format1" / "expected.json").read_text())["rows"])
ROUNDS = int(os.environ.get("LOGREG_FUZZ_ROUNDS", 25))
MOST_BYTES = 200e6
VALUES = [
    *(None, True, False, 0, 1, -1, 2, 3, 0.5, 10**6, 10**9, 2**63, -(10**30), 1e308, 5e-324),
    *("", "x", "g", "a" * 5000, "binomial", "multinomial", "ordinal", "probit", "array", "frame", "cluster"),
    *("bool", "int8", "float16", "float32", "str", "object", "bs", "poly", "C", "cut", "**", "factor", "number"),
    *("fractional", "sigma", "rate", "exp", "Pow", ["Variable", 2], ["Variable", 9], ["Number", "1/3"], {"rate": 1}),
    *([], [[]], [0], [-1, 1], [0, 10**12], list(range(3000)), {}, {"column": "x"}, {"constant": 10**9}),
    *({"$float": text} for text in ("nan", "inf", "1e999")),
    *({"$int": "9" * 400}, {"$tuple": []}, {"$dict": [[1, 2]]}, {"$array": [], "dtype": "float64", "shape": [0]}),
    {"$array": ["a"] * 3, "dtype": "str", "shape": [3]},
]


@pytest.fixture(autouse=True)
def never_hangs():
    faulthandler.dump_traceback_later(300 + ROUNDS, exit=True)
    yield
    faulthandler.cancel_dump_traceback_later()


def mutate(document, rng):
    """Walk some way down the state, so that a long array is no likelier than a flag, and change what is there."""
    holder, key = document, "state"
    while isinstance(holder[key], dict | list) and holder[key] and (holder is document or rng.random() < 0.85):
        holder = holder[key]
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        deep = [name for name in ("coding", "likelihood") if name in keys and holder[name]]
        key = rng.choice(deep if deep and rng.random() < 0.4 else keys)
    action = rng.random()
    if action < 0.1:
        del holder[key]
    elif action < 0.25 and isinstance(holder, list):
        holder.insert(key, copy.deepcopy(holder[key]))
    elif action < 0.4:
        holder[key] = copy.deepcopy(rng.choice(list(holder.values()) if isinstance(holder, dict) else holder))
    else:
        holder[key] = copy.deepcopy(rng.choice(VALUES))


def resealed(document):
    return json.dumps(document | {"checksum": checksum(document)})


def use(model):
    """A model may refuse these rows, but only with a ValueError."""
    if isinstance(model, logreg.Model):
        repr(model), str(model.summary()), model.table(), model.parameters, dumps(model)
        asks = [lambda: model.predict(ROWS), lambda: model.predict_interval(ROWS), lambda: model.effect("x")]
        asks += [model.drop1, model.odds_ratios, lambda: model.predict_proba(np.ones((2, len(model.names) - 1)))]
    else:
        asks = [lambda: model.predict(ROWS[["x", "z"]]), lambda: model.predict_proba(ROWS[["x", "z"]])]
    for ask in asks:
        try:
            ask()
        except ValueError:
            continue


def loads_and_works(text):
    with warnings.catch_warnings(action="ignore"):
        try:
            model = loads(text)
        except ValueError:
            return False
        try:
            use(model)
        except ValueError as error:  # a likelihood's loss is derived when it is first needed, within the same limit
            assert "too involved to derive" in str(error)
            return False
    return True


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_changed_state_with_a_good_checksum(path, monkeypatch):
    text, loaded = path.read_text(), 0
    assert loads_and_works(text)  # this also compiles, outside the measurement
    monkeypatch.setattr(kernels, "LONGEST_FOR_A_FILE", 3)  # tracing memory makes algebra ten times as slow
    tracemalloc.start()
    try:
        for seed in range(ROUNDS):
            rng, document = random.Random(f"{path.stem} {seed}"), json.loads(text)
            for _ in range(rng.choice([1, 1, 2, 3])):
                mutate(document, rng)
            loaded += loads_and_works(resealed(document))
            assert tracemalloc.get_traced_memory()[1] < MOST_BYTES, seed
    finally:
        tracemalloc.stop()
    assert loaded < ROUNDS


def test_changed_bytes_are_refused_or_change_nothing():
    rng, text = random.Random(0), FILES[0].read_bytes()
    for _ in range(10 * ROUNDS):
        at = rng.randrange(len(text))
        changed = text[:at] + rng.randbytes(rng.randrange(2)) + text[at + rng.choice([0, 1, 1, 40]) :]
        try:
            model = loads(changed)
        except ValueError:
            continue
        assert dumps(model) == dumps(loads(text))


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("binomial_logit", {"classes": [0, 1, 2], "class_counts": [1, 1, 1]}, "classes"),
        ("multinomial", {"classes": ["a" * 10**5, *map(str, range(10**4))]}, "characters long"),
        ("estimator", {"classes_": {"$array": ["a" * 10**5] + [""] * 10**5, "dtype": "str", "shape": [-1]}}, "long"),
        ("estimator", {"feature_names_in_": {"$array": [[], "z"], "dtype": "object", "shape": [2]}}, "not text"),
        ("estimator", {"coef_": {"$array": [1], "dtype": "float64", "shape": [10**6, 10**6]}}, "shape"),
    ],
)
def test_a_state_that_would_exhaust_or_trip_prediction_is_refused(name, changes, message):
    document = json.loads((Path(__file__).parent / "format1" / f"{name}.json").read_text())
    document["state"] |= changes
    with pytest.raises(ValueError, match=message):
        loads(resealed(document))
