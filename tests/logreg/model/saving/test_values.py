import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal

from logreg.model.saving.atomic import replacing
from logreg.model.saving.values import decode, encode


def round_trip(value):
    return decode(json.loads(json.dumps(encode(value), allow_nan=False)))


@given(
    arrays.arrays(
        st.sampled_from(["float64", "float32", "int32", "uint64", "bool", "U3"]),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_arrays_come_back_exactly(array):
    back = round_trip(array)
    assert_array_equal(back, array, strict=array.dtype.kind != "U")
    assert back.shape == array.shape


def test_awkward_numbers_keep_their_bits():
    numbers = np.array([-0.0, 1.0, 1e20, 5e-324, 0.1 + 0.2, np.finfo(float).max, np.inf, -np.inf, np.nan])
    assert round_trip(numbers).tobytes() == np.array(round_trip(list(numbers))).tobytes() == numbers.tobytes()


def test_a_users_keys_and_labels_stay_what_they_were():
    value = {"weights": {0: 1.5, "0": 2}, "dropped": {"$float": "nan"}, "labels": ("nan", ["$array"])}
    assert round_trip(value) == value
    assert round_trip(np.array(["1", 1], dtype=object)).tolist() == ["1", 1]


@pytest.mark.parametrize("value", [print, np.array([print]), np.array(["2020"], "datetime64[ns]"), b"bytes"])
def test_what_json_cannot_hold_is_refused(value):
    with pytest.raises(ValueError, match="cannot be saved"):
        encode(value)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_write_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "model.json", tmp_path / "latest.json"
    path.touch(mode=0o600)
    link.symlink_to(path)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


def test_a_place_that_cannot_hold_the_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="no folder"), replacing(tmp_path / "absent" / "model.json"):
        pass
    with pytest.raises(ValueError, match="it is a folder"), replacing(tmp_path):
        pass


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    (path := tmp_path / "model.json").write_text("old")
    monkeypatch.setattr("os.access", lambda place, _: place != path.resolve())  # chmod would not stop root
    with pytest.raises(PermissionError, match="read-only"), replacing(path):
        pass
