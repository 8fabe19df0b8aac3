"""Write formats.sas7bcat with ReadStat's own writer, which pyreadstat holds but does not offer."""

import ctypes as c
from pathlib import Path

from pyreadstat import _readstat_writer

DOUBLE = 5
SETS = {"YESNO": {1: "Yes", 2: "No"}, "EDUF": {1: "Primary", 2: "Secondary", 5: "Unused", 10: "Degree"}}

library, written = c.CDLL(_readstat_writer.__file__), bytearray()
library.readstat_writer_init.restype = library.readstat_add_label_set.restype = c.c_void_p


@c.CFUNCTYPE(c.c_ssize_t, c.c_void_p, c.c_size_t, c.c_void_p)
def collect(data, size, _):
    written.extend(c.string_at(data, size))
    return size


writer = c.c_void_p(library.readstat_writer_init())
library.readstat_set_data_writer(writer, collect)
for name, labels in SETS.items():
    label_set = c.c_void_p(library.readstat_add_label_set(writer, DOUBLE, name.encode()))
    for code, label in labels.items():
        library.readstat_label_double_value(label_set, c.c_double(code), label.encode())
assert library.readstat_begin_writing_sas7bcat(writer, None) == library.readstat_end_writing(writer) == 0
Path("formats.sas7bcat").write_bytes(written)
