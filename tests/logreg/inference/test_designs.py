"""Survey designs, subsets and clustering in several ways."""

import json
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import logreg
from logreg.data.clustering import Clustering
from logreg.model.model import fit_of
from logreg.saving import dumps, loads

from .sampled import KINDS, case, table

FROM_R = [json.loads(line) for line in (Path(__file__).parent / "sampled.jsonl").read_text().splitlines()]
DESIGN = {"sampling_weights": "w", "sampling_strata": "stratum", "cluster": "psu"}
FORMULA = "y ~ x + z"


@pytest.fixture(scope="module")
def rows():
    return table(np.random.default_rng(1))


def assert_same(model, expected):
    assert_allclose(model.table(), expected.table(), rtol=1e-7)


@pytest.mark.parametrize("r", [r for r in FROM_R if KINDS[r["seed"] % 6] != "pool"], ids=lambda r: r["seed"])
@pytest.mark.filterwarnings("ignore:There are no p-values")
def test_generated_designs_agree_with_survey_sandwich_and_fixest(r, monkeypatch):
    monkeypatch.setattr("logreg.inference.scores._FEW_SCORES", 10**9 * (r["seed"] // 6 % 2))  # each way to add up
    (data,), formula, options = case(r["seed"])
    model = logreg.fit(formula, data, **options)
    assert fit_of(model).distribution.df == (max(r["df"], 0) if "df" in r else None)
    for name in r.keys() & {"se", "p", "lower"}:
        assert_allclose(model.table()[name], np.array(r[name], float), rtol=1e-5)


def test_nhanes_and_trade(data):
    expected = json.loads((data / "designs.json").read_text())
    design = {"sampling_weights": "WTMEC2YR", "sampling_strata": "SDMVSTRA", "cluster": "SDMVPSU"}
    model = logreg.fit("HI_CHOL ~ factor(race) + agecat + factor(RIAGENDR)", data / "nhanes.csv", **design)
    assert_allclose([model.coef, model.se], [expected["nhanes"][name] for name in ("coef", "se")], rtol=1e-6)
    assert f"(31 clusters in 15 strata), t tests with {expected['nhanes']['df']} degrees" in model.summary()
    assert_allclose(model.drop1().p["factor(race)"], expected["nhanes"]["race_p"], rtol=1e-6)
    formula = "large ~ log(dist_km) | Origin + Destination + Product"
    model = logreg.fit(formula, data / "trade.csv", cluster=["Origin", "Destination"])
    assert_allclose(model.se, expected["trade"]["se_by_origin_and_destination"], rtol=1e-6)


# Surveys


def test_clusters_may_be_numbered_within_strata_or_throughout(rows):
    throughout = logreg.fit(FORMULA, rows, **DESIGN | {"cluster": "unit"})
    assert_same(logreg.fit(FORMULA, rows, **DESIGN), throughout)
    vectors = {name: rows[column].astype(str) for name, column in DESIGN.items()} | {"sampling_weights": rows.w * 1e9}
    assert_same(logreg.fit(rows[["x", "z"]], rows.y, **vectors), throughout)


def test_rows_that_are_left_out_in_any_way_stay_in_the_design(rows):
    inside = (rows.psu > 0) & (rows.z < 45)
    expected = logreg.fit(FORMULA, rows, subset=inside, **DESIGN)
    assert_array_equal(expected.rows, inside)
    assert_same(logreg.fit(FORMULA, rows.assign(x=rows.x.where(inside)), **DESIGN), expected)
    assert_same(logreg.fit(FORMULA, rows.assign(w=rows.w * inside), **DESIGN), expected)
    vectors = {name: rows[column] for name, column in DESIGN.items()}
    assert_same(logreg.fit(rows[["x", "z"]].where(inside), rows.y.where(inside), subset=inside, **vectors), expected)
    assert_same(logreg.fit(rows[["x", "z"]], rows.y, **vectors | {"sampling_weights": rows.w * inside}), expected)
    removed = logreg.fit(FORMULA, rows[inside], lonely_cluster="certainty", **DESIGN)
    assert not np.allclose(removed.se, expected.se, rtol=0.01)


@pytest.mark.parametrize("column", DESIGN.values())
def test_a_row_without_its_weight_stratum_or_cluster_is_not_in_the_design(rows, column):
    known = rows.unit != rows.unit[rows.psu == 2].iloc[0]
    expected = logreg.fit(FORMULA, rows[known], **DESIGN)
    assert_same(logreg.fit(FORMULA, rows.assign(**{column: rows[column].where(known)}), **DESIGN), expected)


def test_a_stratum_with_one_cluster_is_named_unless_no_row_of_it_is_used(rows):
    lonely = rows[(rows.stratum != 3) | (rows.psu == 0)]
    with pytest.raises(ValueError, match=r"\(3\) had one cluster only.*subset=.*lonely_cluster="):
        logreg.fit(FORMULA, lonely, **DESIGN)
    expected = logreg.fit(FORMULA, rows[rows.stratum != 3], **DESIGN)
    assert_same(logreg.fit(FORMULA, lonely, subset="stratum != 3", **DESIGN), expected)


def test_every_interval_and_test_has_the_designs_degrees_of_freedom(rows):
    model = logreg.fit("y ~ x + g", rows, **DESIGN)
    df = rows.unit.nunique() - rows.stratum.nunique() - 3
    critical = stats.t.ppf(0.95, df)
    assert_allclose(model.conf_int(0.9)[:, 1], model.coef + critical * model.se)
    assert_allclose(model.odds_ratios(0.9).upper, np.exp(model.coef + critical * model.se)[1:])
    assert_allclose(model.drop1().p["x"], model.table().p["x"])
    effects = model.marginal_effects(0.9)
    assert_allclose(effects.upper - effects.lower, 2 * critical * effects.se)
    upper = model.predict_interval({"x": 0.0, "g": "a"}, 0.9).upper[0, 1]
    assert_allclose(np.log(upper / (1 - upper)), model.conf_int(0.9)[0, 1])
    assert str(model.summary()).split("coef")[1].split()[:3] == ["se", "t", "p"]


def test_a_survey_has_no_likelihood(rows):
    model = logreg.fit(FORMULA, rows, **DESIGN)
    assert np.isnan([model.aic, model.bic]).all()
    for call in (lambda: model.lr_test(logreg.fit("y ~ x", rows, **DESIGN)), lambda: model.conf_int(method="profile")):
        with pytest.raises(ValueError, match="sampling weights"):
            call()


def test_without_degrees_of_freedom_there_are_errors_but_no_tests(rows):
    model = logreg.fit("y ~ x + z + g", rows, sampling_weights="w", cluster=rows.unit % 4)
    with pytest.warns(logreg.NotEstimableWarning, match="more columns than the survey has degrees of freedom"):
        found = model.table()
    assert found.se.notna().all() and found[["p", "lower", "upper"]].isna().all(axis=None)


def test_effects_absorbed_within_clusters_cost_no_degree_of_freedom(rows):
    model = logreg.fit("y ~ x + z | unit", rows, **DESIGN)
    used = rows[model.rows]
    assert fit_of(model).distribution.df == used.unit.nunique() - used.stratum.nunique() - 2


@pytest.mark.parametrize("options", [DESIGN | {"subset": "z > 5"}, {"cluster": ["unit", "year"]}])
@pytest.mark.parametrize("formula", [FORMULA, "y ~ x | g"])
def test_a_saved_model_keeps_its_design(rows, formula, options):
    model = logreg.fit(formula, rows, **options)
    loaded = loads(dumps(model))
    assert_array_equal(loaded.table(), model.table())
    assert str(loaded.summary()) == str(model.summary())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampling_strata": "stratum"}, "sampling_weights=1"),
        (DESIGN | {"cluster": ["psu", "year"]}, "give cluster= one column"),
        (DESIGN | {"cluster": "stratum", "lonely_cluster": "adjust"}, "every stratum has one cluster"),
        (DESIGN | {"lonely_cluster": "remove"}, "must be one of error, adjust"),
        ({"lonely_cluster": "adjust"}, "no effect without strata"),
        ({"cluster": ["unit", "inside"]}, r"cluster\[1\]= has one value only"),
        ({"cluster": ["unit", "yaer"]}, "yaer"),
        ({"cluster": ["unit", "unit"]}, "different columns"),
        ({"cluster": []}, "needs a value for each"),
        ({"subset": "z"}, "True or False.*row 0"),
        ({"subset": "g"}, "True or False.*row 0"),
        ({"subset": [1, 2, 3]}, "subset= needs a value for each"),
        ({"subset": "z > 99"}, "true for no row"),
        ({"subset": "adult"}, "neither a column nor a condition.*adult"),
        ({"subset": "g == 'd'"}, "'d'"),
    ],
)
def test_refusals_name_the_cause(rows, options, message):
    with pytest.raises(ValueError, match=message):
        logreg.fit(FORMULA, rows, **options)


