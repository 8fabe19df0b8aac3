"""Reading data files, whole or in batches: delimited text, Excel, Parquet and LIBSVM."""

from logreg.files.options import DataFile
from logreg.files.scan import Scan
from logreg.files.source import Source, open_data

__all__ = ["DataFile", "Scan", "Source", "open_data"]
