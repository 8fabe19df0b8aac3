"""The search for a mixed model's maximum: where it starts, how many points it takes, and when it is over."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from logreg.engine.checks.edges import FAR
from logreg.engine.groups.marginal import ROUGH, Corrected, MarginalLikelihood
from logreg.engine.groups.random_terms import MOST_POINTS
from logreg.engine.newton.loop import Run, minimize
from logreg.engine.objective import Array
from logreg.errors import ConvergenceError
from logreg.rows.threads import one_blas_thread

_LADDER = (7, 11, 17, 25, 41, 61, 91, 141, 221, 351, 551, 851, 1301)  # points in each dimension
_DECREASE = 1e-8  # that may remain before the last step, which is then within 1e-4 standard errors
_SETTLED = 1e-6  # how much more points may change the log-likelihood
_SLIGHT = 0.05  # a move, in standard errors
_RUNAWAY = 300.0  # a standard deviation, in units, beyond which a two-class model's is taken to be infinite
_SUSPECT, _WAY_BACK = 6.0, np.arange(FAR, -2, -2)  # for a further parameter, on its link's scale


class Search:
    def __init__(self, likelihood: MarginalLikelihood, start: Callable[[float], Array]) -> None:
        """`start` gives a θ whose random effects have some standard deviation."""
        self.likelihood, self.start, self.family = likelihood, start, likelihood.integral.family
        self.points, self.doubt = 1, 0.0
        self.edges: dict[int, int] = {}

    def use(self, points: int) -> None:
        self.points = self.likelihood.integral.points = points
        self.likelihood.lowest = np.inf

    def _restart(self, spread: float) -> Array:
        self.edges, self.likelihood.free = {}, np.arange(self.likelihood.channels)
        self.likelihood.forget()
        return self.start(spread)

    def descend(self, theta: Array, rough: bool = False) -> Run | None:
        """To a minimum, if there is one that way. A `rough` run leaves out the Hessian that would prove it."""
        likelihood, run = self.likelihood, None
        is_rough = rough or bool(self.family.parameters)  # at an edge, a Hessian from differences is only noise
        for _ in range(10):
            likelihood.lowest = np.inf
            point = likelihood.evaluate(theta, ROUGH)
            if not np.isfinite(point.value):
                return None
            tolerance, schedule = _DECREASE / (1 + abs(point.value)), Corrected(len(theta), is_rough)
            run = minimize(likelihood, point, tolerance, 60, schedule, rough=is_rough).after(run)
            if self.family.classes and np.abs(run.theta[likelihood.n_fixed :]).max() > _RUNAWAY:
                return None
            if (theta := self._past_edges(run)) is not run.theta or not run.converged:
                continue
            if rough or (not is_rough and run.factor is not None and run.factor.intact):
                return run
            if not is_rough and run.point.hessian is not None:  # a saddle, as where a variance is 0 but should not be
                with one_blas_thread():
                    axes = np.linalg.eigh(run.point.hessian[np.ix_(likelihood.free, likelihood.free)])[1]
                theta[likelihood.free] += 0.1 * axes[:, 0]
            is_rough = False
        return None

    def _past_edges(self, run: Run) -> Array:
        """Hold a further parameter at its edge, if it has gone far that way and nothing on the way back is better."""
        likelihood = self.likelihood
        for channel, parameter in enumerate(self.family.parameters, 1):
            at = likelihood.p + channel - 1
            if channel in self.edges or parameter.link == "identity" or abs(run.theta[at]) < _SUSPECT:
                continue
            way = np.tile(run.theta, (len(_WAY_BACK), 1))
            way[:, at] = np.sign(run.theta[at]) * _WAY_BACK
            values = np.nan_to_num([likelihood.find(theta).value for theta in way], nan=np.inf)
            if values[0] <= min(values.min(), run.value) + _SETTLED:
                self.edges[channel], likelihood.free = int(np.sign(way[0, at])), likelihood.free[likelihood.free != at]
                return way[0]
            if values.min() < run.value - _SETTLED:
                return way[values.argmin()]
        return run.theta

    def best_of_starts(self, may_have_two: bool) -> Run:
        for spread in (0.9, 0.2, 3.0):
            if run := self.descend(self._restart(spread)):
                break
        else:
            raise self._failure()
        if may_have_two and not self.family.parameters:
            is_wide = np.abs(run.theta[self.likelihood.n_fixed :]).max() > 3
            modes = self.likelihood.modes
            other = self.descend(self._restart(0.3 if is_wide else 8.0), rough=True)
            if other and other.value < run.value - _SETTLED and (other := self.descend(other.theta)):
                return other
            self.likelihood.modes = modes
        return run

    def climb_ladder(self) -> Run:
        """Add points until neither the estimates nor the likelihood would move with more."""
        most, run, misses = MOST_POINTS[len(self.likelihood.integral.randoms[0].terms) - 1], None, 0
        for points, finer in pairwise(_LADDER[: _LADDER.index(most) + 2]):
            self.use(points)
            run = self.descend(self._restart(0.9) if run is None else run.theta, rough=True)
            if run is None and (misses := misses + 1) == 4:
                break
            is_settled = partial(self._is_settled, finer=finer, is_last=points == most)
            if run and is_settled(run) and (run := self.descend(run.theta)) and is_settled(run):
                return run
        raise self._failure()

    def _is_settled(self, run: Run, finer: int, is_last: bool) -> bool:
        """With the most points there are, a move that is slight beside the standard errors is reported, not refused."""
        points = self.points
        self.use(finer)
        there = self.likelihood.evaluate(run.theta, None)
        self.use(points)
        if run.factor is None:
            return False
        change, move = abs(there.value - run.value), np.sqrt((run.factor.solve(there.gradient) * there.gradient).sum())
        is_settled = change <= _SETTLED + 1e-10 * abs(run.value) and move**2 <= _DECREASE
        self.doubt = 0.0 if is_settled else float(move)
        return is_settled or (is_last and max(change, move) <= _SLIGHT)

    def _failure(self) -> ConvergenceError:
        names = " and ".join(random.factor.name for random in self.likelihood.integral.randoms)
        return ConvergenceError(
            f"The mixed model did not converge. A variance of {names} seems to have no finite estimate, as when the "
            "columns predict the outcome almost perfectly within each group, or the data cannot tell the variances "
            "apart. Use fewer random terms, or cluster= instead."
        )
