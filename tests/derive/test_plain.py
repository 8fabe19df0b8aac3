"""A family as plain data: it comes back whole, and a hostile tree runs nothing."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from logreg.derive import from_plain
from logreg.derive.custom import kernels

pytestmark = pytest.mark.xdist_group("likelihoods")  # one process derives them

ETA, NINE = ["Variable", 0], ["Number", "9"]
NINE_IN_DISGUISE = ["Add", NINE, ETA, ["Mul", ["Number", "-1"], ETA]]


def nested(name, depth, tree):
    for _ in range(depth):
        tree = [name, tree]
    return tree


@pytest.mark.parametrize("name", ["zero-inflated Poisson", "Tobit", "focal"])
def test_a_family_comes_back_whole(name, derived):
    family = derived(name).with_formulas()
    z, y = np.linspace(-1, 1, 4 * family.channels).reshape(-1, 4), np.ones((4, family.width))
    for copy in (
        from_plain(json.loads(json.dumps(family.to_plain(), allow_nan=False))),
        pickle.loads(pickle.dumps(family)),
    ):
        assert copy == family and copy.log_likelihood == family.log_likelihood
        for fact in ("parameters", "columns", "support", "classes", "predictors", "takes_shares"):
            assert getattr(copy, fact) == getattr(family, fact)
        assert_array_equal(np.vstack(copy.loss(z, y)), np.vstack(family.loss(z, y)))


def test_a_loaded_family_derives_only_what_it_is_asked_for(derived):
    plain = derived("focal").to_plain() | {"span": 9.5}
    family = from_plain(plain)
    assert family.mean(np.zeros(1))[0] == 0.5
    assert list(family.kernels) == ["mean"]


def test_another_process_finds_the_derivation_on_the_disk(derived):
    derived("Tobit")
    code = (
        "import runpy, sys; from logreg.derive.custom import kernels, likelihood\n"
        "kernels.checked = likelihood.classify = None\n"
        "print(runpy.run_path(sys.argv[1])['_derived']('Tobit').channels)"
    )
    conftest = __file__.replace("test_plain", "conftest")
    run = subprocess.run([sys.executable, "-c", code, conftest], capture_output=True, text=True)
    assert run.stdout == "2\n", run.stderr


@pytest.mark.parametrize(
    "tree",
    [
        "__import__('os').abort()",
        ["sympify", "__import__('os').abort()"],
        ["Symbol", "__import__('os').abort()"],
        ["Number", "__import__('os').abort()"],
        ["Number", "1/0"],
        ["Number", "1e999999999"],
        ["Number", "9" * 100_000],
        ["Number", 3],
        ["Constant", "nan"],
        ["Variable", 7],
        ["Variable", -1],
        ["exp", "eta"],
        ["exp", ETA, ETA],
        ["exp", {"a": 1}],
        ["Add"],
        [],
        None,
        [["exp"], ETA],
        ["Add", ETA, ["Constant", "True"]],
        ["Piecewise", ETA, ETA],
        ["LessThan", ETA, NINE],
        ["Piecewise", ETA, ["LessThan", ETA, ["Pow", ["Number", "-1"], ["Number", "1/2"]]]],
        ["Pow", NINE, ["Pow", NINE, NINE]],
        ["Pow", NINE_IN_DISGUISE, ["Pow", NINE_IN_DISGUISE, NINE_IN_DISGUISE]],
        ["Pow", ["Pow", ["Pow", ["Mul", NINE, ETA], ["Number", "999"]], ["Number", "999"]], ["Number", "999"]],
        ["exp", ["Mul", ["Number", "9" * 99], ["log", NINE]]],
        ["factorial", ["factorial", NINE]],
        ["loggamma", ["Number", "9" * 12]],
        nested("exp", 8, NINE),
        nested("exp", 5000, ETA),
        ["Add", *[ETA] * 100_000],
    ],
    ids=lambda tree: None,
)
def test_a_hostile_tree_is_refused(tree, derived):
    with pytest.raises(ValueError, match="The expression"):
        from_plain(derived("focal").to_plain() | {"log_likelihood": tree})


@pytest.mark.parametrize(
    "change",
    [
        {"name": "binomial"},
        {"name": 3},
        {"source": "import os"},
        {"parameters": [["k", 1, 0]]},
        {"parameters": [["k", "0", None]]},
        {"parameters": [[f"k{n}", 0, None] for n in range(99)]},
        {"columns": [["c", True, []]]},
        {"support": [0, 1]},
        {"outcomes": [0.0] * 10**5},
        {"span": float("nan")},
        {"is_binary": "yes"},
        {"mean": {"a": 1}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_damaged_field_is_refused(change, derived):
    with pytest.raises(ValueError):
        from_plain(derived("focal").to_plain() | change)


def test_a_small_tree_that_would_take_for_ever_is_given_up(derived, monkeypatch):
    tree = ETA
    for n in range(7):
        tree = ["log", ["Add", ["Number", str(n + 2)], ["Pow", ["Add", tree, ["erf", ETA]], ["Number", "900"]]]]
    family = from_plain(derived("focal").to_plain() | {"mean": tree})
    monkeypatch.setattr(kernels, "LONGEST_FOR_A_FILE", 0.1)
    with pytest.raises(ValueError, match="too involved"):
        family.mean(np.zeros(1))
    assert sys.getprofile() is None
