"""`logreg.table`: the table that journals print.

`layout` says which lines a model has, `estimates` and `counts` fill them, `crude` refits each term alone, `table` sets
the models side by side, and `formats` writes the result.
"""
