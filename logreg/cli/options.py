"""Each command's arguments, with their help. An option that is not given is None."""

from argparse import ArgumentParser
from typing import Any

from logreg.cli.values import (
    as_alpha,
    as_alphas,
    as_bounds,
    as_delimiter,
    as_label,
    as_labels,
    as_missing,
    as_named,
    as_variable,
)

_DATA = "a CSV, TSV, Excel, Parquet, Stata, SPSS, SAS or LIBSVM file, a folder of them, or - for a pipe"
_FAMILIES = ("binomial", "multinomial", "ordinal", "fractional")
_ON: dict[str, Any] = {"nargs": 0, "const": True}
_TABLE_FILE = "ending in .docx, .tex, .md, .html or .txt"


def fit(command: ArgumentParser) -> None:
    _data_and_formula(command)
    add = _output(command)
    add("--report", metavar="REPORT.html", help="write a report with plots, as one HTML file")
    add("--method", choices=("wald", "profile"), help="of the intervals (default wald; profile with --firth)")

    add = _model(command)
    add("--firth", **_ON, help="Firth's estimate, which is finite on separated data")
    add("--quadrature", metavar="POINTS", type=int, help="for random effects; 1 is Laplace's method")
    add("--pool", metavar="DATA", action="append", help="a further imputed data set, to fit and pool; repeatable")

    add = command.add_argument_group("standard errors and survey designs").add_argument
    add("--robust", **_ON, help="sandwich (HC0) standard errors")
    add("--cluster", metavar="COLUMN", action="append", help="clustered standard errors; repeat for several ways")
    add("--sampling-strata", metavar="COLUMN", help="a survey's strata; needs --sampling-weights")
    add("--lonely-cluster", choices=("error", "adjust", "average", "certainty"), help="for a stratum of one cluster")

    add = _penalty(command, l1_ratio=0)
    add("--alpha", type=as_alpha, help="the penalty's strength (default 0: none), or cv to cross-validate it")
    add("--folds", metavar="N", type=int, help="for --alpha cv (default 10)")
    add("--rule", choices=("best", "one_se"), help="for --alpha cv: the best, or the strongest within one error of it")
    add("--cv-plot", metavar="FILE", help="draw the held-out loss, as .png, .pdf or .svg")
    add("--start", metavar="MODEL.json", help="start from a saved model's coefficients")

    add = command.add_argument_group("comparisons, printed below the summary").add_argument
    some: dict[str, Any] = {"metavar": "NAME[=A,B,...]", "type": as_variable, "action": "append"}
    add("--margins", **some, help="the mean prediction with every row set to each value; repeatable")
    add("--compare", **some, help="each value against the first; repeatable")
    add("--scale", choices=("difference", "ratio", "odds_ratio"), help="for --compare (default difference)")
    add("--step", type=float, help="for --compare: move a number by this much (default 1)")
    add("--marginal-effects", **_ON, help="each variable's average effect on the probability")
    add("--by", metavar="NAME", action="append", help="give these for each subgroup; repeatable")
    add(
        "--at", metavar="NAME=A,B,...", type=as_named(as_labels), action="append", help="or at these values; repeatable"
    )

    add = _tests(command)
    add("--check", **_ON, help="goodness of fit, collinearity, events per parameter and proportional odds")
    add("--validate", metavar="ROUNDS", nargs="?", const=200, type=int, help="bootstrap the optimism (default 200)")
    add("--seed", type=int, help="for --validate and --alpha cv (default 0)")

    _table(command)("--crude", **_ON, help="add the estimates from fitting each term alone")
    _reading(command)


def path(command: ArgumentParser) -> None:
    _data_and_formula(command)
    add = command.add_argument_group("output").add_argument
    add("-o", "--output", metavar="OUT.csv", help="write the coefficients at each penalty; - prints them")
    add("--plot", metavar="FILE", help="draw them, as .png, .pdf or .svg")
    _model(command)
    add = _penalty(command, l1_ratio=1)
    add("--alphas", metavar="N|A,B,...", type=as_alphas, help="how many penalties (default 100), or a list of them")
    add("--min-ratio", metavar="RATIO", type=float, help="the weakest penalty, as a share of the strongest")
    _reading(command)


def predict(command: ArgumentParser) -> None:
    add = _scoring(command)
    add("-o", "--output", metavar="OUT.csv", default="-", help="by default, standard output")
    add("--keep", metavar="COLUMN", action="append", default=[], help="copy to the output; repeatable")


def evaluate(command: ArgumentParser) -> None:
    add = _scoring(command)
    add("--weights", metavar="COLUMN", help="how many copies each row stands for")
    add("--sampling-weights", metavar="COLUMN", help="survey weights")
    add("--cluster", metavar="COLUMN", help="for intervals that allow for clusters")
    add("--offset", metavar="COLUMN", help="for a model whose offset was not a column")
    add("--outcome", metavar="COLUMN", help="for a model without a formula (default: the last column)")
    add("--level", type=float, help="of the intervals (default 0.95)")
    add("--json", **_ON, help="print the scores as JSON")


def table(command: ArgumentParser) -> None:
    add = command.add_argument
    add("models", metavar="MODEL.json", nargs="+", help="saved models, to set side by side")
    add("-o", "--output", metavar="FILE", default="-", help=f"{_TABLE_FILE}; by default it is printed")
    add("--name", dest="names", metavar="TEXT", action="append", help="a heading; give one for each model")
    add("--level", type=float, help="of the intervals (default 0.95)")
    _table_layout(add)


def pool(command: ArgumentParser) -> None:
    add = command.add_argument
    add("models", metavar="MODEL.json", nargs="+", help="one model's fits to two or more imputed data sets")
    add("--df", type=float, help="the degrees of freedom of complete data (default: from the fits)")
    _output(command)
    _tests(command)
    _table(command)


