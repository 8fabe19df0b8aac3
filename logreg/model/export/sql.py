"""The scoring function as one SELECT. SQL has no variables, so a value that is used twice is a column of a step."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from sqlglot import exp

from logreg.model.export.bounds import bounds_of
from logreg.model.export.functions import lowered
from logreg.model.export.graph import Node, in_order, in_series
from logreg.model.export.names import Names, hint
from logreg.model.export.scoring import Scoring
from logreg.model.export.sql_inputs import check_distinct, identifier, read
from logreg.model.export.sql_values import FUNCTIONS, Sql, Values, binary, case, cast, function, is_null

MOST_COLUMNS = {"duckdb": 1_000_000, "sqlite": 2000, "postgres": 1664}  # of one SELECT
_WIDEST = 50  # terms of one sum
_DEEPEST = 10  # operations, one inside the other: SQLite's parser has a stack of 100
_LONGEST_CASE = 100  # CASE tries each level in turn, so more levels than this go in a table to join
_MOST_JOINS = 16
_SOURCE = "source"


@dataclass
class _Column:
    name: str
    value: Sql
    needs: set[str] = field(default_factory=set)
    join: Sql = None


def _column(name: str, table: str | None = None) -> Sql:
    return exp.column(exp.Identifier(this=name), table and exp.Identifier(this=table))


def _alias(value: Sql, name: str | Sql) -> Sql:
    return exp.Alias(this=value, alias=exp.Identifier(this=name) if isinstance(name, str) else name)


def _table(name: str) -> Sql:
    return exp.Table(this=exp.Identifier(this=name))


def _cte(name: str, query: Sql, *columns: str) -> Sql:
    names = [exp.Identifier(this=column) for column in columns]
    return exp.CTE(this=query, alias=exp.TableAlias(this=exp.Identifier(this=name), columns=names))


class _Query(Values):
    def __init__(self, dialect: str, results: list[Node], names: Names, widths: dict[str, int]) -> None:
        order, self.widths = in_order(results), widths
        super().__init__(dialect, bounds_of(order))
        self.names, self.inside = names, in_series(order)
        self.columns: dict[Node, _Column] = {}
        self.tables: list[Sql] = []
        self.needs: set[str] = set()
        self.reorders = any(each.op in ("series", "set_max") for each in order)
        uses = Counter([*results, *(arg for each in order for arg in each.args)])
        depth: dict[Node, int] = {}
        uses.update(arg for each in self.inside for arg in each.args if arg not in self.inside)
        last = set(results)
        for each in order:
            depth[each] = 1 + max((depth[arg] for arg in each.args if arg not in self.columns), default=0)
            is_join = each.op == "lookup" and len(each.value[0]) > _LONGEST_CASE
            is_apart = each.op in ("input", "step", "series", "set_max", "set_sum") or len(each.args) >= _WIDEST // 2
            is_term = each.op in ("where", "lookup") and each.name and each not in last
            if is_join or is_apart or is_term or uses[each] > 1 or depth[each] >= _DEEPEST:
                self.named(each)

    def of(self, each: Node) -> Sql:  # type: ignore[override]
        return self.named(each) if each in self.columns else self.operation(each)

    def named(self, each: Node) -> Sql:  # type: ignore[override]
        if each.op == "constant":
            return self.operation(each)
        if each not in self.columns:
            outer, self.needs = self.needs, set()
            value, join = self._definition(each)
            self.columns[each] = _Column(self.names.new(hint(each), numbered=True), value, self.needs, join)
            self.needs = outer
        self.needs.add(self.columns[each].name)
        return _column(self.columns[each].name)

    def _definition(self, each: Node) -> tuple[Sql, Sql]:
        if each.op == "input":
            name, kind = each.value
            # Without the table's name, SQLite would take a column that it lacks for a text.
            column = exp.column(identifier(name), exp.Identifier(this=_SOURCE))
            return read(self, column.copy, kind, self.widths.get(name)), None
        if each.op == "series":
            return self._series(each), None
        if each.op == "step":
            return None, None
        if each.op != "lookup" or len(each.value[0]) <= _LONGEST_CASE:
            return self.operation(each), None
        (table, default), name, self.reorders = each.value, self.names.new("levels", numbered=True), True
        rows = [exp.Tuple(expressions=[self.key(key), self.number(value)]) for key, value in table.items()]
        listed: Sql = exp.Values(expressions=rows)
        if self.dialect == "sqlite":
            # Its planner misjudges a long VALUES, and would scan it for each row. A grouped one gets an index.
            listed = exp.select("column1", "MAX(column2)").from_(listed, copy=False).group_by("column1", copy=False)
        self.tables.append(_cte(name, listed, "label", "effect"))
        on = binary(exp.EQ, _column("label", name), self.named(each.args[0]))
        value = self.double(_column("effect", name))
        if default == default:
            value = case((is_null(_column("label", name)), self.number(default)), default=value)
        return value, exp.Join(this=_table(name), side="LEFT", on=on)

    def _series(self, each: Node) -> Sql:
        """A subquery that has a row for each step of the sum."""
        half, term = (self.named(arg).name for arg in each.args)
        inner = [column for node, column in self.columns.items() if node in self.inside]
        self.needs = {half}.union(*(column.needs for column in inner)) - {column.name for column in inner}
        step, *rest = inner
        ends = [cast(exp.Neg(this=_column(half)), "INT"), cast(_column(half), "INT")]
        name, index = self.names.new("steps", numbered=True), _column("position")
        if self.dialect == "sqlite":
            more = exp.select(binary(exp.Add, index.copy(), exp.Literal.number(1))).from_(_table(name))
            rows: Sql = exp.union(
                exp.select(ends[0]), more.where(binary(exp.LT, index.copy(), ends[1])), distinct=False
            )
        else:
            listed = function("GENERATE_SERIES", *ends)
            rows = exp.select(function("UNNEST", listed) if self.dialect == "duckdb" else listed)
        first = [_Column(step.name, cast(index, "DOUBLE"))]
        query = self.select(_table(name), first, rest, [function("SUM", _column(term))], {term})
        query.args["with_"].expressions.insert(0, _cte(name, rows, "position"))
        query.args["with_"].set("recursive", self.dialect == "sqlite")
        return exp.Subquery(this=query)

    def select(self, source: Sql, first: list[_Column], rest: list[_Column], last: list[Sql], needs: set[str]) -> Sql:
        """Each step passes on only the columns that a later one reads."""
        steps = [first, *_steps(rest, max(20, (MOST_COLUMNS[self.dialect] - len(first)) // 2))]
        last_use = {name: at for at, step in enumerate(steps) for column in step for name in column.needs}
        last_use |= dict.fromkeys(needs, len(steps))
        tables: list[Sql] = []
        live: list[str] = []
        for at, step in enumerate(steps):
            live = [name for name in live if last_use.get(name, 0) > at]
            selected = [*map(_column, live), *(_alias(column.value, column.name) for column in step)]
            self.check_width(len(selected))
            query = exp.Select(expressions=selected or [_alias(exp.Null(), "nothing_1")], from_=exp.From(this=source))
            query.set("joins", [column.join for column in step if column.join])
            # An offset keeps the planner from pasting a step's expressions into the next, which doubles them.
            if self.dialect != "duckdb":
                query.set("offset", exp.Offset(expression=exp.Literal.number(0)))
            if self.dialect == "sqlite":
                query.set("limit", exp.Limit(expression=exp.Literal.number(-1)))
            tables.append(_cte(name := self.names.new("step", numbered=True), query))
            source, live = _table(name), [*live, *(column.name for column in step)]
        self.check_width(len(last))
        return exp.Select(expressions=last, from_=exp.From(this=source), with_=exp.With(expressions=tables))

    def check_width(self, width: int) -> None:
        if width > (most := MOST_COLUMNS[self.dialect]):
            raise ValueError(
                f"{self.dialect} cannot express this model: it needs {width:,} columns at once, and a SELECT there may "
                f'have {most:,}. Use dialect="duckdb", or another target.'
            )


def _steps(columns: list[_Column], batch: int) -> list[list[_Column]]:
    """Columns that do not need each other share a step. A wide model goes a batch at a time, to keep steps narrow."""
    steps: list[list[_Column]] = []
    for start in range(0, len(columns), batch):
        levels: dict[str, int] = {}
        found: defaultdict[int, list[_Column]] = defaultdict(list)
        joins: Counter[int] = Counter()
        for column in columns[start : start + batch]:
            level = 1 + max((levels.get(name, 0) for name in column.needs), default=0)
            level = next(at for at in count(level) if not column.join or joins[at] < _MOST_JOINS)
            levels[column.name], joins[level] = level, joins[level] + bool(column.join)
            found[level].append(column)
        steps += [found[level] for level in sorted(found)]
    return steps


def _parts(table: str | Sequence[str]) -> list[str]:
    parts = table.split(".") if isinstance(table, str) else table
    if not (isinstance(parts, Sequence) and 1 <= len(parts) <= 3 and all(isinstance(part, str) for part in parts)):
        raise ValueError(
            f'table= must be a name such as "cases" or "sales.cases", or a list of its parts, not {table!r}.'
        )
    return list(parts)


def query(
    scoring: Scoring, dialect: str = "duckdb", table: str | Sequence[str] = "data", keep: Sequence[str] = ()
) -> str:
    dialect, parts = "postgres" if dialect == "postgresql" else dialect, _parts(table)
    if not isinstance(dialect, str) or dialect not in MOST_COLUMNS:
        raise ValueError(f"dialect={dialect!r} is not offered. Choose {' or '.join(map(repr, MOST_COLUMNS))}.")
    keep = [keep] if isinstance(keep, str) else list(map(str, keep))
    results = lowered(scoring.results, "SQL", {*FUNCTIONS, "set_max", "set_sum"}, _WIDEST)
    built = _Query(dialect, results, names := Names([parts[-1].lower()]), scoring.widths)
    outputs = [f"p_{name}" for name in scoring.classes] or ["mean"]
    inputs = [each.value[0] for each in built.columns if each.op == "input"]
    check_distinct(list(dict.fromkeys(inputs)), dialect)
    check_distinct([*keep, *outputs], dialect)

    built.needs = set()
    values = [built.without_nan(built.of(result)) for result in results]
    own = [_Column(names.new(name, True), exp.column(identifier(name), exp.Identifier(this=_SOURCE))) for name in keep]
    pairs = zip([*(_column(column.name) for column in own), *values], [*keep, *outputs], strict=True)
    last = [_alias(value, identifier(name)) for value, name in pairs]
    if built.reorders:
        own.append(_Column(names.new("row", True), exp.Window(this=function("ROW_NUMBER"), over="OVER")))
    first = [*own, *(column for each, column in built.columns.items() if each.op == "input")]
    rest = [column for each, column in built.columns.items() if each.op != "input" and each not in built.inside]
    source = exp.Table(**dict(zip(("this", "db", "catalog"), map(identifier, reversed(parts)), strict=False)))
    source.set("alias", exp.TableAlias(this=exp.Identifier(this=_SOURCE)))
    whole = built.select(source, first, rest, last, built.needs | {column.name for column in own})
    whole.args["with_"].expressions[:0] = built.tables
    if built.reorders:
        whole.set("order", exp.Order(expressions=[_column(own[-1].name)]))
    # To indent, sqlglot swaps line breaks for a marker and back, which would alter a text that holds either.
    texts = (each.name for each in whole.find_all(exp.Literal, exp.Identifier))
    return whole.sql(dialect, copy=False, pretty=all(text.isprintable() and "SENTINEL" not in text for text in texts))
