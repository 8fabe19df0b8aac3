"""A share of the problems, with some large ones; `make stress` runs 10,400."""

from .problems import GROUPED, is_large
from .shortcuts import SHORTCUTS
from .workers import run

# Each of these once showed a kind of failure: saturated rows, a singular face, rounding in sparse sums,
# a sparse column far from 0, a value near underflow, a shift of all classes, a direction that is flat to rounding,
# fill values among several classes, a crawling lasso, a stall, and a repeated column with a bound.
HARDEST = [256, 540, 588, 611, 924, 1880, 2042, 2370, 236, 1175, 2173, 2729, 3036, 5108, 1895, 6277, 6237]
# Saturated columns, fill values, raw years, an edited copy, long-tailed factors, counts, a cloglog and long paths.
LARGE = [359, 879, 1049, 1329, 309, 1169, 599, 1149, 1419, 539, 499, 1389, 8729, 10_103, 10_004]


def test_each_ends_at_the_optimum_or_in_the_right_error_and_every_shortcut_is_taken():
    verdicts = list(run([*HARDEST, *LARGE, *(seed for seed in range(250) if not is_large(seed))], workers=1))
    assert [str(verdict) for verdict in verdicts if verdict.details is not None] == []
    assert {verdict.outcome for verdict in verdicts} >= {"optimum", "separated", "aliased"}
    assert set().union(*(verdict.shortcuts for verdict in verdicts)) == set(SHORTCUTS)


def test_each_model_with_groups_ends_at_the_optimum_or_in_the_right_error():
    verdicts = list(run(GROUPED[:45], workers=1))
    assert [str(verdict) for verdict in verdicts if verdict.details is not None] == []
    assert {verdict.outcome for verdict in verdicts} >= {"mixed optimum", "conditional optimum", "absorbed optimum"}


def test_a_fit_past_its_limit_is_reported_with_its_seed_and_the_run_goes_on():
    verdicts = list(run([119, 499], workers=1, limit=1e-6))
    assert [(verdict.problem[:8], verdict.outcome) for verdict in verdicts] == [
        ("seed 119", "time limit"),
        ("seed 499", "time limit"),
    ]
