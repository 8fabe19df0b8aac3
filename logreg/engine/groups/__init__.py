"""Rows that come in groups, whose own parameters are eliminated.

`conditional` conditions them away, `absorbed` maximises over them, and `mixed` integrates over them. All three sort
the rows by the factor with the most levels (`grouping`), so that its parameters can be eliminated a group at a time.
"""
