"""The textbook's solvers for two classes. They run their steps and say whether they converged."""

from logreg.solvers.descent import gradient_descent
from logreg.solvers.newtons_method import newton
from logreg.solvers.perceptron_rule import perceptron
from logreg.solvers.run import LogisticRun, Run

__all__ = ["LogisticRun", "Run", "gradient_descent", "newton", "perceptron"]
