"""One grouping factor: a small integral for each group, by adaptive Gauss–Hermite quadrature.

With h(u) = Σ loss + |u|²/2, the nodes are û + R t, where û is the mode and R Rᵀ is the inverse of h's Hessian there.
One node is Laplace's method. The gradient is exact, so it follows û and R as they move: see docs/groups-derivation.md.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from logreg.compile.instructions import times
from logreg.compile.jit import jit
from logreg.compile.simd import compact
from logreg.engine.groups.grouping import weighted_rows
from logreg.engine.groups.integral import Found, Integral
from logreg.engine.groups.stacks import (
    LEFT,
    PLAIN,
    RIGHT,
    add_expanded,
    add_product,
    collect,
    for_each,
    inverse_root,
    product,
    scaled,
    zeros,
)
from logreg.engine.objective import Array
from logreg.rows.matrix import Matrix

_TILE = 768  # rows whose groups are integrated together, in the cache
_MOST_STEPS = 400


@cache
def grid(points: int, q: int) -> tuple[Array, Array]:
    """The nodes t as [node, term, 1], and the logs of their weights over the normal density's kernel."""
    if points == 1:
        return np.zeros((1, q, 1)), np.zeros(1)
    from scipy.special import roots_hermitenorm

    t, weights = roots_hermitenorm(points)
    t, weights = t[weights > 1e-300], weights[weights > 1e-300]
    logs, index = np.log(weights / weights.sum()) + t * t / 2, np.indices((len(t),) * q).reshape(q, -1).T
    return np.ascontiguousarray(t[index][:, :, None]), logs[index].sum(axis=1)


class Quadrature(Integral):
    def start(self) -> Array:
        return np.zeros((len(self.randoms[0].z), self.rows.n_groups))

    def evaluate(self, fixed: Array, roots: Sequence[Array], modes: Array, tolerance: float) -> Found:
        rows, z, (nodes, logs) = self.rows, self.randoms[0].z, grid(self.points, len(modes))
        out = np.empty_like(fixed), np.empty((len(z), *modes.shape)), modes.copy(), np.empty(rows.n_rows)
        kernels = self.family.address("loss"), self.family.address("curvature")
        arguments = (rows.starts, fixed, z, self.y, rows.weight, *kernels, roots[0], nodes, logs, tolerance, *out)
        cost = (len(nodes) + 4) * (10 + 2 * len(z) ** 2)
        value = rows.over_groups(lambda first, last: _integrate(first, last, *arguments), cost)
        return Found(value, out[0], [out[1]], *out[2:])

    def crossed(self, curves: Array) -> list[Array]:
        z = self.randoms[0].z
        return [collect(scaled(z, curves), z, self.rows.starts)]

    def _inverse_root(self, curves: Array, root: Array) -> tuple[Array, Array]:
        loading = for_each(root, self.rows.n_groups)
        return loading, inverse_root(product(loading, product(self.crossed(curves)[0], loading, PLAIN), LEFT))[0]

    def explained(self, curves: Array, roots: Sequence[Array]) -> Array:
        sums = collect(self.x, scaled(self.randoms[0].z, curves), self.rows.starts)
        return _summed_squares(product(product(*self._inverse_root(curves, roots[0]), PLAIN), sums, LEFT))

    def coefficient_hessian(self, fixed: Array, roots: Sequence[Array], found: Found) -> Array | None:
        """For one node. In the terms e = RᵀLᵀz, each group's Hessian is I."""
        if self.points > 1 or not len(self.x):
            return None
        rows, random, (loading, inverse) = self.rows, self.randoms[0], self._inverse_root(found.curves, roots[0])
        starts, codes, inputs = rows.starts, random.factor.codes.view(np.uint32), fixed.copy()
        add_expanded(inputs, 1.0, random.z, product(loading, found.modes[:, None], PLAIN), codes)
        second, third, fourth = weighted_rows(self.family.address("curvature"), inputs, self.y, rows.weight)[:, 0]
        e = add_expanded(np.zeros_like(random.z), 1.0, random.z, product(loading, inverse, PLAIN), codes)
        reach, skewed = np.einsum("jn,jn->n", e, e) / 2, scaled(e, third)
        shift = add_expanded(np.zeros((1, rows.n_rows)), 1.0, e, collect(reach[None], skewed, starts), codes)[0]
        back = collect(self.x, scaled(e, second), starts)  # each mode's move, negated
        moves = add_expanded(self.x.copy(), -1.0, e, back, codes)  # of each row, as the modes follow
        changes = np.vstack([collect(moves, scaled(skewed, line), starts) for line in e])  # of each group's Hessian
        hessian = Matrix(rows.n_rows, moves.T, None).gram(second - third * shift + fourth * reach)[1:, 1:]
        return hessian + _summed_squares(product(inverse, back, PLAIN)) - _summed_squares(changes) / 2

    def posterior(self, found: Found, roots: Sequence[Array]) -> list[tuple[Array, Array]]:
        root = self._inverse_root(found.curves, roots[0])[1]
        return [(found.modes, product(root, root, RIGHT))]


