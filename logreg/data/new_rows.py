"""New data, coded as the fit's rows were."""

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logreg.data.outcome import class_numbers, design_y, success_fraction
from logreg.data.per_row import check_aligned
from logreg.rows.matrix import Matrix, as_matrix

if TYPE_CHECKING:
    from logreg.data.formula import Coding
    from logreg.model.model import Model


class Observed(NamedTuple):
    """Each row's class as a position in `classes` (with trials, its fraction of successes) and weight."""

    y: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class NewRows:
    matrix: Matrix
    offset: np.ndarray | None = None
    kept: np.ndarray | None = None  # marks the matrix's rows among the input's, if some may be missing


def spread(values: np.ndarray, kept: np.ndarray | None) -> np.ndarray:
    """One row for each row of the input, with NaN in those that had a missing value."""
    if kept is None or len(kept) == len(values):
        return values
    whole = np.full((len(kept), *values.shape[1:]), np.nan)
    whole[kept] = values
    return whole


def new_rows(model: "Model", new: Any, offset: Any) -> NewRows:
    if new is None:
        if offset is not None:
            raise ValueError("offset= goes with new data; the training rows have their own")
        block = model.data_in_memory("predicting without new data").block()
        return NewRows(block.matrix, block.offset)
    if offset is None and model.state.offset is not None:
        offset = model.state.offset
        if not offset:
            raise ValueError("the fit had an offset given as values, so give offset= for the new rows too")
    check_aligned(new, {"offset": offset})
    rows = _encoded(model, _row_as_table(model, new), offset)
    return rows if rows.offset is None else replace(rows, offset=model.layout.first_channel(rows.offset))


def _row_as_table(model: "Model", new: Any) -> Any:
    """One row of a pandas frame is a series, labelled by the columns."""
    is_series = hasattr(new, "iloc") and new.ndim == 1
    if is_series and model.state.source != "array" and any(name in new.index for name in inputs(model, False)):
        return {name: [value] for name, value in new.items()}
    return new


def needed_columns(model: "Model", new: Any, offset: Any) -> Any:
    """A Dask collection with only what prediction reads. One that lacks some of it is refused now."""
    from logreg.data.chunks.sources import example_of, with_columns
    from logreg.data.formula.frame import column_names, require_columns

    if model.coding is None:
        _matrix(model, example_of(new))
        return new
    name = model.state.offset if offset is None else offset
    wanted = [*model.coding.columns, *([name] if isinstance(name, str) and name else [])]
    require_columns(wanted, column_names(new))
    return with_columns(new, wanted)


def _encoded(model: "Model", new: Any, offset: Any) -> NewRows:
    named = [offset] if isinstance(offset, str) else []
    if model.coding is None:
        if named:
            raise ValueError("offset= can name a column only for a formula's model; pass its values")
        return _shifted(NewRows(_matrix(model, new)), offset)
    design = model.coding.encode(_table(model.coding, new, dict.fromkeys(named)), extra=named)
    rows = NewRows(design.matrix, design.offset, design.rows)
    return _shifted(rows, spread(design.frame.values(offset), design.rows) if named else offset)


def _shifted(rows: NewRows, offset: Any) -> NewRows:
    """Add an offset given for all the input's rows, or as one number."""
    if offset is None:
        return rows
    n_rows = rows.matrix.shape[0] if rows.kept is None else len(rows.kept)
    if np.shape(offset) not in ((), (n_rows,)):
        raise ValueError(f"offset= needs one value for each of the {n_rows:,} rows, not shape {np.shape(offset)}")
    values = np.full(n_rows, offset, dtype=float)
    values = values if rows.kept is None else values[rows.kept]
    return replace(rows, offset=values if rows.offset is None else rows.offset + values)


def _is_path(new: Any) -> bool:
    return isinstance(new, str | os.PathLike)


def _levels(variable: Any) -> list | None:
    return list(variable.levels) if variable.kind == "factor" else None


