"""Standard output that is written in full, or else fails and takes back what it can."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any


class _Counted(io.FileIO):
    written = 0

    def write(self, data: Any) -> int:
        count = super().write(data)
        self.written += count or 0
        return count


@contextmanager
def checked_output() -> Iterator[None]:
    """Gives `sys.stdout` a buffer, which retries a short write. Under `python -u` it would drop the rest unseen."""
    if sys.stdout is None:
        raise OSError("standard output is closed.")
    sys.stdout.flush()
    with _Counted(sys.stdout.fileno(), "w", closefd=False) as raw:  # closing it discards what is still buffered
        before = os.fstat(raw.fileno())
        text = io.TextIOWrapper(io.BufferedWriter(raw), sys.stdout.encoding, "backslashreplace")
        try:
            with redirect_stdout(text):
                yield
            text.flush()
        except BaseException:
            _take_back(raw, before)
            raise


def _take_back(raw: _Counted, before: os.stat_result) -> None:
    """Cut a file back to its old length, unless someone else has written to it meanwhile."""
    with suppress(OSError):
        if stat.S_ISREG(before.st_mode) and os.fstat(raw.fileno()).st_size == before.st_size + raw.written:
            raw.truncate(before.st_size)
            raw.seek(before.st_size)
