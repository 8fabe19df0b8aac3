import json
import os
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "argv",
    [
        "fit data.csv --weights site --weights w",
        "fit data.csv --alpha 0 y~x --alpha=1",
        "fit data.csv --firth --firth",
        "fit data.csv --header --no-header",
        "predict m.json data.csv -o a.csv --output b.csv",
        "evaluate m.json data.csv --threshold 0.5 --threshold 0.3",
    ],
)
def test_an_option_given_twice_is_refused(run, argv):
    result = run(*argv.split())
    assert result.status == 2
    assert "given twice" in result.err


def test_missing_codes_hold_for_their_own_columns(ok, run, frame):
    codes = ["--missing", "site=1", "--missing", "SITE=2", "--missing", "g=c", "--missing", "=a=b", "--missing", "19"]
    model = json.loads(ok("fit", "data.csv", "y ~ site + w + g", *codes, "--json"))
    frame[~frame.site.isin([1, 2, 19]) & (frame.g != "c")].to_csv("rest.csv", index=False)
    assert model["coef"] == pytest.approx(json.loads(ok("fit", "rest.csv", "y ~ site + w + g", "--json"))["coef"])
    assert "Did you mean 'site'" in run("fit", "data.csv", "y ~ x", "--missing", "sites=1").err


@pytest.mark.parametrize("name", ["y` == I(1 + len(str(np.savetxt('ran', [1]))) * 0) + 0 * `x", "a`b", "a ~ b", "."])
def test_a_columns_name_is_only_a_name(ok, frame, name):
    expected = json.loads(ok("fit", "data.csv", "y ~ x + w", "--weights", "site", "--json"))["coef"]
    table = frame[["x", "w", "site", "y"]].set_axis(["x", f"{name}2", f"{name}3", name], axis=1)
    table.to_csv("odd.csv", index=False)
    model = json.loads(ok("fit", "odd.csv", "--weights", f"{name}3", "--json", "--save", "m.json"))
    assert model["coef"] == pytest.approx(expected)
    ok("evaluate", "m.json", "odd.csv")
    assert not Path("ran").exists()


@pytest.mark.parametrize("term", ["np.savetxt('ran', x)", "I(x.to_csv('ran'))", "open('ran', 'w')", "I(tell(x))"])
def test_a_formula_can_call_only_the_listed_transforms(run, term):
    assert run("fit", "data.csv", f"y ~ {term}").status == 1
    assert os.listdir() == ["data.csv"]
