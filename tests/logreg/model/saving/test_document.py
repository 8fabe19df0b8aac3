import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import logreg
from logreg.model.saving.document import checksum
from logreg.saving import dumps, loads


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    n = 300
    x = rng.normal(size=n)
    score = x + rng.logistic(size=n)
    return pd.DataFrame(
        {
            "y": np.where(score > 0, "yes", "no"),
            "grade": pd.cut(score, [-np.inf, -1, 1, np.inf], labels=["low", "mid", "high"]),
            "x": x,
            "blood pressure": rng.uniform(90, 160, n),
            "g": pd.Categorical(rng.choice(["a", "b", "é"], n), ["unused", "a", "b", "é"]),
            "k": rng.integers(1, 5, n),
            "gappy": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
        }
    )


@pytest.fixture(scope="module")
def text(table):
    return dumps(logreg.fit("y ~ scale(x) + g", table))


def reformatted(text):
    """As jq or JavaScript rewrite JSON: with sorted keys, every number through a double, and 1 for 1.0."""

    def through_a_double(number):
        return int(x) if (x := float(number)).is_integer() else x

    document = json.loads(text, parse_float=through_a_double, parse_int=through_a_double)
    return json.dumps(document, indent=4, sort_keys=True)


def resealed(document):
    return json.dumps(document | {"checksum": checksum(document)})


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ g * poly(x, 2) + bs(`blood pressure`, df=4) + gappy", {}),
        ("y ~ x + cut(x, [-Inf, 0, Inf]) + offset(log(k))", {"link": "probit", "cluster": "blood pressure"}),
        ("y ~ x + I(2 * x)", {"link": "cloglog", "weights": "k", "offset": "gappy"}),
        ("y ~ x + g", {"firth": True}),
        ("y ~ x + g", {"alpha": 2.0, "l1_ratio": 0.5}),
        ("cbind(k, 4 - k) ~ 0 + g", {}),
        ("grade ~ x + g", {"family": "multinomial"}),
        ("grade ~ x + C(k)", {"family": "ordinal", "link": "probit"}),
    ],
)
def test_a_model_comes_back_the_same(tmp_path, table, formula, options):
    model = logreg.fit(formula, table, **options)
    model.save(tmp_path / "model.json")
    loaded = logreg.load(tmp_path / "model.json")
    assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))
    tidied = loads(reformatted(dumps(model)))
    assert_array_equal(tidied.predict_proba(table), model.predict_proba(table))
    assert str(tidied.summary()) == str(model.summary(method="wald"))
    assert pd.Series(loaded.predict(table)).equals(pd.Series(model.predict(table)))
    assert str(loaded.summary()) == str(model.summary(method="wald"))
    assert dumps(loaded) == dumps(model)


def test_huge_levels_classes_and_coefficients_survive_a_formatter(table):
    data = table.assign(k=table.k + 2**60, y=(table.y == "yes") * 4096 + 2**62 + 1, x=table.x * 1e-20)
    for fitted, new in (
        (logreg.fit("y ~ C(k) + x", data), data),
        (logreg.LogisticRegression().fit(table[["x"]], data.y), table[["x"]]),
    ):
        loaded = loads(reformatted(dumps(fitted)))
        assert_array_equal(loaded.predict_proba(new), fitted.predict_proba(new))
        assert_array_equal(loaded.predict(new), fitted.predict(new), strict=True)


def test_a_model_of_arrays_comes_back_the_same(table):
    X = table[["x", "k"]].to_numpy()
    model = logreg.fit(X, table.y == "yes")
    assert_array_equal(loads(dumps(model)).predict(X), model.predict(X), strict=True)


@pytest.mark.parametrize("outcome", ["y", "grade", "k"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [("LogisticRegression", {"C": np.inf}), ("LogisticRegressionCV", {"alphas": 3, "cv": 3})],
)
def test_an_estimator_comes_back_the_same(tmp_path, table, kind, options, outcome):
    X = table[["x", "blood pressure"]]
    estimator = getattr(logreg, kind)(**options).fit(X, table[outcome])
    estimator.save(tmp_path / "model.json")
    loaded = logreg.load(tmp_path / "model.json")
    assert type(loaded) is type(estimator)
    assert loaded.get_params() == estimator.get_params()
    assert_array_equal(loaded.predict_proba(X), estimator.predict_proba(X))
    assert_array_equal(loaded.predict(X), estimator.predict(X), strict=True)
    assert_array_equal(loaded.feature_names_in_, X.columns)


def test_other_programs_find_strict_json_with_the_estimates_on_top(table):
    model = logreg.fit("y ~ x + I(2 * x)", table)
    document = json.loads(dumps(model), parse_constant=pytest.fail)
    assert (document["version"], document["names"]) == (2, ["Intercept", "x", "I(2 * x)"])
    assert document["coef"] == [*model.coef[:2], None]
    assert document["se"] == [*model.se[:2], None]
    assert json.loads(dumps(logreg.fit("y ~ x", table, alpha=1.0)))["se"] is None


def test_names_levels_and_labels_are_never_run(tmp_path, table):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    data = pd.DataFrame({"y": table.y, code: table.x, f"`{code}`": np.where(table.k > 2, code, "b")})
    model = logreg.fit("y ~ .", data)
    document = json.loads(dumps(model))
    document["state"]["coding"]["formula"] = f"y ~ I({code})"
    assert_array_equal(loads(resealed(document)).predict_proba(data), model.predict_proba(data))
    assert not (tmp_path / "ran").exists()


def test_a_call_outside_the_list_is_refused_despite_a_good_checksum(text):
    with pytest.raises(ValueError, match="'eval', which is not a stated transform"):
        loads(resealed(json.loads(text.replace('"call": "scale"', '"call": "eval"'))))
    with pytest.raises(ValueError, match="not a kind of model"):
        loads(resealed(json.loads(text) | {"kind": "load"}))


def test_a_model_that_cannot_be_saved_leaves_no_file(tmp_path, table):
    model = logreg.fit("y ~ x.abs()", table)
    with pytest.raises(ValueError, match=r"x\.abs\(\) uses a function"):
        model.save(tmp_path / "model.json")
    with pytest.raises(ValueError, match="not fitted"):
        logreg.LogisticRegression().save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_newer_version_says_so(text):
    with pytest.raises(ValueError, match=r"version 3, which is newer.*Upgrade"):
        loads(text.replace('"version": 2', '"version": 3'))


def test_a_damaged_file_is_named(tmp_path, text):
    path = tmp_path / "model.json"
    changed = text.replace('"n_obs": 300', '"n_obs": 800')
    for content in (
        b"",
        b"[]",
        b"{}",
        b"\x80\x04pickle",
        b"[" * 100_000,
        text[:-40].encode(),
        changed.encode(),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"model\.json is (damaged|not a saved)"):
            logreg.load(path)


def test_every_entry_of_the_state_is_required(text):
    for key in json.loads(text)["state"]:
        document = json.loads(text)
        del document["state"][key]
        with pytest.raises(ValueError, match=f"damaged: it lacks '{key}'"):
            loads(resealed(document))


def test_spacing_and_order_may_change(text):
    assert dumps(loads(json.dumps(json.loads(text), indent=4, sort_keys=True))) == text


def test_loading_needs_neither_the_formula_parser_nor_sympy(tmp_path, text):
    (tmp_path / "model.json").write_text(text)
    program = (
        "import sys, logreg; logreg.load('model.json').predict({'x': [1], 'g': ['a']});"
        "print({'formulaic', 'sympy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "set()\n"