# Subsets


@pytest.mark.parametrize("options", [{}, {"cluster": "unit"}, {"weights": "t", "robust": True}, {"firth": True}])
@pytest.mark.parametrize("formula", ["y ~ ns(z, df=3) + g", "y ~ scale(x) + g"])
def test_without_a_design_a_subset_is_the_same_as_removing_rows(rows, formula, options):
    inside = (rows.g != "a") & (rows.unit > 3)
    expected, marked = logreg.fit(formula, rows[inside], **options), rows.assign(flag=inside * 1.0)
    unknown = inside.astype("boolean").where(inside | (rows.index % 2 == 0))
    for subset in (inside, inside.tolist(), unknown, "flag", "g != 'a' & unit > 3"):
        model = logreg.fit(formula, marked, subset=subset, **options)
        assert_allclose([model.coef, model.se], [expected.coef, expected.se], rtol=1e-9)
        assert_array_equal(model.rows, inside)
    assert f"Rows outside the subset: {(~inside).sum()}." in model.summary()


def test_a_condition_may_use_statistics_gaps_and_the_callers_variables(rows):
    data, least = rows.assign(t=rows.t.where(rows.year > 0))[["y", "x", "z", "t"]], 2
    model = logreg.fit("y ~ . - t", data, subset="z > median(z) | t > least")
    assert_array_equal(model.rows, (data.z > data.z.median()) | (data.t > least))
    assert model.names == ["Intercept", "x", "z"]


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array])
def test_a_subset_of_arrays_keeps_the_rows_places(rows, layout):
    X, inside, weights = rows[["x", "z"]].to_numpy(copy=True), (rows.z > 9).to_numpy(), rows.t.to_numpy() - 1
    model, used = logreg.fit(layout(X), rows.y, subset=inside, weights=weights), inside & (weights > 0)
    assert_allclose(model.influence(), logreg.fit(X[used], rows.y[used], weights=weights[used]).influence(), atol=1e-9)
    assert model.influence().index.tolist() == np.flatnonzero(used).tolist()
    X[last := np.flatnonzero(used)[-1], 0] = np.nan
    with pytest.raises(ValueError, match=f"row {last}"):
        logreg.fit(layout(X), rows.y, subset=inside)


