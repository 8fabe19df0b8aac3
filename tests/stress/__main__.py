"""`python -m tests.stress [STOP [START]]` judges the problems with those seeds."""

import faulthandler
import sys
import time
from collections import Counter

from threadpoolctl import threadpool_limits

from .judge import judge
from .problems import draw

HANG = 60  # seconds


def main(stop=3000, start=0):
    outcomes, slowest = Counter(), (0.0, "")
    for case in map(draw, range(start, stop)):
        faulthandler.dump_traceback_later(HANG, exit=True)
        began = time.perf_counter()
        try:
            outcomes[judge(case)] += 1
        except Exception as error:
            outcomes["FAILED"] += 1
            print(f"{case}\n    {type(error).__name__}: {str(error)[:150]}", flush=True)
        slowest = max(slowest, (time.perf_counter() - began, str(case)))
    print(dict(outcomes), f"\nslowest, with its check: {slowest[0]:.1f} s, {slowest[1]}")
    return bool(outcomes["FAILED"])


with threadpool_limits(1):
    sys.exit(main(*map(int, sys.argv[1:])))
