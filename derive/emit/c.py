"""C99 from the plain Python that the emitter and the special functions are written in."""

import ast
from textwrap import indent

OPERATORS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.BitAnd: "&&",
    ast.BitOr: "||",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
NAMES = {"math.inf": "INFINITY", "math.nan": "NAN", "abs": "fabs"}
KEYWORDS = (
    "auto break case char const continue default do double else enum extern float for goto if inline int long register"
    " restrict return short signed sizeof static struct switch typedef union unsigned void volatile while"
    " bool true false fabs pow out I INFINITY NAN"
)


def _name(node: ast.expr) -> str:
    return NAMES.get(ast.unparse(node), ast.unparse(node).removeprefix("math."))


def _expression(node: ast.expr) -> str:
    match node:
        case ast.Constant(bool(value)):
            return str(int(value))
        case ast.Constant(value):
            return repr(value)
        case ast.UnaryOp(ast.USub(), operand):
            return f"-{_operand(operand)}"
        case ast.BinOp(left, ast.Pow(), right):
            return f"pow({_expression(left)}, {_expression(right)})"
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
            return f"{_operand(left)} {OPERATORS[type(operator)]} {_operand(right)}"
        case ast.IfExp(condition, a, b):
            return f"{_operand(condition)} ? {_operand(a)} : {_operand(b)}"
        case ast.Subscript(table, index):
            return f"{_name(table)}[{_expression(index)}]"
        case ast.Call(ast.Name("len"), [table]):
            return f"{_name(table)}_length"
        case ast.Call(ast.Name("polynomial"), [x, table]):
            return f"polynomial({_expression(x)}, {_name(table)}, {_name(table)}_length)"
        case ast.Call(function, arguments):
            return f"{_name(function)}({', '.join(map(_expression, arguments))})"
    return _name(node)


def _operand(node: ast.expr) -> str:
    is_compound = isinstance(node, ast.BinOp | ast.Compare | ast.UnaryOp | ast.IfExp)
    return f"({_expression(node)})" if is_compound else _expression(node)


def _statements(nodes: list[ast.stmt], declared: set[str]) -> str:
    lines, declared = [], set(declared)
    for node in nodes:
        match node:
            case ast.Expr(ast.Constant(str(text))):
                lines.append(f"/* {text} */")
            case ast.Assign([ast.Name(name)], value):
                lines.append(f"{'' if name in declared else 'double '}{name} = {_expression(value)};")
                declared.add(name)
            case ast.AugAssign(ast.Name(name), operator, value):
                lines.append(f"{name} {OPERATORS[type(operator)]}= {_expression(value)};")
            case ast.Return(ast.List(entries)):
                lines += [f"out[{n}] = {_expression(entry)};" for n, entry in enumerate(entries)]
            case ast.Return(ast.expr() as value):
                lines.append(f"return {_expression(value)};")
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), ends), body):
                start, stop = ["0", *map(_expression, ends)][-2:]
                lines.append(
                    f"for (int {name} = {start}; {name} < {stop}; {name}++) {{\n{_statements(body, declared)}}}"
                )
            case ast.For(ast.Name(name), ast.Name(table), body):
                head = f"for (int at = 0; at < {table}_length; at++) {{\n    double {name} = {table}[at];\n"
                lines.append(f"{head}{_statements(body, declared)}}}")
            case _:
                raise NotImplementedError(ast.unparse(node))
    return indent("\n".join(lines), "    ") + "\n"


def function(node: ast.FunctionDef, is_public: bool) -> str:
    """One that returns a list fills the array `out` instead."""
    kinds = {"int": "int {0}", "tuple": "const double *{0}, int {0}_length"}
    names = {argument.arg: ast.unparse(argument.annotation or ast.Name("")) for argument in node.args.args}
    arguments = [kinds.get(kind, "double {0}").format(name) for name, kind in names.items()]
    fills = isinstance(getattr(node.body[-1], "value", None), ast.List)
    head = f"{'void' if fills else 'double'} {node.name}({', '.join(arguments + ['double *out'] * fills)})"
    return f"{'' if is_public else 'static '}{head} {{\n{_statements(node.body, set(names))}}}\n"


def constant(name: str, value: float | tuple) -> str:
    if not isinstance(value, tuple):
        return f"static const {'int' if isinstance(value, int) else 'double'} {name} = {value!r};\n"
    entries = "".join(f"    {entry!r},\n" for entry in value)
    return f"static const double {name}[] = {{\n{entries}}};\nstatic const int {name}_length = {len(value)};\n"
