"""The likelihoods of grouped rows in plain NumPy, by other methods than logreg's. They suit small problems only."""

import numpy as np
from scipy.optimize import linprog
from scipy.special import expit, gammaln, log_ndtr, logsumexp


def row_terms(link, z, successes, failures):
    """Each row's loss and its first two derivatives."""
    if link == "logit":
        p, q = expit(z), expit(-z)
        wins, losses = (np.logaddexp(0, -z), -q, p * q), (np.logaddexp(0, z), p, p * q)
    elif link == "probit":
        up, down = (np.exp(-z * z / 2 - log_ndtr(sign * z)) / np.sqrt(2 * np.pi) for sign in (1, -1))
        wins, losses = (-log_ndtr(z), -up, up * (up + z)), (-log_ndtr(-z), down, down * (down - z))
    else:
        rate = np.exp(z.clip(-600, 600))
        ratio = rate * np.exp(-rate) / -np.expm1(-rate)
        wins = (-np.log(-np.expm1(-rate)) - np.minimum(z + 600, 0), -ratio, ratio * (ratio + rate - 1))
        losses = (rate, rate, rate)
    return [successes * win + failures * lose for win, lose in zip(wins, losses, strict=True)]


def log_choices(successes, failures):
    return (gammaln(successes + failures + 1) - gammaln(successes + 1) - gammaln(failures + 1)).sum()


def dummies(codes):
    return (codes[:, None] == np.unique(codes)).astype(float)


def conditional_loss(z, y, sets):
    """By the textbook's recursion, in logarithms."""
    loss = -z @ y
    for code in np.unique(sets):
        logs = np.append(0.0, np.full(int(y[sets == code].sum()), -np.inf))
        for value in z[sets == code]:
            logs[1:] = np.logaddexp(logs[1:], logs[:-1] + value)
        loss += logs[-1]
    return loss


def _mode(link, fixed, design, successes, failures):
    def at(u):
        loss, slope, curve = row_terms(link, fixed + design @ u, successes, failures)
        return loss.sum() + u @ u / 2, design.T @ slope + u, curve

    u = np.zeros(design.shape[1])
    for _ in range(1000):
        h, gradient, curve = at(u)
        hessian = design.T @ (curve[:, None] * design) + np.eye(len(u))
        step = np.linalg.solve(hessian, gradient)
        if np.abs(step).max() < 1e-11:
            break
        while not at(u - step)[0] <= h + 1e-11 * (1 + abs(h)):
            step /= 2
        u -= step
    return u, h, hessian


def laplace_loss(link, fixed, design, successes, failures):
    """`design` has a column for each standard normal effect."""
    _, h, hessian = _mode(link, fixed, design, successes, failures)
    return h + np.linalg.slogdet(hessian)[1] / 2


def integrated_loss(link, fixed, loadings, groups, successes, failures):
    """By the trapezoid rule on a fine grid. `loadings` is [row, effect], for one or two effects in each group."""
    total, q = 0.0, loadings.shape[1]
    for rows in dummies(groups).T > 0:
        own = fixed[rows], loadings[rows], successes[rows], failures[rows]
        mode, _, hessian = _mode(link, *own)
        steps = np.minimum(0.5 / np.sqrt(hessian.diagonal()), 0.3 / (np.abs(own[1]).max(axis=0) + 1e-9))
        axes = [
            centre + step * np.arange(-int(7 / step), int(7 / step) + 1)
            for centre, step in zip(mode, steps, strict=True)
        ]
        u = np.reshape(np.meshgrid(*axes), (q, -1)).T
        h = row_terms(link, own[0] + u @ own[1].T, *own[2:])[0].sum(axis=1) + (u * u).sum(axis=1) / 2
        total -= logsumexp(-h) + np.log(steps).sum() - q * np.log(2 * np.pi) / 2
    return total


def separated_rows(design, successes, failures):
    """Marks the rows that some direction predicts perfectly while it harms none."""
    from scipy import sparse

    design = design / np.maximum(np.abs(design).max(axis=0), 1e-300)
    signed, source = np.vstack([design[successes > 0], -design[failures > 0]]), np.nonzero([successes, failures])[1]
    m, p = signed.shape
    demands = sparse.hstack([sparse.csr_array(-signed), sparse.eye_array(m)])
    bounds = [(None, None)] * p + [(0, 1)] * m
    result = linprog(np.append(np.zeros(p), -np.ones(m)), demands, np.zeros(m), bounds=bounds)
    assert result.success, result.message
    return np.isin(np.arange(len(design)), source[result.x[p:] > 0.5])
