"""Mixed models: the maximum of the likelihood with the random effects integrated out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from logreg.engine.checks.aliasing import Aliasing
from logreg.engine.groups.estimate import Marginal, root_of, sums_by
from logreg.engine.groups.grouping import SortedRows, largest_first
from logreg.engine.groups.marginal import MarginalLikelihood
from logreg.engine.groups.quadrature import Quadrature
from logreg.engine.groups.random_terms import (
    Effects,
    Random,
    information_left,
    offers_quadrature,
    require_identified,
)
from logreg.engine.groups.search import Search
from logreg.engine.groups.separation import with_both_outcomes
from logreg.engine.groups.stacks import PLAIN, RIGHT, for_each, inverse_root, product
from logreg.engine.newton.loop import Run
from logreg.engine.objective import Array
from logreg.engine.solution import Solution
from logreg.errors import SeparationError
from logreg.rows.block import Block
from logreg.rows.threads import repeatable

_FAINT = 1e-9  # the information of a group that has none on an effect
_ZERO = 1e-5  # a diagonal entry of L, in units, that counts as 0


@dataclass(kw_only=True)
class Mixed(Marginal):
    effects: list[Effects]
    points: int  # of the quadrature; 1 is Laplace's method
    doubt: float  # how many standard errors more points would move the estimates, if that is not negligible
    edges: dict[int, int]  # the family's further parameters that are held at an end of their range, and its sign


@np.errstate(all="ignore")  # a trial step may overflow
def solve_mixed(block: Block, plain: Solution, randoms: Sequence[Random], points: int | None) -> Mixed:
    """`plain` is the fit without random effects, which has checked the columns. Without `points`, they are chosen."""
    _check_factors(block, plain, randoms)
    problem = _Problem(block, plain, randoms)
    search = Search(problem.likelihood, problem.start)
    if points is None and offers_quadrature(randoms):
        run = search.climb_ladder()
    else:
        search.use(points or 1)
        run = search.best_of_starts(plain.problem.family.outcome == "binary" and _is_mostly_pure(problem.rows))
    return problem.conclude(run, search)


def _is_mostly_pure(rows: SortedRows) -> bool:
    """Where most groups have one outcome, Laplace's approximation often has a second maximum, at a huge variance."""
    totals = rows.sums(rows.y.reshape(rows.n_rows, -1)[:, 0])
    return int(np.count_nonzero((totals == 0) | (totals == np.diff(rows.starts)))) > 2 * rows.n_groups / 3


def _check_factors(block: Block, plain: Solution, randoms: Sequence[Random]) -> None:
    is_binary = plain.problem.family.outcome == "binary"
    for factor in (random.factor for random in randoms):
        if factor.size < 2:
            raise ValueError(f"{factor.name} has one level only, so it has no variance. Leave out its random effects.")
        if is_binary and factor.size == (block.n_rows if block.weight is None else block.weight.sum()):
            raise ValueError(
                f"Every level of {factor.name} has one trial only, so its variance cannot be told from the outcome's "
                "own. Group by a column that rows share."
            )
        if is_binary and not with_both_outcomes(block.y, [factor]).any():
            raise SeparationError(
                f"The outcome is the same throughout each level of {factor.name}, so their variance has no finite "
                f"estimate. Fit one row for each level, or use cluster={factor.name!r} instead.",
                [factor.name],
            )
    for one, other in combinations(randoms, 2):
        is_same = one.factor.size == other.factor.size and one.factor.lies_within(other.factor.codes) is not None
        if is_same and set(one.terms) & set(other.terms):
            raise ValueError(
                f"{one.factor.name} and {other.factor.name} put the rows in the same groups, so their variances cannot "
                "be told apart. Keep one of them."
            )


