"""Newton's step where there are kinks, from a square root of the Hessian: slow, but it keeps every digit."""

import numpy as np

from logreg.engine.linalg import Array, Cholesky
from logreg.engine.penalties.penalty import Kinks, piece
from logreg.engine.penalties.quadratic import to_step

_ROUNDS = 30


def minimize_by_root(root: Array, free: Array, kinks: Kinks, theta: Array, gradient: Array) -> tuple[Array, float]:
    """As `minimize_quadratic`. Each round frees the entries that want to move, and solves for all that are free."""
    target, face = theta.copy(), None
    for _ in range(_ROUNDS):
        pull = gradient + np.einsum("ij,i", root, np.einsum("ij,j", root, target - theta))
        slope, low, high = piece(target, pull, kinks)
        wanted = free[(low < high)[free]]
        if face is not None and np.isin(wanted, face).all():
            break
        before, face = target.copy(), wanted
        factor = None
        while len(face):
            factor = Cholesky.of_root(root, face) if factor is None else _narrowed(factor, face)
            move = -factor.solve(slope)[face]
            ends = np.where(move > 0, high[face], low[face])
            room = np.divide(ends - target[face], move, out=np.full(len(face), np.inf), where=move != 0)
            length = min(room.min(), 1.0)
            target[face] = np.where(room <= length, ends, target[face] + length * move)
            face, slope = face[room > length], slope * (1 - length)
            if length == 1:
                break
        if (target == before).all():
            break
    return target, to_step(kinks, theta, gradient, target)


def _narrowed(factor: Cholesky, face: Array) -> Cholesky:
    """The factor at some of its places. Rotations mend it for far less than a new one would cost."""
    from scipy.linalg import qr_delete

    stays, upper = np.isin(factor.places, face), factor.lower.T
    for k in np.flatnonzero(~stays)[::-1]:
        upper = qr_delete(np.eye(len(upper)), upper, k, which="col", check_finite=False)[1][:-1]
    return factor._replace(lower=np.ascontiguousarray(upper.T), scale=factor.scale[stays], places=face)
