"""The rows know X: they sweep a likelihood's kernel over themselves and return sums."""
