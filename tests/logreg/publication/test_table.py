"""The numbers in `logreg.table`, against statsmodels, pandas and separate fits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import chi2

import logreg
from logreg.publication.estimates import Estimate, printed

LIMITS = ["estimate", "lower", "upper"]


def numbers(*models, **options):
    frame = logreg.table(*models, **options).to_frame(numbers=True)
    return frame[frame["kind"] == "estimate"]


def cells(*models, **options):
    return logreg.table(*models, **options).to_frame().set_index(["Variable", "Level"])


def said(*models, **options):
    return " ".join(logreg.table(*models, **options).notes)


def test_the_cells_are_statsmodels_ratios_and_pandas_counts(study):
    complete = study.dropna()
    table = cells(logreg.fit("y ~ dose + smoke + x", study), crude=True)
    doses = [("dose", level) for level in ("0-39", "40-79", "120+")]
    assert list(table.index) == [*doses, ("smoke", "0"), ("smoke", "1"), ("x", "")]
    for (name, level), row in table.iterrows():
        y = complete.y[complete[name].astype(str) == level] if level else complete.y
        assert list(row[:2]) == [str(len(y)), f"{y.sum()} ({100 * y.mean():.1f})"]
        for cell, terms in zip(row[2:], (name, "dose + smoke + x"), strict=True):
            if level in ("0-39", "0"):
                assert cell == "1 (reference)"
                continue
            theirs, column = (
                smf.logit(f"y ~ {terms}", complete).fit(disp=0),
                f"dose[T.{level}]" * (name == "dose") or name,
            )
            assert cell == "{:.2f} ({:.2f}–{:.2f})".format(
                *np.exp([theirs.params[column], *theirs.conf_int().loc[column]])
            )


@pytest.mark.parametrize(
    ("outcome", "groups", "options"),
    [
        ("y", "", {"weights": "w"}),
        ("y", "", {"sampling_weights": "sw", "cluster": "site"}),
        ("y", "", {"cluster": ["site", "dose"]}),
        ("y", "", {"robust": True, "offset": "z"}),
        ("y", "", {"firth": True}),
        ("y", "", {"link": "probit"}),
        ("k", "", {"trials": "n"}),
        ("k", "", {"family": "ordinal"}),
        ("k", "", {"family": "multinomial"}),
        ("share", "", {"family": "fractional"}),
        ("y", " + (1 | site)", {}),
        ("y", " + strata(site)", {}),
        ("y", " | site", {"cluster": "site"}),
    ],
)
def test_a_crude_estimate_is_that_of_a_fit_to_the_same_rows_in_the_same_way(study, outcome, groups, options):
    model = logreg.fit(f"{outcome} ~ x + sex{groups}", study, **options)
    alone = logreg.fit(f"{outcome} ~ sex{groups}", study.dropna(), **options)
    found = numbers(model, crude=True).query("term == 'sex'")
    for name, source in (("Crude", alone), ("Adjusted", model)):
        expected = source.table().filter(like="sex", axis=0)
        limits = expected[["coef", "lower", "upper"]]
        ours = found[found["model"] == name]
        np.testing.assert_allclose(ours[LIMITS], limits if "link" in options else np.exp(limits), rtol=1e-6)
        np.testing.assert_allclose(ours["p"], expected["p"], rtol=1e-5)


@pytest.mark.parametrize(
    ("formula", "term", "alone"),
    [
        ("x + sex * smoke", "sex:smoke", "sex * smoke"),
        ("x + sex * smoke", "sex", "sex"),
        ("x + z + I(z**2)", "z", "z + I(z**2)"),
        ("0 + dose + sex + x", "sex", "sex"),
        ("0 + dose + sex + x", "dose", "0 + dose"),
        ("0 + x + z", "z", "0 + z"),
    ],
)
def test_a_crude_fit_keeps_what_the_term_needs(study, formula, term, alone):
    ours = numbers(logreg.fit(f"y ~ {formula}", study), crude=True).query("model == 'Crude' and term == @term")
    theirs = numbers(logreg.fit(f"y ~ {alone}", study.dropna())).query("term == @term")
    np.testing.assert_allclose(ours[LIMITS], theirs[LIMITS], rtol=1e-7)


def test_a_term_without_its_margins_has_no_crude_estimate_and_says_so(study):
    model = logreg.fit("y ~ x:sex + x:dose", study)
    assert set(numbers(model, crude=True).query("model == 'Crude'")["term"]) == {"x:sex"}
    assert "x × dose has no crude estimate" in said(model, crude=True)


def test_a_penalised_fit_has_no_intervals_and_unpenalised_crude_ratios(study):
    data = study.assign(leak=study.y * 2.0)
    table = logreg.table(logreg.fit("y ~ z + leak", data, alpha="cv", folds=3, standardize=True), crude=True)
    frame = table.to_frame()
    assert frame["Crude OR (95% CI)"].tolist() == [cells(logreg.fit("y ~ z", data)).iloc[0, -1], ""]
    assert "(" not in "".join(frame["Adjusted OR"])
    assert "alone it separates the outcomes" in " ".join(table.notes)


def test_weights_and_trials_count_as_the_rows_written_out(study):
    repeated = cells(logreg.fit("y ~ dose * sex", study.loc[study.index.repeat(study.w)]), crude=True)
    pd.testing.assert_frame_equal(cells(logreg.fit("y ~ dose * sex", study, weights="w"), crude=True), repeated)
    summed = study.assign(s=study.y * study.w).groupby(["dose", "sex"], as_index=False)[["s", "w"]].sum()
    pd.testing.assert_frame_equal(cells(logreg.fit("s ~ dose * sex", summed, trials="w"), crude=True), repeated)


def test_a_crude_fit_keeps_the_design_of_a_subpopulation(study):
    data = study.assign(stratum=study.site % 5, inside=(study.site > 3) & study.x.notna())
    design = {"sampling_weights": "sw", "sampling_strata": "stratum", "cluster": "site", "subset": "inside"}
    found = numbers(logreg.fit("y ~ sex + x", data, **design), crude=True).iloc[0]
    expected = logreg.fit("y ~ sex", data, **design).odds_ratios().iloc[0]
    assert list(found[[*LIMITS, "p"]]) == pytest.approx(list(expected), rel=1e-7)
    assert found["n"] == (data.inside & (data.sex == "m")).sum()


def test_a_survey_has_unweighted_counts_and_weighted_shares(study):
    women = study[study.sex == "f"]
    row = cells(logreg.fit("y ~ sex", study, sampling_weights="sw")).loc["sex", "f"]
    assert list(row[:2]) == [str(len(women)), f"{women.y.sum()} ({100 * np.average(women.y, weights=women.sw):.1f})"]


def test_counts_are_of_each_class_or_a_mean_and_leave_out_dropped_sets(study):
    found = logreg.table(logreg.fit("k ~ sex", study, family="ordinal")).to_frame(numbers=True)
    np.testing.assert_array_equal(found[["n[0]", "n[1]", "n[2]"]], pd.crosstab(study.sex, study.k))
    found = logreg.table(logreg.fit("share ~ sex", study, family="fractional")).to_frame(numbers=True)
    np.testing.assert_allclose(found["mean"], study.groupby("sex")["share"].mean())
    used = study[study.groupby("site")["y"].transform("nunique") == 2]
    found = logreg.table(logreg.fit("y ~ sex + strata(site)", study)).to_frame(numbers=True)
    np.testing.assert_array_equal(found[["n", "events"]], used.groupby("sex")["y"].agg(["size", "sum"]))
    assert len(used) < len(study)


def test_an_interactions_lines_have_their_own_cells_and_conditions(study):
    model = logreg.fit("y ~ dose * sex", study, reference={"dose": "40-79"})
    found, ratios = numbers(model).set_index("level"), model.odds_ratios()
    assert list(found.index) == ["0-39", "120+", "m", "0-39 × m", "120+ × m"]
    for dose in ("0-39", "120+"):
        assert found.loc[f"{dose} × m", "estimate"] == ratios.loc[f"dose[T.{dose}]:sex[T.m]", "odds_ratio"]
        assert found.loc[f"{dose} × m", "n"] == ((study.dose == dose) & (study.sex == "m")).sum()
    assert cells(model).iloc[1, -1] == "1 (reference)"
    assert all(words in said(model) for words in ("where sex = f", "where dose = 40-79", "ratios of odds ratios"))


def test_a_spline_is_one_line_with_a_joint_test(study):
    model = logreg.fit("y ~ sex + ns(z, df=3)", study)
    (row,) = logreg.table(model).to_frame(numbers=True).query("kind == 'curve'").itertuples()
    assert row.p == pytest.approx(chi2.sf(model.coef[2:] @ np.linalg.solve(model.cov[2:, 2:], model.coef[2:]), 3))
    assert cells(model).iloc[2:, -1].tolist() == [f"curve (p = {row.p:.3f})"]


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ("z + I(z**2)", "no meaning alone"),
        ("0 + sex", "not comparisons"),
        ("C(dose, Sum)", "sum contrasts"),
        ("z + I(2 * z)", "cannot be told apart"),
    ],
)
def test_a_ratio_that_is_no_plain_comparison_is_marked(study, terms, words):
    table = logreg.table(logreg.fit(f"y ~ {terms}", study))
    assert words in " ".join(table.notes)
    assert "†" in str(table).splitlines()[2]
    assert "reference)" not in str(table)


def test_models_side_by_side_share_counts_only_if_they_share_rows(study):
    small, large = logreg.fit("y ~ sex", study), logreg.fit("y ~ C(sex) + z", study, reference={"sex": "m"})
    table = cells(small, large, names=["A", "B"])
    assert list(table) == ["N", "Events (%)", "A OR (95% CI)", "B OR (95% CI)"]
    assert [table.iloc[0, 2], table.iloc[1, 3], table.iloc[2, 2]] == ["1 (reference)", "1 (reference)", ""]
    table = cells(small, logreg.fit("y ~ sex + x", study))
    assert table.loc["sex", ["Model 1 N", "Model 2 N"]].astype(int).sum().tolist() == [600, len(study.dropna())]


def test_a_loaded_model_has_its_ratios_and_says_what_it_lacks(study, tmp_path):
    (model := logreg.fit("y ~ dose + x", study)).save(tmp_path / "model.json")
    loaded = logreg.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(cells(loaded), cells(model).iloc[:, 2:])
    assert "need the rows" in said(loaded)
    with pytest.raises(ValueError, match="crude=True needs the training rows"):
        logreg.table(loaded, crude=True)


@pytest.mark.parametrize("df", [None, np.inf])
def test_a_pooled_model_has_pooled_crude_ratios_and_mean_counts(study, df):
    rng = np.random.default_rng(0)
    sets = [study.assign(sex=study.sex.where(study.x.notna(), rng.choice(["f", "m"], 600))) for _ in range(3)]
    full, alone = (logreg.pool([logreg.fit(f"y ~ {terms}", each) for each in sets], df) for terms in ("sex + z", "sex"))
    found = numbers(full, crude=True).query("term == 'sex'")
    expected = [each.odds_ratios().iloc[0] for each in (alone, full)]
    np.testing.assert_allclose(found[[*LIMITS, "p"]], expected, rtol=1e-8)
    assert found["n"].iloc[0] == pytest.approx(np.mean([(each.sex == "m").sum() for each in sets]))


def test_the_flag_of_a_filled_number_has_counts_and_no_caution(study):
    model = logreg.fit("y ~ fill(x)", study)
    assert cells(model).loc[("fill(x)[missing]", "1"), "N"] == str(study.x.isna().sum())
    assert "†" not in said(model)


def test_arrays_and_chunks_give_the_same_table(study):
    import dask.dataframe as dd

    expected = numbers(logreg.fit("y ~ z + sw", study), crude=True)
    pd.testing.assert_frame_equal(numbers(logreg.fit(study[["z", "sw"]], study.y), crude=True), expected)
    in_chunks = logreg.fit("y ~ z + dose", dd.from_pandas(study, npartitions=3))
    pd.testing.assert_frame_equal(cells(in_chunks, crude=True), cells(logreg.fit("y ~ z + dose", study), crude=True))


def test_terms_are_chosen_ordered_and_labelled(study):
    model, labels = logreg.fit("y ~ log(z) + sex + C(smoke)", study), {"smoke": "Smoker", ("smoke", 1): "Yes"}
    table = cells(model, terms=["smoke", "z"], labels=labels)
    assert list(table.index) == [("Smoker", "0"), ("Smoker", "Yes"), ("log(z)", "")]
    assert "Also adjusted for sex." in said(model, terms=["smoke", "z"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"terms": ["sx"]}, "The terms are 'sex'"),
        ({"labels": {("sex", "x"): "X"}}, "labels= names"),
        ({"names": ["a", "b"]}, "names= needs"),
        ({"digits": -1}, "digits="),
        ({"level": 95}, "level must"),
    ],
)
def test_a_wrong_argument_is_named(study, options, words):
    with pytest.raises(ValueError, match=words):
        logreg.table(logreg.fit("y ~ sex", study), **options)


@pytest.mark.parametrize(
    ("values", "is_ratio", "text"),
    [
        ((2.0219, 1.0807, 3.7831), True, "2.02 (1.08–3.78)"),
        ((1.00044, 1.00012, 1.00078), True, "1.0004 (1.0001–1.0008)"),
        ((0.03, 0.0012, 0.7), True, "0.03 (0.0012–0.70)"),
        ((3e7, 2e-9, np.inf), True, "3.0e+07 (2.0e−09–∞)"),
        ((-0.5, -1.25, -0.001), False, "−0.50 (−1.25 to 0.00)"),
        ((np.nan,), True, "not estimable"),
    ],
)
def test_an_estimate_keeps_the_digits_that_matter(values, is_ratio, text):
    assert printed(Estimate("estimate", *values), is_ratio) == text


def test_the_summary_lists_levels_in_the_same_order_with_their_own_numbers(study):
    model = logreg.fit("y ~ dose", study)
    printed_rows = [line.split()[:2] for line in str(model.summary()).splitlines() if line.startswith("dose[")]
    assert [name for name, _ in printed_rows] == ["dose[T.40-79]", "dose[T.120+]"] == model.names[:0:-1]
    assert [float(coef) for _, coef in printed_rows] == pytest.approx(model.coef[:0:-1], abs=1e-4)


@pytest.mark.parametrize("term", ["ns(z, df=3)", "poly(z, 2)", "cut(z, [0, 3, 99])", "qcut(z, 3)"])
def test_a_curve_or_bands_go_by_their_variables_name(study, term):
    model = logreg.fit(f"y ~ {term} + log(sw)", study)
    assert [title.rstrip("†") for title in cells(model).index.unique(0)] == ["z", "log(sw)"]
    assert cells(model, labels={"z": "Age"}).index[0][0].rstrip("†") == "Age"
    with pytest.raises(ValueError, match="labels= names 'sw'"):  # the ratio is not for 1 more of sw
        logreg.table(model, labels={"sw": "Weight"})


@pytest.mark.parametrize("term", ["ns(z, df=2)", "log(z)", "I(z - 4)"])
def test_a_label_does_not_move_the_value_at_which_an_estimate_holds(study, term):
    text = said(logreg.fit(f"y ~ sex * {term}", study), labels={term: "Age"})
    assert f"hold where {term} = 0." in text
    assert "hold where Age = 0." in said(logreg.fit("y ~ sex * z", study), labels={"z": "Age"})


def test_the_notes_name_a_nested_factors_reference_the_subset_and_the_offsets(study):
    text = said(logreg.fit("y ~ sex / dose + offset(log(sw))", study, subset="z > 2", offset="smoke"))
    assert "sex × dose compares each line with dose = 0-39 at the same level of sex." in text
    assert f"Rows outside the subset: {(study.z <= 2).sum()}." in text
    assert "Offset: log(sw) and smoke." in text


def test_bands_follow_the_slope_of_an_earlier_model(study):
    models = [logreg.fit(f"y ~ {term}", study) for term in ("z", "cut(z, [0, 3, 99])")]
    assert list(cells(*models).index) == [("z", ""), ("z", "(0, 3]"), ("z", "(3, 99]")]
