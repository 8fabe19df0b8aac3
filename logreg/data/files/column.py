"""One column across all chunks: gather the evidence, then say once what the column is."""

import math
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from logreg.data.files.labels import common_order, fold, respell
from logreg.data.files.numbers import OTHER_MARK, Number, read_number
from logreg.data.files.options import DataFile, hint
from logreg.data.files.part import Categories, Cell, Chunk
from logreg.data.files.pieces import EXACT_INTEGERS, Coded, Numbers, Plan, Reader
from logreg.data.files.value_labels import ValueLabels, as_written

MAX_LEVELS = 100_000
_WITH_UNIT = re.compile(r"\s*(?:\W{0,3}|[A-Z]{3} )(\d(?:[\d.,' \u00a0]*\d)?)\D{0,12}")
_LONG_ID = re.compile(r"[+-]?\d{1,20}(?:\.0*)?")
_TRUTH = {"false": False, "true": True}


class Settled(NamedTuple):
    """A column's final type, and the way to it from what `Column.add` returned."""

    type: pa.DataType
    levels: list | None
    convert: Callable[[np.ndarray], pa.Array]
    has_own_order: bool = False  # the levels are in a frame's order, even if they are not ranked


class Column:
    """The tally of one parse. `prepare` may run on any thread; `add` sees the chunks in order."""

    def __init__(self, plan: Plan, options: DataFile) -> None:
        self.plan, self.options = plan, options.for_column(plan.name)
        self.prepare = Reader(plan, self.options)
        self.missing = self.prepare.missing
        self.ids: dict[str, int] = {}
        self.counts: Counter[str] = Counter()
        self.n_numbers, self.whole, self.largest = 0, True, 0.0
        self.held_numbers = self.has_gaps = False
        self.single = True
        self.label_types: set[pa.DataType | None] = set()  # None stands for cells as written
        self.categories: set[Categories] = set()
        self.first_word: Cell | None = None
        self.first_number: Cell | None = None
        self.marked: dict[tuple[str, bool], Cell] = {}
        self.value_labels: ValueLabels | None = None
        self.codes: set[float] = set()  # those that occur, or with `has_plain_numbers` just the labelled ones
        self.has_plain_numbers = False

    def add(self, piece: Numbers | Coded, chunk: Chunk) -> np.ndarray:
        """Count a chunk in. Returns it as values (float64), or as ids of spellings (int32)."""
        if isinstance(piece, Coded):
            if len(piece.spellings) > 1:
                self.label_types.add(piece.stated)
            if piece.categories:
                self.categories.add(piece.categories)
            read = self._read_spellings(piece, chunk)
            if read is None:
                return self._add_labels(piece)
            piece = read
        if piece.telling:
            row, text = piece.telling
            self._witness(read_number(text), Cell(text, chunk.place(row)))
        present = ~np.isnan(piece.values)
        self._add_codes(piece, present, chunk)
        if self.first_number is None and present.any():
            row = int(present.argmax())
            self.first_number = Cell(f"{piece.values[row]:g}", chunk.place(row))
        self.held_numbers = True
        self.n_numbers += int(np.count_nonzero(present))
        self.has_gaps |= not present.all()
        self.whole &= piece.whole
        self.single &= piece.single or not present.any()
        self.largest = max(self.largest, piece.largest)
        return piece.values

    def _add_codes(self, piece: Numbers, present: np.ndarray, chunk: Chunk) -> None:
        if piece.labels is None:
            self.has_plain_numbers = self.has_plain_numbers or bool(present.any())
            return
        own = piece.labels
        self.value_labels = (self.value_labels or own).joined(own, self.plan.name, chunk.file)
        codes = np.unique(piece.values[present])
        labelled = codes if self.plan.declared else codes[np.isin(codes, list(self.value_labels.given))]
        self.has_plain_numbers |= len(labelled) < len(codes)
        self.codes.update(labelled.tolist())

    def revised(self, marks: set[str]) -> Plan | None:
        """A better plan, if the whole column shows that some chunk was read the wrong way."""
        if self.ids:
            self._check_is_text()
            return replace(self.plan, as_text=True) if self.held_numbers else None
        if self.plan.declared and self.whole and EXACT_INTEGERS <= self.largest < math.inf:
            return replace(self.plan, as_text=True, long_ids=True)
        thousands = self._thousands(marks)
        return replace(self.plan, thousands=thousands) if thousands else None

    def settle(self, notes: list[str]) -> Settled:
        if not (self.ids or self.plan.as_text):
            return self._as_labelled(notes) or self._as_numbers(notes)
        stated = next(iter(self.label_types)) if len(self.label_types) == 1 else None
        level_of = respell(self.plan.name, self.counts, self.plan.known, self.options, notes, stated is not None)
        spelt = [level_of[spelling] for spelling in self.ids]
        levels = [level for level in dict.fromkeys(spelt) if level is not None]
        if self.plan.long_ids and (whole := _as_integers(spelt)) is not None:
            return Settled(whole.type, None, whole.take)
        if levels and not (self.plan.known or stated) and all(fold(level) in _TRUTH for level in levels):
            truth = pa.array([None if level is None else _TRUTH[fold(level)] for level in spelt])
            return Settled(pa.bool_(), None, truth.take)
        kind = pa.string() if stated is None or self.plan.known else stated
        own = common_order([categories.order for categories in self.categories if categories.order], levels)
        ordered = any(categories.ordered for categories in self.categories)
        levels, ordered = (own, ordered) if own else self._sorted(levels, kind, ordered, notes)
        if not (own or ordered or self.plan.known) and len(levels) > 1 and any(c.had_order for c in self.categories):
            notes.append(
                f"The Parquet data does not hold the order of the categories of {self.plan.name!r}. They are sorted, "
                f"with {levels[0]} first, unless reference=, classes= or the formula says otherwise."
            )
        index = {level: i for i, level in enumerate(levels)}
        codes = pa.array([None if level is None else index[level] for level in spelt], pa.int32())
        dictionary = pa.array(levels, pa.string()).cast(kind)
        return Settled(
            pa.dictionary(pa.int32(), kind, ordered),
            dictionary.to_pylist(),
            lambda ids: pa.DictionaryArray.from_arrays(codes.take(ids), dictionary, ordered=ordered),
            bool(own),
        )

    def _as_labelled(self, notes: list[str]) -> Settled | None:
        """A factor in the order of its codes, if each has a label or the user asks for a factor."""
        name, labels = self.plan.name, self.value_labels
        if labels is None or not (labelled := self.codes & labels.given.keys()):
            return None
        if self.has_plain_numbers:
            example = as_written(max(labelled))
            notes.append(
                f"Only some values of {name!r} have labels ({labels.listing(labelled)}), so it was read as numbers. "
                f"For a factor, write C({quoted(name)}). If a code means missing, give "
                f"{hint('missing', {name: [example]})}."
            )
            return None
        codes = np.array(sorted(self.codes))
        levels = pa.array(codes if self.plan.code_use else [labels.name(code) for code in codes.tolist()])
        if self.plan.code_use:
            notes.append(f"{name!r} is compared with numbers, so its levels are codes: {labels.listing(labelled)}.")
        ordered = self.plan.is_outcome  # an ordinal model takes the codes' order, as those programs do

        def convert(values: np.ndarray) -> pa.Array:
            places = pa.array(np.searchsorted(codes, values), pa.int32(), mask=np.isnan(values))
            return pa.DictionaryArray.from_arrays(places, levels, ordered=ordered)

        return Settled(pa.dictionary(pa.int32(), levels.type, ordered), levels.to_pylist(), convert, True)

    def _as_numbers(self, notes: list[str]) -> Settled:
        if self.plan.thousands:
            notes.append(f"In column {self.plan.name!r}, {self.plan.thousands!r} separates thousands.")
        if self.n_numbers and self.whole and self.largest < EXACT_INTEGERS:
            kind = pa.int64()
        else:
            kind = pa.float32() if self.n_numbers and self.single else pa.float64()
        return Settled(kind, None, lambda values: pa.array(values, from_pandas=self.has_gaps).cast(kind))

    def _sorted(self, levels: list[str], kind: pa.DataType, ordered: bool, notes: list[str]) -> tuple[list[str], bool]:
        """Levels that the file gives no order for, and whether they may still count as ranked."""
        name = self.plan.name
        are_numbers = kind != pa.string()
        levels = sorted(levels, key=Decimal if are_numbers and kind != pa.bool_() else None)
        if not ordered or len(levels) < 2 or self.plan.declared or self.plan.known:
            return levels, False
        lost = f"Column {name!r} is ordered, but the Parquet data does not hold one order for its categories"
        if are_numbers and not self.plan.is_outcome:
            notes.append(f"{lost}, so they were put in rising order.")
            return levels, True
        raise ValueError(
            f"{lost} {levels[:10]}. Give it with classes=[...] for the outcome, or C({quoted(name)}, levels=[...]) "
            "for a predictor."
        )

    def _read_spellings(self, piece: Coded, chunk: Chunk) -> Numbers | None:
        """The chunk as numbers, if that is all it holds. Remembers where each kind of cell first appears."""
        if self.plan.as_text or (self.first_word and self.first_number):
            return None
        values, words = np.full(len(piece.spellings), np.nan), False

        def cell(i: int) -> Cell:
            return Cell(piece.spellings[i], chunk.place(int((piece.codes == i).argmax())))

        for i, spelling in enumerate(piece.spellings):
            if spelling in self.ids or spelling.strip() in self.missing:
                continue
            if number := read_number(spelling):
                values[i] = number.value
                self.first_number = self.first_number or cell(i)
                if number.mark and (number.mark, number.sure) not in self.marked:
                    self._witness(number, cell(i))
            else:
                words, self.first_word = True, self.first_word or cell(i)
        return None if words or self.ids or piece.stated else self.prepare.numbers(values[piece.codes])

    def _witness(self, number: Number | None, cell: Cell) -> None:
        if number and number.mark:
            self.marked.setdefault((number.mark, number.sure), cell)

    def _add_labels(self, piece: Coded) -> np.ndarray:
        counts = np.bincount(piece.codes, minlength=len(piece.spellings)).tolist()
        for spelling, count in zip(piece.spellings, counts, strict=True):
            self.counts[spelling] += count
        ids = np.array([self.ids.setdefault(s, len(self.ids)) for s in piece.spellings], np.int32)
        if len(self.ids) > MAX_LEVELS and not self.plan.declared:
            self._check_is_text()
            raise ValueError(
                f"Column {self.plan.name!r} has a different value in every row, or nearly: over "
                f"{MAX_LEVELS:,} labels. Leave it out of the formula."
            )
        return ids[piece.codes]

    def _check_is_text(self) -> None:
        """Refuse a column of numbers with some words in it, which must never pass for a factor."""
        if self.first_word is None or self.plan.declared or self.categories:
            return
        filled = {s: count for s, count in self.counts.items() if s.strip() not in self.missing}
        others = {s: count for s, count in filled.items() if read_number(s) is None}
        words = {s: count for s, count in others.items() if not _is_amount(s)}
        total = self.n_numbers + sum(filled.values())
        n_numbers, n_words = total - sum(others.values()), sum(words.values())
        if self.plan.numeric:
            text = not n_numbers and all(fold(word) in _TRUTH for word in others)
        elif not n_numbers:  # a few amounts, such as "36 months" and "60 months", are levels
            text = len(others) - len(words) <= 10 or 2 * n_words > total
        else:
            text = (len(words) >= 3 and 2 * n_words > total) or (len(words) >= 20 and 10 * n_words > total)
        if not text:
            raise self._mixed(self.first_word, mostly_words=0 < 2 * n_numbers < n_words)

    def _mixed(self, word: Cell, mostly_words: bool) -> ValueError:
        name = self.plan.name
        term = f"C({quoted(name)})"
        as_labels = "" if self.plan.numeric else f" To use the column's values as labels, write {term}."
        if mostly_words and not self.plan.numeric:
            return ValueError(f"Column {name!r} holds text, but {self.first_number}. Correct it.{as_labels}")
        fix = "Write only the number, without a unit or sign of currency"
        if not any(map(str.isdigit, word.text)) or word.text.startswith("#"):
            fix = f"Correct the cell or, if it means 'missing', give {hint('missing', word.text.strip()[:60])}"
        return ValueError(f"Column {name!r} should hold plain numbers, but {word}. {fix}.{as_labels}")

    def _thousands(self, marks: set[str]) -> str:
        """The mark that separates thousands in cells such as 1,234, if there are any."""
        own = {mark: cell for (mark, sure), cell in self.marked.items() if sure}
        stated = self.options.decimal
        if len(own) == 2 or (stated and OTHER_MARK[stated] in own):
            cells = ", and ".join(str(cell) for mark, cell in own.items() if mark != stated)
            fault = f"should have the decimal mark {stated!r}, but" if stated else "mixes decimal marks:"
            raise ValueError(f"Column {self.plan.name!r} {fault} {cells}. Write its numbers one way.")
        expected = {stated} if stated else set(own) or marks
        for (mark, sure), cell in self.marked.items():
            if sure or expected == {mark} or (not expected and mark == "."):
                continue
            if expected == {OTHER_MARK[mark]}:
                return mark
            raise ValueError(
                f"In column {self.plan.name!r}, {cell}, where {mark!r} may be the decimal mark or separate "
                f"thousands. Name the decimal mark: {hint('decimal', ',')}, or the same with '.'."
            )
        return ""


def quoted(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


def _as_integers(spellings: list[str | None]) -> pa.Array | None:
    """Long ids as a frame holds them, if 64 bits are enough."""
    if not all(spelling is None or _LONG_ID.fullmatch(spelling) for spelling in spellings):
        return None
    values = [None if spelling is None else int(Decimal(spelling)) for spelling in spellings]
    for kind in (pa.int64(), pa.uint64()):
        with suppress(OverflowError):
            return pa.array(values, kind)
    return None


def _is_amount(cell: str) -> bool:
    """Whether this is a number with a unit or a currency, as 12 kg or $5."""
    match = _WITH_UNIT.fullmatch(cell)
    return match is not None and read_number(match[1]) is not None
