"""Compiled code on the disk: one file for each key, which checks itself, so there is no index and no lock."""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from numba import config
from numba.core import caching, sigutils
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from logreg.compile.fingerprint import fingerprint

MOST_ENTRIES = 400  # in a folder; those that were used longest ago make room
SUFFIX = ".logreg"
_CHECK_BYTES = hashlib.sha256().digest_size


def _likelihoods() -> Path:
    return Path(config.CACHE_DIR or user_cache_dir("logreg", False), "likelihoods")


def recall(name: str) -> bytes | None:
    """What `keep` was given under this name, if it is still there and whole."""
    return _read(_likelihoods() / f"{name}{SUFFIX}")


def keep(name: str, payload: bytes) -> None:
    """Store something beside the derived likelihoods' code, if there is room."""
    _write(_likelihoods() / f"{name}{SUFFIX}", payload)


class _WithoutFile(caching.InTreeCacheLocator):
    """The place for code that has no source file, such as a derived likelihood."""

    def get_cache_path(self) -> str:
        return str(_likelihoods())

    @classmethod
    def from_function(cls, py_func: Callable, py_file: str) -> Any:
        with suppress(OSError):
            locator = cls(py_func, py_file)
            locator.ensure_cache_path()
            return locator
        return None


class _Format(caching.CompileResultCacheImpl):
    _locator_classes = (
        caching.UserProvidedCacheLocator,
        caching.InTreeCacheLocator,
        caching.UserWideCacheLocator,
        _WithoutFile,
    )


class Cache(caching.NullCache):
    """Stands in for Numba's cache of one function. An entry that is missing or unusable is compiled again."""

    def __init__(self, function: Callable, options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    @cached_property
    def _format(self) -> Any:
        with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
            return _Format(self._function)
        return None

    @property
    def cache_path(self) -> str | None:
        return self._format and self._format.locator.get_cache_path()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if not self._format or (payload := _read(self._entry(sig, target_context.codegen()))) is None:
            return None
        # Numba refreshes the whole context here, which imports its compiler. Compiled code needs only this.
        rtsys.initialize(target_context)
        return self._format.rebuild(target_context, pickle.loads(payload))

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._format and self._format.check_cachable(data):
            _write(self._entry(sig, data.codegen), dumps(self._format.reduce(data)))

    def _entry(self, sig: Any, codegen: Any) -> Path:
        key = fingerprint(self._function, self._options, sigutils.normalize_signature(sig), codegen.magic_tuple())
        return Path(self.cache_path or "", f"{self._function.__name__.strip('<>')}-{key}{SUFFIX}")


def _check(entry: Path, payload: bytes) -> bytes:
    """The name is covered too, so one entry's content under another's name is refused."""
    return hashlib.sha256(entry.name.encode() + payload).digest()


def _read(entry: Path) -> bytes | None:
    try:
        content = entry.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(entry)
    payload = content[_CHECK_BYTES:]
    return payload if content[:_CHECK_BYTES] == _check(entry, payload) else None


def _write(entry: Path, payload: bytes) -> None:
    draft = entry.with_name(os.urandom(8).hex() + SUFFIX)  # if a crash leaves it, it ages out like an entry
    with suppress(OSError):
        _make_room(entry.parent)
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(_check(entry, payload) + payload)
            draft.replace(entry)
        finally:
            draft.unlink(missing_ok=True)


def _make_room(folder: Path) -> None:
    entries = sorted(folder.glob(f"*{SUFFIX}"), key=os.path.getmtime, reverse=True)
    for entry in entries[MOST_ENTRIES - 1 :]:
        entry.unlink(missing_ok=True)
