"""The likelihood of each set's outcomes, given how many events it has.

With any intercept for the set, that is the rows' ordinary likelihood over the chance of their total. The chance comes
from a recursion over the rows that only multiplies and adds probabilities, and the intercept is chosen to make the
total likely, so nothing overflows or underflows. docs/groups-derivation.md proves the recursion and its derivatives.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logreg.compile.jit import jit
from logreg.compile.simd import LANES, fetch, fma, splat, store
from logreg.engine.groups.columns import choose_columns
from logreg.engine.groups.estimate import Marginal, in_theta, root_of, sums_by
from logreg.engine.groups.grouping import Factor
from logreg.engine.groups.separation import Separation, with_both_outcomes
from logreg.engine.groups.within import Within, add_products, centre_of
from logreg.engine.newton.loop import Run, minimize
from logreg.engine.newton.stopping import SAFE_PIVOT
from logreg.engine.objective import Array, Effort, Objective, Point
from logreg.errors import ConvergenceError
from logreg.families import Family
from logreg.rows.block import Block
from logreg.rows.matrix import as_matrix

LARGEST_SET = 2**25  # its rows times the count of its rarer outcome
MOST_TRIALS = 2**27
_ROUNDS = (10, 4, 4, 4, 4, 8, 8, 16, 32, 64)  # Newton steps between looks for separation
_STILL = 1e-3  # how far the last step may move a row


@dataclass(kw_only=True)
class Conditional(Marginal):
    kept: Array  # marks the rows of the sets that have both outcomes
    n_sets: int  # of those
    null_loss: float
    log_odds: Array  # of each such row's event, given its set's total


@np.errstate(all="ignore")  # a trial step may overflow
def solve_conditional(block: Block, family: Family, sets: Factor, names: Sequence[str]) -> Conditional:
    kept = with_both_outcomes(block.y, [sets])
    if not kept.any():
        raise ValueError(
            f"No set of {sets.name} has both outcomes, so nothing can be learnt within the sets. Check that strata() "
            "names the column that the rows of a set share."
        )
    trials, used = _single_trials(block, kept)
    sets = sets.take(used)[0]
    centre = centre_of(trials, family)
    rows = Within(trials, [sets], centre)
    likelihood = _Likelihood(rows, family, centre, sets.name)
    null = likelihood.evaluate(np.zeros(rows.p), None)
    columns, run = likelihood.columns, None
    separation = Separation(trials, [sets], centre, names)
    for patience in _ROUNDS if rows.p else ():
        run = minimize(likelihood, run.theta if run else null, 1e-15, patience=patience).after(run)
        if likelihood.is_settled(run):
            break
        if patience == _ROUNDS[0]:
            separation.refuse_by_columns(np.flatnonzero(columns.basis.any(axis=1)).tolist())
        for direction in (run.theta,) if run.step is None else (run.step, run.theta):
            separation.refuse_by_direction(np.einsum("jk,k->j", columns.basis, direction))
    if run and not likelihood.is_settled(run):
        raise ConvergenceError(
            "The fit did not converge. The outcome may be separated within the sets, or so nearly that rounding hides "
            "the difference. Drop or merge rare levels of the columns, and look for far-out values such as fill codes."
        )
    theta, root = (run.theta, root_of(run.factor)) if run and run.factor else (null.theta, np.empty((0, 0)))

    def cluster_scores(clusters: Array, size: int) -> Array:
        scores = rows.x[:, : rows.p] * likelihood.residuals(theta)[:, None]
        return np.einsum("cj,jm->cm", sums_by(clusters[used][rows.order], size, scores), root)

    return Conditional(
        theta=in_theta(np.einsum("jk,k->j", columns.basis, theta)),
        root=in_theta(np.einsum("jk,km->jm", columns.basis, root)),
        aliasing=columns.aliasing,
        loss=(run or null).value,
        history=run.history if run else [],
        cluster_scores=cluster_scores,
        kept=kept,
        n_sets=sets.size,
        null_loss=null.value,
        log_odds=likelihood.log_odds(used)[kept[: used.max() + 1]],
    )


def _single_trials(block: Block, kept: Array) -> tuple[Block, Array]:
    """A row for each trial of the rows marked, and the row that each comes from."""
    used = np.flatnonzero(kept)
    if block.weight is None:
        return block if kept.all() else block.take(used), used
    if (total := block.weight[used].sum()) > MOST_TRIALS:
        raise ValueError(
            f"strata() is offered for up to {MOST_TRIALS:,} trials, and these rows stand for {total:,.0f}. With sets "
            "so large, absorbing them gives the same answer: y ~ x | set."
        )
    successes = np.rint(block.y * block.weight)[used]
    counts = np.column_stack([block.weight[used] - successes, successes]).astype(np.intp).ravel()
    y, used = np.repeat(np.arange(len(counts)) % 2, counts), np.repeat(np.repeat(used, 2), counts)
    return Block(block.matrix.take(used), y, None, None if block.offset is None else block.offset[used]), used


class _Likelihood(Objective):
    def __init__(self, rows: Within, family: Family, centre: Array, name: str) -> None:
        self.rows, self.family = rows, family
        sizes, events = np.diff(rows.starts), rows.sums(rows.y)
        self.events = np.minimum(events, sizes - events).astype(np.intp)
        if (work := sizes * self.events).max() > LARGEST_SET:
            raise ValueError(
                f"A set of {name} has {sizes[work.argmax()]:,} rows, and {self.events[work.argmax()]:,} of its rarer "
                f"outcome. strata() is offered while their product is at most {LARGEST_SET:,}. With sets so large, "
                f"absorbing them gives the same answer: y ~ x | {name}."
            )
        x, first = rows.x, rows.project(rows.weight, np.zeros(rows.n_rows), 0.0)
        self.columns = choose_columns(rows, centre, first)
        if rows.x is x:
            rows.x[:, : rows.p] -= rows.repeat(first.lead[:, :-1])
        # The recursion counts the rarer outcome, and swapping a set's outcomes only changes the sign of its predictors.
        self.signs = signs = rows.repeat(np.where(self.events < events, -1.0, 1.0))
        rows.x *= signs[:, None]
        rows.y, rows.offset = np.where(signs < 0, 1 - rows.y, rows.y), rows.offset * signs
        self.free, self.channels, self.size = np.arange(rows.p), 0, 1.0
        self.even = np.log(self.events / (sizes - self.events))  # the intercept that suits equal rows
        self.cost = 40 + rows.x.shape[1] * (rows.p / 6 + work.sum() / rows.n_rows / 2)
        self.chances = np.empty(rows.n_rows)  # of each row being an event, given its set's total

    def evaluate(self, theta: Array, effort: Effort) -> Point:
        rows, p = self.rows, self.rows.p
        z = as_matrix(rows.x).scores(np.zeros(1), np.pad(theta, (0, rows.x.shape[1] - p))[None], rows.offset)[0]

        def work(first: int, last: int) -> tuple[float, Array, Array] | None:
            if first == last:
                return None
            starts = rows.starts[first : last + 1] - rows.starts[first]
            here, events = slice(rows.starts[first], rows.starts[last]), self.events[first:last]
            shifted, chances = self._shifted(z[here], starts, events, self.even[first:last])
            gradient, half = np.zeros(rows.x.shape[1]), np.zeros((p, rows.x.shape[1]))
            logs = _recur(starts, events, chances, rows.x[here], rows.y[here], self.chances[here], gradient, half)
            return self.family.loss(shifted, rows.y[here])[0].sum() + logs, gradient[:p], half[:, :p]

        value, gradient, half = rows.over_groups(work, self.cost, p * p)
        return Point(theta, value, gradient, half + half.T)

    def _shifted(self, z: Array, starts: Array, events: Array, even: Array) -> tuple[Array, Array]:
        """z plus an intercept under which each set's total is within a few deviations of its mean; and the chances.

        Bisection finds it, and the first guess usually passes.
        """
        sizes, starts = np.diff(starts), starts[:-1]
        low, high = even - np.maximum.reduceat(z, starts), even - np.minimum.reduceat(z, starts)
        for _ in range(200):
            middle = (low + high) / 2
            shifted = z + np.repeat(middle, sizes)
            chances = as_matrix(shifted[:, None]).predict(self.family, np.zeros(1), np.ones((1, 1)))
            excess = np.add.reduceat(chances[:, 1], starts) - events
            is_far = excess**2 > 100 * np.add.reduceat(chances[:, 0] * chances[:, 1], starts) + 0.99
            if not is_far.any():
                break
            low, high = np.where(is_far & (excess < 0), middle, low), np.where(is_far & (excess > 0), middle, high)
        return shifted, chances

    def residuals(self, theta: Array) -> Array:
        self.evaluate(theta, None)
        return self.chances - self.rows.y

    def log_odds(self, sources: Array) -> Array:
        """From the last evaluation, for the rows that the trials came from."""
        chances, sources = self.chances.clip(1e-300, 1 - 1e-16), sources[self.rows.order]
        log_odds = np.zeros(sources.max() + 1)
        log_odds[sources] = self.signs * np.log(chances / (1 - chances))
        return log_odds

    def is_settled(self, run: Run) -> bool:
        """Along a direction that separates, the predicted decrease vanishes but the step does not."""
        if not (run.converged and run.factor and run.factor.intact and run.factor.pivot >= 1e-3 * SAFE_PIVOT):
            return False
        x = self.rows.x[:, : self.rows.p]
        cancelled = np.einsum("n,nj,nj->j", self.chances, x, x)  # the Hessian is a difference of terms this large
        is_seen = np.einsum("jm,j->", np.square(root_of(run.factor)), cancelled) < 1e12
        return bool(is_seen) and self.columns.length(run.factor.solve(run.point.gradient)) <= _STILL


@jit()
def _recur(
    starts: Array, events: Array, chances: Array, x: Array, y: Array, given: Array, gradient: Array, half: Array
) -> float:
    """The sum of log P(a set's total). Adds the gradient, and half the Hessian less an antisymmetric part.

    after[i, k] is the chance of k events from row i on, and before[k] of k events before the current row. moment[k]
    is the mean of those earlier events' Σx, times that chance.
    """
    width, longest, most, largest, logs = x.shape[1], 0, 0, 0, 0.0
    for g in range(len(events)):
        n = starts[g + 1] - starts[g]
        longest, most, largest = max(longest, n), max(most, events[g]), max(largest, (n + 1) * (events[g] + 2))
    after, before = np.empty(largest), np.empty(most + 2)
    moment, paired = np.empty((most + 2, width)), np.empty((longest, width))
    for g in range(len(events)):
        low, n, m = starts[g], starts[g + 1] - starts[g], events[g]
        line = m + 2  # a count k is kept at k + 1, after a zero
        for k in range(line):
            after[np.uintp(n * line + k)] = k == 1
        for i in range(n - 1, -1, -1):
            q, p, at = chances[np.uintp(low + i), 0], chances[np.uintp(low + i), 1], i * line
            after[np.uintp(at)] = 0.0
            for k in range(at + 1, at + line):
                after[np.uintp(k)] = q * after[np.uintp(k + line)] + p * after[np.uintp(k + line - 1)]
        logs += np.log(after[m + 1])
        share = 1 / after[m + 1]
        for j in range(0, width, LANES):
            for k in range(line):
                before[k] = k == 1
                store(moment, k * width + j, splat(0.0))
            score = splat(0.0)
            for i in range(n):
                q, p = chances[np.uintp(low + i), 0], chances[np.uintp(low + i), 1]
                row, chance, earlier = fetch(x, (low + i) * width + j), 0.0, splat(0.0)
                for k in range(min(i + 1, m), max(m - (n - i), -1), -1):  # k events with this row
                    fewer, lower = p * before[np.uintp(k)], splat(p) * fetch(moment, k * width + j)
                    rest = after[np.uintp((i + 1) * line + m - k + 1)]
                    chance, earlier = chance + fewer * rest, fma(splat(rest), lower, earlier)
                    kept = fma(splat(q), fetch(moment, (k + 1) * width + j), lower)
                    store(moment, (k + 1) * width + j, fma(splat(fewer), row, kept))
                    before[np.uintp(k + 1)] = q * before[np.uintp(k + 1)] + fewer
                given[np.uintp(low + i)] = chance = chance * share
                store(paired, i * width + j, fma(splat(chance / 2), row, earlier * splat(share)))
                score = fma(splat(chance - y[np.uintp(low + i)]), row, score)
            store(gradient, j, fetch(gradient, j) + score)
            mean = fetch(moment, (m + 1) * width + j) * splat(-share / 2)
            for i in range(n):
                store(paired, i * width + j, fma(splat(given[np.uintp(low + i)]), mean, fetch(paired, i * width + j)))
        add_products(x, low, paired, n, half)
    return logs
