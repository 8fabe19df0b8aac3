"""A small matrix for each group, as [row, column, group], so that one loop serves all the groups."""

import numpy as np

from logreg.compile.jit import jit
from logreg.compile.simd import LANES, compact, fma, load, splat, total
from logreg.engine.objective import Array

# Which side of a product is transposed. Numba would compile a function anew for each plain integer.
PLAIN, LEFT, RIGHT = np.intp(0), np.intp(1), np.intp(2)


@jit()
def add_product(out: Array, scale: float, a: Array, b: Array, flips: int) -> Array:
    """out += scale × a b, and returns it."""
    compact()
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(a.shape[0] if flips == LEFT else a.shape[1]):
                _add_line(
                    out[i, j], scale, a[k, i] if flips == LEFT else a[i, k], b[j, k] if flips == RIGHT else b[k, j]
                )
    return out


@jit()
def _add_line(out: Array, scale: float, a: Array, b: Array) -> None:
    for g in range(len(out)):
        out[g] += scale * a[g] * b[g]


@jit()
def zeros(rows: int, columns: int, groups: int) -> Array:
    return np.zeros((rows, columns, groups))


@jit()
def product(a: Array, b: Array, flips: int) -> Array:
    shape = a.shape[1] if flips == LEFT else a.shape[0], b.shape[0] if flips == RIGHT else b.shape[1], a.shape[2]
    return add_product(zeros(*shape), 1.0, a, b, flips)


@jit()
def for_each(matrix: Array, groups: int) -> Array:
    compact()
    stack = zeros(matrix.shape[0], matrix.shape[1], groups)
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            for g in range(groups):
                stack[i, j, g] = matrix[i, j]
    return stack


@jit()
def inverse_root(m: Array) -> tuple[Array, Array]:
    """The upper triangular R with R Rᵀ = (I + m)⁻¹, and half the log determinant of I + m.

    Where I + m is not positive definite, the second is NaN and R is that of a matrix which is.
    """
    compact()
    q, _, groups = m.shape
    root, logs, lower = zeros(q, q, groups), np.empty(groups), np.empty((q, q))
    for g in range(groups):
        determinant = 1.0
        for i in range(q):
            for j in range(i + 1):
                value = m[i, j, g] + (i == j)
                for k in range(j):
                    value -= lower[i, k] * lower[j, k]
                if j < i:
                    lower[i, j] = value * root[j, j, g]
                else:
                    determinant *= np.sqrt(value)
                    root[i, i, g] = 1 / np.sqrt(value if value > 0 else 1 - value)
            for j in range(i):
                for k in range(j, i):
                    root[j, i, g] -= lower[i, k] * root[j, k, g] * root[i, i, g]
        logs[g] = np.log(determinant)
    return root, logs


@jit()
def collect(values: Array, z: Array, starts: Array) -> Array:
    """Each group's Σ z values, as [line of z, line of values, group]. Both have a column for each row."""
    compact()
    sums, n = zeros(len(z), len(values), len(starts) - 1), z.shape[1]
    for j in range(len(z)):
        for k in range(len(values)):
            for g in range(len(starts) - 1):
                lanes, end = splat(0.0), starts[g + 1]
                for i in range(starts[g], end, LANES):
                    lanes = fma(load(z, j * n + i, end - i), load(values, k * n + i, end - i), lanes)
                sums[j, k, g] = total(lanes)
    return sums


@jit()
def add_expanded(out: Array, scale: float, z: Array, stack: Array, codes: Array) -> Array:
    """out[k, i] += scale × Σ z[j, i] stack[j, k, row i's group], and returns it."""
    for j in range(stack.shape[0]):
        for k in range(stack.shape[1]):
            line, factor, table = out[k], z[j], stack[j, k]
            for i in range(len(codes)):
                line[i] += scale * factor[i] * table[codes[i]]
    return out


@jit()
def scaled(z: Array, values: Array) -> Array:
    """Each line of z times the values."""
    out = np.zeros(z.shape)
    for j in range(len(z)):
        _add_line(out[j], 1.0, z[j], values)
    return out
