"""Writing a file so that it is either complete or untouched."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def writable(path: str | os.PathLike[str]) -> Path:
    """The file that `path` stands for, if it may be replaced."""
    given = Path(path).expanduser()
    target = given.resolve()  # a link keeps pointing at the file
    if given.exists() and not given.is_file():
        raise ValueError(f"Cannot write {path}: it is a folder, a pipe or a device. Name a file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
    for place in (target, target.parent):
        if place.exists() and not os.access(place, os.W_OK):
            raise PermissionError(f"Cannot write {path}: {place} is read-only.")
    return target


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block ends without an error."""
    target = writable(path)
    with TemporaryDirectory(prefix=".logreg-", dir=target.parent) as folder:
        draft = Path(folder, target.name)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
