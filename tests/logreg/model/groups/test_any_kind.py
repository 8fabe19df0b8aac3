"""What holds for mixed, conditional and absorbed-factor models alike."""

import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import logreg
from logreg.cli import main
from logreg.model.saving.document import checksum
from logreg.report import render_report
from logreg.saving import dumps, loads

pytestmark = pytest.mark.filterwarnings("ignore::logreg.NotEstimableWarning")


def assert_same(one, other):
    assert_allclose([one.coef, one.se], [other.coef, other.se], 2e-5, 1e-7)


def test_neither_the_order_of_the_rows_nor_the_groups_labels_matter(panel, terms):
    model = logreg.fit(f"y ~ x + f {terms}", panel)
    other = panel.sample(frac=1, random_state=1).assign(g=lambda d: "id" + (59 - d.g).astype(str), h=lambda d: d.h / 4)
    shuffled = logreg.fit(f"y ~ x + f {terms}", other.assign(region=other.region * 10**15))
    assert_same(model, shuffled)
    assert_allclose(model.loglik, shuffled.loglik, 1e-11)


def test_weights_and_trials_are_rows_written_out(panel, terms):
    copies = panel.loc[panel.index.repeat(panel.w)]
    singles = pd.concat(
        [
            copies.iloc[np.repeat(range(len(copies)), n)].assign(y=y)
            for y, n in [(1, copies.k), (0, copies.t - copies.k)]
        ]
    )
    model = logreg.fit(f"k ~ x {terms}", panel, trials="t", weights="w", offset="o")
    assert_same(model, logreg.fit(f"y ~ x + offset(o) {terms}", singles))


def test_an_offset_is_a_known_coefficient_and_a_columns_level_and_scale_do_not_matter(panel, terms):
    model = logreg.fit(f"y ~ x + o {terms}", panel)
    held = logreg.fit(f"y ~ x {terms}", panel, offset=model.coef[-1] * panel.o)
    far = logreg.fit(f"y ~ x + I(1e9 + 1e3 * o) {terms}", panel)
    assert_allclose([held.loglik, far.loglik], model.loglik, 1e-9)
    assert_allclose([1e3 * far.coef[-1], 1e3 * far.se[-1]], [model.coef[-1], model.se[-1]], 1e-4)


def test_drop1_and_lr_test_are_refits(panel, terms):
    model, smaller = (logreg.fit(f"y ~ {columns} {terms}", panel) for columns in ("x + f", "x"))
    test, row = model.lr_test(smaller), model.drop1().loc["f"]
    assert test.df == row.df == 2
    assert_allclose([test.statistic, row.chisq], 2 * (model.loglik - smaller.loglik), 1e-5)
    with pytest.raises(ValueError, match="not nested"):
        model.lr_test(logreg.fit(f"y ~ o {terms}", panel))


def test_a_missing_group_drops_its_row_and_the_dot_leaves_groups_out(panel):
    gaps = panel[["y", "x", "g"]].assign(g=panel.g.mask(panel.index < 5))
    model = logreg.fit("y ~ . + (1 | g)", gaps)
    assert model.names == ["Intercept", "x"] and "5 dropped for missing values (g: 5)" in model.summary()
    assert_same(model, logreg.fit("y ~ x + (1 | g)", panel[5:]))
    assert np.isnan(model.predict_proba(gaps)[:, 1]).tolist() == [True] * 5 + [False] * 895


def test_a_repeated_column_is_aliased_and_a_separating_one_is_named(panel, terms):
    model = logreg.fit(f"y ~ x + o + I(x - 2 * o) {terms}", panel)
    assert model.aliased == ["I(x - 2 * o)"]
    assert_allclose(model.coef[:-1], logreg.fit(f"y ~ x + o {terms}", panel).coef, 1e-5)
    with pytest.raises(logreg.SeparationError) as raised:
        logreg.fit(f"y ~ x + rare + o {terms}", panel.assign(rare=1.0 * panel.y * (panel.index % 9 == 0)))
    assert raised.value.columns == ["rare"]


def test_a_saved_or_pickled_model_says_and_predicts_the_same(panel, terms):
    model = logreg.fit(f"y ~ scale(x) + f {terms}", panel.assign(g=(labels := "p" + panel.g.astype(str))))
    new = panel.assign(g=labels.mask(panel.index < 3, "new"))
    for again in (loads(dumps(model)), pickle.loads(pickle.dumps(model))):
        assert str(again.summary()) == str(model.summary()) and again.aic == model.aic
        assert_array_equal(again.predict_proba(new), model.predict_proba(new))
        with pytest.raises(ValueError, match="training rows"):
            again.drop1()