def _summed_squares(stack: Array) -> Array:
    return np.einsum("qjg,qkg->jk", stack, stack)


@jit()
def _integrate(
    first: int, last: int, starts: Array, fixed: Array, z: Array, y: Array, weight: Array, loss: int, curvature: int,
    root: Array, nodes: Array, logs: Array, tolerance: float,
    slopes: Array, loadings: Array, modes: Array, curves: Array,
) -> float:  # fmt: skip
    """The value over some groups, a tile at a time. The last four arrays are filled in."""
    compact()
    value, width, q = 0.0, len(y) // len(weight), len(z)
    while first < last:
        end = first + 1
        while end < last and starts[end + 1] - starts[first] <= _TILE:
            end += 1
        low, high, groups = starts[first], starts[end], end - first
        bounds, codes = np.empty(groups + 1, np.intp), np.empty(high - low, np.uint32)
        bounds[0] = 0
        for g in range(groups):
            bounds[g + 1] = starts[first + g + 1] - low
            for i in range(bounds[g], bounds[g + 1]):
                codes[i] = g
        own = _cut(z, low, high)
        tile = (_cut(fixed, low, high), own, y[low * width : high * width], weight[low:high], bounds, codes)
        loading, u = for_each(root, groups), _cut(modes, first, end).reshape((q, 1, groups))
        inputs, rows, h, sums = _find_modes(tile, loss, loading, u, tolerance)
        crossed = product(collect(scaled(own, rows[2, 0]), own, bounds), loading, PLAIN)
        inverse, determinants = inverse_root(product(loading, crossed, LEFT))
        residual = add_product(u.copy(), 1.0, loading, sums, LEFT)
        if len(nodes) == 1:
            means = (rows[1].copy(), product(sums, u, RIGHT), residual.copy(), product(inverse, inverse, RIGHT))
        else:
            means = _over_nodes(tile, loss, loading, u, inverse, h, nodes, logs)
        # How the nodes' movement adds to the means: through the Hessian by way of `spread`, and the mode by `pull`.
        slope, by_loading, pull, spread = means
        lifted = product(product(loading, spread, PLAIN), loading, RIGHT)
        reach = _quadratic(own, lifted, codes)
        third = scaled(weighted_rows(curvature, inputs, tile[2], tile[3])[1], reach)
        add_product(pull, 0.5, loading, collect(third[:1], own, bounds), LEFT)
        pull = product(inverse, product(inverse, pull, LEFT), PLAIN)
        shift = add_expanded(np.zeros((1, high - low)), 1.0, own, product(loading, pull, PLAIN), codes)[0]
        for c in range(len(fixed)):
            _finish_rows(third[c], rows[2, c], shift, slope[c], slopes[c, low:high])
        add_product(by_loading, 1.0, collect(third[:1], own, bounds), u, RIGHT)
        add_product(add_product(by_loading, 1.0, crossed, spread, PLAIN), -1.0, sums, pull, RIGHT)
        error = product(pull, residual, LEFT)  # to first order, from the modes not being exact
        for g in range(groups):
            value += h[g] + determinants[g] - error[0, 0, g]
            for j in range(q):
                modes[j, first + g] = u[j, 0, g]
                for k in range(q):
                    loadings[j, k, first + g] = by_loading[j, k, g]
        _copy(rows[2, 0], curves[low:high])
        first = end
    return value


@jit()
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@jit()
def _cut(lines: Array, low: int, high: int) -> Array:
    compact()
    part = np.empty((len(lines), high - low))
    for j in range(len(lines)):
        _copy(lines[j, low:high], part[j])
    return part


@jit()
def _quadratic(z: Array, stack: Array, codes: Array) -> Array:
    """Each row's zᵀ stack z."""
    moved, out = add_expanded(np.zeros(z.shape), 1.0, z, stack, codes), np.zeros(len(codes))
    for j in range(len(z)):
        for i in range(len(codes)):
            out[i] += moved[j, i] * z[j, i]
    return out


@jit()
def _finish_rows(third: Array, curve: Array, shift: Array, slope: Array, out: Array) -> None:
    """Leaves in `third` the part of each row's derivative that comes from the nodes' movement."""
    for i in range(len(out)):
        third[i] = third[i] / 2 - curve[i] * shift[i]
        out[i] = slope[i] + third[i]


@jit()
def _at(tile: tuple, loss: int, loading: Array, u: Array) -> tuple[Array, Array, Array, Array]:
    """At some effects: the kernel's inputs and results, each group's h, and its Σ z slope."""
    compact()
    fixed, z, y, weight, bounds, codes = tile
    inputs = add_expanded(_cut(fixed, np.intp(0), len(codes)), 1.0, z, product(loading, u, PLAIN), codes)
    rows, h = weighted_rows(loss, inputs, y, weight), product(u, u, LEFT)[0, 0]
    for g in range(len(h)):
        total = h[g] / 2
        for i in range(np.uintp(bounds[g]), np.uintp(bounds[g + 1])):
            total += rows[0, 0, i]
        h[g] = total
    return inputs, rows, h, collect(rows[1, :1], z, bounds)