def _formula_inputs(coding: "Coding") -> dict[str, list | None]:
    return {name: _levels(coding.variables[name]) for name in coding.columns}


def _table(coding: "Coding", new: Any, extra: dict[str, list | None]) -> Any:
    if not _is_path(new):
        return new
    from logreg.data.files import open_data

    like = {**_formula_inputs(coding), **extra}
    with open_data(new) as source:
        return source.read(list(like), like=like)


def _matrix(model: "Model", new: Any) -> Matrix:
    """The columns of a model that was fitted without a formula."""
    columns, by_name = model.state.columns, model.state.source != "array"
    if _is_path(new):
        from logreg.data.files import open_data

        with open_data(new) as source:
            if source.is_sparse:
                return as_matrix(source.sparse(columns)[0])
            new = source.read(columns, like=dict.fromkeys(columns))
    if isinstance(new, dict) or hasattr(new, "columns"):
        new = _select(new, columns, by_name)
    elif len(np.shape(new)) == 1:
        new = np.asarray(new)[:, None] if len(columns) == 1 else np.asarray(new)[None]
    matrix = as_matrix(new)
    if matrix.shape[1] != len(columns):
        raise ValueError(f"the model has {len(columns):,} columns, but the new data has {matrix.shape[1]:,}")
    return matrix


def _select(table: Any, columns: list[str], by_name: bool) -> Any:
    import narwhals as nw

    frame = nw.from_dict(table, backend="pandas") if isinstance(table, dict) else nw.from_native(table)
    present = {str(name): name for name in frame.columns}
    missing = [name for name in columns if name not in present]
    if missing and by_name:
        raise ValueError(f"the new data has no column {missing[0]!r}, which the model needs")
    if missing or list(present) == columns:
        return frame.to_native()
    return frame[:, [frame.columns.index(present[name]) for name in columns]].to_native()


def _outcome_inputs(model: "Model", coding: "Coding") -> dict[str, list | None]:
    names = [name for response in coding.responses for name in response.columns]
    columns: dict[str, list | None] = dict.fromkeys(names, _levels(coding.outcome))
    return {**columns, model.state.trials: None} if model.state.trials else columns


def inputs(model: "Model", outcome: bool) -> dict[str, list | None]:
    if model.coding is None:
        return dict.fromkeys(model.state.columns)
    offset = {model.state.offset: None} if model.state.offset else {}
    outcomes = _outcome_inputs(model, model.coding) if outcome else {}
    return {**_formula_inputs(model.coding), **offset, **outcomes}


def observed(model: "Model", new: Any) -> Observed:
    state, coding = model.state, model.coding
    if new is None:
        block = model.data_in_memory("observed() without new data").block()
        return Observed(block.y.copy(), np.ones(block.n_rows) if block.weight is None else block.weight.copy())
    if coding is None:
        return _observed_in_libsvm(model, new)
    if state.trials == "" and coding.outcome.kind != "counts":
        raise ValueError("the fit's trials were given as values; name their column to read them from new data")
    extra = [state.trials] if state.trials else []
    design = coding.encode(_table(coding, new, _outcome_inputs(model, coding)), outcome=True, extra=extra)
    assert design.y is not None
    if state.trials is None:
        y, weight = design_y(design.y, coding, state.classes), np.ones(len(design.y))
    else:
        weight = design.frame.values(extra[0]) if design.trials is None else design.trials
        y = success_fraction(design.y, weight, state.outcome, design.rows)
    return Observed(spread(y, design.rows), spread(weight, design.rows))


def _observed_in_libsvm(model: "Model", new: Any) -> Observed:
    if _is_path(new):
        from logreg.data.files import open_data

        with open_data(new) as source:
            if source.is_sparse:
                y = class_numbers(source.sparse()[1], model.state.classes, model.state.outcome)
                return Observed(y, np.ones(len(y)))
    raise ValueError("a model fitted without a formula can read outcomes from a LIBSVM file only")
