"""From a path, a pipe or an archive to a file that can be opened more than once."""

import errno
import io
import os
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

from logreg.data.files.limits import Metered, check_inflation
from logreg.data.files.workbook_size import check_archive

# The second kind counts only without the first, since a study often keeps a CSV copy beside its Stata file.
_DATA_NAMES = [
    re.compile(rf"(?!(readme|licen[cs]e)\.).*\.({endings})(\.(gz|bz2|xz|zst|zip))?", re.I)
    for endings in ("csv|tsv|txt|dat|parquet|parq|pq|xlsx|xls|ods", "dta|sav|zsav|por|sas7bdat|xpt")
]
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
_TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


@contextmanager
def open_bytes(path: Path, title: str) -> Iterator[IO[bytes]]:
    """The file's content, decompressed."""
    # xopen goes by a file's name if it can see one, and otherwise by the content.
    with (
        open(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb") as raw,
        damage_reported(title),
        xopen(raw, "rb", threads=0) as stream,
    ):
        yield stream if stream is raw else io.BufferedReader(Metered(raw, stream, title), 1 << 16)


@contextmanager
def damage_reported(title: str) -> Iterator[None]:
    """Name the file when a library finds it unreadable."""
    try:
        yield
    except Exception as error:
        # Each decompressor and parser has error classes of its own; a plain ValueError is one of ours.
        is_disk_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if type(error) is ValueError or isinstance(error, MemoryError) or is_disk_full:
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
            check_archive(archive, title)
            return None
        members = [name for name in archive.namelist() if not name.endswith("/") and not _hidden(Path(name))]
        if len(members) != 1:
            raise ValueError(f"{title} holds {len(members)} files, not one. Unpack it and name the data.")
        sizes = archive.getinfo(members[0])
        check_inflation(sizes.compress_size, sizes.file_size, title)
        with archive.open(members[0]) as member:
            return scratch.copy(member)


def folder_files(folder: Path, notes: list[str]) -> list[Path]:
    """The data files at any depth, with part-9 before part-10."""
    files = [p for p in folder.rglob("*") if p.is_file() and not _hidden(p.relative_to(folder))]
    kinds = ([p for p in files if name.fullmatch(p.name) and p.stat().st_size] for name in _DATA_NAMES)
    data = sorted(next(filter(None, kinds), []), key=_natural)
    if not data:
        raise ValueError(f"The folder {folder} holds no CSV, Parquet, Excel, Stata, SPSS or SAS file with data.")
    _refuse_versioned(folder, data)
    if others := sorted(set(files) - set(data)):
        notes.append(f"Left out {len(others)} empty or other file(s) in {folder}, such as {others[0].name}.")
    return data


def _refuse_versioned(folder: Path, files: list[Path]) -> None:
    """Such a table keeps the files of its earlier versions beside those of the current one."""
    top = folder.resolve()
    while "=" in top.name:  # one partition of a table
        top = top.parent
    below = {folder / parent for file in files for parent in file.relative_to(folder).parents}
    for place in (top, *([top.parent] if top.name == "data" else []), *sorted(below)):
        for log, kind in _TABLE_LOGS.items():
            if any(place.glob(log)):
                raise ValueError(
                    f"{place} is a table of {kind}, whose files may hold rows that were since replaced or deleted. "
                    f"Read it with a library for {kind}, and pass the frame or save it as Parquet."
                )


def _hidden(path: Path) -> bool:
    """Whether this is bookkeeping, such as .DS_Store, _SUCCESS, __MACOSX/ or an open workbook's ~$ file."""
    return any(part.startswith((".", "_", "~$")) for part in path.parts)


def _natural(path: Path) -> list[str | int]:
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"(\d+)", str(path)))]
