"""`logreg pool`."""

from argparse import Namespace

import logreg
from logreg.cli.results import Results


def run(arguments: Namespace) -> None:
    results = Results(arguments, arguments.models)
    results.deliver(logreg.pool([logreg.load(name) for name in arguments.models], arguments.df))
