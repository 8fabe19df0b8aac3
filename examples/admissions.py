"""The admissions example: seven Newton steps on two exam scores."""

import argparse
from pathlib import Path

import numpy as np

from logreg import plots
from logreg.solvers import newton

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scores", type=Path, help="the course's ex4x.dat: two scores to a line")
parser.add_argument("admitted", type=Path, help="the course's ex4y.dat: 1 or 0 to a line")
files = parser.parse_args()
X, y = np.loadtxt(files.scores), np.loadtxt(files.admitted)

run = newton(X, y, max_iter=7)
print("theta = ({:.4f}, {:.4f}, {:.4f})".format(*run.theta))
print(f"J falls from {run.history[0]:.6f} to {run.history[-1]:.6f}")
refused = run.predict_proba([[20, 80]])[0, 0]
print(f"A student who scored 20 and 80 is refused with probability {refused:.3f}")

output = Path("output")
output.mkdir(exist_ok=True)
ax = plots.boundary(run, X, y)
ax.set(xlabel="Exam 1", ylabel="Exam 2", title="Admitted (1) and refused (0)")
ax.figure.savefig(output / "admissions_boundary.png")
plots.convergence(run).figure.savefig(output / "admissions_cost.png")
print(f"Saved two plots in {output}/")
