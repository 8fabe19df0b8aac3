"""The frame that `Model.check()` returns. pandas would cut its sentences short, so it shows itself."""

import math
import textwrap

import pandas as pd

from logreg.inference.checks.finding import BAD, DOUBTFUL
from logreg.inference.fit import Fit
from logreg.inference.frames import ResultFrame, headings
from logreg.model.checks import findings
from logreg.model.display import NOT_TYPESET, WIDTH, as_text, cell, paragraphs

_COLUMNS = ["check", "term", "statistic", "df", "p", "verdict", "finding"]
_LONGEST_TERM = 32
_MOST_TERMS = 12  # that are shown for one check


class CheckTable(ResultFrame):
    """Whatever is selected or computed from it is an ordinary frame."""

    def shown(self) -> tuple[list[list[str]], list[str]]:
        """The heading and the rows as text, with only a check's worst terms if it has many; and notes on the rest."""
        grid, notes = [_COLUMNS], []
        for name, rows in self.groupby("check", sort=False):
            if len(rows) > _MOST_TERMS:
                notes.append(f"{name}: the {_MOST_TERMS} worst of {len(rows):,} terms are shown; the frame has all.")
                size = rows["statistic"] ** (1 / rows["df"]) if rows["p"].isna().all() else -rows["p"]
                rank = size.rank(pct=True).fillna(0) + 4 * (rows["verdict"] == BAD) + 2 * (rows["verdict"] == DOUBTFUL)
                rows = rows[rank.rank(method="first", ascending=False) <= _MOST_TERMS]
            for check, term, statistic, df, p, *words in rows[_COLUMNS].itertuples(index=False):
                size = "" if math.isnan(statistic) else f"{statistic:.2f}" if statistic < 1e7 else f"{statistic:.2e}"
                grid.append([check, term, size, "" if math.isnan(df) else f"{df:.0f}", cell("p", p), *words])
        return grid, notes

    def __repr__(self) -> str:
        if list(self.columns) != _COLUMNS:
            return super().__repr__()
        grid, notes = self.shown()
        for row in grid:  # the sentence names the term in full
            row[1] = row[1] if len(row[1]) <= _LONGEST_TERM else row[1][: _LONGEST_TERM - 3] + "..."
        widths, lines = [max(map(len, column)) for column in zip(*grid, strict=True)], []
        for row in grid:
            cells = [(str.rjust if 2 <= j <= 4 else str.ljust)(row[j], widths[j]) for j in range(6)]
            lines.append("  ".join(cells).rstrip())
            lines += textwrap.wrap(row[6], WIDTH, initial_indent="    ", subsequent_indent="    ") * (
                row is not grid[0]
            )
        return as_text(lines + notes)

    def _repr_html_(self) -> str | None:
        if list(self.columns) != _COLUMNS:
            return super()._repr_html_()
        (heading, *body), notes = self.shown()
        table = pd.DataFrame(body, columns=heading).to_html(index=False, classes=NOT_TYPESET)
        return table + "".join(paragraphs(notes))


def check(fit: Fit) -> CheckTable:
    rows = [(name, f.term, f.statistic, float(f.df), f.p, f.verdict, f.sentence) for name, f in findings(fit)]
    return CheckTable(rows, columns=headings(*_COLUMNS))
