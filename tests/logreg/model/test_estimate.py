"""Estimates need only sums over rows, so rows in pieces give the same model."""

import functools
import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import logreg
from logreg.data import intake
from logreg.model.model import fit_of
from logreg.rows.base import Rows
from logreg.rows.threads import add


class Pieces(Rows):
    def __init__(self, block):
        self.n_rows, self.n_columns = block.n_rows, block.n_columns
        self.blocks = [block.take(rows) for rows in np.array_split(np.argsort(block.y, kind="stable"), 5)]

    def reduce(self, function, *args, combine=add):
        function, args = pickle.loads(pickle.dumps((function, args)))
        return functools.reduce(combine, (function(block, *args) for block in self.blocks))


def test_rows_in_pieces_know_what_is_not_estimable(survey, monkeypatch):
    data = survey.assign(z=survey.g.map({"a": 0.3, "b": 1.7, "c": 2.9}))
    whole = logreg.fit("y ~ g + z + x", data)
    training = fit_of(whole).training
    monkeypatch.setattr(intake, "of_formula", lambda *_: replace(training, rows=Pieces(training.whole()), used=None))
    model = logreg.fit("y ~ g + z + x", data)
    with pytest.warns(logreg.NotEstimableWarning):
        assert_allclose(model.drop1(), whole.drop1(), rtol=1e-6)
        assert list(np.isnan(model.predict(data[:2].assign(z=[data.z[0], 5])))) == [False, True]


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("y", {"firth": True, "weights": "w"}),
        ("k", {"trials": "t", "cluster": "school", "offset": "o"}),
        ("kind", {"sampling_weights": "s"}),
        ("grade", {"family": "ordinal", "offset": "o"}),
    ],
)
def test_rows_in_pieces(survey, monkeypatch, outcome, options):
    whole = logreg.fit(f"{outcome} ~ x + u + g", survey, **options)
    pieces = replace(fit_of(whole).training, rows=Pieces(fit_of(whole).training.rows), used=None)
    monkeypatch.setattr(intake, "of_formula", lambda *_: pieces)
    model = logreg.fit(f"{outcome} ~ x + u + g", survey, **options)
    for name in ("coef", "se", "loglik", "deviance", "null_deviance", "n_obs"):
        assert_allclose(getattr(model, name), getattr(whole, name), rtol=1e-8, err_msg=name)
    assert_allclose(model.drop1(), whole.drop1(), rtol=1e-6)
    assert_allclose(model.marginal_effects(variables=["x"]), whole.marginal_effects(variables=["x"]), rtol=1e-6)
    if fit_of(model).errors == "model":
        assert_allclose(model.conf_int(method="profile"), whole.conf_int(method="profile"), rtol=1e-6)
    with pytest.raises(ValueError, match="in memory"):
        model.influence()
