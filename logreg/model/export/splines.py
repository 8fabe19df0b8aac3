"""A spline basis as polynomial pieces, so that any combination of its columns is one polynomial for each row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from logreg.model.export.graph import Node, call, clip, interval, lookup, node, polynomial


@dataclass(frozen=True, eq=False)
class Basis:
    piece: Node
    t: Node  # the place within the piece, from -1 to 1
    coefficients: np.ndarray  # [power, piece, column]

    @classmethod
    def of(cls, name: str, x: Node, options: dict[str, Any], apply: Callable[..., np.ndarray]) -> "Basis":
        """The pieces interpolate the transform itself, at Chebyshev's points."""
        low, high, knots = options["lower_bound"], options["upper_bound"], options.get("knots")
        breaks = np.unique(np.hstack([low, () if knots is None else knots, high]).astype(float))
        if options.get("extrapolation") == "clip":
            x = clip(x, low, high)
        if name == "cc":
            x = low + call("mod", x - low, high - low)
        # Beyond its bounds a natural spline is straight, and the others continue their outer pieces.
        is_natural = name in ("ns", "cr")
        edges = np.hstack([2 * low - high, breaks, 2 * high - low]) if is_natural else breaks
        centres, halves = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2
        degree = int(options.get("degree", 3))
        nodes = np.polynomial.chebyshev.chebpts1(degree + 1)
        points = centres[:, None] + halves[:, None] * nodes
        values = apply(points.ravel(), **options | {"extrapolation": "extend"}).reshape(*points.shape, -1)
        places = (points - centres[:, None]) / halves[:, None]
        coefficients = np.linalg.solve(places[..., None] ** np.arange(degree + 1), values).swapaxes(0, 1)
        if is_natural:
            coefficients[2:, [0, -1]] = 0
        piece = interval(x, edges[1:-1], right=False).called(f"{x.name} piece")
        centre = lookup(piece, dict(enumerate(centres))).called(f"{x.name} centre")
        half = lookup(piece, dict(enumerate(halves))).called(f"{x.name} half width")
        return cls(piece, ((x - centre) / half).called("t"), coefficients)

    def __len__(self) -> int:
        return self.coefficients.shape[2]

    def __abs__(self) -> "Basis":
        """A bound on the size of each column."""
        return Basis(self.piece, abs(self.t), np.abs(self.coefficients))

    def combined(self, weights: np.ndarray, cell: Node, look_up: Callable[[Node, np.ndarray], Node]) -> Node:
        """`weights` has a row for each value of `cell`."""
        tables = np.einsum("dpj,cj->dcp", self.coefficients, weights)
        key = self.piece + tables.shape[2] * cell
        found = [look_up(key, table.ravel()).called(f"{self.piece.name} c{k}") for k, table in enumerate(tables)]
        return polynomial(self.t, found)

    def columns(self) -> list[Node]:
        def look_up(key: Node, values: np.ndarray) -> Node:
            return lookup(key, dict(enumerate(values)), 0.0)

        # The zeros that are left out cannot pass on a missing value, and t does.
        return [self.combined(unit[None], node(0), look_up) + 0 * self.t for unit in np.eye(len(self))]
