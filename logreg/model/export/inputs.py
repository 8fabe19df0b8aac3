"""The columns that a scoring function reads."""

from collections.abc import Iterable

from logreg.data.formula import Variable
from logreg.data.formula.levels import Level
from logreg.model.export.graph import Node, missing, negation


class Inputs:
    """The columns of a row, each read once, and the tests that a row must pass to have a prediction."""

    def __init__(self, keeps_blanks: Iterable[str] = ()) -> None:
        self.nodes: dict[tuple[str, str], Node] = {}
        self.conditions: list[Node] = []
        self.undecided: list[Node] = []
        self.keeps_blanks = set(keeps_blanks)
        # The columns of text whose labels a table may hold as numbers, with the width to which zeros pad them.
        self.widths: dict[str, int] = {}

    def read(self, name: str, kind: str) -> Node:
        return self.nodes.setdefault((name, kind), Node("input", value=(name, kind), name=name))

    def with_levels(self, name: str, levels: Iterable[Level]) -> Node:
        """Whole numbers that float64 would merge, as ids can be, are read as text."""
        levels = list(levels)
        kinds = {str if type(level) is int and abs(level) >= 2**53 else type(level) for level in levels}
        if str in kinds or not kinds:
            if codes := [text for text in map(str, levels) if text.lstrip("-").replace(".", "", 1).isdecimal()]:
                is_even = all(text.isdecimal() and len(text) == len(codes[0]) for text in codes)
                is_padded = is_even and any(text[0] == "0" and text[1:] for text in codes)
                if not any("." in text and text[-1] == "0" for text in codes):  # "2.0" is found as it is written
                    self.widths.setdefault(name, len(codes[0]) if is_padded else 0)
            return self.read(name, "text" if name in self.keeps_blanks else "label")
        return self.read(name, "flag" if bool in kinds else "number")

    def variable(self, variable: Variable, levels: Iterable[Level] = ()) -> Node:
        if variable.kind == "number":
            is_flag = variable.binary or {variable.low, variable.high} <= {0, 1}
            return self.read(variable.name, "flag" if is_flag else "number")
        return self.with_levels(variable.name, variable.levels or levels)

    def presence(self, variable: Variable) -> Node:
        """A column that is read only to see whether it is missing. `settle` picks a type if the fit noted none."""
        if variable.kind != "other":
            return self.variable(variable)
        self.undecided.append(Node("input", value=(variable.name, "label"), name=variable.name))
        return self.undecided[-1]

    def settle(self) -> None:
        """ONNX gives each column one type, so such a column takes that of its other uses."""
        kinds = dict(self.nodes.keys())
        for each in self.undecided:
            each.value = (each.name, kinds.get(each.name, "label"))

    def require(self, value: Node) -> None:
        self.conditions.append(negation(missing(value)))
