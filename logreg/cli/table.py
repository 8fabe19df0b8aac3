"""`logreg table`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import logreg
from logreg.cli.paths import check_outputs
from logreg.cli.values import by_name, given

LAYOUT = ("crude", "terms", "labels", "digits", "p_values")


def run(arguments: Namespace) -> None:
    if arguments.output != "-":
        check_outputs([arguments.output], arguments.models)
        check_format(arguments.output)
    stems = [Path(name).stem for name in arguments.models]
    if arguments.names is None and len(set(stems)) == len(stems) > 1:
        arguments.names = stems
    table = table_of([logreg.load(name) for name in arguments.models], arguments)
    if arguments.output == "-":
        print(table)
    else:
        table.save(arguments.output)


def check_format(name: str) -> None:
    from logreg.publication.formats import writer_for

    writer_for(name)


def table_of(models: list, arguments: Namespace) -> Any:
    options = given(arguments, *LAYOUT, "names", "level", "method")
    if "labels" in options:
        options["labels"] = by_name(options["labels"], "--label")
    return logreg.table(*models, **options)
