"""`logreg export`."""

import sys
from argparse import Namespace

import logreg
from logreg.cli.paths import is_standard_output
from logreg.cli.values import given
from logreg.cli.writing import opened


def run(arguments: Namespace) -> None:
    if arguments.to == "onnx" and is_standard_output(arguments.output) and sys.stdout.isatty():
        raise ValueError("ONNX is not text. Name a file for it, as in -o model.onnx.")
    with opened(arguments.output, [arguments.model]) as output:
        options = given(arguments, "dialect", "table", "keep", "unseen", "offset")
        code = logreg.load(arguments.model).export(arguments.to, **options)
        output.write(code if isinstance(code, bytes) else (code.rstrip("\n") + "\n").encode())
