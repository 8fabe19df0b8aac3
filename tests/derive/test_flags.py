"""What a family can tell about its own likelihood."""

import numpy as np
import pandas as pd
import pytest
from sympy import exp, log, symbols

import logreg
from logreg.derive import likelihood
from logreg.families import builtin

eta, y, c = symbols("eta y c")


def _table(values):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(size=60), "y": rng.exponential(size=60), "c": rng.choice(values, 60)})


@pytest.mark.parametrize(
    ("row", "columns"),
    [(c * -(y * exp(eta)) + (1 - c) * (eta - y * exp(eta)), [c]), (c * eta - y * exp(eta), {c: (0, 1)})],
)
def test_a_censoring_flag_coded_1_and_2_is_refused(row, columns):
    family = likelihood(row, eta=eta, y=y, columns=columns)
    assert logreg.fit("y ~ x", _table([0, 1]), family=family).converged
    with pytest.raises(ValueError, match=r"c has the value 2, but .* uses it as a flag"):
        logreg.fit("y ~ x", _table([1, 2]), family=family)


def test_a_column_of_counts_is_no_flag():
    family = likelihood(c * eta - y * exp(eta), eta=eta, y=y, columns=[c])
    assert logreg.fit("y ~ x", _table([0, 1, 2]), family=family).converged


def test_a_focal_loss_is_no_likelihood():
    p = 1 / (1 + exp(-eta))
    focal = likelihood(y * (1 - p) ** 2 * log(p) + (1 - y) * p**2 * log(1 - p), eta=eta, y=y, mean=p)
    plain = likelihood(y * log(p) + (1 - y) * log(1 - p), eta=eta, y=y, mean=p)
    assert plain.is_likelihood and builtin("binomial").is_likelihood
    assert not focal.is_likelihood and not builtin("fractional").is_likelihood
