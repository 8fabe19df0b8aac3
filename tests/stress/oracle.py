"""The optimum, found from a given answer by Newton's method in NumPy and SciPy alone."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from .likelihood import Likelihood

MOST_STEPS = 60
FEW_ROWS = 2_500


class Point(NamedTuple):
    theta: np.ndarray  # the intercepts or cutpoints at the columns' centre, then the slopes
    on_basis: np.ndarray  # the same for the oracle's columns, kept apart since converting it would lose digits
    predictors: np.ndarray
    loss: np.ndarray  # of each row
    value: float


class Oracle:
    """It works on centred columns, with a tangle's basis in place of the tangle, and without the rows of a fill."""

    def __init__(self, case):
        self.case, self.used = case, case.weight > 0
        for fill in case.fills:
            self.used[fill.rows] = False
        self.weight, self.likelihood = case.weight[self.used], Likelihood(case, case.y[self.used])
        self.leads, self.lines, self.X = self.likelihood.leads, self.likelihood.lines, case.X[self.used]
        self.centre = np.median(self.X[:: len(self.X) // 400 + 1], axis=0)
        self.X -= self.centre
        for columns, origin, basis, _ in case.tangles:
            self.centre[columns], self.X[:, columns] = origin, basis[self.used]
        if case.tail is not None:
            self.X = sparse.hstack([sparse.csr_array(self.X), case.tail[self.used]], format="csc")
        self.lower, self.upper = map(self.flat, case.bounds or (-np.inf, np.inf), (-np.inf, np.inf))
        self.penalise(case.alpha)

    def penalise(self, alpha):
        strength = self.flat(alpha * (1 if self.case.factor is None else self.case.factor), 0)
        self.l1, self.ridge = strength * self.case.l1_ratio, strength * (1 - self.case.l1_ratio)

    def flat(self, columns, leads):
        return np.append(np.full(self.leads, leads), np.broadcast_to(columns, (self.lines, self.case.width)))

    def slopes(self, theta):
        return theta[self.leads :].reshape(self.lines, self.case.width, *theta.shape[1:])

    def mixed(self, theta, transpose=False):
        """From the user's columns to the oracle's, or for a gradient the other way."""
        theta = theta.copy()
        for columns, _, _, mix in self.case.tangles:
            for line in self.slopes(theta):
                line[columns] = (mix.T if transpose else mix).astype(np.longdouble) @ line[columns]
        return theta

    @np.errstate(all="ignore")
    def point(self, theta, on_basis):
        predictors = self.X @ self.slopes(on_basis).T
        loss = self.likelihood.loss(self.likelihood.inputs(theta[: self.leads], predictors))
        value = self.weight @ loss + self.l1 @ abs(theta) + self.ridge @ theta**2 / 2
        return Point(theta, on_basis, predictors, loss, value if value >= 0 else np.inf)

    def at(self, leads, coef):
        """The point that a fit's intercepts or cutpoints, and its slopes, stand for."""
        shift = coef[:, : len(self.centre)].astype(np.longdouble) @ self.centre
        theta = np.append((leads + self.likelihood.by_line[0, 0] * shift).astype(float), coef)
        return self.point(theta, self.mixed(theta))

    @np.errstate(all="ignore")
    def probabilities(self, point):
        return self.likelihood.probabilities(point.theta[: self.leads], point.predictors)

    @np.errstate(all="ignore")
    def loss_of_fills(self, leads, coef):
        """The loss of each row that the oracle leaves out, which at the optimum is 0."""
        case = self.case
        rows = np.concatenate([np.empty(0, int), *(fill.rows for fill in case.fills)])
        X = case.X[rows] if case.tail is None else np.hstack([case.X[rows], case.tail[rows].toarray()])
        likelihood = Likelihood(case, case.y[rows])
        loss = likelihood.loss(likelihood.inputs(leads, (X.astype(np.longdouble) @ coef.T).astype(float)))
        return case.weight[rows] * np.where(np.isnan(loss), np.inf, loss)

    @np.errstate(all="ignore")
    def optimum(self, point, dropped, gap, error, enough=-np.inf):
        """The optimum without the dropped columns, to well within this relative gap and error in probabilities.

        It stops early at a value below `enough`. None means that it did not settle.
        """
        blocked = [fill.column for fill in self.case.fills if not fill.is_right]
        held = self.flat(np.isin(np.arange(self.case.width), [*dropped, *blocked]), False)
        if point.theta[held].any():
            point = self.point(np.where(held, 0, point.theta), np.where(held, 0, point.on_basis))
        if self.lines > 1:  # shifting all classes gains nothing, and a long shift would only add rounding
            held[0] = True
            self.slopes(held)[0] |= self.slopes(self.l1 + self.ridge == 0)[0]
        before = self.probabilities(point)
        for _ in range(MOST_STEPS):
            if point.value < enough:
                return point
            found = self._search(point, *self._direction(point, held))
            after = self.probabilities(found)
            if point.value - found.value <= gap / 10 * found.value and abs(after - before).max() <= error / 10:
                return found
            point, before = found, after
        return None

    def _direction(self, point, held):
        """Newton's step on the smooth piece of the objective that descent enters, and that piece's ends."""
        likelihood, theta = self.likelihood, point.theta
        slope, curve = likelihood.derivatives(likelihood.inputs(theta[: self.leads], point.predictors), point.loss)
        slope, curve = slope * self.weight[:, None], curve * self.weight[:, None, None]
        gradient = self.mixed(self.total(slope), transpose=True) + self.ridge * theta
        rising = gradient + np.where(theta >= 0, self.l1, -self.l1)
        falling = gradient + np.where(theta > 0, self.l1, -self.l1)
        up, down = (rising < 0) & (theta < self.upper), (falling > 0) & (theta > self.lower)
        inside = (self.lower < theta) & (theta < self.upper) & ((theta != 0) | (self.l1 == 0))
        face, positive = (inside | up | down) & ~held, (theta > 0) | ((theta == 0) & up)
        low = np.where((self.l1 > 0) & positive, np.maximum(self.lower, 0), self.lower)
        high = np.where((self.l1 > 0) & ~positive, np.minimum(self.upper, 0), self.upper)
        residual, step = np.where(up, rising, np.where(down, falling, 0))[face], np.zeros(len(theta))
        root, scale = self._root(curve, face, abs(residual) / np.sqrt(point.value + 1e-300))
        room = ((end - theta)[face] * scale for end in (low, high))
        step[face] = _within(root, residual / scale, *room) / scale
        return step, low, high

    def _search(self, point, step, low, high):
        def trial(length):
            theta = point.theta + length * step
            kept = np.where(abs(theta) < 1e-12 * abs(point.theta), 0, theta).clip(low, high)
            return self.point(
                kept, point.on_basis + self.mixed(np.where(kept == theta, length * step, kept - point.theta))
            )

        found, level = trial(1.0), point.value * (1 + 1e-13)
        if found.value > level:
            return next((short for k in range(1, 30) if (short := trial(4.0**-k)).value < point.value), point)
        # Where a saturated row holds the curvature, the step moves that row by about 1 and is far too short.
        if abs(found.predictors - point.predictors).max() > 0.01:
            for length in 4.0 ** np.arange(1, 15):
                if (longer := trial(length)).value > found.value * (1 + 1e-13):
                    break
                found = longer if longer.value < found.value * (1 - 1e-13) else found
        return found

    def total(self, slope):
        """The sum over rows of `slope` times the Jacobian."""
        by_lead, by_line = self.likelihood.by_lead, self.likelihood.by_line
        return np.append(np.einsum("ic,icl->l", slope, by_lead), (self.X.T @ (slope @ by_line)).T)

    def jacobian(self, rows):
        """[row, input, place]: how the inputs of a few rows depend on the oracle's coefficients."""
        X = self.X[rows].toarray() if sparse.issparse(self.X) else self.X[rows]
        slopes = np.einsum("ck,ij->ickj", self.likelihood.by_line, X)
        return np.concatenate([self.likelihood.by_lead[rows], slopes.reshape(*slopes.shape[:2], -1)], axis=2)

    def _root(self, curve, face, least):
        """A triangular root of the Hessian on the face, for entries scaled by at least `least`, and those scales."""
        ridge, reach = self.ridge[face], face.copy()
        for tangle in self.case.tangles:
            self.slopes(reach)[:, tangle.columns] = True
        if self.case.truth is None and len(curve) < FEW_ROWS:  # no basis is known, and QR keeps twice the digits
            values, vectors = np.linalg.eigh(curve)
            rows = (vectors * np.sqrt(np.maximum(values, 0))[:, None]).transpose(0, 2, 1)
            root = (rows @ self.jacobian(slice(None))[..., reach]).reshape(-1, reach.sum())
        elif not self.case.tangles:
            return _cholesky(self._hessian(curve, face) + np.diag(ridge), least)
        else:
            root = np.multiply(*_cholesky(self._hessian(curve, reach), 0))
        if self.case.tangles:
            spread = np.zeros((len(face), len(root)))
            spread[reach] = root.T
            root = self.mixed(spread, transpose=True)[face].T
        root = np.vstack([root, np.diag(np.sqrt(ridge))])
        scale = np.maximum(np.linalg.norm(root, axis=0), least) + 1e-150
        floor = 1e-13 if self.case.tangles else 1e-10
        return np.linalg.qr(np.vstack([root / scale, floor * np.eye(len(scale))]), mode="r"), scale

    def _hessian(self, curve, places):
        by_line, by_lead = self.likelihood.by_line, self.likelihood.by_lead[..., places[: self.leads]]
        parts = [self.X if line.all() else self.X[:, np.flatnonzero(line)] for line in self.slopes(places)]
        with_leads = np.einsum("icd,idl->icl", curve, by_lead)
        blocks = [[None] * (1 + self.lines) for _ in range(1 + self.lines)]
        blocks[0][0] = np.tensordot(by_lead, with_leads, ([0, 1], [0, 1]))
        for k, part in enumerate(parts):
            blocks[1 + k][0] = part.T @ np.einsum("c,icl->il", by_line[:, k], with_leads)
            blocks[0][1 + k] = blocks[1 + k][0].T
            for m in range(k + 1):
                weight = curve.reshape(len(curve), -1) @ np.outer(by_line[:, k], by_line[:, m]).ravel()
                block = part.T @ (parts[m] * weight[:, None])
                blocks[1 + k][1 + m] = block = block.toarray() if sparse.issparse(block) else block
                blocks[1 + m][1 + k] = block.T
        return np.block(blocks)


def _cholesky(hessian, least):
    scale = np.maximum(np.sqrt(abs(hessian.diagonal())), least) + 1e-150
    hessian = hessian / scale / scale[:, None]
    hessian[np.diag_indices(len(scale))] += 1e-12
    return linalg.cholesky(hessian, check_finite=False), scale


def _within(root, gradient, low, high):
    """Walk towards the minimum of a quadratic, and fix each entry that meets one of its ends on the way."""

    def solve(vector, trans="N"):
        return linalg.solve_triangular(root, vector, trans, check_finite=False)

    step, free, normals = np.zeros(len(root)), np.ones(len(root), bool), np.empty_like(root)
    rest = -solve(gradient, "T")
    for count in range(len(root)):
        direction = solve(rest) * free
        room = np.where(direction != 0, (np.where(direction > 0, high, low) - step) / direction, np.inf)
        hit = room.argmin()
        if room[hit] >= 1:
            return step + direction
        step += max(room[hit], 0) * direction
        free[hit], normal = False, solve(np.eye(1, len(root), hit)[0], "T")
        for _ in range(2):
            normal -= normals[:count] @ normal @ normals[:count]
        normals[count] = normal / np.linalg.norm(normal)
        rest = (1 - max(room[hit], 0)) * (rest - normals[count] * (normals[count] @ rest))
    return step
