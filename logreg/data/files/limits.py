"""How much a file may ask of the memory, the disk and the clock. docs/files.md states each limit."""

import io
from typing import IO, Any

MAX_LINE_BYTES = 32 << 20
MAX_COLUMNS = 200_000
FREE_BYTES = 256 << 20  # up to this size, content may be compressed by any factor
MAX_INFLATION = 500
MAX_ARCHIVES = 3  # inside each other; a workbook is one


def rest_of_line(stream: IO[bytes], title: str) -> bytes:
    line = stream.readline(MAX_LINE_BYTES + 1)
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(
            f"{title} has a line of over {MAX_LINE_BYTES >> 20} MB, which is the limit. "
            "Check that it is a table with one row to a line."
        )
    return line


def check_width(n_columns: int, title: str) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"{title} has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save such wide data as LIBSVM, or pass it as an array."
        )


def check_inflation(packed: int, unpacked: int, title: str, way_out: str = "Unpack it first") -> None:
    if unpacked > max(FREE_BYTES, MAX_INFLATION * packed):
        raise ValueError(
            f"{title} unpacks to over {FREE_BYTES >> 20} MB and over {MAX_INFLATION} times its size, "
            f"which is the limit. {way_out}, if it really is data."
        )


class Metered(io.RawIOBase):
    """A decompressor's output, which ends in an error once it has outgrown the input by too much."""

    def __init__(self, packed: IO[bytes], unpacked: Any, title: str) -> None:
        self._packed, self._unpacked, self._title = packed, unpacked, title
        self._done = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._unpacked.readinto(buffer)
        self._done += count
        check_inflation(self._packed.tell(), self._done, self._title)
        return count
