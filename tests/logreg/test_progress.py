import io
import sys

import pytest

from logreg import progress


@pytest.fixture
def watch(monkeypatch):
    """Standard error as a terminal or a pipe, and a clock that moves on by `tick` at each reading."""

    def start(terminal, tick):
        stream, times = io.StringIO(), (tick * i for i in range(1000))
        monkeypatch.setattr(stream, "isatty", lambda: terminal, raising=False)
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setattr(progress, "monotonic", lambda: next(times))
        monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
        return stream

    return start


@pytest.mark.parametrize(("terminal", "tick"), [(True, 0.01), (False, 0.4)])
def test_short_or_unwatched_work_is_silent(watch, terminal, tick):
    stream = watch(terminal, tick)
    assert list(progress.track(range(9), "Work", 9)) == list(range(9))
    assert not stream.getvalue()


@pytest.mark.parametrize("notebook", [False, True])
def test_long_work_shows_the_steps_done_so_far(watch, monkeypatch, notebook):
    stream = watch(not notebook, 0.4)
    if notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    list(progress.track(range(9), "Work", 9))
    assert "Work" in stream.getvalue()
    assert "3/9" in stream.getvalue()


def test_an_interrupt_erases_the_bar(watch):
    stream = watch(True, 2.0)
    with pytest.raises(KeyboardInterrupt), progress.Progress("Work") as bar:
        bar.advance()
        raise KeyboardInterrupt
    assert "Work" in stream.getvalue()
    assert stream.getvalue().endswith(" \r")
