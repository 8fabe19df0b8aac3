"""Fit seeded, hard problems and judge each answer against an independent optimum."""

import argparse
import sys
from collections import Counter

from .problems import GROUPED, WIDE, is_large
from .shortcuts import SHORTCUTS
from .workers import LIMIT, run

EVERY_SEED = range(WIDE.stop)


def seeds(text):
    start, colon, stop = text.partition(":")
    return range(int(start or 0), int(stop) if colon else int(start) + 1)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.stress", description=__doc__)
    parser.add_argument(
        "seeds", nargs="*", type=seeds, help="seeds, or ranges as START:STOP (default 0:10400 100000:100900)"
    )
    parser.add_argument(
        "--only", choices=["small", "large"], help="the large problems' seeds end in 9, or are from 10000"
    )
    parser.add_argument("--workers", type=int, default=2, help="processes (default 2)")
    parser.add_argument("--limit", type=float, default=LIMIT, help=f"CPU seconds for a fit (default {LIMIT:g})")
    parser.add_argument("--verbose", action="store_true", help="print a line for every problem")
    options = parser.parse_args()
    if options.workers < 1 or options.limit <= 0:
        parser.error("--workers and --limit must be above 0")
    chosen = [seed for each in options.seeds or [EVERY_SEED, GROUPED] for seed in each]
    chosen = [seed for seed in chosen if options.only in (None, "large" if is_large(seed) else "small")]

    passed, failed, taken, times = Counter(), Counter(), Counter(dict.fromkeys(SHORTCUTS, 0)), [(0.0, "")]
    for verdict in run(chosen, options.workers, options.limit):
        (passed if verdict.details is None else failed)[verdict.outcome] += 1
        taken.update(verdict.shortcuts)
        times.append((verdict.seconds, verdict.problem))
        if options.verbose:
            print(verdict, f"[{verdict.seconds:.2f} s]", sorted(verdict.shortcuts), flush=True)
        elif verdict.details is not None:
            print(verdict, flush=True)

    print(f"\n{len(chosen):,} problems, {sum(map(is_large, chosen)):,} of them large")
    for title, counts in (("Passed", passed), ("Failed", failed), ("Shortcuts taken", taken)):
        print(f"{title}:", ", ".join(f"{name} {count:,}" for name, count in counts.most_common()) or "none")
    print(f"CPU time: {sum(seconds for seconds, _ in times):.0f} s. Slowest: {max(times)[0]:.1f} s, {max(times)[1]}")
    missed = [name for name in SHORTCUTS if not taken[name]] if set(chosen) >= set(EVERY_SEED) else []
    if missed:
        print("Failed, since no problem took:", ", ".join(missed))
    return bool(failed or missed)


if __name__ == "__main__":
    sys.exit(main())
