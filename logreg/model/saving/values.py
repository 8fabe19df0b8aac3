"""Python and NumPy values as strict JSON, and back without losing a bit.

No number is written as 1.0, which jq or a JavaScript formatter would rewrite as 1, nor as an integer that a
double cannot hold, which they would round.
"""

import math
import re
from typing import Any

import numpy as np

_DTYPE = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)|str|object")
_EXACT_INTEGERS = 2.0**53
_MOST_CHARACTERS = 1 << 24  # in an array of text, where each item takes the room of the longest


def encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _encode_array(value)
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) and not value.is_integer() else {"$float": str(value)}
    if isinstance(value, int) and abs(value) >= _EXACT_INTEGERS:
        return {"$int": str(value)}
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, tuple):
        return {"$tuple": encode(list(value))}
    if isinstance(value, list):
        return list(map(encode, value))
    if not isinstance(value, dict):
        raise ValueError(f"The model cannot be saved: it holds a {type(value).__name__}, which JSON cannot.")
    if all(isinstance(key, str) and not key.startswith("$") for key in value):
        return {key: encode(item) for key, item in value.items()}
    return {"$dict": encode(list(map(list, value.items())))}


def _encode_array(array: np.ndarray) -> dict[str, Any]:
    dtype = "str" if array.dtype.kind == "U" else array.dtype.name
    if not _DTYPE.fullmatch(dtype):
        raise ValueError(f"The model cannot be saved: it holds values of type {array.dtype}. Use text or numbers.")
    flat = array.ravel()
    if flat.dtype.kind == "f":
        items = _numbers(flat)
        special = ~(np.abs(flat.astype(np.float64)) < _EXACT_INTEGERS) | ((flat == 0) & np.signbit(flat))
        items[special] = encode(flat[special].tolist())
        flat = items
    listed = encode(flat.tolist()) if array.dtype.kind in "Oiu" else flat.tolist()
    return {"$array": listed, "dtype": dtype, "shape": list(array.shape)}


def _numbers(array: np.ndarray) -> np.ndarray:
    """As Python's numbers, with the whole ones as integers."""
    items, array = array.astype(object), array.astype(np.float64)
    whole = (array == np.trunc(array)) & (np.abs(array) < _EXACT_INTEGERS)
    items[whole] = array[whole].astype(np.int64).astype(object)
    return items


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) if isinstance(item, list | dict) else item for item in value]
    match value:
        case {"$float": str(text)}:
            return float(text)
        case {"$int": str(text)}:
            return int(text)
        case {"$tuple": list(items)}:
            return tuple(decode(items))
        case {"$dict": list(pairs)}:
            return dict(decode(pairs))
        case {"$array": list(items), "dtype": str(dtype), "shape": list(shape)} if _DTYPE.fullmatch(dtype):
            return _decode_array(decode(items), dtype).reshape(shape)
        case dict() if any(key.startswith("$") for key in value):
            raise ValueError("it holds a value of an unknown type")
        case dict():
            return {key: decode(item) for key, item in value.items()}
    return value


def _decode_array(items: list, dtype: str) -> np.ndarray:
    if dtype == "object":
        return np.fromiter(items, object, len(items))
    if not set(map(type, items)) <= ({str} if dtype == "str" else {bool, int, float}):
        raise ValueError(f"an array of {dtype} holds a value of another type")
    if dtype == "str":
        check_text_array(items)
    with np.errstate(over="raise"):
        return np.array(items, dtype)


def check_text_array(items: list) -> None:
    """Refuse one long label among very many short ones, which a small file could use to exhaust the memory."""
    lengths = [len(item) if isinstance(item, str) else 1 for item in items]
    if len(lengths) * max(lengths, default=0) > max(_MOST_CHARACTERS, 16 * sum(lengths)):
        raise ValueError(f"it has {len(lengths):,} labels, and one of them is {max(lengths):,} characters long")


def plain(values: Any) -> Any:
    """Nested lists for other programs to read, with null where there is no finite number."""
    if values is None:
        return None
    array = np.asarray(values, dtype=np.float64)
    return np.where(np.isfinite(array), _numbers(array), np.array(None)).tolist()