@jit()
def _find_modes(
    tile: tuple, loss: int, loading: Array, u: Array, tolerance: float
) -> tuple[Array, Array, Array, Array]:
    """Newton's method in every group, each with its own line search. It moves u, and returns `_at` there."""
    compact()
    z, bounds, (q, _, groups) = tile[1], tile[4], u.shape
    steps, best, promised = zeros(q, np.intp(1), groups), np.empty(groups), np.empty(groups)
    for count in range(_MOST_STEPS):
        inputs, rows, h, sums = _at(tile, loss, loading, u)
        crossed = product(collect(scaled(z, rows[2, 0]), z, bounds), loading, PLAIN)
        inverse = inverse_root(product(loading, crossed, LEFT))[0]
        whitened = product(inverse, add_product(u.copy(), 1.0, loading, sums, LEFT), LEFT)
        newton, decrement = product(inverse, whitened, PLAIN), product(whitened, whitened, LEFT)
        is_done = True
        for g in range(groups):
            for j in range(q):
                is_done &= abs(newton[j, 0, g]) <= tolerance
        if is_done:
            return inputs, rows, h, sums
        for g in range(groups):
            if count == 0 or h[g] <= best[g] - 0.1 * promised[g] + 1e-12 * (1 + abs(best[g])):
                length = 1.0
                for j in range(q):
                    length = min(length, 10 / abs(newton[j, 0, g]))
                best[g], promised[g] = h[g], length * decrement[0, 0, g]
                for j in range(q):
                    steps[j, 0, g] = -length * newton[j, 0, g]
                    u[j, 0, g] += steps[j, 0, g]
            else:
                promised[g] *= 0.4
                for j in range(q):
                    u[j, 0, g] -= 0.6 * steps[j, 0, g]
                    steps[j, 0, g] *= 0.4
            if not abs(best[g]) < np.inf:
                h[g] = np.nan
                return inputs, rows, h, sums
        tolerance = min(2 * tolerance, max(tolerance, 1e-8)) if count > 4 else tolerance  # rounding may be the limit
    h[0] = np.nan
    return inputs, rows, h, sums


@jit()
def _over_nodes(
    tile: tuple, loss: int, loading: Array, mode: Array, inverse: Array, h: Array, nodes: Array, logs: Array
) -> tuple[Array, Array, Array, Array]:
    """Lowers h by the log of the nodes' sum. Returns means over them: of the rows' slopes, of Σ z slope uᵀ and of ∇h;
    and the matrix whose product with a change in the Hessian has twice the change in the value as its trace.
    """
    compact()
    codes, (q, _, groups) = tile[5], mode.shape
    slope, totals, share = np.zeros(tile[0].shape), np.zeros(groups), zeros(np.intp(1), np.intp(1), groups)
    by_loading, pull, turn = zeros(q, q, groups), zeros(q, np.intp(1), groups), zeros(q, q, groups)
    for k in range(len(nodes)):
        t = for_each(nodes[k], groups)
        u = add_product(mode.copy(), 1.0, inverse, t, PLAIN)
        _, rows, there, sums = _at(tile, loss, loading, u)
        for g in range(groups):
            share[0, 0, g] = np.exp(logs[k] + h[g] - there[g]) if there[g] < np.inf else 0.0
            totals[g] += share[0, 0, g]
            for j in range(q):
                sums[j, 0, g] = times(share[0, 0, g], sums[j, 0, g])
        gradient = add_product(product(u, share, PLAIN), 1.0, loading, sums, LEFT)
        add_product(by_loading, 1.0, sums, u, RIGHT)
        add_product(turn, 1.0, gradient, t, RIGHT)
        add_product(add_product(pull, 1.0, u, share, PLAIN), 1.0, loading, sums, LEFT)
        for c in range(len(slope)):
            _add_shares(slope[c], share[0, 0], rows[1, c], codes)
    turn = product(inverse, turn, LEFT)
    for g in range(groups):
        h[g], share[0, 0, g] = h[g] - np.log(totals[g]), 1 / totals[g]
        for j in range(q):
            pull[j, 0, g] /= totals[g]
            for k in range(q):
                by_loading[j, k, g] /= totals[g]
            for k in range(j, q):
                turn[j, k, g] = turn[k, j, g] = (j == k) - turn[j, k, g] / totals[g]
    means = np.zeros(slope.shape)
    for c in range(len(slope)):
        _add_shares(means[c], share[0, 0], slope[c], codes)
    return means, by_loading, pull, product(product(inverse, turn, PLAIN), inverse, RIGHT)


@jit()
def _add_shares(out: Array, shares: Array, values: Array, codes: Array) -> None:
    for i in range(len(codes)):
        out[i] += times(shares[codes[i]], values[i])
