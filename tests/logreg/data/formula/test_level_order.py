"""The order in which levels are shown."""

import numpy as np
import pandas as pd
import pytest

from logreg.data.formula import Formula
from logreg.data.formula.level_order import natural_order, shown_columns, shown_levels, shown_order
from tests.logreg.data.formula.building import build

BANDS = ["0-39", "40-79", "80-119", "120+"]


@pytest.mark.parametrize(
    "levels",
    [
        BANDS,
        ["<18", "18", "18–64", "≥65", "unknown"],
        ["Under 5", "5 to 9", "10 to 14", "Over 14"],
        ["(-inf,-10]", "(-10,-2.5]", "(-2.5,5]", "(5,100]", "(100,1e+03]", "(1e+03, Inf]"],
        ["[0,5]", "(5,10]", "(10,20]"],
        ["< $5,000", "$5,000-$19,999", "$20k-$100k", "$100,000+"],
        ["Age <18", "Age 18-39", "Age 100+"],
        ["site-1", "site-2", "site-10"],
        ["<2 weeks", "1-5 months", "6-11 months", "1-2 years"],
        ["2020-9", "2020-10", "2021-1"],
        ["0.25", "0.5", "2", "10"],
        ["a", "Á", "b", "information", "Z"],
        [-1, 2, 10, "11+"],
    ],
)
def test_numbers_in_labels_count_by_their_value(levels):
    for seed in range(5):
        shuffled = [levels[at] for at in np.random.default_rng(seed).permutation(len(levels))]
        assert natural_order(shuffled) == levels


def coding_of(term, column):
    data = pd.DataFrame({"g": column, "x": [1.0, 7, 12, 150], "y": [0, 1, 0, 1]})
    return build(Formula.parse(f"y ~ {term}", list(data)), data)[0]


@pytest.mark.parametrize(
    ("term", "column", "reference", "expected"),
    [
        ("g", BANDS, "0-39", BANDS),
        ("g", ["<18", "18-39", "40+", "40+"], "<18", ["<18", "18-39", "40+"]),
        ("g", ["5-9", "10-14", "15+", "15+"], "10-14", ["5-9", "10-14", "15+"]),
        ("relevel(g, '80-119')", BANDS, "80-119", BANDS),
        ("g", pd.Categorical(BANDS), "0-39", BANDS),
        ("g", pd.Categorical(BANDS, BANDS[::-1]), "120+", BANDS[::-1]),
        ("g", pd.Categorical(BANDS, sorted(BANDS), ordered=True), "0-39", sorted(BANDS)),
        (
            "relevel(g, 'mid')",
            pd.Categorical(["lo", "mid", "hi", "hi"], ["lo", "mid", "hi"]),
            "mid",
            ["lo", "mid", "hi"],
        ),
        (f"C(g, levels={sorted(BANDS)})", BANDS, "0-39", sorted(BANDS)),
        ("relevel(g, 'white')", ["black", "other", "white", "white"], "white", ["white", "black", "other"]),
        ("fill(g)", [*BANDS[:2], "120+", None], "0-39", [*BANDS[:2], "120+", "(missing)"]),
        ("C(x)", BANDS, 1, [1, 7, 12, 150]),
        ("relevel(cut(x, c(0, 5, 10, 200)), '(10, 200]')", BANDS, "(10, 200]", ["(0, 5]", "(5, 10]", "(10, 200]"]),
        ("cut(x, c(0, 5, 10, 200), labels=c('lo', 'hi', 'top'))", BANDS, "lo", ["lo", "hi", "top"]),
    ],
)
def test_a_declared_order_and_the_reference_are_kept(term, column, reference, expected):
    coding = coding_of(term, column)
    (part,) = coding.parts
    assert part.levels[0] == reference
    assert [part.levels[at] for at in shown_order(part, coding)] == expected
    if term == "g":
        assert shown_levels(coding.variables["g"]) == expected


def test_a_terms_columns_follow_its_levels():
    coding = coding_of("x * g + g:poly(x, 2)", BANDS)
    main = [f"g[T.{band}]" for band in BANDS[1:]]
    curves = [f"g[{band}]:poly(x, 2)[{k}]" for k in (1, 2) for band in BANDS]
    assert [coding.names[j] for j in shown_columns(coding)] == ["x", *main, *(f"x:{name}" for name in main), *curves]
