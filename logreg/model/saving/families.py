"""A family as plain data. A derived one is its expression tree, from which its kernels are derived again."""

from typing import Any

from logreg.families import Family, builtin


def write_family(family: Family) -> dict[str, Any]:
    likelihood = family.to_plain() if family.is_derived else None  # type: ignore[attr-defined]
    return {"family": family.name, "link": family.link, "likelihood": likelihood}


def read_family(state: dict[str, Any], n_classes: int) -> Family:
    if state["likelihood"] is None:
        family = builtin(state["family"], state["link"], n_classes or 2)
    else:
        from logreg.derive import from_plain

        family = from_plain(state["likelihood"])
    is_whole = (family.name, family.link, family.classes) == (state["family"], state["link"], n_classes)
    if not is_whole or n_classes == 1 or (family.outcome == "binary" and n_classes != 2):
        raise ValueError("the model's family does not agree with its classes")
    return family
