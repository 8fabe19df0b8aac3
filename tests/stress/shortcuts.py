"""Which of the engine's shortcuts a fit takes. Only this file knows the engine's own names."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from logreg.engine.newton import compiled_loop
from logreg.rows.block import Block

SHORTCUTS = ("sampled start", "sampled Hessian", "diagonal", "working set", "float32 screen", "compiled loop")
ENTRY = "_newton"


@contextmanager
def watch(case):
    """A set that gains the name of each shortcut as it is taken."""
    taken, sums, loop = set(), Block.sums, getattr(compiled_loop, ENTRY)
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
        )
        taken.update(name for name, sign in zip(SHORTCUTS, signs, strict=False) if sign)
        return sums(block, request)

    def watched_loop(*arguments):
        taken.add("compiled loop")
        return loop(*arguments)

    with patch.object(Block, "sums", watched_sums), patch.object(compiled_loop, ENTRY, watched_loop):
        yield taken
