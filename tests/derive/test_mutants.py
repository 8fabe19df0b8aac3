"""A seeded share of `make mutants`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each mutant runs in a fork")
def test_no_mutant_of_a_sample_escapes():
    files = ["models/multinomial.py", "models/ordinal.py"]
    command = [sys.executable, "-m", "tests.derive.mutants", "--sample=6", *files]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert len(re.findall("^(measured|unproved)", run.stdout, re.M)) >= 4, run.stdout
