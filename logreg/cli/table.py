"""`logreg table`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import logreg
from logreg.cli.paths import check_outputs
from logreg.cli.values import by_name, given
from logreg.model.model import fit_of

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
        options["labels"] = {_key(name, models): text for name, text in by_name(options["labels"], "--label").items()}
    return logreg.table(*models, **options)


def _key(name: str, models: list) -> Any:
    """NAME[LEVEL] is the (variable, level) of `labels=`, unless a column has that very name."""
    from logreg.publication.layout import label_keys

    keys = label_keys([fit_of(model, "logreg table") for model in models])
    levels = {f"{key[0]}[{key[1]}]": key for key in keys if isinstance(key, tuple)}
    return name if name in keys else levels.get(name, name)