@pytest.mark.parametrize("key", ["cells", "values", "means", "moves", "root", "terms", "columns"])
def test_a_file_whose_groups_do_not_agree_is_refused(panel, key):
    document = json.loads(dumps(logreg.fit("y ~ x + (1 + x | g) + (1 | h)", panel)))
    first, second = document["state"]["groups"]["factors"]
    first[key] = second[key] * 2 if key == "columns" else second[key]
    with pytest.raises(ValueError, match="damaged"):
        loads(json.dumps(document | {"checksum": checksum(document)}))


def test_the_command_fits_saves_and_predicts(panel, terms, tmp_path, capsys):
    data, saved, output = (str(tmp_path / name) for name in ("data.csv", "model.json", "out.csv"))
    panel.to_csv(data, index=False)
    main(["fit", data, f"y ~ x + f {terms}", "--save", saved])
    model = logreg.fit(f"y ~ x + f {terms}", panel)
    assert capsys.readouterr().out.strip() == str(model.summary())
    main(["predict", saved, data, "--output", output])
    assert_allclose(pd.read_csv(output).p_1, model.predict_proba(panel)[:, 1], 1e-7)


@pytest.mark.parametrize("terms", ["+ (1 | `<b>`)", "+ strata(`<b>`)", "| `<b>`"])
def test_the_report_keeps_a_groups_name_as_text(panel, terms):
    page = render_report(logreg.fit(f"y ~ x {terms}", panel.rename(columns={"g": "<b>"})))
    assert "<b>" not in page and "&lt;b&gt;" in page and "within a group" in page
    assert ("<h2>Groups</h2>" in page) == ("(1" in terms)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + (1 | g) | h", {}, "both absorbed factors and random effects"),
        ("y ~ x + (1 | g) + strata(h)", {}, "both random effects and strata"),
        ("y ~ x | g | h", {}, "Only one"),
        ("y ~ x + (1 | g + h)", {}, "cannot define groups"),
        ("y ~ x + (0 | g)", {}, "write 1 or some slopes"),
        ("y ~ x + (1 | gg)", {}, "no column 'gg'"),
        ("y ~ x + (1 | g)", {"alpha": 1}, "alpha= is not offered"),
        ("y ~ x + (1 | g)", {"family": "ordinal"}, "two classes"),
        ("y ~ x + (1 | g)", {"sampling_weights": "t"}, "sampling_weights= is not offered"),
        ("y ~ x + (1 | g)", {"quadrature": 2.5}, "whole number"),
        ("y ~ x + (1 | g/h)", {"quadrature": 5}, "one grouping factor"),
        ("y ~ x + strata(g)", {"link": "probit"}, "logit link"),
        ("y ~ x | g", {"firth": True}, "firth= is not offered"),
        ("y ~ x | g", {"quadrature": 1}, "is for random effects"),
        ("y ~ x", {"quadrature": 1}, "is for random effects"),
    ],
)
def test_what_is_not_offered_is_refused_before_the_data_is_read(panel, formula, options, message):
    with pytest.raises(ValueError, match=message):
        logreg.fit(formula, panel[:0], **options)


def test_chunks_are_refused_before_any_is_computed(panel, terms):
    import dask.dataframe as dd

    with pytest.raises(ValueError, match="not offered for data in chunks"):
        logreg.fit(f"y ~ x {terms}", dd.from_map(lambda _: 1 / 0, [0, 1], meta=panel[:0]))


def test_what_would_ignore_the_groups_is_refused(panel, terms):
    model = logreg.fit(f"y ~ x {terms}", panel)
    for ask in (model.influence, lambda: model.conf_int(method="profile")):
        with pytest.raises(ValueError, match="is not offered for a"):
            ask()


SCRIPT = """
import sys, numpy as np, pandas as pd, logreg
rng, n = np.random.default_rng(0), 40_000
table = pd.DataFrame({"x": rng.normal(size=n), "g": rng.integers(0, 2000, n), "h": rng.integers(0, 100, n)})
table["y"] = rng.logistic(size=n) < table.x + np.sin(table.g) + np.cos(table.h)
logreg.fit("y ~ x", table)
assert not [name for name in sys.modules if ".groups" in name and name != "logreg.data.formula.groups"]
for terms in ("+ (1 | g)", "+ (1 | g) + (1 | h)", "+ strata(g)", "| g + h"):
    model = logreg.fit("y ~ x" + terms, table)
    print(model.coef.tobytes(), model.se.tobytes(), model.loglik.hex())
"""


def test_the_bits_do_not_depend_on_the_threads_and_other_fits_import_nothing_of_this():
    def output(threads):
        counts = dict.fromkeys(("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads)
        return subprocess.run(
            [sys.executable, "-c", SCRIPT], env=os.environ | counts, stdout=subprocess.PIPE, check=True
        )

    assert output("1").stdout == output("3").stdout
