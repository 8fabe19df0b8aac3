"""The commands, their options and their help."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from logreg.cli import options

# Each has a function in `options`, and a module with `run`.
_COMMANDS = {
    "fit": (
        "fit a model and print its summary",
        'admissions.csv "admit ~ gre + gpa + C(rank)" --save model.json',
        'patients.xlsx "relapse ~ ." --firth --report report.html',
        'survey.csv "rating ~ age" --family ordinal --classes low,medium,high',
        'cohort.dta "died ~ age + smokes" --compare smokes --scale ratio --check',
        'cohort.dta "died ~ age + smokes" --table table.docx --crude',
        "train.libsvm --alpha cv --l1-ratio 1 --json",
    ),
    "predict": (
        "write each row's probabilities and class as CSV",
        "model.json applicants.csv -o scored.csv --keep id",
        "model.json - --unseen average < applicants.csv.gz",
    ),
    "evaluate": ("score a saved model on rows with known outcomes", "model.json test.csv"),
    "path": ("fit a model at each of many penalties", 'loans.csv "default ~ ." --standardize -o path.csv'),
    "table": ("set saved models side by side in a table for a paper", "small.json large.json -o table.docx"),
    "pool": ("combine saved fits to imputed data sets by Rubin's rules", "fit1.json fit2.json fit3.json"),
    "export": (
        "write a saved model as SQL, Python or ONNX",
        "model.json --to sql --dialect postgres --table cases --keep id",
        "model.json --to python -o score.py",
    ),
}


class _Once(argparse.Action):
    """Stores an option's value, or for a flag its constant. A second use is an error, since one would be ignored."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option: str | None = None) -> None:
        given = vars(namespace).setdefault("given", set())
        if option is not None and self.dest in given:
            parser.error(f"{option} is given twice, or with its opposite, but it takes one value. Give it once")
        given.add(self.dest)
        setattr(namespace, self.dest, self.const if self.nargs == 0 else values)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter)
        self.register("action", None, _Once)
        # So that "--classes -1,1" is a value, as it is from Python 3.14 on.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)")

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized") and " -" not in message and self.prog.endswith(("fit", "path")):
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
        epilog=f"examples:\n{''.join(_examples(name)[0] for name in _COMMANDS)}\n"
        "Each command lists its options: logreg fit --help",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (purpose, *_) in _COMMANDS.items():
        epilog = "examples:\n" + "".join(_examples(name))
        command = commands.add_parser(name, help=purpose, description=purpose, epilog=epilog)
        command.set_defaults(command=name)
        getattr(options, name)(command)
        if name in ("fit", "path", "predict", "evaluate"):  # listing every option would fill the first screen
            operands = 'DATA ["FORMULA"]' if name in ("fit", "path") else "MODEL.json DATA"
            command.usage = f"logreg {name} {operands} [options]"
    if argv and argv[0] in commands.choices:
        # Only a command's own parser can take the formula after an option.
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)


def _examples(command: str) -> list[str]:
    return [f"  logreg {command} {example}\n" for example in _COMMANDS[command][1:]]
