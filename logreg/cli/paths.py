"""The files that a command reads and writes."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

from logreg.files import DataFile


def data_file(arguments: Namespace) -> DataFile:
    options = {field.name: getattr(arguments, field.name) for field in fields(DataFile) if field.kw_only}
    return DataFile(arguments.data, **options)


def check_outputs(outputs: Sequence[str], inputs: Sequence[str]) -> None:
    """Refuse, before any work is done, an output that cannot be written or that would destroy an input."""
    targets = [Path(os.path.realpath(os.path.expanduser(output))) for output in outputs]
    if len(set(targets)) < len(targets):
        raise ValueError(f"two outputs would both be written to {outputs[0]}. Give each its own name.")
    for output, target in zip(outputs, targets, strict=True):
        if output == "-" or target.is_dir() or output.endswith(os.sep):
            raise ValueError(f"{output!r} is not a file's name. Give one for the output.")
        if not target.parent.is_dir():
            raise ValueError(f"cannot write {output}: the folder {target.parent} does not exist.")
        if any(_is_part_of(target, source) for source in inputs):
            raise ValueError(f"{output} is an input, or lies in an input folder. Write to another place.")


def _is_part_of(target: Path, source: str) -> bool:
    """Whether the target is this file, under any name, or lies in this folder."""
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(os.path.expanduser(source))
        return any(path.exists() and os.path.samestat(path.stat(), status) for path in (target, *target.parents))
    return False
