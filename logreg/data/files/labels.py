"""From the spellings found in a text column to its levels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from string import ascii_lowercase

from logreg.data.files.numbers import MISSING_LABELS
from logreg.data.files.options import DataFile, hint
from logreg.data.files.part import shown

_INVISIBLE = str.maketrans("", "", "\0\u200b\ufeff")
_GENOTYPE = re.compile(r"(?:([a-z]\d?)[/|]?\1[ ;,_-]?)+")  # pairs of alleles: Aa, A/a, AaBb, R1r1


def tidy(label: str) -> str:
    """The label without the differences that cannot be seen."""
    return unicodedata.normalize("NFC", " ".join(label.translate(_INVISIBLE).split()))


def fold(label: str) -> str:
    """What labels that differ only in case, width or spaces have in common."""
    return unicodedata.normalize("NFKC", tidy(label)).casefold()


def _case_matters(spellings: Collection[str]) -> bool:
    """Whether labels that differ only in case are genotypes or codes, rather than one word typed in several ways."""
    label = fold(next(iter(spellings)))
    if _GENOTYPE.fullmatch(label):
        return True
    is_code = len(label) == 2 or label in ascii_lowercase or (" " not in label and any(map(str.isdigit, label)))
    return is_code and any(s not in (s.lower(), s.upper(), s.capitalize(), s.title()) for s in spellings)


def _without_slips(spellings: Iterable[str]) -> Callable[[str], str]:
    """What the spellings of one label have in common."""
    alike = defaultdict(set)
    for spelling in spellings:
        alike[fold(spelling)].add(tidy(spelling))
    apart = {label for group in alike.values() if len(group) > 1 and _case_matters(group) for label in group}
    return lambda spelling: tidy(spelling) if tidy(spelling) in apart else fold(spelling)


def respell(
    name: str, counts: Mapping[str, int], known: Sequence[str], options: DataFile, notes: list[str], typed: bool
) -> dict[str, str | None]:
    """The level for each spelling, or None where it means missing. `known` are the levels of a fit.

    Labels of a `typed` format are a frame's own, so none is merged with another or taken for a missing value.
    """
    keep_case = typed or options.keep_case
    key = str if typed else tidy if keep_case else _without_slips(counts)
    spell = str if typed else tidy
    levels: dict[str, str | None] = {**_known_spellings(counts, known, keep_case, options.own_missing)}
    missing = options.missing_with(() if typed else MISSING_LABELS)
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in counts.items():
        if spelling in levels:
            continue
        if tidy(spelling) in missing:
            levels[spelling] = None
        else:
            groups[key(spelling)][spell(spelling)] += count
    chosen = {k: min(group, key=lambda label: (-group[label], label)) for k, group in groups.items()}
    levels.update({spelling: chosen[key(spelling)] for spelling in counts if spelling not in levels})
    if not known:
        _check_unambiguous(name, levels, [] if keep_case else [s for g in groups.values() for s in g], options)
        if not keep_case and (apart := [label for label in chosen.values() if key(label) != fold(label)]):
            notes.append(f"In column {name!r}, case tells labels apart, as in {shown(min(apart))}.")
    changes = [
        f"{shown(spelling)} as {'missing' if level is None else shown(level)}"
        for spelling, level in levels.items()
        if level != tidy(spelling) and level != spelling and tidy(spelling) and counts[spelling]
    ]
    if changes:
        notes.append(f"In column {name!r}, read {', '.join(changes[:5])}{', ...' if changes[5:] else '.'}")
    return levels


def common_order(orders: Sequence[Sequence[str]], levels: Sequence[str]) -> list[str] | None:
    """The levels in the one order that agrees with all these lists, if there is just one."""
    present = set(levels)
    pairs = {pair for order in orders for pair in pairwise(level for level in order if level in present)}
    sorter = TopologicalSorter[str](dict.fromkeys(levels, ()))
    for earlier, later in pairs:
        sorter.add(later, earlier)
    try:
        merged = list(sorter.static_order())
    except CycleError:
        return None
    return merged if orders and pairs.issuperset(pairwise(merged)) else None


def _known_spellings(
    counts: Mapping[str, int], known: Sequence[str], keep_case: bool, missing: Sequence[str]
) -> dict[str, str]:
    """The fit's level for each spelling that can only mean one, by the closest likeness."""
    found: dict[str, str] = {}
    spellings = [spelling for spelling in counts if not tidy(spelling) or tidy(spelling) not in missing]
    for key in (str, tidy) if keep_case else (str, tidy, _without_slips([*known, *spellings])):
        uses = Counter(map(key, known))
        unique = {key(level): level for level in known if uses[key(level)] == 1}
        rest = (s for s in spellings if s not in found and (key in (str, tidy) or tidy(s) not in MISSING_LABELS))
        found.update({spelling: unique[key(spelling)] for spelling in rest if key(spelling) in unique})
    return found


def _check_unambiguous(name: str, levels: Mapping[str, str | None], foldable: list[str], options: DataFile) -> None:
    if len(foldable) > 1 and len(set(map(fold, foldable))) == 1:
        raise ValueError(
            f"The labels of column {name!r} differ only in case: {sorted(foldable)}. If they are different "
            f"labels, give {hint('keep_case', True)}; if not, the column is constant, so leave it out."
        )
    codes = [level for level in set(levels.values()) if level is not None]
    among_codes = len(codes) > 1 and all(re.fullmatch("[A-Z]{2}", code) for code in codes)
    if among_codes and levels.get("NA", "") is None and "NA" not in options.own_missing:
        raise ValueError(
            f"Column {name!r} has 'NA' among codes such as {min(codes)!r}, so it may be a label or a missing "
            f"value. For missing, give {hint('missing', 'NA')}; for a label, {hint('missing', '')}."
        )
