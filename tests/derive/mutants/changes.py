"""Small changes to a source file: one sign, one constant or one branch at a time."""

import ast
import copy

# These state the likelihood, its bounds or its facts. A change there asks another question.
STATEMENTS = {"g", "LINK", "ORDINAL", "FALL", "BOUND", "MARGINS", "facts", "log_likelihood", "probability", "ends"}
STATEMENTS |= {"textbook", "with_derivatives", "_operations"}
OPERATORS = {ast.Add: ast.Sub, ast.Sub: ast.Add}
COMPARISONS = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq}
NAMES = {"Le": "Ge", "Eq": "Ne", "And": "Or", "Or": "And"}
# The printer names the operators that it writes.
ATTRIBUTES = {"Add": "Sub", "Sub": "Add", "USub": "UAdd", "Mult": "Div", "Div": "Mult", "BitAnd": "BitOr"}
ATTRIBUTES |= {"BitOr": "BitAnd", **{old.__name__: new.__name__ for old, new in COMPARISONS.items()}}


def _changed(node):
    """What may stand in a node's place."""
    new = copy.copy(node)
    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in OPERATORS:
            new.op = OPERATORS[type(op)]()
        case ast.UnaryOp(ast.USub(), operand):
            new = operand
        case ast.Constant(int(value)) if not isinstance(value, bool):
            new.value = value + 1
        case ast.Compare(ops=[op]) if type(op) in COMPARISONS:
            new.ops = [COMPARISONS[type(op)]()]
        case ast.Call(ast.Name("where"), [condition, a, b]):
            new.args = [condition, b, a]
        case ast.Call(ast.Name(name)) if name in NAMES:
            new.func = ast.parse(f"__import__('sympy').{NAMES[name]}", mode="eval").body
        case ast.Attribute(ast.Name("ast"), name) if name in ATTRIBUTES:
            new.attr = ATTRIBUTES[name]
        case ast.IfExp() | ast.If():
            new.test = ast.UnaryOp(ast.Not(), node.test)
        case _:
            return None
    return new


def _places(tree):
    for statement in tree.body:
        name = getattr(statement, "name", None) or ast.unparse(getattr(statement, "targets", [ast.Pass()])[0])
        if name not in STATEMENTS:
            yield from (node for node in ast.walk(statement) if _changed(node) is not None)


def numbers(text, lines=None):
    return [number for number, node in enumerate(_places(ast.parse(text))) if not lines or node.lineno in lines]


def mutant(text, number):
    """The changed tree, and what was changed."""
    tree = ast.parse(text)
    old = list(_places(tree))[number]
    new = _changed(old)

    class Swap(ast.NodeTransformer):
        def visit(self, node):
            return new if node is old else self.generic_visit(node)

    before, after = (ast.unparse(node).splitlines()[0][:70] for node in (old, new))
    return ast.fix_missing_locations(Swap().visit(tree)), f"{old.lineno}: {before} -> {after}"
