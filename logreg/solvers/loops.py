"""The compiled loops of gradient descent and the perceptron, over an X in C order.

A vector of coefficients holds the slopes, then zeros up to a multiple of LANES, then the intercept.
Each loop makes up to len(history) passes, writes θ before each to a row of `thetas`, and returns how many it made
and whether it is finished.
"""

from typing import NamedTuple

import numpy as np

from logreg.compile.calls import call
from logreg.compile.jit import jit
from logreg.compile.simd import LANES, fetch, fma, load, prefetch, splat, store, total
from logreg.rows.sweeps import BACKWARD, FORWARD, visit

BLOCK = 64  # rows to a call of the kernel, few enough to be in the cache when they are read again
SHORT = 48  # columns, up to which a row's arithmetic takes less time than the kernel; at most BLOCK
AHEAD = 8  # shuffled rows are asked for from memory this many rows before their turn

# Without the runtime these neither allocate nor count references, which would cost more than a short row.
_lean = jit(_nrt=False, forceinline=True)


class Descent(NamedTuple):
    """What stays the same from pass to pass. The intercept is that of the columns less their centres."""

    kernel: int
    X: np.ndarray
    parts: np.ndarray  # of the same X, for the passes over all rows
    y: np.ndarray
    centre: np.ndarray
    metric: np.ndarray  # multiplies each coefficient's step
    yardstick: np.ndarray  # multiplies each squared entry of the gradient, to free it of its column's unit
    ridge: float  # for each row
    batch: int
    adaptive: bool
    shuffle: bool
    tol: float


class Point(NamedTuple):
    theta: np.ndarray
    gradient: np.ndarray
    slopes: np.ndarray  # of each row's loss in its z, if adaptive batches need them


