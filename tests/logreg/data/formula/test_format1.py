"""A coding saved in format 1 keeps its values, though its formula would now be read differently."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from logreg.data.formula import migrate_coding, read_coding, write_coding

FOLDER = Path(__file__).parent / "format1"
CASES = json.loads((FOLDER / "codings.json").read_text())
new_rows = runpy.run_path(str(FOLDER / "make.py"))["new_rows"]


@pytest.mark.parametrize("terms", CASES)
def test_the_migrated_coding_gives_the_old_values_also_when_saved_again(terms):
    case = CASES[terms]
    migrated = read_coding(migrate_coding(case["state"]))
    for coding in (migrated, read_coding(json.loads(json.dumps(write_coding(migrated))))):
        design = coding.encode(new_rows(terms))
        assert (coding.names, design.rows.tolist()) == (case["names"], case["rows"])
        sums = design.matrix.toarray() @ np.cos(np.arange(len(coding.names)))
        assert_allclose(sums + (0 if design.offset is None else design.offset), case["sums"], rtol=1e-13, atol=1e-13)


def test_a_damaged_state_is_refused():
    state = next(iter(CASES.values()))["state"]
    for key in state:
        with pytest.raises(ValueError):
            read_coding(migrate_coding(state | {key: None}))
