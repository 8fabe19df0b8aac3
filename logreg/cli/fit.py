"""`logreg fit`."""

from argparse import Namespace
from typing import Any

import logreg
from logreg.cli.paths import data_file, data_inputs
from logreg.cli.results import Results
from logreg.cli.values import by_name, given
from logreg.data.formula import Restricted

_PASSED_ON = (
    *("family", "link", "classes", "firth", "intercept", "quadrature", "weights", "trials", "offset"),
    *("sampling_weights", "sampling_strata", "lonely_cluster", "cluster", "robust"),
    *("alpha", "alphas", "min_ratio", "l1_ratio", "standardize", "folds", "rule", "tol", "max_iter"),
)


def run(arguments: Namespace) -> None:
    others = arguments.pool or []
    results = Results(arguments, [*data_inputs(arguments), *others])
    options = model_options(arguments)
    if arguments.alpha == "cv":
        options |= given(arguments, "seed")
    elif arguments.cv_plot is not None:
        raise ValueError("--cv-plot needs --alpha cv.")
    elif arguments.seed is not None and arguments.validate is None:
        raise ValueError("--seed has no effect without --validate or --alpha cv.")
    if arguments.start is not None:
        options["start"] = logreg.load(arguments.start)
    models = [logreg.fit(formula(arguments), data_file(arguments, path), **options) for path in [None, *others]]
    results.deliver(logreg.pool(models) if others else models[0])


def formula(arguments: Namespace) -> Restricted | None:
    return None if arguments.formula is None else Restricted(arguments.formula)


def model_options(arguments: Namespace) -> dict[str, Any]:
    """The keyword arguments of `logreg.fit` or `logreg.path`."""
    options = given(arguments, *_PASSED_ON)
    if len(options.get("cluster", ())) == 1:
        options["cluster"] = options["cluster"][0]
    if arguments.subset is not None:
        options["subset"] = Restricted(arguments.subset)
    for name, pairs in given(arguments, "reference", "penalty_factor", "bounds").items():
        options[name] = by_name(pairs, f"{name}=")
    if "" in options.get("bounds", ()):
        if len(options["bounds"]) > 1:
            raise ValueError("--bounds without a name covers all coefficients, so it can be given only once.")
        options["bounds"] = options["bounds"][""]
    return options
