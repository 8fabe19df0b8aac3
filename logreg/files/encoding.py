"""Text in any encoding, as UTF-8."""

import codecs
import io
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from logreg.files.options import hint
from logreg.files.unpack import Scratch, open_bytes

# Left to itself, the detector takes a few accented Western words for some other code page.
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]


class Decoder:
    """Turns a file's blocks of lines into UTF-8. The first block that is not ASCII settles the encoding."""

    def __init__(self, encoding: str | None, title: str, notes: list[str]) -> None:
        self.encoding, self.title, self.notes = encoding, title, notes

    def widen(self, path: Path, start: bytes, scratch: Scratch) -> Path:
        """The file itself, or a UTF-8 copy of one in UTF-16 or UTF-32, whose lines are not runs of bytes."""
        if self.encoding is None and (start[:2] in (codecs.BOM_LE, codecs.BOM_BE) or b"\0" in start[:4]):
            self.encoding = self._detect(start, _WIDE)
        if self.encoding is None or b"\0" not in "\n".encode(self.encoding):
            return path
        copy = scratch.new_path()
        with open_bytes(path, self.title) as stream, open(copy, "w", encoding="utf-8", newline="") as target:
            try:
                target.writelines(io.TextIOWrapper(stream, self.encoding, newline=""))
            except UnicodeError:
                raise self._unreadable(f"{self.title} is not valid {self.encoding} text") from None
        self.encoding = "utf_8"
        return copy

    def __call__(self, block: bytes, line: int) -> bytes:
        if block.isascii():
            return block
        if self.encoding is None:
            telling = (text for text in block.splitlines(keepends=True) if not text.isascii())
            self.encoding = self._detect(b"".join(islice(telling, 5000)), _NARROW)
            if self.encoding == "cp1252":
                self.notes.append(
                    f"{self.title} is not UTF-8 and was read as Windows-1252. "
                    f"If its labels look wrong, give the encoding, such as {hint('encoding', 'cp1251')}."
                )
        try:
            return block.decode(self.encoding).removeprefix("\ufeff").encode()
        except UnicodeDecodeError as error:
            line += block.count(b"\n", 0, error.start)
            raise self._unreadable(f"Line {line} of {self.title} is not valid {self.encoding} text") from None

    def _detect(self, sample: bytes, candidates: list[str]) -> str:
        matches = from_bytes(sample, cp_isolation=candidates, threshold=100, preemptive_behaviour=False)
        valid = [match.encoding for match in matches]
        if not valid:
            raise self._unreadable(f"{self.title} is not Excel, Parquet, or text in a usual encoding")
        return "utf_8" if "utf_8" in valid else valid[0]

    def _unreadable(self, fault: str) -> ValueError:
        return ValueError(f"{fault}. Save it as UTF-8 CSV, or give its encoding: {hint('encoding', 'gbk')}.")
