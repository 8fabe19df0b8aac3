"""`logreg fit`."""

from argparse import Namespace
from contextlib import ExitStack
from typing import Any

from logreg.cli.messages import tell
from logreg.cli.paths import check_outputs, data_file
from logreg.data.formula import Restricted
from logreg.model.fit import fit
from logreg.model.fitted import Fitted
from logreg.model.saving.atomic import replacing
from logreg.saving import dumps

_PASSED_ON = (
    *("family", "link", "classes", "firth", "intercept", "alpha", "l1_ratio", "tol", "max_iter"),
    *("weights", "sampling_weights", "trials", "offset", "cluster", "robust", "quadrature"),
)


def run(arguments: Namespace) -> None:
    check_outputs([path for path in (arguments.save, arguments.report) if path is not None], [arguments.data])
    intervals = {name: value for name in ("level", "method") if (value := getattr(arguments, name)) is not None}
    if intervals and arguments.json and arguments.report is None:
        raise ValueError("--level and --method shape the summary, which --json replaces. Leave one out.")
    if arguments.report is not None:
        from logreg.report import write_report  # before the fit, since it needs an extra

    formula = None if arguments.formula is None else Restricted(arguments.formula)
    model = fit(formula, data_file(arguments), **_options(arguments))
    if arguments.json:
        text = dumps(model)
        for note in Fitted(model).notes:
            tell(f"note: {note}")
    else:
        text = str(model.summary(**intervals))
    # The model takes its place last, so that a report that fails leaves both files as they were.
    with ExitStack() as stack:
        if arguments.save is not None:
            model.save(stack.enter_context(replacing(arguments.save)))
        if arguments.report is not None:
            write_report(model, arguments.report, **intervals)
    print(text.rstrip("\n"))


def _options(arguments: Namespace) -> dict[str, Any]:
    options = {name: getattr(arguments, name) for name in _PASSED_ON}
    for name in ("reference", "penalty_factor", "bounds"):
        if pairs := getattr(arguments, name):
            options[name] = dict(pairs)
            if len(options[name]) < len(pairs):
                raise ValueError(f"{name}= is given twice for the same name. Give it once.")
    if "" in options.get("bounds", ()):
        if len(options["bounds"]) > 1:
            raise ValueError("--bounds without a name covers all coefficients, so it can be given only once.")
        options["bounds"] = options["bounds"][""]
    return options
