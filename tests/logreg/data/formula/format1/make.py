"""Writes codings.json. Run it with logreg 0.1.0, whose formulas meant something else than they do now."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

TERMS = (
    "ifelse(k == 1, gap, 0) + I(gap > 1 | x > 0) + I(gap in [1, 2])",
    "I(text == 2 | x > 1) + I(g == 'none' | x > 0) + I(g != 'a')",
    "I(small >= 5.7) + I(small == 5.7) + I(small in [5.7, 5.5]) + I(5.7 > small + 0)",
    "C(small) + C(small * 10) + cut(small, [5, 5.7, 6]) + floor(small * 10) + I(small %/% 0.1)",
    "as.numeric(C(dose)) + as.numeric(ranked) + I(ranked > 10)",
    "I(10 * age %/% 10) + I(x * k %in% c(2, 3)) + I(age %% 7 / 2)",
    "round(age / 20, 1) + ifelse(log(x) > 0, 1, 2) + I(sqrt(x) & k) + I(!sqrt(x))",
    "I(x - mean(gap)) + I(x / sd(age)) + ns(age, df=3) + scale(gap) + cut(age, exp([2, 3.7, 5]))",
    "blank + relevel(C(dose), ref=20) + C(k, contr.treatment(2)) + ifelse(x > 0, g, 'other')",
    "I(day > '2021-01-01') + ordered(k):x + offset(gap / 10)",
)


def table(seed, n):
    """The test makes the new rows with this too, so they come from arithmetic and not from a random generator."""
    at = np.arange(n) + 100 * seed

    def cycle(step, *values):
        return np.array(values)[(at * step + at // 7) % len(values)]

    return pd.DataFrame(
        {
            "y": cycle(1, 0, 1, 1),
            "x": np.round(2 * np.sin(at), 2),
            "k": cycle(2, 1, 2, 3),
            "age": 20 + at * 7 % 53,
            "gap": cycle(3, 0.5, 1, 2, np.nan, 3.5),
            "g": cycle(5, "a", "b", "c", "a", *["new"] * seed, *["b"] * (1 - seed)),
            "text": cycle(4, "1", "2", "3"),
            "blank": cycle(1, "", "u", "v", "u"),
            "small": cycle(3, 5.5, 5.6, 5.7, 5.8).astype("float32"),
            "dose": cycle(7, 5, 10, 20),
            "ranked": pd.Categorical(cycle(1, 5, 10, 20), [20, 5, 10], ordered=True),
            "day": pd.Timestamp("2020-06-01") + pd.to_timedelta(at * 37 % 400, "D"),
        }
    )


def new_rows(terms):
    rows = table(1, 21)
    return rows[rows.g != "new"] if "'other'" in terms else rows


if __name__ == "__main__":
    from logreg.formula import Formula, build

    lines = []
    for terms in TERMS:
        old = table(0, 90)
        coding, _ = build(Formula.parse(f"y ~ {terms}", list(old)), old)
        design = coding.encode(new_rows(terms))
        sums = design.matrix.toarray() @ np.cos(np.arange(len(coding.names)))
        sums += 0 if design.offset is None else design.offset
        case = {"state": coding.to_state(), "names": coding.names, "rows": design.rows.tolist(), "sums": sums.tolist()}
        lines.append(f"{json.dumps(terms)}: {json.dumps(case)}")
    Path(__file__).with_name("codings.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
