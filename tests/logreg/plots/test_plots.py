import io
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from sklearn.calibration import calibration_curve
from sklearn.datasets import load_iris, make_circles
from sklearn.metrics import roc_auc_score

import logreg
from logreg import plots
from logreg.solvers import newton, perceptron


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=400), "b": rng.gamma(2, size=400), "w": rng.integers(0, 4, 400)})
    score = table["a"] - 0.5 * table["b"] + 1 + rng.logistic(size=400)
    return table.assign(g=rng.choice(list("pqr"), 400), y=(score > 0).astype(int), k=np.digitize(score, [-1, 1]))


@pytest.fixture(scope="module")
def model(table):
    return logreg.fit("y ~ g + a + b", table)


@pytest.fixture(scope="module")
def reference(table):
    return smf.logit("y ~ g + a + b", table).fit(disp=False)


def drawn_text(ax):
    """Each piece of text as it reaches the image. Text that was typeset as maths arrives in fragments."""
    svg = io.BytesIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return [node.text or "" for node in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")]


def edge(ax):
    lines = [found for found in ax.collections if getattr(found, "filled", None) is False]
    return np.concatenate([path.vertices for line in lines for path in line.get_paths()])


@pytest.mark.parametrize("solver", [newton, perceptron])
def test_a_runs_boundary_is_where_z_is_zero(solver, table):
    X = table[["a", "b"]].to_numpy()
    run = solver(X, table["y"])
    ax = plt.subplots()[1]
    assert plots.boundary(run, X, table["y"], ax=ax) is ax
    np.testing.assert_allclose(run.theta[0] + edge(ax) @ run.theta[1:], 0, atol=1e-9)


def test_a_curved_boundary_is_the_textbooks_circle():
    def expand(X):
        return np.column_stack([X, (X**2).sum(axis=1)])

    X, y = make_circles(200, noise=0.2, factor=0.4, random_state=0)
    run = newton(expand(X), y)
    centre = -run.theta[1:3] / (2 * run.theta[3])
    distances = np.linalg.norm(edge(plots.boundary(run, X, y, features=expand)) - centre, axis=1)
    np.testing.assert_allclose(distances, np.sqrt(centre @ centre - run.theta[0] / run.theta[3]), rtol=1e-3)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_model_picks_its_columns_and_may_take_their_logarithms(kind, table):
    model = logreg.fit("y ~ a + log(b)", table)
    a, b = edge(plots.boundary(model, kind(table.to_dict("list")), table["y"])).T
    np.testing.assert_allclose(model.predict_proba({"a": a, "b": b})[b > 0.2], 0.5, atol=1e-3)


def test_each_of_three_regions_holds_the_rows_predicted_there():
    iris = load_iris(as_frame=True)
    X = iris.data.iloc[:, 2:]
    classifier = logreg.LogisticRegression().fit(X, iris.target)
    ax = plots.boundary(classifier, X, iris.target)
    regions = [found.get_paths()[0] for found in ax.collections if getattr(found, "filled", False)]
    inside = np.column_stack([region.contains_points(X.to_numpy()) for region in regions])
    assert inside.tolist() == np.eye(3, dtype=bool)[classifier.predict(X)].tolist()


def test_convergence_draws_the_history(table, model):
    run = newton(table[["a", "b"]], table["y"])
    ax = plots.convergence(model, label="_model", ax=plots.convergence(run, label="$run$"))
    assert [line.get_ydata().tolist() for line in ax.lines] == [run.history.tolist(), model.history.tolist()]
    assert {"_model", "$run$"} <= set(drawn_text(ax))


@pytest.mark.parametrize("outcome", ["y", "k"])
def test_a_path_names_its_largest_coefficient_and_draws_the_rest(outcome, table):
    path = logreg.path(table[["b", "a", "w"]], table[outcome], l1_ratio=1.0, alphas=8)
    ax = plots.path(path, named=1)
    coefs = path.coefs.reshape(8, -1)[::-1]
    np.testing.assert_array_equal(ax.lines[-1].get_ydata(), coefs[:, np.abs(coefs).max(axis=0).argmax()])
    assert [text.get_text()[-1] for text in ax.get_legend().get_texts()] == ["a"]
    assert len(ax.collections[0].get_segments()) == coefs.any(axis=0).sum() - 1


def test_a_path_has_room_for_no_penalty(table):
    ax = plots.path(logreg.path(table[["a", "b"]], table["y"], alphas=[10.0, 1.0, 0.0]))
    assert ax.get_xlim()[0] <= 0


def test_cv_draws_the_log_loss_and_the_choice(table):
    search = logreg.LogisticRegressionCV(alphas=5, cv=3).fit(table[["a", "b"]], table["y"])
    curve, choice = plots.cv(search).lines
    alphas, losses = curve.get_data()
    assert losses.min() == pytest.approx(-search.scores_.mean(axis=0).max())
    assert choice.get_xdata()[0] == search.alpha_ == alphas[losses.argmin()]


def test_the_forest_shows_statsmodels_intervals(model, reference):
    ax = plots.odds_ratios(model, level=0.9)
    names = model.names[1:]
    limits = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(limits, np.exp(reference.conf_int(0.1).loc[names]), rtol=1e-6)
    np.testing.assert_allclose(ax.lines[-1].get_xdata(), np.exp(reference.params[names]), rtol=1e-6)
    assert "90% Wald" in ax.get_xlabel()
    assert [label.get_text() for label in plots.odds_ratios(model, top=1).get_yticklabels()] == ["a"]


@pytest.mark.parametrize(("unit", "marker"), [(30, "o"), (1e6, ">"), (-1e6, "<")])
def test_a_huge_ratio_is_in_its_place_or_is_an_arrow(unit, marker, table):
    model = logreg.fit(table[["a"]] / unit, table["y"])
    ax = plots.odds_ratios(model)
    assert ax.lines[-1].get_marker() == marker
    assert np.log10(ax.lines[-1].get_xdata()) == pytest.approx(np.clip(model.coef[1:] / np.log(10), -100, 100))
    assert "1" in drawn_text(ax)


def test_a_penalised_fit_has_no_intervals_or_band(table):
    model = logreg.fit("y ~ a + b", table, alpha=1.0)
    assert not plots.odds_ratios(model).collections
    assert not plots.effect(model, "a").collections


def area(ax, line=0):
    across, up = ax.lines[line].get_data()
    return np.trapezoid(up, across)


def test_roc_has_scikit_learns_area_on_complete_rows(table, model, reference):
    assert area(plots.roc(model)) == pytest.approx(roc_auc_score(table["y"], reference.predict()))
    gappy = table.assign(a=table["a"].where(table.index >= 100))
    wanted = roc_auc_score(table["y"][100:], reference.predict()[100:])
    assert area(plots.roc(model, gappy)) == area(plots.roc(model, gappy, table["y"])) == pytest.approx(wanted)


def test_roc_sets_each_of_three_classes_against_the_rest(table):
    classifier = logreg.LogisticRegression().fit(table[["a", "b"]], table["k"])
    ax = plots.roc(classifier, table[["a", "b"]], table["k"])
    wanted = roc_auc_score(table["k"], classifier.predict_proba(table[["a", "b"]]), multi_class="ovr", average=None)
    assert [area(ax, k) for k in range(3)] == pytest.approx(wanted)


def test_calibration_has_scikit_learns_points(table, model, reference):
    observed, predicted = calibration_curve(table["y"], reference.predict(), n_bins=8, strategy="quantile")
    np.testing.assert_allclose(plots.calibration(model, bins=8).lines[0].get_data(), [predicted, observed], rtol=1e-6)


def test_the_calibration_band_finds_a_bend_and_ignores_the_weights_scale():
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=4000), rng.uniform(1, 2, 4000)
    y = x + 0.4 * x**2 + rng.logistic(size=4000) > 0
    model = logreg.fit(x[:, None], y)
    ax = plots.calibration(model, level=0.999)
    p, band = ax.lines[1].get_xdata()[20:-20], ax.collections[0].get_paths()[0]
    at = (np.log(p / (1 - p)) - model.coef[0]) / model.coef[1]
    assert band.contains_points(np.column_stack([p, 1 / (1 + np.exp(-at - 0.4 * at**2))])).mean() > 0.9
    assert band.contains_points(np.column_stack([p, p])).mean() < 0.5
    bands = (plots.calibration(logreg.fit(x[:, None], y, sampling_weights=k * weight)).collections[0] for k in (1, 1e4))
    np.testing.assert_allclose(*(band.get_paths()[0].vertices for band in bands), rtol=1e-6)


