"""Why each of scikit-learn's tests fails on logreg's estimators, in versions 1.9 and 1.10.

An entry names the tests and the way in which they fail, so that another failure of the same test is not excused.
"""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "from-scikit-learn.md"
NO_ERROR, NO_WARNING = "Failed: DID NOT RAISE", "Failed: DID NOT WARN"

PRIVATE_NAMES = {
    "logistic_cv_multinomial_score": r"TypeError: _log_reg_scoring_path\(\) got an unexpected keyword",
    "logreg_predict_proba_multinomial": "AttributeError: .* '_predict_proba_lr'",
    "get_default_scorer": "AttributeError: .* '_get_scorer'",
}
# The error or warning is there, and is of the right class.
WORDING = {
    "inconsistent_input": "Regex pattern did not match.*Inconsistent numbers of samples",
    "nan": "Regex pattern did not match.*X contains NaN in row",
    "max_iter|newton_cholesky_fallback_to_lbfgs": "Regex pattern did not match.*The fit stopped at max_iter",
}
# By the first cell of the row that lists the difference.
DIFFERENCES = {
    "A `solver` that lacks the penalty, the classes or the index type": {
        "check_solver_option|large_sparse_matrix|liblinear_(with_large_values|multiclass_raises)": NO_ERROR,
        "tags": "AssertionError: assert True is False.*multi_class",
    },
    "`solver`, `dual`, `intercept_scaling`, `random_state`": {"liblinear_dual_random_state": NO_ERROR},
    "`penalty`": {
        "l1_ratio_non_elasticnet|penalty_none|lr_penalty_l1ratio_incompatible": f"{NO_WARNING}.*UserWarning",
    },
    "Arguments and defaults that scikit-learn deprecates": {
        r"\w+_deprecated|lr_scoring_warns|logisticregression(cv)?_warns_with_\w+": f"{NO_WARNING}.*FutureWarning",
    },
    "Separated data, no penalty": {r"c_inf_no_warning|warm_start_newton_solver(?=\[(0|inf)-)": "SeparationError"},
    "float32 X": {"dtype_match": r"AssertionError: assert dtype\('float64'\) == .*float32"},
    "`max_iter=0`": {"zero_max_iter": r"0\.666+7? \(ACTUAL\), 0\.5 \(DESIRED\)"},
    "The order in which a scorer sees the penalties": {"logistic_cv_mock_scorer": r"assert 2\.0 == 3"},
    "A class missing from a fold's training rows": {
        "multinomial_cv_iris|logistic_cv_folds_with_classes_missing": "ValueError: The class .* is too rare",
    },
    "Weights in a scorer": {"lr_cv_scores_differ_when_sample_weight_is_requested": f"{NO_ERROR}.*TypeError"},
    "Further arguments of `fit`": {
        r"\w*passing_params_without_enabling_metadata_routing": "TypeError: .* unexpected keyword argument",
    },
    "`set_callbacks`, `solver_`, arrays on a GPU": {
        r"logistic_regression_\w*callback\w*": "AttributeError: .* 'set_callbacks'",
        "logistic_regression_callback_support_warning": NO_WARNING,
    },
}


def listed_differences():
    return set(re.findall(r"^\| (.+?) \|", PAGE.read_text(encoding="utf-8"), re.MULTILINE))


def explain(test, failure):
    """The kind of a test's failure, or None if it is not one that is known."""
    listed = listed_differences()
    kinds = {"a private name": PRIVATE_NAMES, "a message's wording": WORDING}
    kinds |= {f"a listed difference: {row}": cases for row, cases in DIFFERENCES.items() if row in listed}
    for kind, cases in kinds.items():
        for tests, way in cases.items():
            if re.fullmatch(rf"test_(?:{tests})(\[.*)?", test) and re.search(way, failure, re.DOTALL):
                return kind
    return None
