"""Formats that are not read here, each with the way to convert it."""

import json
import re

from logreg.data.files.options import hint

_IN_R = "Convert it in R: write.csv(%s, {csv}, row.names = FALSE)"
_IN_PYTHON = "Convert it in Python: import pandas as pd; %s.to_parquet({parquet})"
_AS_CSV = "Save the table as CSV, with the program that made it."
_UNPACK = "Unpack it first, and name the data."
_ARFF = 'from scipy.io import arff; pd.DataFrame(arff.loadarff({file})[0]).map(lambda v: v.decode() if type(v) is bytes else v).replace("?", None)'  # noqa: E501
_FIRST_TABLE = """import sqlite3; db = sqlite3.connect({file}); name = db.execute("select name from sqlite_master where type = 'table'").fetchone()[0]; pd.read_sql(f'select * from "{{name}}"', db)"""  # noqa: E501
_ARFF_START = rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*+)*+@relation\s"
_JSON_START = rb"(\xef\xbb\xbf)?\s*+"

# How a file starts, what it is, and the advice. The first match counts.
_FORMATS = [
    (rb"[XB]\n(\0\0\0[\2\3]|[\2\3]\0\0\0)|A\n[23]\n\d{6}\n", "an RDS file", _IN_R % "readRDS({file})"),
    (rb"RD[XAB][23]\n[XAB]\n", "an RData file", _IN_R % "Filter(is.data.frame, mget(load({file})))[[1]]"),
    (
        _ARFF_START + rb"(?s:.*)(\n@attribute[^\n{]*\s(string|date)\b|[\x80-\xff])",  # SciPy cannot read these
        "an ARFF file",
        _IN_R % "foreign::read.arff({file})",
    ),
    (_ARFF_START, "an ARFF file", _IN_PYTHON % _ARFF),
    (rb"ARROW1\0\0|FEA1\0\0", "a Feather or Arrow file", _IN_PYTHON % "pd.read_feather({file})"),
    (rb"(?s)ORC[\0-\x1f].{0,200}\0", "an ORC file", _IN_PYTHON % "pd.read_orc({file})"),
    (
        rb"\x80[\2-\5]",
        "a pickle",
        "Opening one can run code, so go on only if you trust it. " + _IN_PYTHON % "pd.read_pickle({file})",
    ),
    (
        rb"\x93NUMPY",
        "a NumPy array",
        _IN_PYTHON % 'import numpy as np; pd.DataFrame(np.load({file})).rename(columns="x{{}}".format)',
    ),
    (rb"SQLite format 3\0", "an SQLite database", "This takes its first table. " + _IN_PYTHON % _FIRST_TABLE),
    (_JSON_START + rb'\{\s*"[^\n]*\}\s*\n\s*\{', "JSON Lines", _IN_PYTHON % "pd.read_json({file}, lines=True)"),
    (
        _JSON_START + rb'\{\s*"format":\s*"logreg"',
        "a saved model",
        "Give the data here; a model goes first in predict and evaluate, or to logreg.load.",
    ),
    (_JSON_START + rb'(\[\s*)?\{\s*"[^"\n]*"\s*:', "JSON", _IN_PYTHON % "pd.read_json({file})"),
    (
        rb"\0{12}\xc2\xea\x81\x63",
        "a SAS catalogue",
        f"It holds only value labels. Name the data, and give {hint('catalog', 'formats.sas7bcat')}.",
    ),
    (rb"\*\*COMPRESSED\*\*", "a file from SAS's PROC CPORT", "Restore it with PROC CIMPORT, and name the sas7bdat."),
    (rb"(?s).{8}ENCRYPTEDSAV", "an encrypted SPSS file", "Save it again without a password."),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _AS_CSV),
    (rb"\x89HDF\r\n", "an HDF5 file", _AS_CSV),
    (rb"Obj\x01", "an Avro file", _AS_CSV),
    (rb"(?s).{8}DUCK.\0\0", "a DuckDB database", _AS_CSV),
    (rb"\0\x01\0\0Standard (Jet|ACE) DB", "an Access database", _AS_CSV),
    (rb"%PDF-\d", "a PDF file", _AS_CSV),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml |!doctype html|html[ >])", "a web page or XML", _AS_CSV),
    (rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]", "an archive other than zip", _UNPACK),
]


def refuse_unread(start: bytes, title: str, is_compressed: bool, in_archive: bool) -> None:
    """Raise if a file that starts like this is in a format that has to be converted first."""
    for magic, kind, advice in _FORMATS:
        if re.match(magic, start):
            if "{file}" in advice and (in_archive or (is_compressed and "in R" not in advice)):
                advice = _UNPACK
            # The new file's name adds to the old one, so that following the advice replaces nobody's data.csv.
            names = {"file": title, "csv": f"{title}.csv", "parquet": f"{title}.parquet"}
            quoted = {key: json.dumps(name, ensure_ascii=False) for key, name in names.items()}
            raise ValueError(f"{title} is {kind}, which logreg does not read as data. {advice.format(**quoted)}")