class _Problem:
    def __init__(self, block: Block, plain: Solution, randoms: Sequence[Random]) -> None:
        self.plain, family = plain, plain.problem.family
        self.ranking = largest_first([random.factor.size * len(random.terms) for random in randoms])
        self.given = [randoms[at] for at in self.ranking]
        self.rows = rows = SortedRows(block, self.given[0].factor)
        self.unit, self.basis, x = self._columns(block)
        self.bases = [self.unit * random.basis() for random in self.given]
        ordered = [
            random._replace(
                factor=random.factor._replace(codes=random.factor.codes.take(rows.order)),
                z=np.einsum("jk,jn->kn", basis, random.z.take(rows.order, axis=1), order="C"),
            )
            for random, basis in zip(self.given, self.bases, strict=True)
        ]
        if len(randoms) == 1:
            self.likelihood = MarginalLikelihood(Quadrature(rows, family, ordered, x))
        else:
            from logreg.engine.groups.laplace import Laplace

            self.likelihood = MarginalLikelihood(Laplace(rows, family, ordered, x))
        if any(len(random.terms) > 1 for random in ordered):
            for random, crossed in zip(ordered, self.likelihood.integral.crossed(rows.weight), strict=True):
                require_identified(random, crossed / (self.unit**2 * rows.weight.mean()))

    def _columns(self, block: Block) -> tuple[float, Array, Array]:
        """A typical size of an effect; and orthogonal columns of that size, with the θ that gives each."""
        plain, rows, family = self.plain, self.rows, self.plain.problem.family
        places, centre, unit = plain.problem.places, plain.problem.centre, 1.0
        constants, slopes = places.split(theta := places.centred(plain.theta, centre))
        inputs = np.repeat(constants[:, None], rows.n_rows, axis=1)
        inputs[0] = block.matrix.scores(constants[:1], slopes, centre=centre)[0].take(rows.order) + rows.offset
        _, slope, curve = family.loss(inputs, rows.y)
        if family.outcome == "number" and family.is_derived:  # the size of a working residual
            unit = np.sqrt(np.average(slope[0] ** 2, weights=rows.weight)) / np.average(curve[0], weights=rows.weight)
        own = places.of_channel(0)
        own, root = own[plain.free[own]], places.centred(plain.root(), centre)
        basis = np.zeros((places.size, len(own)))
        with repeatable(root):
            basis[own] = root[own] if root.shape[1] == len(own) else np.transpose(np.linalg.qr(root[own].T, mode="r"))
        shifts, slopes = places.split(basis)
        x = np.empty((len(own), rows.n_rows))
        if len(own):
            x[:] = block.matrix.scores(shifts[0], slopes[0].T, centre=centre).T.take(rows.order, axis=0).T
        curves = np.abs(curve[0]) * rows.weight  # so that a far-out row that is predicted perfectly has no say
        scale = unit / np.sqrt(np.einsum("jn,n,jn->j", x, curves, x) / curves.sum())
        x *= scale[:, None]
        with repeatable(root):
            self.origin = np.linalg.solve(basis[own] * scale, theta[own])
        return unit, places.centred(basis * scale, centre, -1), x

    def start(self, spread: float) -> Array:
        """Independent effects of this size. Random effects flatten a two-class model, so its coefficients grow."""
        family, likelihood = self.plain.problem.family, self.likelihood
        sizes = [np.where(i != j, 0.0, spread / np.sqrt(1 + i.max())) for i, j in likelihood.patterns]
        growth = np.sqrt(1 + (0.35 if family.has_odds else 0.8) * spread**2 * len(sizes)) if family.classes else 1.0
        further = [0.0 if c in self.plain.edges else self.plain.theta[c] for c in range(1, family.channels)]
        return np.concatenate([self.origin * growth, further, *sizes])

    def conclude(self, run: Run, search: Search) -> Mixed:
        likelihood, plain, theta = self.likelihood, self.plain, run.theta.copy()
        assert run.factor is not None
        theta[likelihood.n_fixed :] *= np.abs(theta[likelihood.n_fixed :]) > _ZERO
        root = np.zeros((len(theta), len(likelihood.free)))
        root[likelihood.free], roots, found = root_of(run.factor), likelihood.roots(theta), likelihood.find(theta)
        p, fixed = likelihood.p, likelihood.n_fixed
        user, user_root = np.einsum("jk,k->j", self.basis, theta[:p]), np.einsum("jk,km->jm", self.basis, root[:p])
        user[1 : 1 + fixed - p], user_root[1 : 1 + fixed - p] = theta[p:fixed], root[p:fixed]
        posterior = likelihood.integral.posterior(found, roots)
        crossed = likelihood.integral.crossed(np.abs(found.curves))
        effects = [
            self._effects(at, roots[at], root, posterior[at], crossed[at], run) for at in np.argsort(self.ranking)
        ]

        def cluster_scores(clusters: Array, size: int) -> Array:
            outer = clusters[self.rows.order[self.rows.starts[:-1]]]
            return np.einsum("cj,jm->cm", sums_by(outer, size, likelihood.group_gradients(found)), root)

        return Mixed(
            theta=user,
            root=user_root,
            aliasing=Aliasing(plain.aliased, plain.dependencies),
            loss=found.value,
            history=run.history,
            cluster_scores=cluster_scores,
            effects=effects,
            points=search.points,
            doubt=search.doubt,
            edges=search.edges,
        )

    def _effects(self, at: int, own: Array, root: Array, posterior: tuple, crossed: Array, run: Run) -> Effects:
        u, inverse = posterior
        basis, pattern, span = self.bases[at], self.likelihood.patterns[at], self.likelihood.spans[at]
        moves = np.zeros((*own.shape, root.shape[1]))
        moves[pattern] = root[span]
        loading = np.einsum("jk,kl->jl", basis, own)
        stack = for_each(loading, u.shape[1])
        # The total variance of each effect's estimate, with the group's others unknown, so that no origin matters.
        spread = product(for_each(basis, u.shape[1]), inverse_root(information_left(crossed, own) / _FAINT)[0], PLAIN)
        t = _FAINT / np.square(spread).sum(axis=1)
        curvatures = np.zeros(own.shape)
        curvatures[pattern] = run.point.hessian.diagonal()[span]  # type: ignore[union-attr]
        return Effects(
            root=loading,
            moves=np.einsum("jk,klm->jlm", basis, moves),
            means=np.einsum("jk,kg->jg", loading, u),
            covariances=product(product(stack, np.ascontiguousarray(inverse), PLAIN), stack, RIGHT),
            information=np.array([(t**2).sum(axis=1), (t**3).sum(axis=1)]),
            slope=np.maximum(curvatures.diagonal(), 0) / (2 * basis.diagonal() ** 2),
        )
