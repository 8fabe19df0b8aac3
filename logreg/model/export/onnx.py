"""The scoring function as an ONNX graph in float64. Each value is a column of shape [rows, 1]."""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from logreg.data.formula.tree import plain_data
from logreg.model.export.functions import lowered
from logreg.model.export.graph import NAN, Node, in_order, is_text
from logreg.model.export.names import Names
from logreg.model.export.scoring import Scoring

_OPERATORS = {
    **{name: name.capitalize() for name in ("abs", "floor", "sqrt", "exp", "log", "sin", "cos", "tanh", "where")},
    "divide": "Div",
    "multiply": "Mul",
    "power": "Pow",
    "largest": "Max",
    "not": "Not",
    "less": "Less",
    "less_equal": "LessOrEqual",
    "equal": "Equal",
}
_VERSIONS = {"": 21, "ai.onnx.ml": 4}
_IR_VERSION = 10
_MANY = 16  # terms, beyond which a sum is a matrix product
MATRIX = "X"


class _Graph:
    def __init__(self, matrix: list[str], columns: list[str]) -> None:
        self.matrix = {name: at for at, name in enumerate(matrix)}
        self.names = Names(columns)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: dict[str, Any] = {}
        self.kinds: dict[str, str] = {}
        self.values: dict[Node, str] = {}
        if matrix:
            self.inputs[MATRIX] = helper.make_tensor_value_info(MATRIX, TensorProto.DOUBLE, ["rows", len(matrix)])

    def add(self, op: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(op, names, [self.names.new(op, True)], domain=domain, **attributes))
        return self.nodes[-1].output[0]

    def constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), self.names.new("constant", True)))
        return self.constants[-1].name

    def of(self, each: Node) -> str:
        if each not in self.values:
            self.values[each] = self.operation(each)
        return self.values[each]

    def is_in_matrix(self, each: Node) -> bool:
        return each.op == "input" and each.value[0] in self.matrix

    def read(self, each: Node) -> str:
        name, kind = each.value
        if name in self.matrix:
            return self.add("Gather", MATRIX, [self.matrix[name]], axis=1)
        kind = {"flag": "number", "label": "text"}.get(kind, kind)
        if not name or (self.matrix and name == MATRIX):
            raise ValueError(f"ONNX cannot express an input named {name!r} here. Rename the column.")
        if self.kinds.setdefault(name, kind) != kind:
            raise ValueError(f"ONNX cannot express {name!r} as both {self.kinds[name]} and {kind}. Use two columns.")
        element = TensorProto.STRING if kind == "text" else TensorProto.DOUBLE
        self.inputs[name] = helper.make_tensor_value_info(name, element, ["rows", 1])
        return name

    def scaled(self, op: str, x: str, constant: float) -> str:
        """onnxruntime drops a factor that is 1 in float32, so such a one is applied in two exact steps."""
        if abs(constant - 1) > 1e-6:
            return self.add(op, x, constant)
        return x if constant == 1 else self.add(op, self.add(op, x, constant / 2), 2.0)

    def sum(self, each: Node) -> str:
        constant, weights = each.value
        terms = list(zip(each.args, weights, strict=True))
        found: list[Any] = [constant] * bool(constant)
        if len(plain := [term for term in terms if self.is_in_matrix(term[0])]) > _MANY:
            places = [self.matrix[arg.value[0]] for arg, _ in plain]
            chosen = MATRIX if places == list(range(len(self.matrix))) else self.add("Gather", MATRIX, places, axis=1)
            found.append(self.add("MatMul", chosen, [[weight] for _, weight in plain]))
            terms = [term for term in terms if not self.is_in_matrix(term[0])]
        found += [self.scaled("Mul", self.of(arg), weight) for arg, weight in terms]
        return self.add("Sum", *found) if found[1:] else found[0]

    def lookup(self, each: Node) -> str:
        table, default = each.value
        has_text = is_text(each.args[0])
        keys = numpy_helper.from_array(np.array(list(table), dtype=object if has_text else float))
        # Adding 0 makes 0 of -0, which is another key.
        key = self.of(each.args[0]) if has_text else self.add("Sum", self.of(each.args[0]), 0.0)
        values, other = (numpy_helper.from_array(np.array(v, dtype=float)) for v in (list(table.values()), [default]))
        return self.add(
            "LabelEncoder", key, domain="ai.onnx.ml", keys_tensor=keys, values_tensor=values, default_tensor=other
        )

    def operation(self, each: Node) -> str:
        if each.op in ("input", "sum", "lookup"):
            return {"input": self.read, "sum": self.sum, "lookup": self.lookup}[each.op](each)
        if each.op == "divide" and each.args[1].op == "constant":
            return self.scaled("Div", self.of(each.args[0]), each.args[1].value)
        add, args = self.add, list(map(self.of, each.args))
        match each.op:
            case "constant":
                return self.constant(each.value)
            case "and" | "or":
                result = args[0]
                for arg in args[1:]:
                    result = add(each.op.capitalize(), result, arg)
                return result
            case "missing" if is_text(each.args[0]):
                return add("RegexFullMatch", args[0], pattern=r"\s*" if each.args[0].value[1] == "label" else "")
            case "missing":
                return add("IsNaN", args[0])
            case "clip":
                low, high = each.value
                below = add("Where", add("Greater", args[0], high), high, args[0])
                return add("Where", add("Less", args[0], low), low, below)
            case "interval":
                passed = add("Greater" if each.value[1] else "GreaterOrEqual", args[0], [each.value[0]])
                return add("Where", add("IsNaN", args[0]), NAN, add("ReduceSum", add("Where", passed, 1.0, 0.0), [1]))
            case "step":
                most = add("Max", add("ReduceMax", args[0], keepdims=0), 0.0)
                self.step = add("Unsqueeze", add("Range", add("Neg", most), add("Sum", most, 1.0), 1.0), [0])
                return self.step
            case "series":
                is_own = add("LessOrEqual", add("Abs", self.step), args[0])
                return add("ReduceSum", add("Where", is_own, args[1], 0.0), [1])
        return add(_OPERATORS[each.op], *args)


def model(scoring: Scoring) -> bytes:
    results = lowered(scoring.results, "ONNX in float64", _OPERATORS)
    order = in_order(results)
    graph = _Graph(scoring.matrix, [each.value[0] for each in order if each.op == "input"])
    for each in order:
        if each.op != "constant" and not graph.is_in_matrix(each):
            graph.of(each)
    if not graph.inputs:
        raise ValueError("ONNX cannot express a model that reads no column, since nothing gives the number of rows.")
    shape = graph.add("Concat", graph.add("Shape", next(iter(graph.inputs)), end=1), [1], axis=0)
    columns = [graph.add("Expand", graph.of(result), shape) for result in results]
    name = graph.names.new("probabilities" if scoring.classes else "mean")
    graph.nodes.append(helper.make_node("Concat", columns, [name], axis=1))
    output = helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", len(results)])
    built = helper.make_model(
        helper.make_graph(graph.nodes, "logreg", list(graph.inputs.values()), [output], graph.constants),
        producer_name="logreg",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*version) for version in _VERSIONS.items()],
    )
    facts = {"classes": plain_data(scoring.classes), "columns": scoring.matrix or list(graph.inputs)}
    helper.set_model_props(built, {key: json.dumps(value) for key, value in facts.items()})
    return built.SerializeToString()
