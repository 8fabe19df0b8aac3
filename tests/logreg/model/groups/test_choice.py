"""The classes that a conditional model predicts."""

import numpy as np
import pandas as pd
import pytest

import logreg
from logreg.cli import main


@pytest.fixture
def choices():
    """Sets of eight rows in no order, in which a chance seldom reaches a half."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"set": rng.permutation(np.arange(480) // 8), "x": rng.normal(size=480)})
    ranks = (0.7 * table.x + rng.gumbel(size=480)).groupby(table.set).rank(ascending=False)
    return table.assign(y=np.where(ranks == 1, "yes", "no"), many=ranks <= 1 + table.set % 3, w=1 + table.set % 2)


def test_each_sets_likeliest_row_gets_the_event(choices):
    model, new = logreg.fit("y ~ x + strata(set)", choices), choices.assign(x=choices.x.mask(choices.index == 5))
    expected = np.where(new.x.groupby(new.set).rank(ascending=False) == 1, "yes", "no")
    found = model.predict(new)
    assert list(np.delete(found, 5)) == list(np.delete(expected, 5))
    assert pd.isna(found[5])
    assert list(model.predict(choices, 0.3) == "yes") == list(model.predict_proba(choices)[:, 1] > 0.3)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"weights": "w", "robust": True}])
def test_the_fits_own_sets_get_as_many_events_as_they_had(choices, options):
    model = logreg.fit("many ~ x + strata(set)", choices, **options)
    expected = choices.x.groupby(choices.set).rank(ascending=False) <= 1 + choices.set % 3
    assert list(model.predict()) == list(expected)
    right = np.average(expected == choices.many, weights=choices.w if options else None)
    assert logreg.evaluate(model)["accuracy"] == pytest.approx(right)


def test_the_command_and_evaluate_choose_as_predict_does(choices, tmp_path):
    model, names = (
        logreg.fit("y ~ x + strata(set)", choices),
        [str(tmp_path / n) for n in ("m.json", "in.csv", "p.csv")],
    )
    model.save(names[0])
    choices.to_csv(names[1], index=False)
    main(["predict", *names[:2], "-o", names[2]])
    assert list(pd.read_csv(names[2])["prediction"]) == list(model.predict(choices))
    assert logreg.evaluate(model, choices)["accuracy"] == pytest.approx(np.mean(model.predict(choices) == choices.y))
