"""What a caller asks of its data. `logreg.fit`, `logreg.path` and the estimators each fill in a `Spec`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from logreg.data.outcome import Choice, Labels, Outcome, choose_family
from logreg.data.per_row import ARGUMENTS, LABELS, WAYS, ways_of
from logreg.families import Family
from logreg.families.theta import INTERCEPT
from logreg.rows.matrix import Matrix


@dataclass(kw_only=True)
class Spec:
    """The fields mean what `logreg.fit`'s arguments do. Where an interface has rules of its own, it overrides."""

    family: str | Family | None = None
    link: str | None = None
    formulas: Mapping[str, str] | None = None
    classes: Sequence | None = None
    reference: Mapping[str, Any] | None = None
    intercept: bool = True
    names: Sequence[str] | None = None
    weights: Any = None
    sampling_weights: Any = None
    sample_weight: Any = None  # scikit-learn's, which may be any numbers that are not negative
    trials: Any = None
    offset: Any = None
    cluster: Any = None
    sampling_strata: Any = None
    lonely_cluster: str = "error"
    subset: Any = None

    outlives_the_call: ClassVar[bool] = False  # if so the vectors are copied, out of reach of later edits

    def per_row(self) -> dict[str, Any]:
        """The arguments given that have a value for each row: each a column's name, a vector or one number."""
        given = {name: value for name in ARGUMENTS if (value := getattr(self, name)) is not None}
        if self.cluster is not None:
            given.update(zip(WAYS, ways_of(self.cluster), strict=False))
        return given

    @property
    def further_columns(self) -> tuple[str, ...]:
        """Those that the likelihood reads beside the outcome."""
        return self.family.columns if isinstance(self.family, Family) else ()

    def named_columns(self) -> list[str]:
        named = (value for value in self.per_row().values() if isinstance(value, str))
        return list(dict.fromkeys([*named, *self.further_columns]))

    def label_columns(self) -> list[str]:
        """Those named as clusters or strata."""
        return [value for name, value in self.per_row().items() if name in LABELS and isinstance(value, str)]

    def column_of(self, name: str) -> str | None:
        """The column that a per-row argument names; "" for values; None if it was not given."""
        value = getattr(self, name)
        return value if value is None or isinstance(value, str) else ""

    def check_groups(self, formula: Any) -> None:
        """Refuse what does not go with a formula's random effects, strata() or absorbed factors."""
        if formula.groups:
            raise ValueError("random effects, strata() and absorbed factors are offered by logreg.fit only")

    def choose(self, outcome: Outcome, trials: bool) -> Choice:
        baseline = (self.reference or {}).get(outcome.name)
        choice = choose_family(outcome, self.family, self.link, self.classes, baseline, trials)
        family: Any = choice.family  # with formulas it is a derived one
        return choice._replace(family=family.with_formulas()) if self.formulas else choice

    def choose_from_labels(self, name: str, labels: Labels, y: Any) -> Choice:
        return self.choose(Outcome.of_labels(name, labels.present().tolist(), y), False)

    def column_names(self, matrix: Matrix) -> list:
        if self.names is not None and matrix.names is not None:
            raise ValueError("names= is for arrays: this X has column names of its own")
        given = matrix.names if self.names is None else self.names
        if given is None:
            return [f"x{j}" for j in range(1, matrix.shape[1] + 1)]
        names = [str(name) for name in given]
        if len(names) != matrix.shape[1]:
            raise ValueError(f"names= has {len(names):,} names but X has {matrix.shape[1]:,} columns")
        for name, count in Counter([*names, INTERCEPT] if self.intercept else names).most_common(1):
            if count > 1:
                advice = "pass intercept=False or leave it out" if name == INTERCEPT else "rename one"
                raise ValueError(f"two coefficients would be named {name!r}: {advice}")
        return names
