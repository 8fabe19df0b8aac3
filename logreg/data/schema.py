"""Until Model holds a Reader."""

from dataclasses import dataclass

from logreg.data.new_rows import Reader
from logreg.families.theta import has_constant


@dataclass(frozen=True, kw_only=True, eq=False)
class Schema(Reader):
    intercept: bool

    @property
    def has_constant(self) -> bool:
        return has_constant(self.family, self.intercept)
