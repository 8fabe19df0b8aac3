import os
import subprocess
import sys
from types import ModuleType

import numba
import pytest
from numba import types

from logreg.compile import cache
from logreg.compile.fingerprint import fingerprint
from logreg.compile.jit import compile_kernel

HELPER = """
from typing import NamedTuple
import numpy as np
from numba.extending import register_jitable
SHIFT = 1
TABLE = np.arange(2000.0)
class Pair(NamedTuple):
    a: float
    b: float
@register_jitable
def scaled(x, by=2):
    return by * x + TABLE[1000] - 1000
"""
CALLER = """
import cached_helper
from cached_helper import scaled
from logreg.compile.jit import jit
@jit()
def f(x):
    return scaled(x) + cached_helper.SHIFT
@jit()
def first(pair):
    return pair.a
def kernel(x):
    return x * x
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path / "likelihoods"


@pytest.fixture
def load(folder, monkeypatch):
    """The modules as a new process would have them. Like a derived likelihood, they have no file."""

    def load(helper=HELPER, caller=CALLER):
        for name, source in (("cached_helper", helper), ("cached_caller", caller)):
            monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
            exec(compile(source, f"<{name}>", "exec"), vars(module))
        return module

    return load


def outcome(module):
    return module.f(3.0), len(module.f.stats.cache_hits)


def test_code_is_compiled_once_whatever_happens_to_its_comments(load):
    assert outcome(load()) == (7, 0)
    assert outcome(load("# a remark\n" + HELPER, "\n\n" + CALLER)) == (7, 1)


@pytest.mark.parametrize(
    ("old", "new", "value"),
    [
        ("SHIFT = 1", "SHIFT = 2", 8),
        ("by * x", "by + x", 6),
        ("by=2", "by=3", 10),
        ("class", "TABLE[1000] = 0\nclass", -993),
    ],
)
def test_a_change_in_another_module_is_compiled(load, old, new, value):
    assert outcome(load()) == (7, 0)
    assert outcome(load(HELPER.replace(old, new))) == (value, 0)


def test_the_order_of_an_arguments_fields_is_part_of_the_key(load):
    for helper in (HELPER, HELPER.replace("a: float\n    b:", "b: float\n    a:")):
        module = load(helper)
        assert module.first(module.cached_helper.Pair(a=1.0, b=2.0)) == 1


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:100], lambda b: b[:-1], lambda b: b[:900] + bytes(50) + b[950:]]
)
def test_a_damaged_entry_is_replaced(load, folder, damage):
    outcome(load())
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [outcome(load()), outcome(load())] == [(7, 0), (7, 1)]


def test_one_kernels_code_is_never_taken_for_anothers(load, folder):
    def squares():
        kernel = load().kernel
        return [compile_kernel(kernel, kind(kind)).ctypes(3) for kind in (types.float32, types.float64)]

    assert squares() == [9, 9]
    one, other = folder.iterdir()
    one.write_bytes(other.read_bytes())
    assert squares() == [9, 9]


def test_a_full_disk_costs_only_the_cache(load, folder):
    resource = pytest.importorskip("resource")
    module, limits = load(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        result = outcome(module)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result == (7, 0)
    assert not list(folder.iterdir())


def test_the_entries_used_longest_ago_make_room(load, folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 3)
    outcome(load())
    os.utime(next(folder.iterdir()), (0, 0))
    for age in (1, 2, 3):
        (old := folder / f"{age}{cache.SUFFIX}").touch()
        os.utime(old, (age, age))
    (folder / "someone else's").touch()
    assert outcome(load()) == (7, 1)
    outcome(load(HELPER.replace("by=2", "by=5")))
    assert {path.name[:2] for path in folder.iterdir()} == {"f-", "3.", "so"}
    assert outcome(load()) == (7, 1)


def test_keys_are_the_same_in_every_process():
    script = """
import sys, logreg
from logreg.compile.fingerprint import fingerprint
logreg.fit
functions = [v for n, m in sorted(sys.modules.items()) if n.startswith("logreg.") for v in vars(m).values()]
functions = [f for f in functions if hasattr(f, "py_func")]
print(len(functions) > 10, fingerprint(functions))
"""
    runs = [
        subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed}, text=True)
        for seed in "12"
    ]
    assert runs[0] == runs[1]
    assert runs[0].startswith("True")


def test_bounds_checks_get_their_own_code(monkeypatch):
    before = fingerprint(outcome)
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert fingerprint(outcome) != before