def test_one_prediction_for_all_rows_has_a_point_and_no_curve(table):
    ax = plots.calibration(logreg.fit("y ~ 1", table))
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[table["y"].mean()] * 2])
    assert not ax.collections


@pytest.mark.parametrize("plot", [plots.roc, plots.calibration])
def test_weights_and_trials_count_as_repeated_rows(plot, table):
    table = table.assign(a=table["a"].round())
    repeated = table.loc[table.index.repeat(table["w"])]
    counts = repeated.groupby("a", as_index=False).agg(y=("y", "sum"), n=("y", "size"))
    wanted = plot(logreg.fit("y ~ a", repeated)).lines[0].get_xydata()
    for model in (logreg.fit("y ~ a", table, weights="w"), logreg.fit("y ~ a", counts, trials="n")):
        np.testing.assert_allclose(plot(model).lines[0].get_xydata(), wanted, atol=1e-9)


def test_influence_names_the_row_that_statsmodels_would(model, reference):
    ax, wanted = plots.influence(model, named=1), reference.get_influence()
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 0], wanted.hat_matrix_diag, rtol=1e-6)
    assert [text.get_text() for text in ax.texts] == [f"row {wanted.cooks_distance[0].argmax()}"]


def test_an_effect_has_statsmodels_curve_and_band(table, model, reference):
    ax = plots.effect(model, "a", values=[2.0, -1.0])
    typical = pd.DataFrame({"a": [-1.0, 2.0], "b": table["b"].mean(), "g": table["g"].mode()[0]})
    wanted = reference.get_prediction(typical).summary_frame()
    np.testing.assert_allclose(ax.lines[0].get_ydata(), wanted["predicted"], rtol=1e-6)
    band = np.unique(ax.collections[0].get_paths()[0].vertices[:, 1])
    np.testing.assert_allclose(band, np.sort(wanted[["ci_lower", "ci_upper"]], axis=None), rtol=1e-6)


