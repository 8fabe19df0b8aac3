"""A file of Stata, SPSS or SAS, read with pyreadstat. Whatever the file declares as missing arrives as null."""

import codecs
import mmap
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.data.files.options import DataFile, hint
from logreg.data.files.part import Cells, Chunk, Labelled, Task, Typed, dates_as_text
from logreg.data.files.unpack import damage_reported
from logreg.data.files.value_labels import ValueLabels
from logreg.errors import missing_extra, no_such_column

BATCH_CELLS = 1 << 21
_DAY = 86_400


class Program(NamedTuple):
    """How a program stores dates: as numbers, which only a display format tells from other numbers."""

    name: str
    origin: str
    units: dict[str, float]  # the seconds in one unit, for the formats that match each pattern


_STATA = Program("Stata", "1960-01-01", {r"%-?t?d.*": _DAY, r"%-?t[cC].*": 0.001})
_SPSS = Program("SPSS", "1582-10-14", {r"([AEJS]?DATE|DATETIME|YMDHMS)[\d.]*": 1})
_SAS = Program(
    "SAS",
    "1960-01-01",
    {
        r"(DATE|NLDATE|WEEKDAT[EX]|WORDDAT[EX]|(DDMMYY|MMDDYY|YYMMDD)[BCDNPS]?|(IS|E|B)8601DA)[\d.]*": _DAY,
        r"(DATETIME|DATEAMPM|MDYAMPM|DTDATE|NLDATM|(IS|E|B)8601D[NT])[\d.]*": 1,
    },
)
# By the names that pyreadstat has for them: how each format starts, and whose it is.
_FORMATS = {
    "dta": (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", _STATA),
    "sav": (rb"\$FL[23]@\(#\)", _SPSS),
    "por": (rb".{0,200}SPSS PORT FILE.{200,500}SPSSPORT", _SPSS),
    "sas7bdat": (rb"\0{12}\xc2\xea\x81\x60", _SAS),
    "xport": (rb"HEADER RECORD\*{7}LIB", _SAS),
}
_SAS_OWN_FORMAT = re.compile(r"\$?(|BEST|CHAR|COMMAX?|DOLLARX?|EUROX?|PERCENTN?|[DEFZ]|TIME|HHMM|TOD|MONYY|YEAR|YYQ)")
_TRANSPORT_MEMBER, _TRANSPORT_RECORD = b"HEADER RECORD*******MEMB", 80
_TYPES = {"string": pa.string(), "float": pa.float32(), "double": pa.float64()}


def statistical_format(start: bytes) -> str | None:
    return next((kind for kind, (magic, _) in _FORMATS.items() if re.match(magic, start, re.S)), None)


class Statistical:
    """Only the columns asked for are converted, some rows at a time."""

    quick_to_reread = False

    def __init__(self, path: Path, title: str, kind: str, options: DataFile, notes: list[str]) -> None:
        self.path, self.title, self._kind, self._program = path, title, kind, _FORMATS[kind][1]
        self._options, self._notes = options, notes
        self.marks: set[str] = set()
        applies = ["codes", *["encoding"] * (kind != "por"), *["catalog"] * (self._program is _SAS)]
        options.allow(f"a {self._program.name} file", *applies)
        if kind == "xport":
            _check_transport(path, title)
        self._about = about = self._read(kind, path, title, metadataonly=True)[1]
        self.names: list[str] = about.column_names
        self.expected_rows = about.number_rows or 0
        self._as_codes = {self._own_name(name) for name in options.without_labels}
        self._formats = {name: written or "" for name, written in about.original_variable_types.items()}
        self._labels = self._from_catalog() if self._program is _SAS else about.variable_value_labels

    def tasks(self, positions: Sequence[int], keep_empty: bool) -> Iterator[Task]:
        names, done = [self.names[j] for j in positions], 0
        labels = {name: self._value_labels(name) for name in names}
        while True:
            # All but Stata's files are read from the start to reach a row, so batches grow to keep the time linear.
            size = max(1024, BATCH_CELLS // len(names), 0 if self._program is _STATA else done // 4)
            cells = self._read(self._kind, self.path, self.title, usecols=names, row_offset=done, row_limit=size)[0]
            count = len(cells[names[0]])
            with damage_reported(self.title):
                columns = [self._column(name, cells.pop(name), labels[name]) for name in names]
            yield partial(Chunk, columns, np.arange(done + 1, done + 1 + count), self.title, "row")
            done += count
            if count < size or done == self.expected_rows:
                break
        if done < self.expected_rows:
            raise ValueError(
                f"{self.title} is damaged or incomplete: it has {done:,} of its {self.expected_rows:,} rows. "
                "Export or copy it again."
            )

    def _own_name(self, name: str) -> str:
        for own in (name, *self.names):
            if own.casefold() == name.casefold() and own in self._about.readstat_variable_types:
                return own
        raise ValueError(f"Codes are asked for {name!r}. {no_such_column(name, self.names, self.title)}")

    def _read(self, kind: str, path: Path, title: str, **settings: Any) -> tuple[dict[str, list], Any]:
        try:
            import pyreadstat
        except ImportError:
            raise missing_extra(f"Reading {title}", "stats", "pyreadstat") from None

        if self._options.encoding is not None:
            settings["encoding"] = codecs.lookup(self._options.encoding).name
        if kind != "sas7bcat":  # pyreadstat knows only some of the formats for dates
            settings["disable_datetime_conversion"] = True
        with damage_reported(title):
            try:
                return getattr(pyreadstat, f"read_{kind}")(path, output_format="dict", **settings)
            except (pyreadstat.ReadstatError, UnicodeDecodeError) as error:
                if not re.search("encoding|character set|codec", str(error)):
                    raise
                raise ValueError(
                    f"The text in {title} cannot be read ({error}). Give its encoding, such as "
                    f"{hint('encoding', 'cp1252')}."
                ) from None

    def _from_catalog(self) -> dict[str, dict]:
        """SAS keeps value labels in a file of their own, where a column's format names its set."""
        given = self._options.catalog
        catalog = _catalog_beside(Path(self.title)) if given is None else Path(given).expanduser()
        if catalog is None:
            return {}
        catalog.stat()  # so that a file that is not there is not called damaged
        sets = self._read("sas7bcat", catalog, str(catalog))[1].value_labels
        sets = {_format_name(name): labels for name, labels in sets.items()}
        found = {name: sets[key] for name, written in self._formats.items() if (key := _format_name(written)) in sets}
        if found and given is None:
            self._notes.append(f"The value labels of {self.title} were taken from {catalog}.")
        return found

    def _value_labels(self, name: str) -> ValueLabels | None:
        if self._options.codes is True or name in self._as_codes or self._seconds(name):
            return None
        if name in self._labels:
            return ValueLabels(self._labels[name], self._about.readstat_variable_types[name] == "string")
        if self._program is _SAS and not _SAS_OWN_FORMAT.fullmatch(own := _format_name(self._formats[name])):
            self._notes.append(
                f"Column {name!r} has the SAS format {own}, for which no labels were found, so it holds codes. "
                f"For the labels, give {hint('catalog', 'formats.sas7bcat')}."
            )
        return None

    def _seconds(self, name: str) -> float | None:
        """The unit of a column of dates."""
        units = self._program.units.items()
        return next((unit for pattern, unit in units if re.fullmatch(pattern, self._formats[name])), None)

    def _column(self, name: str, values: list, labels: ValueLabels | None) -> Cells:
        cells = pa.array(values, _TYPES.get(self._about.readstat_variable_types[name], pa.int64()))
        if cells.type == pa.string():
            coded = cells.dictionary_encode()
            return Typed(coded, None) if labels is None else Labelled(coded, labels)
        if seconds := self._seconds(name):
            since = pc.round(pc.multiply(cells.cast(pa.float64()), seconds * 1000.0)).cast(pa.int64())
            moments = pc.add(since, np.datetime64(self._program.origin, "ms").astype(np.int64))
            return Typed(dates_as_text(moments.cast(pa.timestamp("ms"))).dictionary_encode(), None)
        if cells.type == pa.float64() and _are_whole(cells):  # or a long id would be copied as 1.2e+11
            cells = cells.cast(pa.int64())
        return cells if labels is None else Labelled(cells, labels)


def _are_whole(cells: pa.Array) -> bool:
    return bool(pc.all(pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**53))).as_py())


def _format_name(written: str) -> str:
    """A SAS format without its width: SEXF8. is SEXF."""
    return written.upper().rstrip("0123456789.")


def _catalog_beside(data: Path) -> Path | None:
    """The catalogue with the data's name or else with SAS's default name, in any case."""
    if not data.is_file():
        return None
    beside = {name.casefold(): name for name in os.listdir(data.parent)}
    wanted = (f"{data.name.partition('.')[0]}.sas7bcat".casefold(), "formats.sas7bcat")
    return next((data.with_name(beside[name]) for name in wanted if name in beside), None)


def _check_transport(path: Path, title: str) -> None:
    """This format does not count its rows, so pyreadstat would take a cut file as whole, and a second table as rows."""
    with open(path, "rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if len(content) % _TRANSPORT_RECORD:
            raise ValueError(f"{title} is damaged or incomplete: it ends inside a record. Export or copy it again.")
        if content.find(_TRANSPORT_MEMBER, content.find(_TRANSPORT_MEMBER) + 1) >= 0:
            raise ValueError(f"{title} holds several data sets. Export the one that you need to a file of its own.")
