"""`logreg.fit`: prepare the rows, estimate, and wrap the result."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from logreg.data import intake
from logreg.families import Family
from logreg.model.estimate import estimate
from logreg.model.model import Model, fit_of
from logreg.model.options import Options


def fit(
    formula_or_X: Any,
    /,
    data: Any,
    *,
    family: str | Family | None = None,
    link: str | None = None,
    formulas: Mapping[str, str] | None = None,
    classes: Sequence | None = None,
    reference: Mapping[str, Any] | None = None,
    weights: Any = None,
    sampling_weights: Any = None,
    trials: Any = None,
    offset: Any = None,
    cluster: Any = None,
    sampling_strata: Any = None,
    lonely_cluster: str = "error",
    subset: Any = None,
    robust: bool = False,
    firth: bool = False,
    alpha: float | str = 0.0,
    l1_ratio: float = 0.0,
    standardize: bool = False,
    penalty_factor: Any = None,
    bounds: Any = None,
    folds: int | None = None,
    rule: str | None = None,
    seed: int | None = None,
    start: Model | None = None,
    intercept: bool = True,
    names: Sequence[str] | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    quadrature: int | None = None,
) -> Model:
    """Fit a regression by maximum likelihood: `fit("y ~ x + C(g)", table_or_path)` or `fit(X, y)`.

    Large files, memory maps and Dask collections are read in chunks, with the same result.
    With None for the formula, the last column is the outcome and the others are the predictors.
    For rows in groups, a formula may hold random effects `(1 | g)`, `strata(set)`, or absorbed factors after `|`.

    Args:
        family: "binomial", "multinomial", "ordinal", "fractional" (shares from 0 to 1, with robust errors) or a
            likelihood from `logreg.derive.likelihood`. By default two outcome values are binomial, and more text
            labels are multinomial.
        link: "logit" (the default), "probit" or "cloglog".
        formulas: A formula for some of the likelihood's further parameters, as {"k": "~ z"}, on their link's scale.
        classes: The outcome's classes in order. Of two, the second is modelled.
        reference: The reference level of factors, as {column: level}.
        weights: Counts: 3 means three copies of the row. Like the next five, a column's name or an array.
        sampling_weights: Survey weights. They give the design's standard errors and t tests, as R's svyglm does.
        trials: The number of trials, when the outcome counts successes. Like the offset, it may be one number.
        offset: Added to the linear predictor with coefficient 1.
        cluster: Each row's cluster, for clustered standard errors. A list of columns clusters in several ways.
        sampling_strata: Each row's stratum in a survey. Clusters may be numbered within each stratum.
        lonely_cluster: For a stratum with one cluster: "error", "adjust", "average" or "certainty".
        subset: The rows to fit, as True or False for each, a column of those, or a condition such as "age >= 18".
            The others stay in a survey's design.
        robust: Use HC0 sandwich standard errors.
        firth: Use Firth's penalty, which gives finite estimates on separated data.
        alpha: The strength of the penalty alpha * (l1_ratio * |b|_1 + (1 - l1_ratio) * |b|^2 / 2).
            "cv" chooses it by cross-validation, which keeps each cluster in one fold.
        l1_ratio: 0 for ridge, 1 for the lasso.
        standardize: Penalise as if each column had variance 1, as glmnet does. Coefficients keep the columns' units.
        penalty_factor: A weight for each column's penalty, or {column or term: weight}; 0 exempts it.
        bounds: (lower, upper) for the slopes, or {column or term: (lower, upper)}.
        folds: With alpha="cv", the number of folds; 10 by default.
        rule: With alpha="cv", "best" (the default), or "one_se" for the strongest penalty within a standard error.
        seed: With alpha="cv", sets the folds; 0 by default.
        start: An earlier model to continue from, whose coefficients are matched by name.
        intercept: With arrays, whether to add an intercept.
        names: With arrays, the columns' names; x1, x2, ... by default.
        tol: The solver's tolerance. By default it converges to rounding error.
        max_iter: A cap on the iterations; reaching it gives a ConvergenceWarning.
        quadrature: The points for each random term; 1 is Laplace's method. By default, as many as it takes.

    Raises:
        SeparationError: Some columns predict the outcome perfectly, so there is no finite estimate.
        ConvergenceError: The solver stopped short of the optimum.
        ValueError: The input or a combination of arguments is wrong.
    """
    arguments = dict(locals())
    del arguments["formula_or_X"], arguments["data"]
    if start is not None:
        arguments["start"] = fit_of(start, "start=")
    options = Options(**arguments)
    if not isinstance(formula_or_X, str):
        options.check_groups(None)
    with ExitStack() as stack:
        if formula_or_X is None or isinstance(formula_or_X, str):
            from logreg.data.formula import caller_scope

            training = intake.of_formula(formula_or_X, data, options, caller_scope(1), stack)
        else:
            training = intake.of_arrays(formula_or_X, data, options, stack)
        training.options = options
        if training.groups is not None:
            from logreg.model.groups.estimate import estimate_grouped
            from logreg.model.groups.model import GroupedModel

            return GroupedModel(estimate_grouped(training, options))
        return Model(estimate(training, options))
