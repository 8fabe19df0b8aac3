"""What pandas and Polars note beside an Arrow schema, because its types cannot hold it."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

STORED_INDEX = re.compile(r"__null_dask_index__|__index_level_\d+__")  # what Dask and pandas call row labels
_LENGTH = re.compile(rb"(\d{1,9});")


def pandas_categoricals(schema: "pa.Schema") -> dict[str, bool]:
    """The columns that were categorical, and whether each was ordered."""
    return {
        column.get("field_name") or column["name"]: bool(column["metadata"]["ordered"])
        for column in (schema.pandas_metadata or {}).get("columns", ())
        if column["pandas_type"] == "categorical"
    }


def enum_levels(field: "pa.Field") -> tuple[str, ...] | None:
    """Polars writes each category of an enum as its length in bytes, a semicolon and its text."""
    notes = field.metadata or {}
    listed = notes.get(b"_PL_ENUM_VALUES2") or notes.get(b"_PL_ENUM_VALUES")
    if not listed:
        return None
    levels, end = [], 0
    while head := _LENGTH.match(listed, end):
        end = head.end() + int(head[1])
        levels.append(listed[head.end() : end].decode())
    return tuple(levels)
