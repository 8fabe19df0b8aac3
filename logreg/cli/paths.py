"""The files that a command reads and writes."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

from logreg.cli.values import given
from logreg.data.files import DataFile
from logreg.model.saving.atomic import writable


def data_file(arguments: Namespace, path: str | None = None) -> DataFile:
    options = given(arguments, *(field.name for field in fields(DataFile) if field.kw_only))
    if arguments.missing is not None:
        options["missing"] = {}
        for column, code in arguments.missing:
            options["missing"].setdefault(column, []).append(code)
    if arguments.all_codes:
        options["codes"] = True
    return DataFile(arguments.data if path is None else path, **options)


def data_inputs(arguments: Namespace) -> list[str]:
    return list(given(arguments, "data", "catalog").values())


def check_outputs(outputs: Sequence[str], inputs: Sequence[str]) -> None:
    """Refuse, before any work is done, an output that cannot be written or that would destroy an input."""
    for output in outputs:
        if output in ("", "-") or output.endswith(os.sep):
            raise ValueError(f"{output!r} is not a file's name. Give one for the output.")
        if is_standard_output(output):
            raise ValueError(f"{output} is also standard output, where the results go. Name another file.")
        if any(_is_part_of(writable(output), source) for source in inputs):
            raise ValueError(f"{output} is an input, or lies in an input folder. Write to another place.")
    if len(set(map(writable, outputs))) < len(outputs):
        raise ValueError(f"two outputs would both be written to {outputs[0]}. Give each its own name.")


def is_standard_output(name: str) -> bool:
    """Also under a name such as /dev/stdout, which may lead to a file that the shell is appending to."""
    with suppress(OSError):
        return name == "-" or os.path.samestat(os.stat(name), os.fstat(sys.stdout.fileno()))
    return False


def _is_part_of(target: Path, source: str) -> bool:
    """Whether the target is this file, under any name, or lies in this folder."""
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(os.path.expanduser(source))
        return any(path.exists() and os.path.samestat(path.stat(), status) for path in (target, *target.parents))
    return False
