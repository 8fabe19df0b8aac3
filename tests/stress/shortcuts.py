"""Which of the engine's shortcuts a fit takes. Only this file knows the engine's own names."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from logreg.engine.correlation import Correlation
from logreg.engine.newton import compiled_loop, descent
from logreg.engine.penalties import path_loop
from logreg.rows import storage
from logreg.rows.block import Block

SHORTCUTS = ("sampled start", "sampled Hessian", "diagonal", "working set", "float32 screen", "float32 products")
SHORTCUTS += ("compiled loop", "compiled path", "correlation")
ENTRY = "_newton"


@contextmanager
def watch(case):
    """A set that gains the name of each shortcut as it is taken."""
    taken, sums = set(), Block.sums
    # The columns without a penalty are also fitted alone, and that is no working set.
    exempt = 0 if case.factor is None else (case.factor == 0).sum()

    def watched_sums(block, request):
        is_single = getattr(block.matrix.dense, "dtype", None) == np.float32
        signs = (
            request.step > 1 and request.rate < np.inf,
            0 < request.rate < np.inf,
            request.diagonal,
            case.alpha * case.l1_ratio > 0 and exempt < block.n_columns < case.width,
            is_single and case.alphas is not None and case.layout in ("C", "F"),
            request.single,
        )
        taken.update(name for name, sign in zip(SHORTCUTS, signs, strict=False) if sign)
        return sums(block, request)

    def watched(name, owner, attribute):
        function = getattr(owner, attribute)
        return patch.object(owner, attribute, lambda *arguments: taken.add(name) or function(*arguments))

    with (
        patch.object(Block, "sums", watched_sums),
        patch.object(descent, "_WORTH_SINGLE", 0),  # the oracle could not judge a problem that is large enough
        patch.object(storage, "_LARGE", 0),
        watched("compiled loop", compiled_loop, ENTRY),
        watched("compiled path", path_loop, "follow"),
        watched("correlation", Correlation, "solve"),
    ):
        yield taken
