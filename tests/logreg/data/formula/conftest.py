import numpy as np
import pandas as pd
import pytest

from logreg.data.formula import Formula, column_names
from tests.logreg.data.formula.building import build


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    n = 120
    return pd.DataFrame(
        {
            "y": rng.integers(0, 2, n),
            "x": rng.normal(size=n),
            "z": rng.uniform(1, 9, n),
            "k": rng.integers(1, 4, n),
            "a": rng.choice(["p", "q", "r"], n),
            "b": rng.choice(["u", "v"], n),
            "flag": rng.random(n) < 0.4,
        }
    )


@pytest.fixture(scope="session")
def encode():
    """The coding, the design and the dense matrix of a formula."""

    def run(text, table, **options):
        options.setdefault("scope", {})
        coding, design = build(Formula.parse(text, column_names(table), **options), table)
        return coding, design, design.matrix.toarray()

    return run
