"""The `logreg` command. Nothing heavy is imported until the arguments have been read."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from importlib import import_module

from logreg.cli.arguments import parse
from logreg.cli.messages import describe, tell
from logreg.cli.output import checked_output
from logreg.errors import ConvergenceError

FAILED, INTERRUPTED, PIPE_CLOSED, TERMINATED = 1, 130, 141, 143


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    if argv is None:
        _own_the_process()
    try:
        with checked_output() if argv is None else nullcontext():
            _run(sys.argv[1:] if argv is None else argv)
    except BrokenPipeError:
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return _last_words("interrupted", INTERRUPTED)
    except (ValueError, OSError, ImportError, MemoryError, ConvergenceError) as error:
        return _last_words(f"error: {describe(error)}", FAILED)
    return 0


def _run(argv: Sequence[str]) -> None:
    try:
        arguments = parse(argv)
    except SystemExit as stop:
        if stop.code:
            raise
        return  # the help or the version is the result, and may yet fail to be written
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
        import_module(f"logreg.cli.{arguments.command}").run(arguments)


def _last_words(message: str, status: int) -> int:
    try:
        tell(message)
    except OSError:
        with suppress(OSError):
            sys.stderr.close()  # or Python would try again at exit, and change the status
    return status


def _own_the_process() -> None:
    # An exit unwinds the stack, which removes temporary files; the default action would not.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    # The engine gives BLAS one thread, so the pools that NumPy and SciPy start on import would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The libraries make some 300,000 objects that live to the end. Searching them for garbage, on import
    # and again at exit, would take a fifth of a typical run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
