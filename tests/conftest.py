import gc
import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
os.environ["MPLBACKEND"] = "Agg"
gc.set_threshold(50_000)  # SymPy and Numba make millions of small objects, which makes frequent collections slow


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("LOGREG_REFERENCE_DATA", default))
    if not folder.is_dir():
        pytest.skip("set LOGREG_REFERENCE_DATA to the folder of reference data")
    return folder


@pytest.fixture(scope="session")
def expected(data):
    """R's values for those data sets."""
    return json.loads((data / "expected.json").read_text())
