"""The `logreg` command. Nothing heavy is imported until the arguments have been read."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from logreg.cli.arguments import parse
from logreg.cli.messages import describe, tell
from logreg.errors import ConvergenceError

FAILED, INTERRUPTED, PIPE_CLOSED, TERMINATED = 1, 130, 141, 143


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    if argv is None:
        _own_the_process()
    arguments = parse(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
            import_module(f"logreg.cli.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more at exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        tell("interrupted")
        return INTERRUPTED
    except (ValueError, OSError, ImportError, MemoryError, ConvergenceError) as error:
        tell(f"error: {describe(error)}")
        return FAILED
    return 0


def _own_the_process() -> None:
    # An exit unwinds the stack, which removes temporary files; the default action would not.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    # The engine gives BLAS one thread, so the pools that NumPy and SciPy start on import would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The libraries make some 300,000 objects that live to the end. Searching them for garbage, on import
    # and again at exit, would take a fifth of a typical run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
