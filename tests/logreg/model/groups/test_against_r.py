"""lme4, survival and fixest: on public data, and on seeded designs whose values designs.R wrote."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import logreg

from .designs import draw

LINES = Path(os.environ.get("LOGREG_R_GROUPS", Path(__file__).with_name("designs.jsonl"))).read_text().splitlines()


@pytest.fixture
def reference(data):
    return json.loads((data / "designs.json").read_text())


@pytest.mark.parametrize(("points", "name"), [(1, "toenail_1"), (100, "toenail_100"), (None, "toenail_100")])
def test_toenail(data, reference, points, name):
    model = logreg.fit("outcome ~ treatment * time + (1 | patientID)", data / "toenail.csv", quadrature=points)
    assert_allclose([*model.coef, *model.variances.sd], [*reference[name]["coef"], reference[name]["sd"]], 1e-4)
    assert_allclose(model.se, reference[name]["se"], 1e-3)
    assert_allclose(model.loglik, reference[name]["loglik"], 1e-8)
    assert ("Laplace's method" if points == 1 else "adaptive quadrature") in model.summary()


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("infert", "case ~ spontaneous + induced + strata(stratum)"),
        ("trade", "large ~ log(dist_km) | Origin + Destination + Product"),
    ],
)
def test_matched_sets_and_trade(data, reference, name, formula):
    model, theirs = logreg.fit(formula, data / f"{name}.csv"), reference[name]
    assert model.names == np.atleast_1d(theirs["names"]).tolist()
    assert_allclose(
        [*model.coef, *model.se, model.loglik], np.hstack([theirs[k] for k in ("coef", "se", "loglik")]), 1e-6
    )
    assert model.n_obs == theirs.get("n_obs", 248)


def test_trades_clustered_errors_add_up_to_the_two_way_ones(data, reference):
    table, formula = pd.read_csv(data / "trade.csv"), "large ~ log(dist_km) | Origin + Destination + Product"
    clusters = (table.Origin, table.Destination, table.Origin + table.Destination)
    origin, destination, both = (logreg.fit(formula, table, cluster=each).cov.item() for each in clusters)
    assert_allclose(np.sqrt(origin + destination - both), reference["trade"]["se_by_origin_and_destination"], 1e-6)


@pytest.mark.parametrize("seed", range(len(LINES)))
def test_a_seeded_design_is_never_less_likely_and_agrees_at_the_same_maximum(seed):
    design, theirs = draw(seed), json.loads(LINES[seed])
    try:
        model = logreg.fit(design.formula, design.table, **design.options)
    except logreg.SeparationError:
        assert "failed" in theirs or max(np.array(theirs["se"], float)) > 100  # R returns wherever it stopped
        return
    is_mixed, is_logit = "quadrature" in design.options, design.options["link"] == "logit"
    # With another link, lme4 scales its nodes by the expected curvature, and fixest's errors use that too.
    assert model.loglik >= theirs["loglik"] - (1e-4 if is_mixed and not is_logit else 1e-7)
    if model.loglik > theirs["loglik"] + 1e-4:
        assert is_mixed  # lme4 stopped at a saddle or at a lesser maximum
        return
    if np.abs(theirs["coef"]).max() < 1e15:  # fixest can reach the maximum and yet report slopes of 1e22
        assert np.abs((model.coef - theirs["coef"]) / model.se).max() < (1e-3 if is_mixed else 1e-5)
    if is_mixed:
        assert_allclose(np.sort(model.variances.sd), theirs["sd"], 1e-3, 2e-3)
    if (is_logit or is_mixed) and not theirs.get("singular") and max(theirs.get("sd", [0])) < 50:
        assert_allclose(model.se, theirs["se"], 5e-3 if is_mixed else 1e-5)
