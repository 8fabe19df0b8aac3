"""Runs in adelie's environment: answers each line of input ("load", a tolerance or "save") with one line."""

import sys
import warnings
from typing import Any

import adelie
import numpy as np


def fit(problem: dict[str, Any], tol: float) -> Any:
    threads = int(problem["threads"])
    X = adelie.matrix.dense(np.asfortranarray(problem["X"], np.float64), n_threads=threads)
    return adelie.grpnet(
        X,
        adelie.glm.binomial(problem["y"].astype(np.float64)),
        alpha=float(problem["l1_ratio"]),
        lmda_path=problem["alphas"],
        tol=tol,
        irls_tol=tol,
        early_exit=False,
        progress_bar=False,
        n_threads=threads,
    )


def serve(file: str) -> None:
    state: Any = None
    for request in map(str.strip, sys.stdin):
        if request == "load":
            problem = dict(np.load(file))
        elif request == "save":
            np.savez(file, intercepts=state.intercepts, coefs=state.betas.toarray())
        else:
            state = fit(problem, float(request))
        print(flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    serve(sys.argv[1])
