"""Keeps fits working in a forked child, and after the main thread has ended.

A fork waits until no other thread is halfway through something that the child could never finish.
"""

import _imp
import os
import sys
import threading
import time
from contextlib import ExitStack, suppress
from functools import cached_property
from traceback import walk_stack
from types import FrameType
from typing import Any

# pandas and joblib import these on a first fit, which Python forbids once the main thread has ended.
with suppress(RuntimeError):
    import concurrent.futures.process
    import concurrent.futures.thread  # noqa: F401

_PATIENCE = 0.02  # seconds
_locks: list[Any] = []
_held: list[ExitStack] = []


def hold_across_fork(lock: Any) -> None:
    """From now on, a fork waits for this reentrant lock, so the child finds it free and its state whole."""
    _locks.append(lock)


def _is_ours(module_name: str) -> bool:
    return module_name.partition(".")[0] == "logreg"


def _imports_for_us(frame: FrameType) -> bool:
    """Libraries load on first use, and Python leaves a module locked in the child if it was still loading."""
    importing = False
    for caller, _ in walk_stack(frame):
        if importing and _is_ours(caller.f_globals.get("__name__", "")):
            return True
        importing |= caller.f_code.co_filename.startswith("<frozen importlib")
    return False


def _try_to_hold_all() -> bool:
    # Threads take these locks in any order, so all are given back whenever one is not to be had.
    with ExitStack() as stack:
        for lock in _locks:
            if not lock.acquire(timeout=_PATIENCE):
                return False
            stack.callback(lock.release)
        _imp.acquire_lock()  # no import can begin from here on
        stack.callback(_imp.release_lock)
        frames = sys._current_frames()
        del frames[threading.get_ident()]
        if any(map(_imports_for_us, frames.values())):
            return False
        _held.append(stack.pop_all())
        return True


def _before() -> None:
    while not _try_to_hold_all():
        time.sleep(_PATIENCE)


def _after() -> None:
    _held.pop().close()


def _renew_property_locks() -> None:
    """Before Python 3.12, a cached property holds one lock for all instances while it computes."""
    modules = [module for name, module in list(sys.modules.items()) if module and _is_ours(name)]
    for kind in {value for module in modules for value in vars(module).values() if isinstance(value, type)}:
        for member in vars(kind).values():
            if isinstance(member, cached_property):
                vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_after)
    if sys.version_info < (3, 12):
        os.register_at_fork(after_in_child=_renew_property_locks)
