"""Cross-validation, standardising, starts and paths for likelihoods with further parameters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import logreg
from logreg.model.model import fit_of


def test_held_out_losses_equal_scipys_densities(each):
    table = each.data(0, slope=0.3)
    fold, further = np.arange(len(table)) % 2, each.formula or "~ z"
    model = each.fit(table, further, alpha="cv", l1_ratio=1, standardize=True, cluster=fold)
    total = 0.0
    for k in range(2):
        theta = each.fit(table[fold != k], further, alpha=model.alpha / 2, l1_ratio=1, standardize=True).coef
        held = table[fold == k]
        total -= each.density(held, *each.channels(held, theta, "z" if each.formula else "1z")).sum()
    assert model.cv.loss.min() == pytest.approx(total / len(table), rel=1e-6)


def test_a_path_holds_the_fits_of_both_formulas(each):
    table, further = each.data(1, slope=0.3), each.formula or "~ z"
    options = {"l1_ratio": 0.5, "standardize": True}
    formulas = {each.parameter: further}
    path = logreg.path("y ~ x + d", table, family=each.family, formulas=formulas, alphas=5, min_ratio=0.01, **options)
    model = each.fit(table, further, alpha=path.alphas[-1], **options)
    assert path.names == model.names[1:]
    if each.name != "mislabelled":  # whose rate is not determined without slopes
        assert not path.coefs[0, [0, 1, -1]].any()
    assert_allclose(path.coefs[-1], model.coef[1:], atol=1e-6)


@pytest.mark.parametrize("further", [None, "~ z"])
def test_a_start_brings_the_further_parameter(cases, further):
    case = cases["negative_binomial"]
    table = case.data(2, slope=0.3)
    cold = case.fit(table, further)
    warm = case.fit(table, further, start=cold)
    assert_allclose(warm.coef, cold.coef, atol=1e-8)
    assert len(warm.history) < len(cold.history)


def test_a_search_passes_a_parameters_edge(cases):
    case = cases["negative_binomial"]
    table = case.data(3)
    table["y"] = np.rint(np.exp(0.8 + 0.5 * table.x))  # more regular than a Poisson's counts
    model = case.fit(table, alpha="cv", folds=3, l1_ratio=1)
    assert fit_of(model).edges == {"k": 1}
    assert_allclose(case.fit(table, alpha=model.alpha, l1_ratio=1, start=model).coef, model.coef, atol=1e-7)
