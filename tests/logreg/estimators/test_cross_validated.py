import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model, metrics
from sklearn import model_selection as selection

from logreg import LogisticRegression, LogisticRegressionCV

ALPHAS = [100, 10, 0.1]


def one_by_one(X, y, scoring, cv=5, groups=None):
    """The scores from separate fits on copies of each fold's rows."""
    options = {"scoring": scoring, "cv": cv, "groups": groups, "error_score": "raise"}
    return np.transpose([selection.cross_val_score(LogisticRegression(alpha=a), X, y, **options) for a in ALPHAS])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize("options", [{}, {"refit": False}, {"fit_intercept": False}], ids=str)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_same_attributes_as_scikit_learn(problem, classes, legacy, options):
    X, y = problem(classes=classes)
    options = options | {
        "Cs": 4,
        "l1_ratios": (0,),
        "cv": 3,
        "scoring": "neg_log_loss",
        "use_legacy_attributes": legacy,
    }
    theirs = linear_model.LogisticRegressionCV(solver="newton-cg", tol=1e-12, **options).fit(X, y)
    ours = LogisticRegressionCV(**options).fit(X, y)
    for name in ("coef_", "intercept_", "C_", "Cs_", "l1_ratio_", "l1_ratios_", "scores_", "coefs_paths_"):
        actual, expected = getattr(ours, name), getattr(theirs, name)
        if isinstance(expected, dict):
            assert list(actual) == list(expected)
            actual, expected = list(actual.values()), list(expected.values())
        assert np.shape(actual) == np.shape(expected), name
        assert_allclose(actual, expected, atol=1e-5, err_msg=name)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-6)


def looks_at_everything(model, X, y):
    return model.score(X, y) - np.abs(model.coef_).sum() + X["a"].mean()


@pytest.mark.parametrize(
    ("classes", "scoring"),
    [
        *((2, name) for name in ("accuracy", "roc_auc", "f1", "neg_brier_score", "average_precision")),
        *((3, name) for name in ("accuracy", "neg_log_loss", "f1_macro", "roc_auc_ovr", "top_k_accuracy")),
        (2, metrics.make_scorer(metrics.recall_score, pos_label=0)),
        (3, looks_at_everything),
    ],
)
def test_scorers(problem, classes, scoring):
    X, y = problem(classes=classes)
    X = pd.DataFrame(X, columns=list("abcde"))
    model = LogisticRegressionCV(alphas=ALPHAS, scoring=scoring).fit(X, y)
    assert_allclose(model.scores_[:, 0], one_by_one(X, y, scoring), atol=1e-5)


def test_tied_predictions_count_half_in_the_auc(problem):
    X, y = problem(p=2)
    model = LogisticRegressionCV(alphas=ALPHAS, scoring="roc_auc").fit(X > 0, y)
    assert_allclose(model.scores_[:, 0], one_by_one(X > 0, y, "roc_auc"))


def test_scorers_with_text_labels(problem):
    X, y = problem()
    for scoring in ("f1", metrics.make_scorer(metrics.f1_score, pos_label="yes")):
        model = LogisticRegressionCV(alphas=ALPHAS, scoring=scoring).fit(X, np.array(["no", "yes"])[y])
        assert_allclose(model.scores_[:, 0], one_by_one(X, y, "f1"))


BOOTSTRAP = [(np.random.default_rng(seed).integers(200, size=200), np.arange(200, 300)) for seed in range(2)]


@pytest.mark.parametrize("layout", [np.array, sparse.csc_array])
@pytest.mark.parametrize(
    "cv",
    [3, selection.TimeSeriesSplit(3), selection.ShuffleSplit(2, train_size=0.5, random_state=0), BOOTSTRAP],
)
def test_splitters_and_the_default_log_loss(problem, cv, layout):
    X, y = problem()
    model = LogisticRegressionCV(alphas=ALPHAS, cv=cv).fit(layout(X), y)
    assert_allclose(model.scores_[:, 0], one_by_one(X, y, "neg_log_loss", cv), atol=1e-6)
    assert_allclose(model.coef_, LogisticRegression(alpha=model.alpha_).fit(X, y).coef_, atol=1e-6)
    assert model.score(X, y) == np.mean(model.predict(X) == y)


@pytest.mark.parametrize(("cv", "same"), [(selection.GroupKFold(4),) * 2, (4, selection.StratifiedGroupKFold(4))])
def test_groups(problem, cv, same):
    (X, y), groups = problem(), np.arange(300) % 11
    model = LogisticRegressionCV(alphas=ALPHAS, cv=cv).fit(X, y, groups=groups)
    assert_allclose(model.scores_[:, 0], one_by_one(X, y, "neg_log_loss", same, groups), atol=1e-6)


def test_groups_arrive_by_metadata_routing(problem):
    (X, y), groups = problem(), np.arange(300) % 11
    model = LogisticRegressionCV(alphas=ALPHAS, cv=selection.GroupKFold(3))
    with sklearn.config_context(enable_metadata_routing=True):
        scores = selection.cross_val_score(model, X, y, cv=selection.GroupKFold(2), params={"groups": groups})
    assert scores.min() > 0.5


@pytest.mark.parametrize("scoring", [None, "roc_auc", "accuracy", "neg_brier_score"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_weights_are_repeated_rows(problem, scoring, l1_ratio):
    X, y = problem()
    counts, fold = np.random.default_rng(0).integers(4, size=300), np.arange(300) % 3
    options = {"alphas": ALPHAS, "l1_ratios": [l1_ratio], "scoring": scoring}
    weighted = LogisticRegressionCV(cv=selection.PredefinedSplit(fold), **options).fit(X, y, counts)
    repeated = LogisticRegressionCV(cv=selection.PredefinedSplit(fold.repeat(counts)), **options)
    repeated.fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.scores_, repeated.scores_, atol=1e-7)
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-7)


