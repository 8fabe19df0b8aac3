"""Python and NumPy values as strict JSON, and back without losing a bit."""

import math
import re
from typing import Any

import numpy as np

_DTYPE = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)|str|object")
_NOT_FINITE = ("nan", "inf", "-inf")


def encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _encode_array(value)
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": str(value)}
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
    items = array.ravel().tolist()
    is_plain = dtype != "object" and (array.dtype.kind != "f" or np.isfinite(array).all())
    return {"$array": items if is_plain else encode(items), "dtype": dtype, "shape": list(array.shape)}


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return [decode(item) if isinstance(item, list | dict) else item for item in value]
    match value:
        case {"$float": text} if text in _NOT_FINITE:
            return float(text)
        case {"$tuple": list(items)}:
            return tuple(decode(items))
        case {"$dict": list(pairs)}:
            return dict(decode(pairs))
        case {"$array": list(items), "dtype": str(dtype), "shape": list(shape)} if _DTYPE.fullmatch(dtype):
            return np.array(decode(items), dtype=dtype).reshape(shape)
        case dict() if any(key.startswith("$") for key in value):
            raise ValueError("it holds a value of an unknown type")
        case dict():
            return {key: decode(item) for key, item in value.items()}
    return value


def plain(values: Any) -> Any:
    """Nested lists for other programs to read, with null where there is no finite number."""
    if values is None:
        return None
    array = np.asarray(values, dtype=np.float64)
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()
