"""An optimum, and the lack of one, confirmed with NumPy and SciPy alone."""

import numpy as np
from scipy import sparse, special
from scipy.optimize import linprog

GAP = 1e-8


def _log_one_minus_exp(t):
    return np.where(t < -1, np.log1p(-np.exp(t)), np.log(-np.expm1(t)))


def _log_cdf_cloglog(t):
    return np.where(t < -30, t, _log_one_minus_exp(-np.exp(t)))


# For each link: log F, log (1 - F), log F', and F''/F'.
LINKS = {
    "logit": (
        special.log_expit,
        lambda t: special.log_expit(-t),
        lambda t: special.log_expit(t) + special.log_expit(-t),
        lambda t: -np.tanh(t / 2),
    ),
    "probit": (
        special.log_ndtr,
        lambda t: special.log_ndtr(-t),
        lambda t: -t * t / 2 - np.log(2 * np.pi) / 2,
        lambda t: -t,
    ),
    "cloglog": (_log_cdf_cloglog, lambda t: -np.exp(t), lambda t: t - np.exp(t), lambda t: 1 - np.exp(t)),
}


class Oracle:
    """Theta is the intercepts or cutpoints, then the slopes, for columns centred on their medians."""

    def __init__(self, case):
        used = case.weight > 0
        self.case, self.y, self.weight = case, case.y[used], case.weight[used]
        self.centre = np.median(case.X[used], axis=0)
        self.X = case.X[used] - self.centre
        self.lines = case.classes if case.family == "multinomial" else 1
        self.leads = case.classes if case.family == "multinomial" else case.classes - 1
        p = self.X.shape[1]
        strength = self.flat(case.alpha * (np.ones(p) if case.factor is None else case.factor), 0)
        self.l1, self.ridge = strength * case.l1_ratio, strength * (1 - case.l1_ratio)
        lower, upper = case.bounds or (np.full(p, -np.inf), np.full(p, np.inf))
        self.lower, self.upper = self.flat(lower, -np.inf), self.flat(upper, np.inf)

    def flat(self, columns, leads):
        return np.concatenate([np.full(self.leads, leads), np.tile(columns, self.lines)])

    def theta(self, leads, coef):
        shift = (coef.astype(np.longdouble) @ self.centre).astype(float)
        return np.append(leads + (-shift if self.case.family == "ordinal" else shift), coef)

    def jacobian(self):
        """How each input of a row's loss depends on theta, and which inputs a row has: [row, input, ...]."""
        n, unit = len(self.y), np.eye(self.leads)
        if self.lines > 1:
            slopes = np.einsum("kl,ij->iklj", unit, self.X).reshape(n, self.lines, -1)
            return np.concatenate([np.tile(unit, (n, 1, 1)), slopes], axis=2), np.ones((n, self.lines), bool)
        # The row's class lies between two ends, an upper and a lower.
        if self.case.family == "binomial":
            ends, sign = np.column_stack([1 - self.y, -self.y]), 1
        else:
            ends, sign = np.column_stack([self.y, self.y - 1]), -1
        present = (ends >= 0) & (ends < self.leads)
        slopes = np.repeat(sign * self.X[:, None], 2, axis=1)
        return np.concatenate([unit[ends % self.leads], slopes], axis=2) * present[..., None], present

    def rows(self, z, present):
        """Each row's loss, gradient and Hessian in its inputs."""
        unit = np.eye(z.shape[1])
        if self.lines > 1:
            log_p = z - z.max(axis=1, keepdims=True)
            log_p -= special.logsumexp(log_p, axis=1, keepdims=True)
            p, own = np.exp(log_p), unit[self.y] > 0
            hessian = np.where(unit > 0, (-p * np.expm1(log_p))[..., None], -p[..., None] * p[:, None])
            return -log_p[own], np.where(own, np.expm1(log_p), p), hessian
        log_cdf, log_sf, log_pdf, bend = LINKS[self.case.link]
        a, b = np.where(present, z, [np.inf, -np.inf]).T
        big, small = np.where(a + b > 0, [log_sf(b), log_sf(a)], [log_cdf(a), log_cdf(b)])
        log_p = big + _log_one_minus_exp(small - big)
        slope = np.where(present, np.exp(log_pdf(z) - log_p[:, None]) * [-1, 1], 0)
        own = np.where(slope != 0, slope * bend(z), 0)
        return -log_p, slope, slope[..., None] * slope[:, None] + unit * own[..., None]

    @np.errstate(all="ignore")
    def shortfall(self, theta, held):
        """The largest share of the objective that a search from theta gains, or that Newton's method promises."""
        jacobian, present = self.jacobian()

        def value(t):
            return self.weight @ self.rows(jacobian @ t, present)[0] + self.l1 @ abs(t) + self.ridge @ t**2 / 2

        assert (self.lower <= theta).all() and (theta <= self.upper).all(), "a bound is broken"
        _, slope, curve = self.rows(jacobian @ theta, present)
        gradient = np.einsum("i,ic,icj->j", self.weight, slope, jacobian) + self.ridge * theta
        rising = gradient + np.where(theta >= 0, self.l1, -self.l1)
        falling = gradient + np.where(theta > 0, self.l1, -self.l1)
        up, down = (rising < 0) & (theta < self.upper), (falling > 0) & (theta > self.lower)
        residual = np.where(up, rising, np.where(down, falling, 0))
        inside = (self.lower < theta) & (theta < self.upper) & ((theta != 0) | (self.l1 == 0))
        face = (inside | up | down) & ~held
        if self.lines > 1:  # shifting all classes gains nothing, and a long shift would only add rounding
            face[0] = False
            face[self.leads :][: len(self.centre)] &= (self.l1 + self.ridge > 0)[self.leads :][: len(self.centre)]
        positive = (theta > 0) | ((theta == 0) & up)
        low = np.where((self.l1 > 0) & positive, np.maximum(self.lower, 0), self.lower)
        high = np.where((self.l1 > 0) & ~positive, np.minimum(self.upper, 0), self.upper)

        # Newton's step from the square root of the Hessian, which keeps twice the digits.
        values, vectors = np.linalg.eigh(curve * self.weight[:, None, None])
        root = np.einsum("icd,id,icj->idj", vectors, np.sqrt(np.maximum(values, 0)), jacobian[..., face])
        root = np.vstack([root.reshape(-1, face.sum()), np.diag(np.sqrt(self.ridge[face]))])
        norms = np.linalg.norm(root, axis=0) + 1e-150
        _, sizes, axes = np.linalg.svd(np.linalg.qr(root / norms, mode="r"))
        newton, steepest = np.zeros(len(theta)), np.zeros(len(theta))
        newton[face] = -axes.T @ (axes @ (residual[face] / norms) / (sizes**2 + 1e-20)) / norms
        steepest[face] = -residual[face] / norms**2
        start = value(theta)
        assert np.isfinite(start), "the objective is not finite"
        trials = [np.clip(theta + d * 10.0**k, low, high) for d in (newton, steepest) for k in range(-4, 9)]
        return (start - np.nanmin([value(trial) for trial in trials])) / start

    def separates(self, columns):
        """Whether some direction in these columns and the intercepts helps a row and harms none."""
        jacobian, present = self.jacobian()
        if self.lines > 1:
            margins = (jacobian[np.arange(len(self.y)), self.y][:, None] - jacobian).reshape(-1, len(self.l1))
        else:
            margins = (jacobian * np.array([1, -1])[:, None])[present]
        allowed = (self.flat(np.isin(np.arange(self.X.shape[1]), columns), True)) & (self.l1 + self.ridge == 0)
        margins = margins[:, allowed]
        margins = margins[margins.any(axis=1)]
        margins /= [np.median(abs(column[column != 0])) if column.any() else 1 for column in margins.T]
        margins /= abs(margins).max(axis=1, keepdims=True)
        box = np.column_stack([-1.0 * (self.lower == -np.inf), self.upper == np.inf])[allowed]
        tight = {"primal_feasibility_tolerance": 1e-10}
        best = linprog(
            -margins.sum(axis=0),
            sparse.csr_array(-margins),
            np.zeros(len(margins)),
            bounds=box,
            options=tight,
        )
        return best.success and (margins @ best.x).max() > 1e-6 and (margins @ best.x).min() > -1e-10

    def repeats(self, j):
        """Whether column j is a combination of the intercept and the earlier columns."""
        earlier = np.column_stack([np.ones(len(self.y)), self.X[:, :j]])
        earlier /= np.linalg.norm(earlier, axis=0) + 1e-300
        fitted = earlier @ np.linalg.lstsq(earlier, self.X[:, j], rcond=1e-14)[0]
        return np.linalg.norm(self.X[:, j] - fitted) <= 1e-6 * np.linalg.norm(self.X[:, j])
