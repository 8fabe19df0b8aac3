"""alpha="cv", start= and paths from a formula."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import logreg
from logreg.data.folds import Folds
from logreg.families import builtin
from logreg.model.model import fit_of
from logreg.rows.block import Block
from logreg.rows.matrix import as_matrix


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 300
    table = pd.DataFrame(rng.normal(size=(n, 5)), columns=list("abcde"))
    eta = table.a - 0.5 * table.b
    latent = eta + rng.logistic(size=n)
    table = table.assign(g=rng.choice(list("pqr"), n), w=rng.integers(0, 4, n), n=rng.integers(1, 200, n))
    table = table.assign(site=rng.integers(0, 30, n), lift=rng.normal(size=n) / 4, survey=rng.uniform(1, 9, n))
    table = table.assign(y=latent > 0, grade=np.digitize(latent, [-1, 1]), share=expit(latent))
    return table.assign(wins=rng.binomial(table.n, expit(eta)))


TERMS = " ~ a + b + c + d + e + g"
MODELS = [
    ("y", {}),
    ("y", {"link": "cloglog", "weights": "w", "offset": "lift"}),
    ("y", {"sampling_weights": "survey", "penalty_factor": {"a": 0}, "bounds": {"c": (0, None)}}),
    ("wins", {"trials": "n", "weights": "w"}),
    ("share", {"family": "fractional"}),
    ("grade", {"family": "ordinal", "weights": "w"}),
    ("grade", {"family": "multinomial"}),
    ("grade", {"family": "multinomial", "bounds": (-0.5, 2)}),
]


@pytest.mark.parametrize(("outcome", "options"), MODELS)
@pytest.mark.parametrize("penalty", [{}, {"l1_ratio": 1, "standardize": True}])
def test_the_model_is_the_fit_at_the_least_held_out_loss(table, outcome, options, penalty):
    model = logreg.fit(outcome + TERMS, table, alpha="cv", folds=3, **options, **penalty)
    assert model.alpha == model.cv.alpha[model.cv.loss.idxmin()] < model.cv.alpha[0]
    assert_array_equal(model.coef, logreg.fit(outcome + TERMS, table, alpha=model.alpha, **options, **penalty).coef)


def test_held_out_losses_equal_scikit_learns_on_the_same_folds(table):
    X, y, fold = table[list("abcde")].to_numpy(), table.grade.to_numpy(), table.site.to_numpy() % 3
    curve = logreg.fit(X, y, family="multinomial", alpha="cv", cluster=fold).cv.iloc[::10]
    for alpha, loss in zip(curve.alpha, curve.loss, strict=True):
        predicted = np.empty((len(y), 3))
        for held in fold == np.arange(3)[:, None]:
            peer = LogisticRegression(C=1 / (alpha * (~held).mean()), solver="newton-cg", tol=1e-10)
            predicted[held] = peer.fit(X[~held], y[~held]).predict_proba(X[held])
        assert loss == pytest.approx(log_loss(y, predicted), abs=1e-7)


def test_the_seed_sets_the_folds_and_one_se_takes_a_stronger_penalty(table):
    first, again, other = (logreg.fit("y" + TERMS, table, alpha="cv", l1_ratio=1, seed=s) for s in (None, 0, 1))
    assert first.cv.equals(again.cv) and not first.cv.equals(other.cv)
    best = first.cv.loc[first.cv.loss.idxmin()]
    sparing = logreg.fit("y" + TERMS, table, alpha="cv", l1_ratio=1, rule="one_se")
    assert sparing.alpha == first.cv.alpha[first.cv.loss <= best.loss + best.se].max() > first.alpha


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_the_search_reaches_a_column_in_small_units(table, l1_ratio):
    model = logreg.fit("y ~ I(a / 1000) + I(b * 1000)", table, alpha="cv", l1_ratio=l1_ratio, folds=3)
    assert model.coef[1] > 500


def test_a_table_of_counts_is_split_as_its_rows_would_be():
    rng = np.random.default_rng(1)
    shops = pd.DataFrame({"shop": [f"s{i}" for i in range(40)], "n": rng.integers(30, 130, 40)})
    shops["wins"] = rng.binomial(shops.n, expit(rng.normal(size=40) / 2))
    cells = pd.concat([shops.assign(y=1, w=shops.wins), shops.assign(y=0, w=shops.n - shops.wins)], ignore_index=True)
    models = (
        logreg.fit("wins ~ shop", shops, trials="n", alpha="cv"),
        logreg.fit("y ~ shop", cells, weights="w", alpha="cv"),
        logreg.fit("y ~ shop", cells.loc[cells.index.repeat(cells.w)], alpha="cv"),
    )
    assert all(2 < model.alpha < 10 for model in models)  # the effects' variance of 1/4 makes 4 the best


@pytest.mark.parametrize("seed", range(24))
def test_folds_share_out_the_weight_and_leave_every_class_to_train_on(seed):
    rng = np.random.default_rng(seed)
    n, count = rng.integers(12, 80), rng.integers(2, 8)
    y = np.append([3, 2, 2, 1, 0], rng.integers(0, 2, n - 5))
    weight = np.append([1] * 5, rng.choice([0, 1, 1, 3, 500], n - 5)) * (1.0, 0.7)[seed % 2]
    cluster = np.append(range(5), rng.integers(0, 12, n - 5)) if seed % 3 == 0 else None
    block = Block(as_matrix(np.arange(n, dtype=float)[:, None]), y, weight, cluster=cluster)
    folds, held = Folds(block, builtin("multinomial", "logit", 4), count, seed, seed % 2 == 0), np.zeros(n)
    for k, total in enumerate(folds.weights):
        train, test = folds.parts(k)
        out = np.bincount(test.matrix.toarray()[:, 0].astype(int), test.weight, n)
        assert_allclose(train.weight + out, weight)
        assert out.sum() == pytest.approx(total) and np.bincount(y, train.weight).all()
        assert cluster is None or not set(cluster[out > 0]) & set(cluster[train.weight > 0])
        held += out
    always_fitted = np.isin(y, folds.rare) if cluster is None else np.isin(cluster, cluster[np.isin(y, folds.rare)])
    assert 3 in folds.rare
    assert_allclose(held, weight * ~always_fitted)


def test_folds_are_stratified():
    y = np.arange(103) % 8 == 0
    folds = Folds(Block(as_matrix(np.ones((103, 1))), y), builtin("binomial"), 10, 0, True)
    assert set(folds.weights) == {10, 11}
    assert {13 - folds.parts(k)[0].weight @ y for k in range(10)} == {1, 2}


def test_a_class_of_one_row_is_named_and_never_held_out(table):
    rare = table.assign(kind=np.where(table.index == 7, "odd", table.g))
    assert "'odd'" in str(logreg.fit("kind ~ a + b", rare, alpha="cv", folds=3).summary())


@pytest.mark.parametrize("options", [{"standardize": True}, {"penalty_factor": {"g": 0}}])
def test_a_level_of_two_rows_may_be_missing_or_separate_in_a_fold(table, options):
    rare = table.assign(g=np.where(table.index.isin([table.y.idxmax(), table.y.idxmin()]), "z", table.g))
    model = logreg.fit("y" + TERMS, rare, alpha="cv", l1_ratio=1, **options)
    assert model.cv.loss.min() < 0.65 and np.isfinite(model.coef).all()


@pytest.mark.parametrize(("outcome", "options"), [MODELS[0], MODELS[3], ("y", {"cluster": "site", "weights": "w"})])
def test_chunks_have_the_same_folds_and_the_same_scale(table, outcome, options):
    import dask.dataframe as dd

    chunks = dd.from_map(table.__getitem__, [slice(0), slice(110), slice(110, None)], meta=table[:0])
    options = options | {"l1_ratio": 1, "standardize": True}
    whole, cut = (logreg.fit(outcome + " ~ a + g", data, alpha="cv", folds=2, **options) for data in (table, chunks))
    assert_allclose(cut.cv, whole.cv, rtol=1e-6)
    options.pop("cluster", None)
    whole, cut = (logreg.path(outcome + " ~ a + g", data, alphas=3, **options) for data in (table, chunks))
    assert_allclose(cut.coefs, whole.coefs, atol=1e-7)


def test_the_search_is_saved_summarised_and_drawn(table, tmp_path):
    model = logreg.fit("y" + TERMS, table, alpha="cv", standardize=True, cluster="site", folds=4)
    model.save(tmp_path / "model.json")
    loaded = logreg.load(tmp_path / "model.json")
    assert loaded.cv.equals(model.cv) and loaded.alpha == model.alpha
    assert str(loaded.summary()) == str(model.summary())
    assert f"alpha = {model.alpha:g}" in str(loaded.summary()) and "4-fold" in str(loaded.summary())
    import matplotlib.figure

    curve, chosen = logreg.plots.cv(loaded, ax=matplotlib.figure.Figure().subplots()).lines
    assert_array_equal(curve.get_ydata(), model.cv.loss[::-1])
    assert chosen.get_xdata()[0] == model.alpha


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ a", {"alpha": "CV"}, 'a number or "cv"'),
        ("y ~ a", {"alpha": "cv", "folds": 1}, "folds= must be"),
        ("y ~ a", {"alpha": "cv", "folds": 10**9}, "at most 1,000"),
        ("y ~ a", {"alpha": "cv", "seed": 0.5}, "seed= must be"),
        ("y ~ a", {"alpha": "cv", "rule": "min"}, "rule= must be"),
        ("y ~ a", {"alpha": 1, "folds": 5}, 'without alpha="cv"'),
        ("y ~ a", {"alpha": 1, "cluster": "site"}, "no standard errors"),
        ("y ~ a", {"alpha": "cv", "cluster": ["site", "g"]}, "one column"),
        ("y ~ a", {"alpha": "cv", "cluster": "y"}, "more clusters"),
        ("y ~ 1", {"alpha": "cv"}, "nothing to choose"),
        ("y ~ a", {"standardize": True}, "no effect without a penalty"),
        ("y ~ a", {"start": [0, 1]}, "needs a Model"),
        ("y ~ a + (1 | site)", {"alpha": "cv"}, "not offered"),
    ],
)
def test_bad_options_are_refused(table, formula, options, message):
    with pytest.raises(ValueError, match=message):
        logreg.fit(formula, table, **options)


@pytest.mark.parametrize(("outcome", "options"), MODELS)
@pytest.mark.parametrize("penalty", [{}, {"alpha": 2, "standardize": True}, {"alpha": 2, "l1_ratio": 1}])
def test_a_start_gives_the_same_answer_in_fewer_steps(table, outcome, options, penalty, tmp_path):
    options = {name: value for name, value in options.items() if penalty or name != "penalty_factor"} | penalty
    logreg.fit(outcome + TERMS, table[:-1], **options).save(tmp_path / "earlier.json")
    reordered = outcome + " ~ g + e + d + c + b + a"
    cold, warm = (
        logreg.fit(reordered, table, start=s, **options) for s in (None, logreg.load(tmp_path / "earlier.json"))
    )
    assert_allclose(warm.coef, cold.coef, atol=1e-7)
    assert len(warm.history) < len(cold.history)


@pytest.mark.parametrize(
    ("outcome", "before", "after"),
    [
        ("y", {}, {"classes": [True, False]}),
        ("y", {}, {"family": "multinomial"}),
        ("y", {"family": "multinomial"}, {}),
        ("grade", {"family": "multinomial"}, {"family": "multinomial", "classes": [2, 0, 1]}),
        ("grade", {"family": "ordinal"}, {"family": "ordinal", "classes": [2, 1, 0]}),
    ],
)
def test_a_start_matches_classes_by_their_labels(table, outcome, before, after):
    earlier = logreg.fit(outcome + TERMS, table, **before)
    assert fit_of(logreg.fit(outcome + TERMS, table, start=earlier, **after)).n_iter <= 1


def test_a_start_with_other_levels_knots_or_units_changes_no_answer(table):
    formula = "y ~ ns(a, df=3) + scale(b) + c + g"
    cold = logreg.fit(formula, table)
    for earlier in (table[table.g != "p"], table.assign(g=table.g.replace("r", "s"), c=table.c * 1e-9)):
        assert_allclose(logreg.fit(formula, table, start=logreg.fit(formula, earlier)).coef, cold.coef, atol=1e-9)


def test_a_start_hides_neither_separation_nor_aliasing(table):
    earlier = logreg.fit("y ~ a + b", table)
    assert logreg.fit("y ~ a + b", table.assign(b=2 * table.a), start=earlier).aliased == ["b"]
    with pytest.raises(logreg.SeparationError):
        logreg.fit("y ~ a + b", table.assign(y=table.a > 0), start=earlier)
    with pytest.raises(ValueError, match="a model of two classes"):
        logreg.fit("grade ~ a", table, family="ordinal", start=earlier)


@pytest.mark.parametrize(("outcome", "options"), MODELS[:-1])
def test_a_path_from_a_file_holds_the_fits_of_its_formula(table, outcome, options, tmp_path):
    table.to_csv(tmp_path / "table.csv", index=False)
    options = options | {"l1_ratio": 0.5, "standardize": True, "reference": {"g": "q"}}
    path = logreg.path(outcome + TERMS, tmp_path / "table.csv", alphas=4, min_ratio=0.01, **options)
    model, slopes = logreg.fit(outcome + TERMS, table, alpha=path.alphas[2], **options), path.coefs[2]
    assert path.names == model.names[-7:]
    assert_allclose(slopes[1:] - slopes[0] if slopes.ndim == 2 else slopes, model.coef[..., -7:], atol=1e-7)
    frame = path.to_frame()
    assert frame.nonzero[0] == ("penalty_factor" in options) and len(str(path).splitlines()) == 5
    assert_array_equal(frame["2:b" if slopes.ndim == 2 else "b"], path.coefs.reshape(4, -1, 7)[:, -1, 1])


def test_a_path_names_an_arrays_columns_as_a_fit_does(table):
    X = table[["a", "b"]].to_numpy()
    assert logreg.path(X, table.y, alphas=2).names == logreg.fit(X, table.y).names[1:] == ["x1", "x2"]