def test_a_factors_effect_has_a_point_for_each_level_and_class(table):
    ax = plots.effect(logreg.fit("k ~ a + C(w)", table, family="ordinal"), "w")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "1", "2", "3"]
    np.testing.assert_allclose(sum(line.get_ydata() for line in ax.lines), np.ones(4))


@pytest.mark.parametrize("name", ["$5 to $10", r"$\frac$", "_hidden", "<b>&amp;", r"a\$b"])
def test_names_stay_text(name, table):
    X = table[["a", "b"]].rename(columns={"a": name})
    y = np.where(table["y"], name, "!")
    model = logreg.fit(X, y)
    assert drawn_text(plots.boundary(model, X, y)).count(name) == 2
    for ax in (plots.odds_ratios(model), plots.effect(model, name), plots.calibration(model)):
        assert name in drawn_text(ax)
    assert name in drawn_text(plots.path(logreg.path(X, y, alphas=3)))
    assert any(text.startswith(f"{name} (AUC") for text in drawn_text(plots.roc(model)))


def test_a_plot_that_cannot_be_drawn_says_why_and_opens_no_figure(table, model):
    X, y = table[["a", "b"]], table["y"]
    for message, draw in {
        "two columns, but": lambda: plots.boundary(newton(X, y), table[["a", "b", "w"]], y),
        "columns of numbers": lambda: plots.boundary(model, table[["a", "g"]], y),
        "fitted classes are 0, 1": lambda: plots.boundary(newton(X, y), X, y + 1),
        "one label for each": lambda: plots.roc(newton(X, y), X, y[1:]),
        "only labels": lambda: plots.roc(perceptron(X, y), X, y),
        "both X and y": lambda: plots.calibration(newton(X, y)),
        "at least two classes": lambda: plots.roc(model, table[y == 1]),
        "fitted model": lambda: plots.roc(logreg.LogisticRegression(), X, y),
        "Model from logreg.fit": lambda: plots.odds_ratios(newton(X, y)),
        "logit link": lambda: plots.odds_ratios(logreg.fit(X, y, link="probit")),
        "no history": lambda: plots.convergence(logreg.LogisticRegression()),
        "LogisticRegressionCV": lambda: plots.cv(model),
        "bins": lambda: plots.calibration(model, bins=0),
    }.items():
        with pytest.raises(ValueError, match=message):
            draw()
    assert not plt.get_fignums()


def test_an_estimator_is_read_as_a_model_is(table):
    classifier = logreg.LogisticRegression().fit(table[["a", "b"]], table["y"])
    gappy = table.assign(a=table["a"].where(table.index >= 100))
    wanted = roc_auc_score(table["y"][100:], classifier.predict_proba(table[["a", "b"]])[100:, 1])
    assert area(plots.roc(classifier, gappy, table["y"])) == pytest.approx(wanted)
    assert plots.boundary(classifier, table, table["y"]).get_xlabel() == "a"


def test_a_zero_one_number_is_drawn_as_two_points(table):
    model = logreg.fit(table[["a"]].assign(flag=(table["b"] > table["b"].median()) * 1), table["y"])
    ax = plots.effect(model, "flag")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "1"]
    assert ax.lines[0].get_linestyle() == "None"


def test_influence_names_rows_by_their_labels(table):
    model = logreg.fit("y ~ a + b", table.set_axis([f"$case {i}$" for i in table.index]))
    assert f"row {model.influence()['cooks'].idxmax()}" in drawn_text(plots.influence(model))