def export(command: ArgumentParser) -> None:
    add = command.add_argument
    add("model", metavar="MODEL.json", help="a saved model")
    add("--to", choices=("sql", "python", "onnx"), required=True, help="a query, a module or an ONNX model")
    add("-o", "--output", metavar="FILE", default="-", help="by default, standard output")
    add("--unseen", choices=("missing", "average"), help="for a level that the fit never saw (default missing)")
    add("--offset", metavar="COLUMN", help="the column that will hold the offset")
    add = command.add_argument_group("for SQL").add_argument
    add("--dialect", help="duckdb (the default), sqlite or postgres")
    add("--table", metavar="NAME", help="the table to score (default data)")
    add("--keep", metavar="COLUMN", action="append", help="select it too, as for a key; repeatable")


def _data_and_formula(command: ArgumentParser) -> None:
    add = command.add_argument
    add("data", metavar="DATA", help=_DATA)
    add("formula", metavar="FORMULA", nargs="?", help='as "y ~ x + C(g)"; by default the last column is y')


def _output(command: ArgumentParser) -> Any:
    add = command.add_argument_group("output").add_argument
    add("--save", metavar="MODEL.json", help="save the model, for the other commands")
    add("--json", **_ON, help="print JSON instead of the summary")
    add("--level", type=float, help="of the intervals (default 0.95)")
    return add


def _model(command: ArgumentParser) -> Any:
    add = command.add_argument_group("rows").add_argument
    add("--subset", metavar="CONDITION", help='the rows to fit, as "age >= 18" or a column of 1 and 0')
    add("--weights", metavar="COLUMN", help="how many copies each row stands for")
    add("--sampling-weights", metavar="COLUMN", help="survey weights")
    add("--trials", metavar="COLUMN", help="the number of trials, when the outcome counts successes")
    add("--offset", metavar="COLUMN", help="added to the linear predictor")

    add = command.add_argument_group("model").add_argument
    add("--family", choices=_FAMILIES, help="by default, from the outcome; fractional is for shares from 0 to 1")
    add("--link", choices=("logit", "probit", "cloglog"), help="default logit")
    add("--classes", metavar="A,B,...", type=as_labels, help="in order; of two, the second is modelled")
    add("--reference", metavar="COLUMN=LEVEL", type=as_named(as_label), action="append", help="repeatable")
    add("--no-intercept", dest="intercept", nargs=0, const=False, help='for LIBSVM; in a formula, "- 1"')
    return add


def _penalty(command: ArgumentParser, l1_ratio: int) -> Any:
    add = command.add_argument_group("penalty and solver").add_argument
    add("--l1-ratio", metavar="RATIO", type=float, help=f"0 is ridge and 1 the lasso (default {l1_ratio})")
    add("--standardize", **_ON, help="penalise as if each column had unit variance")
    add("--penalty-factor", metavar="NAME=FACTOR", type=as_named(float), action="append", help="repeatable")
    add(
        "--bounds",
        metavar="[NAME=]LOW,HIGH",
        type=as_bounds,
        action="append",
        help="on one coefficient (repeatable) or all; leave a side empty for no bound",
    )
    add("--tol", type=float, help="the solver's tolerance")
    add("--max-iter", metavar="N", type=int, help="stop after N iterations, with a warning")
    return add


def _tests(command: ArgumentParser) -> Any:
    add = command.add_argument_group("tests and checks, printed below the summary").add_argument
    add("--wald-test", metavar="HYPOTHESIS", action="append", help='a term, or as "a = 2 * b"; repeat to test jointly')
    return add


def _table(command: ArgumentParser) -> Any:
    add = command.add_argument_group("a table for a paper").add_argument
    add("--table", metavar="FILE", help=f"{_TABLE_FILE}; - prints it")
    _table_layout(add)
    return add


def _table_layout(add: Any) -> None:
    add("--term", dest="terms", metavar="NAME", action="append", help="show only these, in order; repeatable")
    add(
        "--label",
        dest="labels",
        metavar="NAME=TEXT",
        type=as_named(str),
        action="append",
        help="or NAME[LEVEL]=TEXT; repeatable",
    )
    add("--digits", metavar="N", type=int, help="decimal places (default 2)")
    add("--p-values", **_ON, help="add a column of p-values")


def _scoring(command: ArgumentParser) -> Any:
    add = command.add_argument
    add("model", metavar="MODEL.json", help="a saved model")
    add("data", metavar="DATA", help=_DATA)
    add(
        "--threshold",
        metavar="P",
        type=float,
        help="predict the second of two classes above P (0.5; after strata(), the likeliest)",
    )
    add(
        "--unseen",
        choices=("error", "missing", "average"),
        default="error",
        help="for a level that the fit never saw: stop (the default), predict nothing, or average the known levels",
    )
    _reading(command)
    return add


def _reading(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading the data (normally worked out from the file)").add_argument
    add("--delimiter", metavar="CHARACTER", type=as_delimiter, help="such as ';', tab or space")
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
        type=as_missing,
        action="append",
        help="means missing too, in one column or all; repeatable; '' makes NA a label",
    )
    add("--keep-case", **_ON, help="keep labels apart that differ only in case")
    add("--codes", metavar="COLUMN", action="append", help="read it without its value labels; repeatable")
    add("--all-codes", **_ON, help="read every column without its value labels")
    add("--catalog", metavar="FILE", help="SAS's value labels (default: formats.sas7bcat beside the data)")
    add("--zero-based", nargs=0, const=True, help="a LIBSVM file's first feature has the index 0")
    add("--no-zero-based", dest="zero_based", nargs=0, const=False, help="it has the index 1")
