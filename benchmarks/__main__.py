"""Time logreg and its peers to the same accuracy, and report the ratios against their targets."""

from benchmarks import report, runner
from benchmarks.contest import Budget
from benchmarks.workloads import WORKLOADS

BUDGET = Budget(repeat=1.0, patience=lambda _: 60.0)


def main() -> None:
    runner.restart_without_slow_settings()
    parser = runner.parser("benchmarks", __doc__)
    parser.add_argument("names", nargs="*", help="the workloads to run (default: all)")
    options = parser.parse_args()
    known = {workload.name: workload for workload in WORKLOADS}
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no workload is named {unknown[0]!r}; choose from {', '.join(known)}")
    if options.list:
        print(*known, sep="\n")
        return
    results = list(runner.run([known[name] for name in options.names or known], options, BUDGET))
    stem = options.output / ("benchmark-part" if options.names or options.alone else "benchmark")
    report.save(results, stem, vars(options))
    report.chart(results, stem)
    runner.conclude(results, options.against)


if __name__ == "__main__":
    main()
