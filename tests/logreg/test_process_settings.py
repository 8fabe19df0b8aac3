"""Importing and using logreg leaves the settings of the process as its program made them."""

import subprocess
import sys

# The libraries load first: what SciPy, SymPy and scikit-learn set on import is theirs, and they rely on it.
PRELUDE = """
import csv, decimal, gc, locale, logging, os, random, signal, sys, warnings
import clevercsv, matplotlib.pyplot, mpmath, numba, numpy as np, pandas as pd, pyarrow as pa, pyreadstat
import scipy.optimize, scipy.sparse, scipy.stats, sklearn.linear_model, sympy, threadpoolctl

table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["x", "z"])
table["y"], table["g"] = (table.x + table.z > 0).astype(int), ["a", "b"] * 100
table[["y", "x", "g"]].to_csv("data.csv", index=False)
pyreadstat.write_sav(table, "data.sav")

gc.set_threshold(900, 11, 12), csv.field_size_limit(5000), np.seterr(over="ignore", under="warn")
threadpoolctl.threadpool_limits(2, "blas"), warnings.simplefilter("once"), signal.signal(signal.SIGTERM, print)
matplotlib.rcParams["font.size"], mpmath.mp.dps = 13, 17

# A pause of the collector would be over by the time that the settings are compared.
calls = []
def watch(name, real):
    def watched(*arguments):
        if sys._getframe(1).f_globals["__name__"].startswith("logreg"):
            calls.append(name)
        return real(*arguments)
    setattr(gc, name, watched)
for name in ("disable", "enable", "freeze", "unfreeze", "set_threshold"):
    watch(name, getattr(gc, name))

def settings():
    return {
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count(), [*calls]),
        "csv": (csv.field_size_limit(), clevercsv.field_size_limit(), csv.list_dialects()),
        "warnings": ([*warnings.filters], warnings.showwarning),
        "threads": ({i["filepath"]: i["num_threads"] for i in threadpoolctl.threadpool_info()}, pa.cpu_count()),
        "environment": dict(os.environ),
        "numpy": (np.geterr(), np.get_printoptions(), np.random.get_state()[1].tolist(), np.random.get_state()[2]),
        "numba": {name: value for name, value in vars(numba.config).items() if name.isupper()},
        "matplotlib": (dict(matplotlib.rcParams), matplotlib.pyplot.get_fignums()),
        "signals": {number: signal.getsignal(number) for number in signal.Signals},
        "precision": (mpmath.mp.prec, decimal.getcontext().prec),
        "options": (pd.describe_option("", _print_desc=False), sklearn.get_config(), locale.setlocale(locale.LC_ALL)),
        "interpreter": (sys.getrecursionlimit(), sys.getswitchinterval(), sys.getprofile(), [*sys.path], os.getcwd()),
        "streams": (sys.stdout, sys.stderr, sys.excepthook, [*logging.root.handlers], logging.root.level),
        "random": random.getstate(),
    }

before = settings()
for step in sys.argv[1:]:
    exec(step)
    after = settings()
    print(*(f"{name} after {step}" for name in before if before[name] != after[name]), sep="\\n", file=sys.stderr)
    before = after
"""
STEPS = [
    "import logreg",
    "model = logreg.fit('y ~ x + g', 'data.csv')",
    "model.summary(method='profile'), model.predict_proba('data.sav'), model.marginal_effects()",
    "model.save('model.json'); logreg.load('model.json')",
    "logreg.LogisticRegression().fit(table[['x']], table.y)",
    "logreg.plots.roc(model, ax=matplotlib.figure.Figure().subplots())",
    "logreg.table(model).save('table.docx')",
    "logreg.derive.builtin('binomial').gradient",
    "import logreg.cli; assert logreg.cli.main(['fit', 'data.csv', '--report', 'report.html']) == 0",
    "assert logreg.cli.main(['predict', 'model.json', 'data.csv']) == 0",
]


def test_no_setting_changes(tmp_path):
    control = "gc.freeze(); os.environ['A'] = ''"
    command = [sys.executable, "-c", PRELUDE, *STEPS, control]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    changes = [line for line in result.stderr.splitlines() if any(f" after {s}" in line for s in [*STEPS, control])]
    assert changes == [f"gc after {control}", f"environment after {control}"]
