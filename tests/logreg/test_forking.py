"""A child works whatever another thread of its parent was doing, and a fit needs no main thread."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock
from threadpoolctl import threadpool_info, threadpool_limits

import logreg
from logreg.compile.jit import compile_kernel
from logreg.rows.threads import in_order, one_blas_thread, over_chunks

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def holds_in_a_child(check):
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


@contextmanager
def meanwhile(work):
    """Another thread runs work(pause), and is inside pause() when the block starts."""
    inside = threading.Event()
    thread = threading.Thread(target=work, args=[lambda: (inside.set(), time.sleep(0.3))])
    thread.start()
    assert inside.wait(60)
    yield
    thread.join()


def holding(lock):
    def work(pause):
        with lock:
            pause()

    return meanwhile(work)


@forks
def test_a_child_has_the_users_blas_limit_and_can_set_its_own():
    def check():
        with one_blas_thread():
            pass
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {2}

    check()  # loads SciPy's BLAS
    with threadpool_limits(2, "blas"), holding(one_blas_thread()):
        assert holds_in_a_child(check)


@forks
def test_a_child_can_compile():
    from logreg.generated import logit

    with holding(global_compiler_lock):
        assert holds_in_a_child(lambda: compile_kernel(logit.loss).address)


@forks
def test_a_child_can_use_a_library_that_was_loading(tmp_path, monkeypatch):
    (tmp_path / "slow_library.py").write_text("import sys\nsys.pause()\nready = True\n")
    monkeypatch.syspath_prepend(tmp_path)

    def work(pause):
        monkeypatch.setattr(sys, "pause", pause, raising=False)
        exec("import slow_library", {"__name__": "logreg.somewhere"})

    with meanwhile(work):
        assert holds_in_a_child(lambda: __import__("slow_library").ready)


@forks
def test_a_child_can_read_a_property_that_was_being_computed(monkeypatch):
    class Lazy:
        def __init__(self, work):
            self.work = work

        @cached_property
        def value(self):
            return self.work()

    monkeypatch.setattr(logreg, "Lazy", Lazy, raising=False)
    with meanwhile(lambda pause: Lazy(pause).value):
        assert holds_in_a_child(lambda: Lazy(lambda: True).value)


@forks
def test_a_child_fits_while_its_parent_does():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 200)), rng.random(3000) < 0.5
    expected, done = logreg.fit(X, y).coef, threading.Event()

    def work(pause):
        pause()
        while not done.is_set():
            logreg.fit(X, y)

    with meanwhile(work):
        time.sleep(0.3)
        agree = [holds_in_a_child(lambda: np.allclose(logreg.fit(X, y).coef, expected)) for _ in range(4)]
        done.set()
    assert all(agree)


def test_work_is_done_where_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("logreg.rows.threads._pool", logreg.rows.threads._Pool)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert over_chunks(lambda start, stop: stop - start, 1000, 8, cost=1e9) == 1000
    assert list(in_order([lambda k=k: k for k in range(20)], 4)) == list(range(20))


@pytest.mark.parametrize("later", ["threading.Thread(target=after_main).start()", "atexit.register(work)"])
def test_a_first_fit_works_after_the_main_thread_has_ended(tmp_path, later):
    script = f"""
import atexit, threading, numpy as np, logreg
rng = np.random.default_rng(0)
table = np.column_stack([rng.normal(size=(100_000, 20)), rng.random(100_000) < 0.5])
np.savetxt("d.csv", table[:200, -3:], delimiter=",")
def work():
    print(logreg.fit(table[:, :-1].copy(), table[:, -1]).n_obs, logreg.fit(None, "d.csv").n_obs)
    print(logreg.LogisticRegression().fit(table[:, :-1].copy(), table[:, -1]).coef_.size)
def after_main():
    threading.main_thread().join()
    work()
{later}
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.split() == ["100000", "200", "20"], result.stderr
