"""A number's step functions, such as cut(age, 4) and I(x == 2), as variables of their own.

A step has no slope, so a slope holds it as it is, and its own effect is that of a factor or of another number.
"""

from dataclasses import dataclass, replace

from logreg.data.formula.coding import Coding, Variable
from logreg.data.formula.evaluation import value_of
from logreg.data.formula.expression import Expression
from logreg.data.formula.frame import Frame
from logreg.data.formula.level_order import shown_order
from logreg.data.formula.terms import Part
from logreg.data.formula.tree import Call, Column, Node, walk


@dataclass(frozen=True, eq=False)
class Steps:
    coding: Coding  # the same design, in which each step is read from a column
    nodes: dict[str, Node]  # what those columns hold
    variables: list[Variable]  # the steps that are whole parts of terms, named by their labels
    has_slope: bool  # whether the number is read outside its steps too

    @classmethod
    def of(cls, coding: Coding, name: str) -> "Steps":
        nodes: dict[str, Node] = {}
        parts, variables = [], {}
        for part in coding.parts:
            label, node = part.expression.label, part.expression.node
            if name in part.expression.columns:
                inner = dict(nodes)
                node = _held(node, name, inner)
                if part.levels or (part.width == 1 and not _reads(node, name)):
                    key = label if label not in coding.variables else f"step({label})"
                    nodes[key], node = part.expression.node, Column(key)
                    variables[key] = _variable(key, part, coding)
                else:
                    nodes = inner
                part = replace(part, expression=Expression(label, node))
            parts.append(part)
        offsets = tuple(Expression(each.label, _held(each.node, name, nodes)) for each in coding.offsets)
        has_slope = any(name in each.columns for each in (*offsets, *(part.expression for part in parts)))
        held = replace(coding, parts=tuple(parts), offsets=offsets) if nodes else coding
        return cls(held, nodes, list(variables.values()), has_slope)

    def frame(self, frame: Frame) -> Frame:
        """With the columns that `coding` reads."""
        return replace(frame, columns=frame.columns | {key: value_of(node, frame) for key, node in self.nodes.items()})


def _variable(name: str, part: Part, coding: Coding) -> Variable:
    if not part.levels:
        return Variable(name, "number")
    levels = tuple(part.levels[at] for at in shown_order(part, coding))
    return Variable(name, "factor", levels, ordered=True, reference=part.levels[0])


def _reads(node: Node, name: str) -> bool:
    return any(isinstance(each, Column) and each.name == name for each in walk(node))


def _held(node: Node, name: str, nodes: dict[str, Node]) -> Node:
    """The tree with a column in place of each outermost step in the number. These are added to `nodes`."""
    if not isinstance(node, Call) or not _reads(node, name):
        return node
    if node.transform.jumps or node.function == "is.na":
        nodes[key := f"\0{len(nodes)}"] = node
        return Column(key)
    options = {option: _held(child, name, nodes) for option, child in node.options.items()}
    return Call(node.function, tuple(_held(child, name, nodes) for child in node.arguments), options)
