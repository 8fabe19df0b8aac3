"""What a likelihood declares about itself, and where its parameters sit in θ."""

from logreg.families.family import BLOCK, STRIDE, Derivatives, Family, builtin
from logreg.families.ranges import Parameter, Support

__all__ = ["BLOCK", "STRIDE", "Derivatives", "Family", "Parameter", "Support", "builtin"]
