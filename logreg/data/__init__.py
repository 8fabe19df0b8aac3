"""The one way from what a user passes to the rows of a fit or a prediction.

intake cuts any input into pieces, of which data in memory has one. arrays and tables check each piece, take a
census of them all, and code each piece as the census decided. The result is a `Training`. new_rows codes later
data in the same way.
"""
