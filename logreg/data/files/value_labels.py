"""The labels that Stata, SPSS and SAS attach to a column's codes."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pyarrow as pa

Code = float | str


class ValueLabels:
    """A name for every code. Different codes never share one, since the programs keep them apart too."""

    def __init__(self, labels: Mapping[Any, str], of_text: bool) -> None:
        # Among numbers, a letter stands for a missing value such as Stata's .a
        given = {code: label.strip() for code, label in labels.items() if isinstance(code, str) == of_text}
        self.given = {code: given[code] for code in sorted(given) if given[code] and code == code}
        self.of_text, uses = of_text, Counter(self.given.values())
        self.names = {
            code: label if uses[label] == 1 else f"{label} ({as_written(code)})" for code, label in self.given.items()
        }
        self._taken = set(self.names.values())

    def name(self, code: Code) -> str:
        """The code's label, or else the code itself."""
        if code in self.names:
            return self.names[code]
        return f"{text} (no label)" if (text := as_written(code)) in self._taken else text

    def codes_of(self, spellings: Collection[str]) -> list[Code]:
        """The codes that have one of these labels."""
        return [code for code, label in self.given.items() if label in spellings or self.names[code] in spellings]

    def joined(self, other: "ValueLabels", column: str, title: str) -> "ValueLabels":
        """The labels of two files of one folder, which must agree."""
        for code in self.given.keys() & other.given.keys():
            if self.given[code] != other.given[code]:
                raise ValueError(
                    f"In column {column!r}, the code {as_written(code)} means {other.given[code]!r} in {title}, but "
                    f"{self.given[code]!r} in an earlier file. Code the files alike."
                )
        return ValueLabels(self.given | other.given, self.of_text)

    def applied(self, cells: pa.Array, missing: Collection[Code] = (), keep: Collection[str] = ()) -> pa.Array:
        """The cells as labels. A code stays as it is if `keep` has it and not its label."""
        coded = cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()

        def spell(code: Code) -> str:
            return as_written(code) if as_written(code) in keep and self.name(code) not in keep else self.name(code)

        names = [None if code in missing else spell(code) for code in coded.dictionary.to_pylist()]
        return pa.array(names, pa.string()).take(coded.indices).dictionary_encode()

    def listing(self, codes: Iterable[Code]) -> str:
        pairs = [f"{as_written(code)} is {self.given[code]!r}" for code in sorted(codes)]
        return ", ".join(pairs[:5]) + ", ..." * (len(pairs) > 5)


def as_written(code: Code) -> str:
    return code if isinstance(code, str) else str(code).removesuffix(".0")
