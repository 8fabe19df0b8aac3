"""Each family's loss and its derivatives, written with NumPy and SciPy alone."""

import numpy as np
from scipy import special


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


class Likelihood:
    """A row's loss depends on a few inputs: `by_lead[row] @ leads + by_line @ predictors[row]`.

    The leads are the intercepts or the cutpoints. An ordinal row's inputs are the upper and lower ends of its class.
    """

    def __init__(self, case, y):
        self.family, self.link, self.y = case.family, case.link, y
        self.lines = case.classes if case.family == "multinomial" else 1
        self.leads = case.classes if case.family == "multinomial" else case.classes - 1
        if case.family == "ordinal":
            ends = np.column_stack([y, y - 1])
            self.present = (ends >= 0) & (ends < self.leads)
            self.by_lead, self.by_line = 1.0 * (ends[..., None] == np.arange(self.leads)), -np.ones((2, 1))
        else:
            self.by_line = np.eye(self.lines)
            self.by_lead = np.broadcast_to(self.by_line, (len(y), self.lines, self.lines))

    def inputs(self, leads, predictors):
        return self.by_lead @ leads - predictors if self.family == "ordinal" else predictors + leads

    def probabilities(self, leads, predictors):
        if self.family == "multinomial":
            return special.softmax(predictors + leads, axis=1)
        cdf = np.exp(LINKS[self.link][0](leads + predictors * self.by_line[0, 0]))
        return np.hstack([1 - cdf, cdf]) if self.family == "binomial" else np.diff(cdf, prepend=0, append=1)

    def loss(self, z):
        log_cdf, log_sf = LINKS[self.link][:2]
        if self.family == "multinomial":
            return -_log_softmax(z)[np.arange(len(z)), self.y]
        if self.family == "binomial":
            return -_either(self.y == 1, log_cdf, log_sf, z[:, 0])
        a, b = np.where(self.present, z, [np.inf, -np.inf]).T
        is_low = a + b <= 0
        big, small = (_either(is_low, log_cdf, log_sf, np.where(is_low, *ends)) for ends in ((a, b), (b, a)))
        return -big - _log_one_minus_exp(small - big)

    def derivatives(self, z, loss):
        """Each row's gradient and Hessian in its inputs."""
        unit = np.eye(z.shape[1])
        if self.family == "multinomial":
            log_p = _log_softmax(z)
            p, rest = np.exp(log_p), -np.expm1(log_p)
            hessian = np.where(unit > 0, (p * rest)[..., None], -p[..., None] * p[:, None])
            return np.where(unit[self.y] > 0, -rest, p), hessian
        log_pdf, bend = LINKS[self.link][2:]
        sign = self.present * [-1, 1] if self.family == "ordinal" else 1 - 2 * self.y[:, None]
        slope = np.where(sign != 0, sign * np.exp(log_pdf(z) + loss[:, None]), 0)
        own = np.where(slope != 0, slope * bend(z), 0)
        return slope, slope[..., None] * slope[:, None] + unit * own[..., None]

    def margins(self):
        """[row, margin, input]: the sums of a row's inputs that must not fall if its loss is never to rise."""
        if self.family == "multinomial":
            return self.by_line[self.y][:, None] - self.by_line
        if self.family == "ordinal":
            return self.present[..., None] * np.diag([1.0, -1.0])
        return (2.0 * self.y - 1)[:, None, None]


def _either(is_first, first, second, t):
    values = np.empty(len(t))
    values[is_first], values[~is_first] = first(t[is_first]), second(t[~is_first])
    return values


def _log_softmax(z):
    """It keeps the digits of a probability near 1."""
    rows, top = np.arange(len(z)), z.argmax(axis=1)
    z = z - z[rows, top][:, None]
    others = np.exp(z)
    others[rows, top] = 0
    return z - np.log1p(others.sum(axis=1, keepdims=True))
