"""From a path, a pipe or an archive to a file that can be opened more than once."""

import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

_DATA_NAME = re.compile(
    r"(?!(readme|licen[cs]e)\.).*\.(csv|tsv|txt|dat|parquet|parq|pq|xlsx|xls|ods)(\.(gz|bz2|xz|zst|zip))?", re.I
)
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}


@contextmanager
def open_bytes(path: Path, title: str) -> Iterator[IO[bytes]]:
    """The file's content, decompressed."""
    with open(path, "rb") as raw, damage_reported(title), xopen(raw, "rb", threads=0) as stream:
        yield stream


@contextmanager
def damage_reported(title: str) -> Iterator[None]:
    """Name the file when a library finds it unreadable."""
    try:
        yield
    except Exception as error:
        # Each decompressor and parser has error classes of its own; a plain ValueError is one of ours.
        if type(error) is ValueError or isinstance(error, MemoryError):
            raise
        raise ValueError(f"{title} is damaged or incomplete ({error}). Export or copy it again.") from error


class Scratch:
    """Temporary copies, which last until `stack` is closed."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack

    def new_path(self) -> Path:
        return Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="logreg-"))) / "data"

    def copy(self, stream: IO[bytes]) -> Path:
        path = self.new_path()
        with open(path, "wb") as target:
            shutil.copyfileobj(stream, target)
        return path


def stored(name: str, scratch: Scratch) -> Path:
    """A regular file with the content of this file, pipe or standard input ("-")."""
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise ValueError("'-' stands for standard input, but nothing is piped in.")
        return scratch.copy(sys.stdin.buffer)
    if Path(name).is_file():
        return Path(name)
    with open(name, "rb") as pipe:
        return scratch.copy(pipe)


def unzipped(path: Path, title: str, scratch: Scratch) -> Path | None:
    """The one file in a zip archive, or None if the archive is a workbook."""
    with damage_reported(title), zipfile.ZipFile(path) as archive:
        if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
            return None
        members = [name for name in archive.namelist() if name[-1] != "/" and not _hidden(Path(name))]
        if len(members) != 1:
            raise ValueError(f"{title} holds {len(members)} files, not one. Unpack it and name the data.")
        with archive.open(members[0]) as member:
            return scratch.copy(member)


def folder_files(folder: Path, notes: list[str]) -> list[Path]:
    """The data files at any depth, with part-9 before part-10."""
    files = [p for p in folder.rglob("*") if p.is_file() and not _hidden(p.relative_to(folder))]
    data = sorted((p for p in files if _DATA_NAME.fullmatch(p.name) and p.stat().st_size), key=_natural)
    if not data:
        raise ValueError(f"The folder {folder} holds no CSV, Parquet or Excel file with data.")
    if others := sorted(set(files) - set(data)):
        notes.append(f"Left out {len(others)} empty or other file(s) in {folder}, such as {others[0].name}.")
    return data


def _hidden(path: Path) -> bool:
    """Whether this is bookkeeping, such as .DS_Store, _SUCCESS, __MACOSX/ or an open workbook's ~$ file."""
    return any(part.startswith((".", "_", "~$")) for part in path.parts)


def _natural(path: Path) -> list[str | int]:
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"(\d+)", str(path)))]
