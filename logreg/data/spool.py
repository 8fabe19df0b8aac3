"""Objects in a temporary file. The file has no name, so not even a killed process leaves it behind."""

import mmap
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

_ALIGNMENT = 64
Place = tuple[int, int]  # where some bytes start, and how many they are


def dismantle(value: Any) -> tuple[dict[Place, memoryview], list[Place]]:
    """The distinct stretches of memory that make up a value, and their order: its pickle, then its arrays."""
    buffers: list[pickle.PickleBuffer] = []
    head = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    views = [memoryview(head), *(buffer.raw() for buffer in buffers)]
    order = [(np.frombuffer(view, np.uint8).ctypes.data, view.nbytes) for view in views]
    return dict(zip(order, views, strict=True)), order


class Spool:
    """An object is read back as a view of the file, not to be written to. Its pages leave the process with it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        self._map: mmap.mmap | None = None  # one for all objects, since each map holds a file descriptor
        self._close_file = weakref.finalize(self, self._file.close)

    def put(self, value: Any) -> Callable[[], Any]:
        """Write the value, and return the function that reads it. Its views of the file are not written again."""
        views, order = dismantle(value)
        with self._lock:
            offsets = self._within(views)
            ends = [offset + size for (_, size), offset in offsets.items()]
            first = min(offsets.values(), default=0) // mmap.PAGESIZE * mmap.PAGESIZE
            spans, start = [(first, max(ends) - first)] if ends else [], self._pad(mmap.PAGESIZE)
            for place, view in views.items():
                if place not in offsets:
                    offsets[place] = self._pad(_ALIGNMENT)
                    self._file.write(view)
            self._file.flush()
            spans.append((start, self._file.tell() - start))
        return partial(self._get, spans, np.array([(offsets[place], place[1]) for place in order]))

    def close(self) -> None:
        self._map = None
        self._close_file()

    def _pad(self, unit: int) -> int:
        self._file.write(bytes(-self._file.seek(0, os.SEEK_END) % unit))
        return self._file.tell()

    def _within(self, places: Iterable[Place]) -> dict[Place, int]:
        """Where in the file those stretches of memory start that are views of it."""
        if self._map is None:
            return {}
        base, length = np.frombuffer(self._map, np.uint8).ctypes.data, len(self._map)
        return {(at, size): at - base for at, size in places if base <= at < at + size <= base + length}

    def _get(self, spans: list[Place], places: np.ndarray) -> Any:
        with self._lock:
            if self._map is None or len(self._map) < sum(spans[-1]):
                self._map = mmap.mmap(self._file.fileno(), 0)
            stretch = np.frombuffer(self._map, np.uint8)
            for span in spans:
                weakref.finalize(stretch, release_pages, self._map, *span)
        head, *buffers = (stretch.data[offset : offset + length] for offset, length in places.tolist())
        return pickle.loads(head, buffers=buffers)


def release_pages(mapping: mmap.mmap, *span: int) -> None:
    """Take a shared map's pages out of this process's memory. The file still has them."""
    if hasattr(mmap, "MADV_DONTNEED"):  # not on Windows
        mapping.madvise(mmap.MADV_DONTNEED, *span)
