"""docs/derivation.md: prose with gaps, and the proved formulas, computed numbers and pictures that fill them."""