@pytest.mark.parametrize("groups", ["+ (1 | unit)", "+ strata(unit)", "| unit"])
def test_a_subset_of_rows_in_groups(rows, groups):
    model = logreg.fit(f"y ~ x {groups}", rows, subset="z > 9")
    assert_same(model, logreg.fit(f"y ~ x {groups}", rows[rows.z > 9]))


# Several ways


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x", {"link": "cloglog", "weights": "t"}),
        ("y ~ x", {"sampling_weights": "w"}),
        ("grade ~ x", {"family": "multinomial"}),
        ("grade ~ x", {"family": "ordinal", "link": "probit"}),
        ("y ~ x + strata(set)", {}),
    ],
)
def test_two_ways_are_the_sum_of_each_less_their_intersection(formula, options):
    rng = np.random.default_rng(2)
    data = pd.concat([table(rng) for _ in range(5)], ignore_index=True)
    data["set"] = data.index // 4
    data["a"], data["b"] = rng.integers(0, 30, (2, len(data)))[:, data.set]
    one, other, both = (
        logreg.fit(formula, data, cluster=cluster, **options).cov for cluster in ("a", "b", data.a * 30 + data.b)
    )
    assert_allclose(logreg.fit(formula, data, cluster=["a", "b"], **options).cov, one + other - both, rtol=1e-7)


def test_a_way_within_another_adds_nothing_to_a_mixed_model(rows):
    expected = logreg.fit("y ~ x + (1 | unit)", rows, cluster="stratum")
    assert_same(logreg.fit("y ~ x + (1 | unit)", rows, cluster=["unit", "stratum"]), expected)
    with pytest.raises(ValueError, match="hold whole groups"):
        logreg.fit("y ~ x + (1 | unit)", rows, cluster=["unit", "year"])


def test_the_ways_may_be_given_in_any_form(rows):
    expected, ways = logreg.fit(FORMULA, rows, cluster=["unit", "year"]), rows[["unit", "year"]]
    assert f"clustered ({rows.unit.nunique()} × {rows.year.nunique()} clusters)" in expected.summary()
    assert_same(logreg.fit(FORMULA, rows, cluster=("year", rows.unit)), expected)
    for cluster in (ways, ways.to_numpy(), pa.table(ways), [rows.unit.tolist(), rows.year.astype(str)]):
        assert_same(logreg.fit(rows[["x", "z"]], rows.y, cluster=cluster), expected)
    assert_same(
        logreg.fit(FORMULA, rows, cluster=["unit"]), logreg.fit(FORMULA, rows, cluster=list(map(str, rows.unit)))
    )


@pytest.mark.parametrize("few", [0, 10**9])
def test_more_combinations_than_a_whole_number_can_count(rows, monkeypatch, few):
    monkeypatch.setattr("logreg.inference.scores._FEW_SCORES", few)
    expected = logreg.fit(FORMULA, rows, cluster=["unit", "year", "kind"])
    monkeypatch.setattr("logreg.data.clustering.Clustering", lambda sizes, *rest: Clustering((2**32,) * 3, *rest))
    assert_same(logreg.fit(FORMULA, rows, cluster=["unit", "year", "kind"]), expected)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_negative_eigenvalues_are_set_to_zero_whatever_the_columns_units(rows, unit):
    data, formula = rows.assign(z=rows.z * unit, cell=rows.unit * 99 + rows.year), "y ~ z + x + C(year)"
    one, other, both = (logreg.fit(formula, data, cluster=name).cov for name in ("unit", "year", "cell"))
    with mpmath.workdps(60):
        values, vectors = mpmath.eigsy(mpmath.matrix((one + other - both).tolist()))
        repaired = vectors * mpmath.diag([max(value, 0) for value in values]) * vectors.T
    model = logreg.fit(formula, data, cluster=["unit", "year"])
    assert min(values) < 0 and "negative eigenvalues" in " ".join(str(model.summary()).split())
    assert_allclose(model.se, np.sqrt(np.array(repaired.tolist(), float).diagonal()), rtol=1e-7)