def test_the_one_standard_error_rule(problem):
    X, y = problem(p=20)
    options = {"alphas": np.geomspace(0.1, 100, 30), "l1_ratios": [0.5, 1]}
    best, simpler = (LogisticRegressionCV(rule=rule, **options).fit(X, y) for rule in ("best", "one_se"))
    scores = best.scores_[:, [0.5, 1].index(best.l1_ratio_)]
    means = scores.mean(axis=0)
    assert means.max() == best.scores_.mean(axis=0).max()
    assert best.alpha_ == best.alphas_[means.argmax()]
    error = scores[:, means.argmax()].std(ddof=1) / np.sqrt(5)
    assert simpler.alpha_ == best.alphas_[means >= means.max() - error].max() > best.alpha_
    expected = LogisticRegression(alpha=simpler.alpha_, l1_ratio=best.l1_ratio_).fit(X, y)
    assert_allclose(simpler.coef_, expected.coef_, atol=1e-5)


def test_factors_and_bounds_hold_in_every_fold(problem):
    model = LogisticRegressionCV(alphas=[1e4], penalty="l1", penalty_factor=[0, 0, 0, 1, 1], bounds=(-0.01, 0.01))
    slopes = model.fit(*problem()).coefs_paths_[..., :-1]
    assert_array_equal(np.abs(slopes).max(axis=(0, 1, 2, 3)), [0.01, 0.01, 0.01, 0, 0])


@pytest.mark.filterwarnings("ignore")
def test_a_rare_class_works_or_is_named(problem):
    X, y = problem()
    labels = np.array(["no", "yes", "odd"])[np.r_[2, 2, y[2:]]]
    assert np.isfinite(LogisticRegressionCV(alphas=3).fit(X, labels).scores_).all()
    with pytest.raises(ValueError, match="'odd'"):
        LogisticRegressionCV(alphas=3, scoring="roc_auc_ovr").fit(X, labels)
    with pytest.raises(ValueError, match="'odd'"):
        LogisticRegressionCV(alphas=3, cv=selection.StratifiedKFold(5)).fit(X[1:], labels[1:])
    with pytest.raises(ValueError, match="True is too rare"):
        LogisticRegressionCV(alphas=3).fit(X[1:], labels[1:] == "odd")


@pytest.mark.filterwarnings("ignore:The least populated")
def test_a_class_of_one_row_is_never_held_out(problem):
    X, y = problem()
    codes = np.r_[2, y[1:]]
    with pytest.warns(UserWarning, match="class 2, so those of such a class are never held out"):
        model = LogisticRegressionCV(alphas=[1.0]).fit(X, codes)
    for score, (train, test) in zip(model.scores_.ravel(), selection.StratifiedKFold(5).split(X, codes), strict=True):
        train, test = np.union1d(train, [0]), test[test > 0]
        logs = LogisticRegression().fit(X[train], codes[train]).predict_log_proba(X[test])
        assert score == pytest.approx(logs[np.arange(len(test)), codes[test]].mean(), rel=1e-5)


@pytest.mark.parametrize("scoring", [None, "roc_auc", "accuracy", "neg_brier_score"])
def test_no_fold_copies_x(problem, scoring):
    X, y = problem(60_000, 100)
    model = LogisticRegressionCV(alphas=[10, 1], cv=2, scoring=scoring).fit(X, y)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize(
    ("options", "keywords", "message"),
    [
        ({"alphas": 3, "Cs": 3}, {}, "not both"),
        ({"Cs": [1, 0]}, {}, "Each of Cs"),
        ({"l1_ratios": [2]}, {}, "Each of l1_ratios"),
        ({"penalty": "l2", "l1_ratios": [0, 1]}, {}, "conflicts"),
        ({"rule": "1se"}, {}, "rule must be"),
        ({"rule": "one_se", "refit": False}, {}, "conflicts"),
        ({"rule": "one_se", "cv": BOOTSTRAP[:1]}, {}, "two folds"),
        ({"scoring": "precise"}, {}, "scoring"),
        ({"cv": []}, {}, "no folds"),
        ({"cv": BOOTSTRAP}, {"groups": np.arange(300)}, "groups"),
        ({"cv": BOOTSTRAP}, {"sample_weight": np.arange(300) < 200}, "holds out no row"),
        ({"scoring": looks_at_everything}, {"sample_weight": np.ones(300)}, "takes no sample_weight"),
    ],
)
def test_bad_arguments(problem, options, keywords, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegressionCV(**options).fit(*problem(), **keywords)


ENDLESS_SEARCH = """
import signal, numpy as np, logreg
from sklearn.model_selection import RepeatedKFold
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(20_000, 30))
model = logreg.LogisticRegressionCV(alphas=30, cv=RepeatedKFold(n_splits=5, n_repeats=100), verbose=1)
try:
    model.fit(X, X[:, 0] + np.sin(1000 * X[:, 1]) > 0)
except KeyboardInterrupt:
    print("interrupted", hasattr(model, "coef_"))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_the_search_and_leaves_no_half_fit():
    with subprocess.Popen([sys.executable, "-uc", ENDLESS_SEARCH], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("fold 0")
        process.send_signal(signal.SIGINT)
        assert process.stdout.read().endswith("interrupted False\n")
