"""The commands, their options and their help."""

import argparse
import csv
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")

_FAMILIES = ("binomial", "multinomial", "ordinal", "fractional")
FIT_EXAMPLES = """\
  logreg fit admissions.csv "admit ~ gre + gpa + C(rank)" --save model.json
  logreg fit patients.xlsx "relapse ~ ." --firth --report report.html
  logreg fit survey.csv "rating ~ age" --family ordinal --classes low,medium,high
  logreg fit train.libsvm --alpha 1 --l1-ratio 1 --json
"""
PREDICT_EXAMPLES = """\
  logreg predict model.json applicants.csv -o scored.csv --keep id
  cat applicants.csv.gz | logreg predict model.json -
"""
EVALUATE_EXAMPLES = """\
  logreg evaluate model.json test.csv
"""
DATA = "a CSV, TSV, space-separated, Excel, Parquet, Stata, SPSS, SAS or LIBSVM file, a folder of them, or - for a pipe"


class _Once(argparse.Action):
    """Stores an option's value, or for a flag its constant. A second use is an error, since one would be ignored."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option: str | None = None) -> None:
        given = vars(namespace).setdefault("given", set())
        if option is not None and self.dest in given:
            parser.error(f"{option} is given twice, or with its opposite, but it takes one value. Give it once")
        given.add(self.dest)
        setattr(namespace, self.dest, self.const if self.nargs == 0 else values)


_ON: dict[str, Any] = {"nargs": 0, "const": True, "default": False}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter)
        self.register("action", None, _Once)
        # So that "--classes -1,1" is a value, as it is from Python 3.14 on.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)")

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized") and " -" not in message and self.prog.endswith("fit"):
            message += '. Give one file or folder, and put the formula in quotes: "y ~ x"'
        self.exit(2, f"logreg: error: {message} (see {self.prog} --help)\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("logreg", version("symlogreg"))
        parser.exit()


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="logreg",
        description="Logistic regression, from a data file to a summary, a saved model or a report.",
        epilog=f"examples:\n{FIT_EXAMPLES}{PREDICT_EXAMPLES}{EVALUATE_EXAMPLES}\n"
        "Each command lists its options: logreg fit --help",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, purpose, examples, add_arguments in (
        ("fit", "fit a model and print its summary", FIT_EXAMPLES, _add_fit),
        ("predict", "write each row's probabilities and class as CSV", PREDICT_EXAMPLES, _add_predict),
        ("evaluate", "score a saved model on rows with known outcomes", EVALUATE_EXAMPLES, _add_evaluate),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose, epilog=f"examples:\n{examples}")
        command.set_defaults(command=name)
        add_arguments(command)
        _add_reading(command)
    if argv and argv[0] in commands.choices:
        # Only a command's own parser can take the formula after an option.
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)


def _add_fit(command: argparse.ArgumentParser) -> None:
    command.add_argument("data", metavar="DATA", help=DATA)
    command.add_argument(
        "formula", metavar="FORMULA", nargs="?", help='as "y ~ x + C(g)"; by default the last column is y'
    )
    add = command.add_argument_group("output").add_argument
    add("--save", metavar="MODEL.json", help="save the model, for predict and evaluate")
    add("--report", metavar="REPORT.html", help="write a report with plots, as one HTML file")
    add("--json", **_ON, help="print the model's JSON instead of the summary")
    add("--level", type=float, help="of the intervals (default 0.95)")
    add("--method", choices=("wald", "profile"), help="of the intervals (default wald; profile with --firth)")

    add = command.add_argument_group("model").add_argument
    add("--family", choices=_FAMILIES, help="by default, from the outcome; fractional is for shares from 0 to 1")
    add("--link", choices=("logit", "probit", "cloglog"), help="default logit")
    add("--classes", metavar="A,B,...", type=_labels, help="in order; of two, the second is modelled")
    add("--reference", metavar="COLUMN=LEVEL", type=_named(_label), action="append", help="repeatable")
    add("--firth", **_ON, help="Firth's estimate, which is finite on separated data")
    add("--no-intercept", dest="intercept", nargs=0, const=False, default=True, help='for LIBSVM; in a formula, "- 1"')

    add = command.add_argument_group("weights and standard errors").add_argument
    add("--weights", metavar="COLUMN", help="how many copies each row stands for")
    add("--sampling-weights", metavar="COLUMN", help="survey weights, with sandwich errors")
    add("--trials", metavar="COLUMN", help="the number of trials, when the outcome counts successes")
    add("--offset", metavar="COLUMN", help="added to the linear predictor")
    add("--cluster", metavar="COLUMN", help="clustered standard errors")
    add("--robust", **_ON, help="sandwich (HC0) standard errors")

    add = command.add_argument_group("penalty and solver").add_argument
    add("--quadrature", metavar="POINTS", type=int, help="for random effects; 1 is Laplace's method")
    add("--alpha", type=float, default=0.0, help="the penalty's strength (default 0: none)")
    add("--l1-ratio", metavar="RATIO", type=float, default=0.0, help="0 is ridge (default), 1 the lasso")
    add("--penalty-factor", metavar="NAME=FACTOR", type=_named(float), action="append", help="repeatable")
    add(
        "--bounds",
        metavar="[NAME=]LOW,HIGH",
        type=_bounds,
        action="append",
        help="on one coefficient (repeatable) or all; leave a side empty for no bound",
    )
    add("--tol", type=float, help="the solver's tolerance")
    add("--max-iter", metavar="N", type=int, help="stop after N iterations, with a warning")


def _add_model_and_data(command: argparse.ArgumentParser, data: str) -> None:
    command.add_argument("model", metavar="MODEL.json", help="a saved model")
    command.add_argument("data", metavar=data, help=DATA)
    command.add_argument(
        "--threshold",
        metavar="P",
        type=float,
        default=0.5,
        help="of two classes, predict the second above this probability (default 0.5)",
    )


def _add_predict(command: argparse.ArgumentParser) -> None:
    _add_model_and_data(command, "NEW")
    add = command.add_argument
    add("-o", "--output", metavar="OUT.csv", default="-", help="by default, standard output")
    add("--keep", metavar="COLUMN", action="append", default=[], help="copy to the output; repeatable")


def _add_evaluate(command: argparse.ArgumentParser) -> None:
    _add_model_and_data(command, "TEST")
    add = command.add_argument
    add("--weights", metavar="COLUMN", help="a weight for each row")
    add("--outcome", metavar="COLUMN", help="for a model without a formula (default: the last column)")
    add("--json", **_ON, help="print the scores as JSON")


def _add_reading(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading the data (normally worked out from the file)").add_argument
    add("--delimiter", metavar="CHARACTER", type=_delimiter, help="such as ';', tab or space")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="such as cp1251 or shift_jis")
    add("--header", nargs=0, const=True, help="the first row names the columns")
    add("--no-header", dest="header", nargs=0, const=False, help="the first row is data")
    add("--header-rows", metavar="N", type=int, help="the row of names and those of questions or units under it")
    add("--skip", metavar="N", type=int, help="the number of lines above the table")
    add("--sheet", metavar="NAME", help="of a workbook (default: the first with a table)")
    add(
        "--missing",
        metavar="[COLUMN=]CODE",
        type=_missing,
        action="append",
        help="means missing too, in one column or all; repeatable; '' makes NA a label",
    )
    add("--keep-case", **_ON, help="keep labels apart that differ only in case")
    add("--codes", metavar="COLUMN", action="append", help="read it without its value labels; repeatable")
    add("--all-codes", dest="all_codes", **_ON, help="read every column without its value labels")
    add("--catalog", metavar="FILE", help="SAS's value labels (default: formats.sas7bcat beside the data)")
    add("--zero-based", nargs=0, const=True, help="a LIBSVM file's first feature has the index 0")
    add("--no-zero-based", dest="zero_based", nargs=0, const=False, help="it has the index 1")


def _missing(text: str) -> tuple[str | None, str]:
    column, equals, code = text.partition("=")
    return (column.strip() or None, code) if equals else (None, text)


def _delimiter(text: str) -> str:
    return {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)


def _label(text: str) -> Any:
    """A label with the type that it would have in a file."""
    text = text.strip()
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)", text):
        return float(text) if "." in text else int(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _labels(text: str) -> list[Any]:
    written = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    labels = [_label(label) for label in written]
    return [label.strip() for label in written] if str in map(type, labels) else labels


def _named(convert: Callable[[str], T]) -> Callable[[str], tuple[str, T]]:
    def pair(text: str) -> tuple[str, T]:
        # A level may hold "=" (as ">=65" does), and so may a term (as "poly(x, degree=2)" does).
        name, equals, value = text.rpartition("=") if convert is float else text.partition("=")
        if not (name and equals):
            raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
        return name.strip(), convert(value)

    return pair


def _bounds(text: str) -> tuple[str, tuple[float, float]]:
    name, _, limits = text.rpartition("=")
    try:
        low, high = limits.split(",")
        return name.strip(), (float(low or "-inf"), float(high or "inf"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form LOW,HIGH or NAME=LOW,HIGH") from None
