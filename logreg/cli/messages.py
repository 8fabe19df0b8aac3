"""What the command says on standard error."""

import re
import sys

_PYTHON_ASIDE = re.compile(r" \(in Python, DataFile\(path, .*?\)\)|(?<==True) in logreg\.fit")
_KEYWORD = re.compile(
    r"(?<![^\s(])(?<!, (?=reference|scale))"  # C(x, reference=...) belongs to the formula
    r"(family|link|classes|reference|weights|sampling_weights|trials|offset|cluster|robust|firth|alpha"
    r"|sampling_strata|lonely_cluster|subset|standardize|start|folds|rule|seed|alphas|min_ratio|unseen"
    r"|by|at|scale|step|crude|digits|dialect|table|keep"
    r"|l1_ratio|penalty_factor|bounds|tol|max_iter|threshold|level)=(True|None|\[\.\.\.\]|(?=[\s,.;:)]|$)|(?P<value>))"
)
_SPELLINGS = {
    "intercept=False": "--no-intercept",
    "bootstrap=": "--validate",
    "terms=": "--term",
    "values=(25, 35)": "--compare NAME=25,35",
    "as values=": "as --compare NAME=A,B",
    "give values= or": "give --compare NAME=A,B or",
    "labels=": "--label",
    "logreg.evaluate(model, data)": "logreg evaluate",
}


def tell(message: str) -> None:
    """Say something, with the library's keyword arguments spelt as this command's options."""
    message = _KEYWORD.sub(_as_option, _PYTHON_ASIDE.sub("", message))
    for python, option in _SPELLINGS.items():
        message = message.replace(python, option)
    print(f"logreg: {message}", file=sys.stderr)


def _as_option(match: re.Match[str]) -> str:
    ending = " out" if match[2] == "None" else "" if match["value"] is None else " "
    return f"--{match[1].replace('_', '-')}{ending}"


def describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory. Use fewer columns, or factors with fewer levels."
    if not (isinstance(error, OSError) and error.strerror and error.filename is not None):
        return str(error)
    swapped = isinstance(error, FileNotFoundError) and "~" in str(error.filename)[1:]
    return f"{error.filename}: {error.strerror}." + " The data comes first, then the formula." * swapped
