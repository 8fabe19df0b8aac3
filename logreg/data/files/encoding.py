"""Text in any encoding, as UTF-8."""

import io
import re
import shutil
from pathlib import Path

from logreg.data.files.options import hint
from logreg.data.files.unpack import Scratch, open_bytes

# Left to itself, the detector takes a few accented Western words for some other code page.
_USUAL = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_PRINTABLE = re.compile(rb"[ -~\t\r\n]+")


class Decoder:
    """Turns a file's blocks of lines into UTF-8. A file counts as ASCII until a block shows otherwise."""

    def __init__(self, start: bytes, encoding: str | None, title: str, notes: list[str]) -> None:
        self.title, self.notes, self.stated = title, notes, encoding is not None
        self.encoding = encoding or self._detect(start)
        self._start = start

    def with_byte_lines(self, path: Path, scratch: Scratch) -> Path:
        """The file itself, or a copy that can be cut at the byte \\n, as UTF-16 and lines that end in \\r cannot."""
        is_wide = b"\n".decode(self.encoding, "ignore") != "\n"
        if not is_wide and (b"\n" in self._start or b"\r" not in self._start[:-1]):
            return path
        source, written = (self.encoding, "utf-8") if is_wide else ("latin-1", "latin-1")
        copy = scratch.new_path()
        with open_bytes(path, self.title) as stream, open(copy, "w", encoding=written, newline="") as target:
            try:
                shutil.copyfileobj(io.TextIOWrapper(stream, source), target)
            except UnicodeError:
                raise _unreadable(f"{self.title} is not valid {self.encoding} text") from None
        self.encoding = "utf-8" if is_wide else self.encoding
        return copy

    def __call__(self, block: bytes, line: int) -> bytes:
        if self.encoding == "ascii" and not self.stated:
            if block.isascii():
                return block
            self.encoding = self._detect(block)
        try:
            return block.decode(self.encoding).removeprefix("\ufeff").encode()
        except UnicodeDecodeError as error:
            line += block.count(b"\n", 0, error.start)
            raise _unreadable(f"Line {line} of {self.title} is not valid {self.encoding} text") from None

    def _detect(self, sample: bytes) -> str:
        if _PRINTABLE.fullmatch(sample):  # the detector takes a tenth of a second to load
            return "ascii"
        import chardet

        encoding = chardet.detect(
            sample, max_bytes=len(sample) + 1, include_encodings=_USUAL, compat_names=False, no_match_encoding=None
        )["encoding"]
        if encoding is None:
            raise _unreadable(f"{self.title} is not Excel, Parquet, Stata, SPSS, SAS, or text in a usual encoding")
        if encoding == "cp1252":
            self.notes.append(
                f"{self.title} is not UTF-8 and was read as Windows-1252. "
                f"If its labels look wrong, give the encoding, such as {hint('encoding', 'cp1251')}."
            )
        return encoding


def _unreadable(fault: str) -> ValueError:
    return ValueError(f"{fault}. Save it as UTF-8 CSV, or give its encoding: {hint('encoding', 'gbk')}.")
