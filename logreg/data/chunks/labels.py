"""The classes of an outcome that comes in chunks."""

from typing import NamedTuple

import numpy as np

from logreg.data.inputs import encode_classes

MOST_CLASSES = 1000


class Labels(NamedTuple):
    """The distinct labels of some rows, sorted, and the total weight of each."""

    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray, weight: np.ndarray | None) -> "Labels":
        values, codes = encode_classes(y)
        if len(values) > MOST_CLASSES:
            raise ValueError(
                f"y has over {MOST_CLASSES:,} different values, such as {values.tolist()[1]!r}, so they "
                "are not classes. For counts of successes, use logreg.fit with trials=."
            )
        return cls(values, np.bincount(codes.astype(np.intp), weight, len(values)).astype(float))

    def merge(self, other: "Labels") -> "Labels":
        return Labels.of(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))

    def present(self) -> list:
        return self.values[self.weights > 0].tolist()
