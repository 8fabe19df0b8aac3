"""The public names of `logreg.data.files`: a path with reading options, and a file opened for reading."""

from logreg.data.files import DataFile, open_data

__all__ = ["DataFile", "open_data"]
