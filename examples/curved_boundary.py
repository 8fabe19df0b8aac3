"""A curved boundary from all polynomial terms up to degree 6, at three ridge penalties."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_circles
from sklearn.preprocessing import PolynomialFeatures

from logreg import plots
from logreg.solvers import newton

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "files",
    nargs="*",
    type=Path,
    help="the course's ex5Logx.dat and ex5Logy.dat, or its ex2data2.txt; two noisy rings if left out",
)
files = parser.parse_args().files
if files:
    table = np.column_stack([np.loadtxt(file, delimiter=",") for file in files])
    X, y = table[:, :2], table[:, 2]
else:
    X, y = make_circles(300, noise=0.25, factor=0.4, random_state=0)

expand = PolynomialFeatures(6, include_bias=False).fit_transform
figure, axes = plt.subplots(1, 3, figsize=(14, 4.6), layout="constrained")
for ridge, ax in zip([0, 1, 10], axes, strict=True):
    run = newton(expand(X), y, ridge=ridge)
    accuracy = (run.predict(expand(X)) == y).mean()
    print(f"ridge {ridge:2}: |theta| = {np.linalg.norm(run.theta):.6g}, accuracy {accuracy:.2%}")
    plots.boundary(run, X, y, features=expand, ax=ax).set_title(f"ridge = {ridge}")

output = Path("output")
output.mkdir(exist_ok=True)
figure.savefig(output / "curved_boundary.png")
print(f"Saved {output / 'curved_boundary.png'}")
