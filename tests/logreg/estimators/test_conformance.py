import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.utils import estimator_checks

import logreg
from logreg import LogisticRegression, LogisticRegressionCV
from logreg.estimators import arguments

ESTIMATORS = [LogisticRegression(), LogisticRegression(l1_ratio=0.5), LogisticRegressionCV(cv=3)]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.filterwarnings("ignore")
def test_check_estimator(estimator):
    results = estimator_checks.check_estimator(estimator, on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"C": 0.05},
        {"C": np.inf},
        {"fit_intercept": False},
        {"class_weight": "balanced"},
        {"class_weight": {1: 3}},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_same_model_as_scikit_learn(problem, classes, options):
    X, y = problem(classes=classes)
    weight = np.random.default_rng(1).uniform(0, 2, len(y))
    theirs = linear_model.LogisticRegression(solver="newton-cg", tol=1e-12, **options).fit(X, y, weight)
    ours = LogisticRegression(**options).fit(X, y, weight)
    for name in ("coef_", "intercept_", "classes_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-5, strict=True)
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-4, strict=True)
    assert ours.n_iter_.shape == theirs.n_iter_.shape


@pytest.mark.parametrize("name", ["LogisticRegression", "LogisticRegressionCV"])
def test_takes_all_of_scikit_learns_defaults(problem, name):
    X, y = problem()
    defaults = getattr(linear_model, name)().get_params()
    assert_allclose(
        getattr(logreg, name)(**defaults).fit(X, y).coef_, getattr(logreg, name)().fit(X, y).coef_, atol=2e-2
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"C": 0.1}, {"alpha": 10}),
        ({"C": np.inf}, {"alpha": 0}),
        ({"penalty": None}, {"alpha": 0}),
        ({"penalty": "l2", "n_jobs": 2, "solver": "saga"}, {}),
        ({"solver": "newton-cd-gram"}, {}),
        ({"penalty": "l1", "C": 0.1}, {"alpha": 10, "l1_ratio": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
    ],
)
def test_older_arguments_work_through_set_params_and_clone(problem, old, new):
    X, y = problem()
    model = clone(LogisticRegression().set_params(**old))
    assert_array_equal(model.fit(X, y).coef_, LogisticRegression(**new).fit(X, y).coef_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 2, "C": 2}, "not both"),
        ({"penalty": "l2", "l1_ratio": 1}, "conflicts"),
        ({"penalty": "l1", "l1_ratio": 0.5}, "conflicts"),
        ({"penalty": None, "C": 0.1}, "conflicts with C"),
        ({"penalty": None, "alpha": 3}, "conflicts with alpha"),
        ({"penalty": "elasticnet", "l1_ratio": None}, "needs l1_ratio"),
        ({"penalty": "lasso"}, "penalty must be one of"),
        ({"alpha": -1}, "alpha must be"),
        ({"alpha": np.nan}, "alpha must be"),
        ({"C": 0}, "C must be"),
        ({"l1_ratio": 1.5}, "l1_ratio must be"),
        ({"tol": -1}, "tol must be"),
        ({"max_iter": 2.5}, "max_iter must be"),
        ({"solver": "fast"}, "solver must be"),
        ({"fit_intercept": "no"}, "fit_intercept must be"),
        ({"class_weight": "even"}, "class_weight must be"),
        ({"class_weight": {0: -1}}, "class_weight must be"),
        ({"class_weight": {"yes": 2}}, "names 'yes'"),
    ],
)
def test_bad_arguments(problem, options, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegression(**options).fit(*problem())


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_legacy_attributes_have_the_installed_versions_shapes_by_default(problem):
    ours, theirs = (
        home.LogisticRegressionCV(Cs=2, cv=2, use_legacy_attributes=True).fit(*problem())
        for home in (logreg, linear_model)
    )
    assert ours.scores_[1].shape == theirs.scores_[1].shape
    assert ours.coefs_paths_[1].shape == theirs.coefs_paths_[1].shape


def test_liblinear_is_explained_once(problem):
    arguments._say_once_that_the_intercept_is_free.cache_clear()
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            LogisticRegression(solver="liblinear").fit(*problem())
    assert ["intercept" in str(warning.message) for warning in caught] == [True]


def test_a_grid_search_over_c_in_other_processes(problem):
    X, y = problem()
    grid = {"C": [0.001, 0.1, 10]}
    searches = [GridSearchCV(LogisticRegression(), grid, scoring="neg_log_loss", n_jobs=jobs) for jobs in (1, 2)]
    serial, parallel = (search.fit(X, y).cv_results_["mean_test_score"] for search in searches)
    assert len(set(serial)) == 3
    assert_array_equal(serial, parallel)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(C=np.inf, class_weight={"b": 2}, bounds=(None, 5.0)),
        LogisticRegression(l1_ratio=1, penalty_factor=pd.Series([0, 1, 1, 2, 2])),
        LogisticRegressionCV(alphas=3, cv=KFold(3)),
        LogisticRegressionCV(alphas=3, use_legacy_attributes=True),
    ],
)
def test_saving_and_pickling_keep_every_bit(problem, tmp_path, estimator, classes):
    X, y = problem(classes=classes)
    X = pd.DataFrame(X, columns=list("vwxyz"))
    model = clone(estimator).fit(X, np.array(["a", "b", "c"])[y])
    model.save(tmp_path / "model.json")
    for copy in (logreg.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is type(model)
        assert copy.class_weight == model.class_weight
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        assert_array_equal(copy.predict(X), model.predict(X))
        with pytest.raises(ValueError, match="same order"):
            copy.predict(X[list("zyxwv")])


def test_an_unfitted_estimator_cannot_be_saved(tmp_path):
    with pytest.raises(NotFittedError):
        LogisticRegression().save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "damage",
    [
        {"intercept_": np.zeros(2)},
        {"classes_": np.array([1, 1])},
        {"coef_": np.full((1, 5), np.nan)},
        {"feature_names_in_": np.array(["a"], dtype=object)},
    ],
)
def test_a_state_that_does_not_add_up_is_refused(problem, damage):
    state = LogisticRegression().fit(*problem()).to_state()
    with pytest.raises(ValueError, match="coefficient"):
        LogisticRegression.from_state(state | damage)
