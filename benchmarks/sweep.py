"""Time every feature and interface on shapes that the benchmark lacks, and rank them, the worst first."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import (
    checks,
    comparisons,
    designs,
    export,
    files,
    fitting,
    formulas,
    grouped,
    growth,
    inference,
    likelihoods,
    raw_tables,
    report,
    runner,
    storage,
    tables,
    tuning,
)
from benchmarks.contest import Budget, Contest
from benchmarks.problems import Problem
from benchmarks.runner import Setting, Workload

# A peer twelve times as slow is beaten, and by how much does not help to find the worst case.
BUDGET = Budget(repeat=0.1, patience=lambda seconds: max(12 * seconds, 0.1))

Shape = tuple[int, int]
SHAPES = [(50, 1), (300, 8), (5000, 3), (10_000, 60), (100_000, 10), (5000, 400), (300_000, 100)]
EXTREME_SHAPES = [(1_000_000, 1), (5_000_000, 5)]
WIDER_THAN_TALL = [(50, 500), (500, 5000), (3000, 2000)]
FEW_SHAPES = [(300, 4), (20_000, 15), (400_000, 6)]


def _weighted(problem: Problem) -> Problem:
    return problem.but(weight=1.0 + np.arange(len(problem.y)) % 5)


VARIANTS: dict[str, Callable[[Problem], Problem]] = {
    "F": lambda problem: problem.laid_out("F"),
    "float32": lambda problem: problem.laid_out("float32"),
    "frame": lambda problem: problem.laid_out("frame"),
    "weights": _weighted,
}
PENALTIES: dict[str, Callable[[Problem], Problem]] = {
    "weak ridge": lambda problem: problem.but(alpha=0.01),
    "strong ridge": lambda problem: problem.but(alpha=1000.0),
    "weak lasso": lambda problem: problem.lasso(0.02),
    "strong lasso": lambda problem: problem.lasso(0.5),
    "elastic net": lambda problem: problem.lasso(0.1, 0.5),
}


def _dense(s: Setting, n: int, p: int, positives: float = 0.45) -> Problem:
    return s.laid_out(s.make.dense(n, p, 0.5, positives))


def _wider(s: Setting, n: int, p: int) -> Problem:
    return s.laid_out(s.make.wider_than_tall(n, p))


def _text(s: Setting, n: int, p: int, count: int = 2) -> Problem:
    return s.laid_out(s.make.text(n, p, count).but(alpha=1.0))


def _counts(s: Setting, n: int, p: int) -> Problem:
    return s.laid_out(s.make.counts(n, p))


def _classes(s: Setting, n: int, p: int, count: int) -> Problem:
    return s.laid_out(s.make.multinomial(n, p, count))


def _levels(s: Setting, n: int, p: int) -> Problem:
    return s.laid_out(s.make.ordinal(n, p, 4))


def cases(
    name: str,
    shapes: list[Shape],
    contest: Callable[..., Contest | report.Measurement],
    make: Callable[[Setting, int, int], Problem] = _dense,
    change: Callable[[Problem], Problem] = lambda problem: problem,
    folder: bool = False,
) -> Iterator[Workload]:
    def build(n: int, p: int, s: Setting) -> Contest | report.Measurement:
        keywords: dict[str, Any] = {"folder": s.folder} if folder else {}
        return contest(change(make(s, n, p)), **keywords)

    return (Workload(f"{name} {n}x{p}", 1, partial(build, n, p)) for n, p in shapes)


def _estimators() -> Iterator[Workload]:
    fit, iterative = fitting.fit, partial(fitting.fit, first="newton-cg")
    yield from cases("estimator", SHAPES + EXTREME_SHAPES, fit)
    for name, change in VARIANTS.items():
        yield from cases(f"estimator {name}", [(300, 8), (200_000, 20), (10_000, 200)], fit, change=change)
        yield from cases(f"sparse {name}", [(20_000, 5000)] * (name != "frame"), iterative, _text, change)
    yield from cases("estimator rare", [(100_000, 5), (500_000, 20)], fit, partial(_dense, positives=0.001))
    for name, change in PENALTIES.items():
        yield from cases(f"estimator {name}", [(300, 8), (50_000, 50)], iterative, change=change)
        yield from cases(f"estimator {name}", WIDER_THAN_TALL, iterative, _wider, change)
        yield from cases(f"sparse {name}", [(1000, 2000), (20_000, 5000)], iterative, _text, change)
    for alpha in (1.0, 0.1, 0.01):
        lasso, shapes = partial(Problem.but, alpha=alpha, l1_ratio=1.0), [(1500, 5000), (5000, 20_000)]
        yield from cases(f"counts lasso {alpha:g}", shapes, partial(fit, first="liblinear"), _counts, lasso)
    for count, shapes in {3: [(150, 4), (200_000, 10), (3000, 300)], 30: [(10_000, 40)]}.items():
        make = partial(_classes, count=count)
        yield from cases(f"{count} classes", shapes, iterative, make, lambda problem: problem.but(alpha=1.0))
    yield from cases("4 classes lasso", [(5000, 50)], fit, partial(_classes, count=4), PENALTIES["weak lasso"])
    yield from cases("sparse 5 classes", [(5000, 5000)], iterative, partial(_text, count=5))


def _paths() -> Iterator[Workload]:
    path, lasso = partial(fitting.path, count=30), PENALTIES["weak lasso"]
    yield from cases("path", [(300, 8), (50_000, 50)], path, change=lasso, folder=True)
    yield from cases("path", WIDER_THAN_TALL[:2], path, _wider, lasso, folder=True)
    yield from cases("path elastic net", [(500, 1000)], path, _wider, PENALTIES["elastic net"], folder=True)
    yield from cases("path sparse", [(5000, 5000)], path, _text, lasso, folder=True)
    yield from cases("cv", [(300, 8), (5000, 100), (100_000, 5)], fitting.cross_validate)
    yield from cases("cv auc", [(20_000, 15)], partial(fitting.cross_validate, scoring="roc_auc"))
    yield from cases("cv 3 classes", [(5000, 10)], fitting.cross_validate, partial(_classes, count=3))
    yield from cases("cv sparse", [(2000, 2000)], fitting.cross_validate, _text)


def _tuning() -> Iterator[Workload]:
    ridge, lasso = PENALTIES["weak ridge"], PENALTIES["weak lasso"]
    yield from cases("standardize", [(300, 8), (100_000, 20)], tuning.standardized, change=ridge)
    yield from cases("standardize lasso", [(300, 8)], tuning.standardized, change=lasso)
    yield from cases("standardize sparse", [(2000, 2000)], tuning.standardized, _text, lambda p: p.but(alpha=100.0))
    yield from cases("path formula", [(300, 8), (20_000, 20)], tuning.formula_path)
    yield from cases("alpha cv", [(300, 8), (3000, 15)], tuning.searched)
    yield from cases("alpha cv lasso", [(300, 8)], tuning.searched, change=lasso)
    yield from cases("start", [(300, 8), (100_000, 20)], tuning.continued, change=ridge)


def _prediction() -> Iterator[Workload]:
    for rows, shape in {1: (300, 8), 100: (2000, 200), 1_000_000: (1_000_000, 4)}.items():
        predict = partial(fitting.predict, rows=rows)
        for name in ("F", "float32", "frame"):
            yield from cases(f"predict_proba {rows} rows {name}", [shape], predict, change=VARIANTS[name])
        yield from cases(f"predict {rows} rows", [shape], partial(predict, method="predict"))
    for rows in (1, 50_000):
        predict = partial(fitting.predict, rows=rows)
        yield from cases(f"predict_proba {rows} rows sparse", [(50_000, 20_000)], predict, _text)
        yield from cases(f"predict_proba {rows} rows 8 classes", [(50_000, 20)], predict, partial(_classes, count=8))


def _statistics() -> Iterator[Workload]:
    yield from cases("fit", [*SHAPES[:-1], (2_000_000, 5)], inference.arrays)
    for name, change in VARIANTS.items():
        yield from cases(f"fit {name}", [(100_000, 20)], inference.arrays, change=change)
    yield from cases("fit rare", [(300_000, 10)], inference.arrays, partial(_dense, positives=0.001))
    for link in ("probit", "cloglog"):
        yield from cases(f"fit {link}", FEW_SHAPES, inference.arrays, change=partial(Problem.but, link=link))
    yield from cases("fit 4 classes", FEW_SHAPES[:2], inference.arrays, partial(_classes, count=4))
    yield from cases("fit ordinal", FEW_SHAPES[:2], inference.ordinal, _levels)
    yield from cases("fit own likelihood", FEW_SHAPES, inference.own_likelihood, _levels)
    yield from cases("fit firth", [(50, 2), (1000, 80), (100_000, 8)], inference.firth)
    yield from cases("formula", FEW_SHAPES, lambda problem: inference.formula(problem, problem.table))
    for n, levels in {600: (3,), 100_000: (4, 12), 200_000: (500,)}.items():
        build = partial(lambda n, levels, s: inference.formula(*s.make.factors(n, 3, levels)), n, levels)
        yield Workload(f"formula {n} rows {max(levels)} levels", 1, build)
    for n, levels in {10_000: 300, 80_000: 2000}.items():
        build = partial(lambda n, levels, s: inference.separation(s.make.long_tail(n, levels)), n, levels)
        yield Workload(f"separation {n} rows {levels} levels", 1, build)


def _inference() -> Iterator[Workload]:
    for name, flag in {"robust": False, "cluster": True}.items():
        yield from cases(name, FEW_SHAPES, partial(inference.sandwich, clustered=flag))
    for name, flag in {"profile": False, "firth profile": True}.items():
        yield from cases(name, [(300, 4), (10_000, 8)], partial(inference.profile_intervals, firth=flag))
    for method in ("summary", "first summary", "drop1", "marginal effects", "influence", "predict", "predict interval"):
        yield from cases(f"model {method}", FEW_SHAPES[:2], partial(inference.after_fit, method=method))
    for name in ("two_ways", "survey", "subset", "pool"):
        yield from cases(name.replace("_", " "), FEW_SHAPES[:2], getattr(designs, name))
    yield from cases("model check", FEW_SHAPES[:2], checks.check)
    yield from cases("evaluate", FEW_SHAPES[:2], checks.evaluate)
    yield from cases("model validate", [*FEW_SHAPES[:2], (200_000, 3)], partial(checks.validate, rounds=25))
    for n, levels in {600: (3,), 50_000: (4, 12)}.items():
        for name, crude in {"table": False, "table crude": True}.items():
            yield Workload(f"{name} {n} rows", 1, partial(_journal_table, n, levels, crude))


def _journal_table(n: int, levels: tuple[int, ...], crude: bool, s: Setting) -> Contest:
    return tables.journal_table(*s.make.factors(n, 3, levels), crude)


def _textbook_and_commands() -> Iterator[Workload]:
    yield from cases("textbook newton", [*FEW_SHAPES, (5000, 200)], fitting.textbook_newton)
    for method in ("descent", "by row", "perceptron"):
        yield from cases(f"textbook {method}", FEW_SHAPES, partial(fitting.textbook_passes, method=method))
    yield from cases("file summary", FEW_SHAPES[:2], storage.csv_to_summary, folder=True)
    yield from cases("command fit", [(300, 4), (100_000, 30)], storage.command_fit, folder=True)
    yield from cases("command predict", [(400_000, 6)], storage.command_predict, folder=True)
    yield Workload("dask formula 500000x10", 1, lambda s: storage.on_dask(_dense(s, 500_000, 10), s.cleanup, "formula"))


def _worst_first(result: report.Result) -> float:
    if result.measurement:
        return result.target / result.measurement.value
    if result.outcome is None or result.verdict == "INACCURATE":
        return 0.0
    return result.outcome.ratio if result.outcome.rival else np.inf


def main() -> None:
    runner.restart_without_slow_settings()
    parser = runner.parser("benchmarks.sweep", __doc__)
    parser.add_argument("filter", nargs="?", type=re.compile, default="", help="a regular expression for names")
    options = parser.parse_args()
    groups = [_estimators, _paths, _tuning, _prediction, _statistics, _inference, _textbook_and_commands]
    groups += [
        topic.sweep for topic in (formulas, files, likelihoods, grouped, comparisons, raw_tables, export, growth)
    ]
    chosen = [case for group in groups for case in group() if options.filter.search(case.name)]
    if not chosen:
        parser.error("no name matches the filter; --list shows them")
    if options.list:
        print(*(case.name for case in chosen), sep="\n")
        return
    results = sorted(runner.run(chosen, options, BUDGET), key=_worst_first)
    name = "sweep-part" if options.filter.pattern or options.alone else "sweep"
    report.save(results, options.output / name, vars(options))
    runner.conclude(results, options.against)


if __name__ == "__main__":
    main()
