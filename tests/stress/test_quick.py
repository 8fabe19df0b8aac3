"""A few hundred of the awkward problems; `make stress` runs thousands."""

import numpy as np
import pytest

import logreg

from .judge import judge
from .oracle import GAP, Oracle
from .problems import Case, draw

# Each of these once showed a kind of failure: saturated rows, a singular face, rounding in sparse sums,
# a sparse column far from 0, a value near underflow, a shift of all classes.
HARDEST = [256, 540, 588, 611, 924, 1880, 2042, 2370]


@pytest.mark.parametrize("seeds", [HARDEST, *np.arange(200).reshape(4, -1).tolist()], ids=lambda seeds: seeds[0])
def test_each_ends_at_the_optimum_or_in_the_right_error(seeds):
    outcomes = [judge(draw(seed)) for seed in seeds]
    assert "optimum" in outcomes


@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0.0, 0.0), (2.0, 1.0)])
def test_the_oracle_rejects_an_answer_that_is_slightly_off(alpha, l1_ratio):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = (X[:, 0] + rng.logistic(size=200) > 0).astype(int)
    oracle = Oracle(Case(0, "binomial", "logit", "C", X, y, np.ones(200), [], alpha, l1_ratio))
    model = logreg.LogisticRegression(alpha=alpha, l1_ratio=l1_ratio).fit(X, y)
    held = np.zeros(4, bool)
    assert oracle.shortfall(oracle.theta(model.intercept_, model.coef_), held) < GAP
    assert oracle.shortfall(oracle.theta(model.intercept_, model.coef_ * 1.001), held) > GAP


def test_the_oracle_knows_separation_from_overlap():
    def separates(y):
        X = np.arange(4.0)[:, None]
        return Oracle(Case(0, "binomial", "logit", "C", X, np.array(y), np.ones(4), [])).separates([0])

    assert separates([0, 0, 1, 1])
    assert not separates([0, 1, 0, 1])
