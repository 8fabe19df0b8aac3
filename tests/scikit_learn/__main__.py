"""Run scikit-learn's own tests of logistic regression on logreg's estimators, and account for each failure.

Arguments go to pytest. The run fails if a test fails in a way that `failures.py` does not explain.
"""

import os
import sys
from collections import Counter

import pytest
import sklearn
from sklearn import linear_model

import logreg
from tests.scikit_learn.failures import explain

ESTIMATORS = ("LogisticRegression", "LogisticRegressionCV")


class Ledger:
    """A pytest plugin that turns each explained failure into an expected one."""

    def __init__(self):
        self.explained = Counter()

    def pytest_collection_modifyitems(self, items):
        for module in {item.module for item in items}:
            assert all(getattr(module, name) is getattr(logreg, name) for name in ESTIMATORS)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        error = call.excinfo if report.failed and call.when == "call" else None
        if error and (reason := explain(item.name, f"{error.typename}: {error.value}")):
            report.outcome, report.wasxfail = "skipped", reason
            self.explained[reason] += 1
        return report

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.section(f"explained failures with scikit-learn {sklearn.__version__}")
        for reason, count in sorted(self.explained.items()):
            terminalreporter.line(f"{count:4}  {reason}")


def main():
    for name in ESTIMATORS:
        setattr(linear_model, name, getattr(logreg, name))
    options = ["-q", "--tb=short", "--disable-warnings", "-c", os.devnull, "-p", "no:cacheprovider"]
    return pytest.main([*options, "--pyargs", "sklearn.linear_model.tests.test_logistic", *sys.argv[1:]], [Ledger()])


if __name__ == "__main__":
    sys.exit(main())
