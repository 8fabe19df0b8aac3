"""A table as plain text in cells, which each format lays out in its own way."""

import unicodedata
from dataclasses import dataclass

MARK = "†"
LONGEST_LABEL = 28  # letters; longer ones may wrap
_DIRECTIONS = {*range(0x202A, 0x202F), *range(0x2066, 0x206A)}


@dataclass(frozen=True)
class Grid:
    headings: list[tuple[str, ...]]  # each column's, line by line
    body: list[list[str]]  # a row starts with its variable and its level
    notes: list[str]
    marked: set[str]  # the variables that a note is about

    def shown(self) -> "Shown":
        """A variable is named on its first line only, and a column with nothing in it is left out."""
        rows = [list(row) for row in self.body]
        for at, row in enumerate(rows):
            row[0] = "" if at and row[0] == self.body[at - 1][0] else row[0] + MARK * (row[0] in self.marked)
        has_levels = any(row[1] for row in rows)
        kept = [at for at in range(len(self.headings)) if at != 1 or has_levels]
        return Shown(
            [tuple(map(_visible, self.headings[at])) for at in kept],
            [[_visible(row[at]) for at in kept] for row in rows],
            [_visible(note) for note in self.notes if note],
            1 + has_levels,
        )


@dataclass(frozen=True)
class Shown:
    headings: list[tuple[str, ...]]
    rows: list[list[str]]
    notes: list[str]
    n_labels: int  # the columns of text, which come before those of numbers

    @property
    def level_headings(self) -> list[tuple[str, ...]]:
        """With blank lines above the shorter ones, so that all end on one line."""
        depth = max(map(len, self.headings))
        return [("",) * (depth - len(lines)) + lines for lines in self.headings]

    @property
    def sides(self) -> list[str]:
        return ["left" if at < self.n_labels else "right" for at in range(len(self.headings))]

    @property
    def widths(self) -> list[int]:
        """The letters in each column's longest line, once long labels have wrapped."""
        columns = zip(self.headings, *self.rows, strict=True)
        widths = [max(map(len, (*heading, *cells))) for heading, *cells in columns]
        return [min(width, LONGEST_LABEL) for width in widths[: self.n_labels]] + widths[self.n_labels :]


def _visible(text: str) -> str:
    """One line, with control characters spelt out: they would steer a terminal, and Word refuses them."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs", "Cn") or ord(c) in _DIRECTIONS else c
        for c in " ".join(text.split())
    )
