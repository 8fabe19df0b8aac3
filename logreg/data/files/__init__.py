"""Reading data files, whole or in batches: delimited text, Excel, Parquet, Stata, SPSS, SAS and LIBSVM."""

from logreg.data.files.options import DataFile
from logreg.data.files.scan import Scan
from logreg.data.files.source import Source, open_data

__all__ = ["DataFile", "Scan", "Source", "open_data"]
