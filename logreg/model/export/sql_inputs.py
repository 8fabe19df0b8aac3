"""A table's columns as the scoring function takes them, whatever their types in the database."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from logreg.model.export.sql_values import Sql, Values, binary, case, cast, function

_LONGEST_NAME = 63  # bytes, at which PostgreSQL cuts a name


def identifier(name: str) -> Sql:
    if not name or "\0" in name:
        raise ValueError(f"SQL cannot express the name {name!r}. Rename it.")
    return exp.Identifier(this=name, quoted=True)


def check_distinct(names: Sequence[str], dialect: str) -> None:
    """SQLite and DuckDB ignore case, even in quotes."""
    seen: dict[bytes, str] = {}
    for name in names:
        key = name.encode()[:_LONGEST_NAME] if dialect == "postgres" else name.encode().lower()
        if key in seen:
            raise ValueError(f"{dialect} cannot tell the names {seen[key]!r} and {name!r} apart. Rename one.")
        seen[key] = name


def read(values: Values, column: Callable[[], Sql], kind: str, width: int | None) -> Sql:
    """`width` is given for labels that the table may hold as numbers."""
    dialect, string = values.dialect, exp.Literal.string

    def as_text() -> Sql:
        return cast(column(), "TEXT")

    def unless_blank(value: Sql) -> Sql:
        char = "CHAR" if dialect == "sqlite" else "CHR"
        blanks: Sql = string(" ")
        for code in (9, 10, 13):
            blanks = exp.DPipe(this=blanks, expression=function(char, exp.Literal.number(code)))
        return case((binary(exp.NEQ, function("TRIM", as_text(), blanks), string("")), value))

    if kind == "label" and width is not None:
        return case((_is_number(dialect, column), _as_code(as_text, width)), default=unless_blank(as_text()))
    if kind in ("text", "label"):
        return as_text() if kind == "text" else unless_blank(as_text())
    if kind == "date":
        # A time zone is cut off, since a formula reads the time on the clock.
        clock = function("SUBSTR", as_text(), exp.Literal.number(1), exp.Literal.number(19))
        if dialect == "sqlite":
            return cast(function("STRFTIME", string("%s"), clock), "DOUBLE")
        return unless_blank(cast(function("DATE_PART", string("epoch"), cast(clock, "TIMESTAMP")), "DOUBLE"))
    number = values.without_nan(cast(column(), "DOUBLE"))
    if dialect == "sqlite":  # where CAST would make 0 of any text
        number = case((binary(exp.EQ, exp.Cast(this=column(), to=_NUMERIC.copy()), column()), number))
    if kind == "number" or dialect == "duckdb":
        return number
    if dialect == "postgres":  # which has no cast from a boolean to a float
        is_single = binary(exp.EQ, cast(function("PG_TYPEOF", column()), "TEXT"), string("real"))
        number = case((is_single, cast(cast(as_text(), "FLOAT"), "DOUBLE")), default=cast(as_text(), "DOUBLE"))
        number = values.without_nan(number)
    words = [(string("true"), values.number(1)), (string("false"), values.number(0))]
    return case(*words, default=number, of=function("LOWER", as_text()))


def _is_number(dialect: str, column: Callable[[], Sql]) -> Sql:
    string = exp.Literal.string
    kind = function("LOWER", cast(function("PG_TYPEOF" if dialect == "postgres" else "TYPEOF", column()), "TEXT"))
    start = function("SUBSTR", kind, exp.Literal.number(1), exp.Literal.number(4))
    return exp.In(this=start, expressions=list(map(string, _NUMBER_TYPES[dialect].split())))


def _as_code(as_text: Callable[[], Sql], width: int) -> Sql:
    """A number's text without the zeros that end its fraction, and with those that pad it."""
    string = exp.Literal.string
    trimmed = function("RTRIM", function("RTRIM", as_text(), string("0")), string("."))
    text = case((exp.Like(this=as_text(), expression=string("%.%")), trimmed), default=as_text())
    if not width:
        return text
    zeros = function(
        "SUBSTR", string("0" * width), binary(exp.Add, function("LENGTH", text.copy()), exp.Literal.number(1))
    )
    return exp.DPipe(this=zeros, expression=text)


# The first four letters of their names.
_NUMBER_TYPES = {
    "sqlite": "inte real",
    "duckdb": "tiny smal inte bigi huge utin usma uint ubig floa doub deci",
    "postgres": "smal inte bigi real doub nume",
}
_NUMERIC = exp.DataType(this=exp.DataType.Type.USERDEFINED, kind="NUMERIC")
