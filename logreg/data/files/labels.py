"""From the spellings found in a text column to its levels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from logreg.data.files.numbers import MISSING_LABELS
from logreg.data.files.options import DataFile, hint
from logreg.data.files.part import shown

_INVISIBLE = str.maketrans("", "", "\0\u200b\ufeff")


def tidy(label: str) -> str:
    """The label without the differences that cannot be seen."""
    return unicodedata.normalize("NFC", " ".join(label.translate(_INVISIBLE).split()))


def fold(label: str) -> str:
    """What labels that differ only in case, width or spaces have in common."""
    return unicodedata.normalize("NFKC", tidy(label)).casefold()


def respell(
    name: str, counts: Mapping[str, int], known: Sequence[str], options: DataFile, notes: list[str]
) -> dict[str, str | None]:
    """The level for each spelling, or None where it means missing. `known` are the levels of a fit."""
    key = tidy if options.keep_case else fold
    levels: dict[str, str | None] = {**_known_spellings(counts, known, options)}
    missing = options.missing_with(MISSING_LABELS)
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in counts.items():
        if spelling in levels:
            continue
        if tidy(spelling) in missing:
            levels[spelling] = None
        else:
            groups[key(spelling)][tidy(spelling)] += count
    chosen = {k: min(group, key=lambda label: (-group[label], label)) for k, group in groups.items()}
    levels.update({spelling: chosen[key(spelling)] for spelling in counts if spelling not in levels})
    if not known:
        _check_unambiguous(name, levels, list(groups.values()), options)
    changes = [
        f"{shown(spelling)} as {'missing' if level is None else shown(level)}"
        for spelling, level in levels.items()
        if level != tidy(spelling) and level != spelling and tidy(spelling) and counts[spelling]
    ]
    if changes:
        notes.append(f"In column {name!r}, read {', '.join(changes[:5])}{', ...' if changes[5:] else '.'}")
    return levels


def _known_spellings(counts: Mapping[str, int], known: Sequence[str], options: DataFile) -> dict[str, str]:
    """The fit's level for each spelling that can only mean one, by the closest likeness."""
    found: dict[str, str] = {}
    for key in (str, tidy) if options.keep_case else (str, tidy, fold):
        uses = Counter(map(key, known))
        unique = {key(level): level for level in known if uses[key(level)] == 1}
        rest = (s for s in counts if s not in found and (key is not fold or tidy(s) not in MISSING_LABELS))
        found.update({spelling: unique[key(spelling)] for spelling in rest if key(spelling) in unique})
    return found


def _check_unambiguous(
    name: str, levels: Mapping[str, str | None], groups: list[Counter[str]], options: DataFile
) -> None:
    if len(groups) == 1 and len(groups[0]) > 1:
        raise ValueError(
            f"The labels of column {name!r} differ only in case: {sorted(groups[0])}. If they are different "
            f"labels, give {hint('keep_case', True)}; if not, the column is constant, so leave it out."
        )
    codes = [level for level in set(levels.values()) if level is not None]
    among_codes = len(codes) > 1 and all(re.fullmatch("[A-Z]{2}", code) for code in codes)
    if among_codes and levels.get("NA", "") is None and "NA" not in (options.missing or ()):
        raise ValueError(
            f"Column {name!r} has 'NA' among codes such as {min(codes)!r}, so it may be a label or a missing "
            f"value. For missing, give {hint('missing', 'NA')}; for a label, {hint('missing', '')}."
        )
