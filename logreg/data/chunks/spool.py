"""Objects in a temporary file. The file has no name, so not even a killed process leaves it behind."""

import mmap
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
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
    """An object is read back as a view of the file, and its pages leave the process when it is dropped."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, self._file.close)

    def put(self, value: Any) -> Callable[[], Any]:
        """Write the value, and return the function that reads it."""
        views, order = dismantle(value)
        with self._lock:
            start, offsets = self._pad(mmap.ALLOCATIONGRANULARITY), {}
            for place, view in views.items():
                offsets[place] = self._pad(_ALIGNMENT) - start
                self._file.write(view)
            self._file.flush()
            size = self._file.tell() - start
        return partial(self._get, start, size, np.array([(offsets[place], place[1]) for place in order]))

    def _pad(self, unit: int) -> int:
        self._file.write(bytes(-self._file.seek(0, os.SEEK_END) % unit))
        return self._file.tell()

    def _get(self, start: int, size: int, places: np.ndarray) -> Any:
        view = memoryview(mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_COPY, offset=start))
        head, *buffers = (view[offset : offset + length] for offset, length in places.tolist())
        return pickle.loads(head, buffers=buffers)
