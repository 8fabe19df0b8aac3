"""Lets a kernel compute once what many rows of a block share: constant parameters, and small counts."""

from logreg.compile.instructions import Ptr, inline


@inline
def count_parameters(rows: int, stride: int, channels: int, z: Ptr) -> int:
    """1 if all rows have the same further parameters, and otherwise the number of rows."""
    differs = False
    for k in range(1, channels):
        for i in range(rows):
            differs |= z[k * stride + i] != z[k * stride]
    return rows if differs else min(rows, 1)


@inline
def repeat(line: Ptr, count: int, rows: int) -> None:
    for i in range(count, rows):
        line[i] = line[0]


@inline
def list_outcomes(rows: int, parameters: int, y: Ptr, width: int, outcomes: Ptr) -> int:
    """List 0, 1, ... up to the largest count, if that is shorter than listing each row's outcome. Returns how many."""
    count = 0 if parameters == 1 else rows
    for i in range(rows):
        outcome = outcomes[i] = y[i * width]
        whole = int(outcome if (outcome >= 0.0) & (outcome < rows) else 0.0)
        count = max(count, whole + 1 if whole == outcome else rows)
    for i in range(count if count < rows else 0):
        outcomes[i] = i
    return count


@inline
def look_up(table: Ptr, count: int, rows: int, y: Ptr, width: int, line: Ptr) -> None:
    """Give each row its entry of a table over the list that `list_outcomes` made."""
    for i in range(rows):
        line[i] = table[int(y[i * width]) if count < rows else i]