def coefficients(width: int) -> np.ndarray:
    """Zeros, laid out as these loops want them."""
    return np.zeros(-(-width // LANES) * LANES + 1)


@_lean
def _score(X: np.ndarray, row: int, centre: np.ndarray, theta: np.ndarray) -> float:
    width, sums = X.shape[1], splat(0.0)
    for j in range(0, width, LANES):
        sums = fma(load(X, row * width + j, width - j) - fetch(centre, j), fetch(theta, j), sums)
    return total(sums) + theta[-1]


@_lean
def _add_row(X: np.ndarray, row: int, centre: np.ndarray, factor: float, target: np.ndarray) -> None:
    """Add a multiple of the centred row to the slopes."""
    width = X.shape[1]
    for j in range(0, width, LANES):
        x = load(X, row * width + j, width - j) - fetch(centre, j)
        store(target, j, fma(x, splat(factor), fetch(target, j)))


@_lean
def _expect(X: np.ndarray, y: np.ndarray, order: np.ndarray, i: int) -> None:
    row, width = order[min(i + AHEAD, len(order) - 1)], X.shape[1]
    prefetch(y, row)
    for j in range(0, min(width + LANES - 1, 16 * LANES), LANES):
        prefetch(X, row * width + j)


@jit()
def _shuffle(order: np.ndarray, rng: np.random.Generator) -> None:
    for i in range(len(order) - 1, 0, -1):
        j = int(rng.random() * (i + 1))
        order[i], order[j] = order[j], order[i]


@jit()
def moments(X: np.ndarray, centred: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean (or 0) and mean square about it, which is exactly 0 for a constant column."""
    n, width = X.shape
    origin, mean, square = np.zeros(width + LANES), np.zeros(width + LANES), np.zeros(width + LANES)
    for j in range(width * centred):
        origin[j] = X[0, j]
    for i in range(n):
        for j in range(0, width, LANES):
            x = load(X, i * width + j, width - j) - fetch(origin, j)
            store(mean, j, fetch(mean, j) + x)
            store(square, j, fma(x, x, fetch(square, j)))
    for j in range(width):
        shift = centred * mean[j] / n
        mean[j], square[j] = origin[j] + shift, square[j] / n - shift * shift
    return mean[:width], square[:width]


@_lean
def _apply_kernel(d: Descent, order: np.ndarray, first: int, rows: int, theta: np.ndarray, lines: np.ndarray) -> None:
    """Fill the lines with z, y, the loss and its slope for the rows order[first:][:rows]."""
    for i in range(rows):
        if d.shuffle:
            _expect(d.X, d.y, order, first + i)
        lines[0, i], lines[1, i] = _score(d.X, order[first + i], d.centre, theta), d.y[order[first + i]]
    call(d.kernel, (rows, BLOCK, 1, -1, lines[0], lines[1], lines[2], lines[3], lines[4]))


@jit(_nrt=False)
def _evaluate(d: Descent, at: Point, lines: np.ndarray) -> float:
    """J at a point, whose gradient and slopes this fills in."""
    n, value, gradient, zero, one = len(d.y), 0.0, at.gradient, np.intp(0), np.intp(1)
    for j in range(len(gradient)):
        gradient[j] = 0.0
    for first in range(0, n, BLOCK):
        rows = min(BLOCK, n - first)
        for i in range(0, rows, LANES):
            store(lines, i, splat(at.theta[-1]))
            store(lines, 3 * BLOCK + i, splat(0.0))
        visit(d.parts, np.intp(FORWARD), d.centre, first, rows, one, np.intp(BLOCK), at.theta, zero, lines)
        call(d.kernel, (rows, BLOCK, 1, -1, lines[0], d.y[first:], lines[2], lines[3], lines[4]))
        visit(d.parts, np.intp(BACKWARD), d.centre, first, rows, one, np.intp(BLOCK), gradient, zero, lines[3:])
        losses = slopes = splat(0.0)
        for i in range(0, rows, LANES):
            losses, slopes = losses + load(lines, 2 * BLOCK + i, rows - i), slopes + fetch(lines, 3 * BLOCK + i)
        value += total(losses) / n
        gradient[-1] += total(slopes) / n
        for i in range(rows if len(at.slopes) else 0):
            at.slopes[first + i] = lines[3, i]
    for j in range(len(gradient) - 1):
        value += 0.5 * d.ridge * at.theta[j] ** 2
        gradient[j] = gradient[j] / n + d.ridge * at.theta[j]
    return value


@_lean
def _move(d: Descent, step: float, rows: int, start: Point, theta: np.ndarray, sums: np.ndarray) -> None:
    """One batch's step, from the sums of its rows' gradients, which this sets to 0 again.

    An adaptive pass follows each batch's gradient, less the same at the start, plus the whole gradient at
    the start (SVRG). The mean is the same, and the noise dies away at the minimum, so the step need not.
    A short last batch takes a short step, so that every row counts the same.
    """
    share, correction = -step / d.batch, 1.0 if d.adaptive else 0.0
    ridge, whole = splat(d.ridge), splat(correction)
    for j in range(0, len(theta) - 1, LANES):
        anchor = whole * (fetch(start.gradient, j) - ridge * fetch(start.theta, j))
        direction = fma(fma(ridge, fetch(theta, j), anchor), splat(rows), fetch(sums, j))
        store(theta, j, fma(fetch(d.metric, j) * splat(share), direction, fetch(theta, j)))
        store(sums, j, splat(0.0))
    theta[-1] += share * d.metric[-1] * (sums[-1] + correction * rows * start.gradient[-1])
    sums[-1] = 0.0


@_lean
def _corrected(d: Descent, order: np.ndarray, i: int, start: Point, slope: float) -> float:
    """The slope of row order[i], less that at the start if the pass is adaptive."""
    if not d.adaptive:
        return slope
    prefetch(start.slopes, order[min(i + AHEAD, len(order) - 1)])
    return slope - start.slopes[order[i]]


@jit(_nrt=False)
def _step_by_batches(d: Descent, order: np.ndarray, step: float, start: Point, end: Point, lines: np.ndarray) -> None:
    """One pass, which moves end.theta. end.gradient must be 0."""
    theta, sums = end.theta, end.gradient
    for begin in range(0, len(order), d.batch):
        stop, slope_sum = min(begin + d.batch, len(order)), 0.0
        for first in range(begin, stop, BLOCK):
            _apply_kernel(d, order, first, min(BLOCK, stop - first), theta, lines)
            for i in range(min(BLOCK, stop - first)):
                slope = _corrected(d, order, first + i, start, lines[3, i])
                _add_row(d.X, order[first + i], d.centre, slope, sums)
                slope_sum += slope
        sums[-1] = slope_sum
        _move(d, step, stop - begin, start, theta, sums)


@jit(_nrt=False)
def _step_by_rows(d: Descent, order: np.ndarray, step: float, start: Point, end: Point, lines: np.ndarray) -> None:
    """The same for batches of one short row, where the time goes on waiting for each row's slope.

    The next row's score is linear in that slope, so all the rest of it is computed meanwhile.
    """
    X, theta, width, move = d.X, end.theta, d.X.shape[1], lines[1]
    z, shift = _score(X, order[0], d.centre, theta), -step * d.metric[-1]
    for i in range(len(order)):
        row, following, overlap = order[i], order[min(i + 1, len(order) - 1)], splat(0.0)
        lines[0, 0] = z
        if d.shuffle:
            _expect(X, d.y, order, i)
        if d.adaptive or d.ridge:
            _move(d, step, 1, start, theta, end.gradient)
        for j in range(0, width, LANES):
            centre = fetch(d.centre, j)
            store(move, j, (load(X, row * width + j, width - j) - centre) * fetch(d.metric, j) * splat(-step))
            overlap = fma(load(X, following * width + j, width - j) - centre, fetch(move, j), overlap)
        score, per_slope = _score(X, following, d.centre, theta), total(overlap) + shift
        call(d.kernel, (1, BLOCK, 1, -1, lines[0], d.y[row:], lines[2], lines[3], lines[4]))
        slope = _corrected(d, order, i, start, lines[3, 0])
        z = score + per_slope * slope
        theta[-1] += shift * slope
        for j in range(0, width, LANES):
            store(theta, j, fma(fetch(move, j), splat(slope), fetch(theta, j)))


@_lean
def _judge(d: Descent, step: float, start: Point, end: Point, fell: bool) -> tuple[bool, float]:
    """Whether to keep an adaptive pass, and the length of the next one's steps."""
    moved = before = after = turned = 0.0
    for j in range(len(start.theta)):
        change = end.theta[j] - start.theta[j]
        moved += change * change / d.metric[j] if change else 0.0
        before += change * start.gradient[j]
        after += change * end.gradient[j]
        turned += d.metric[j] * (end.gradient[j] - start.gradient[j]) ** 2
    # J is convex, so it has fallen if it is still falling: that holds where rounding hides the fall itself.
    if not (fell or after <= 0.0):
        return False, step / 2
    if after <= before:
        return True, step
    if d.batch == len(d.y):
        # Barzilai and Borwein's two estimates of 1 / curvature. The long one is safe where they agree.
        long, short = moved / (after - before), (after - before) / turned
        return True, long if long < 1.25 * short else short
    # The secant says how far along this pass the minimum lay.
    return True, step * min(max(before / (before - after), 0.5), 1.25)


@jit()
def descend(
    d: Descent,
    step: np.ndarray,
    order: np.ndarray,
    rng: np.random.Generator | None,
    theta: np.ndarray,
    history: np.ndarray,
    thetas: np.ndarray,
) -> tuple[int, bool]:
    """Gradient descent, until the gradient is within tol. theta, step[0] and order carry over."""
    n, size = len(d.y), len(theta)
    kept, lines = n if d.adaptive and d.batch < n else 0, np.empty((5, BLOCK))
    start, end = (
        Point(theta.copy(), np.empty(size), np.empty(kept)),
        Point(theta.copy(), np.empty(size), np.empty(kept)),
    )
    value = _evaluate(d, start, lines)
    for done in range(len(history)):
        history[done] = value
        for j in range(size):
            thetas[done, j] = theta[j]
            end.theta[j] = theta[j] - (step[0] * d.metric[j] * start.gradient[j] if d.batch == n else 0.0)
        if d.batch < n:
            if rng is not None:
                _shuffle(order, rng)
            for j in range(size):
                end.gradient[j] = 0.0
            if d.batch == 1 and d.X.shape[1] <= SHORT:
                _step_by_rows(d, order, step[0], start, end, lines)
            else:
                _step_by_batches(d, order, step[0], start, end, lines)
        reached = _evaluate(d, end, lines)
        if d.adaptive:
            keep, step[0] = _judge(d, step[0], start, end, reached < value)
            if not keep:
                continue
        start, end, value, length = end, start, reached, 0.0
        for j in range(size):
            theta[j] = start.theta[j]
            length += d.yardstick[j] * start.gradient[j] ** 2
        if length < d.tol**2:
            return done + 1, True
    return len(history), False


@jit()
def correct_mistakes(
    X: np.ndarray,
    y: np.ndarray,
    rate: float,
    intercept: bool,
    shuffle: bool,
    order: np.ndarray,
    rng: np.random.Generator,
    theta: np.ndarray,
    history: np.ndarray,
    thetas: np.ndarray,
) -> tuple[int, bool]:
    """The perceptron's rule, until a pass makes no mistake."""
    centre = np.zeros(len(theta))
    for done in range(len(history)):
        for j in range(len(theta)):
            thetas[done, j] = theta[j]
        if shuffle:
            _shuffle(order, rng)
        mistakes = 0
        for i in range(len(order)):
            _expect(X, y, order, i)
            error = y[order[i]] - (_score(X, order[i], centre, theta) >= 0.0)
            if error:
                mistakes += 1
                _add_row(X, order[i], centre, rate * error, theta)
                theta[-1] += rate * error * intercept
        history[done] = mistakes
        if not mistakes:
            return done + 1, True
    return len(history), False
