# Written by `python -m logreg.derive --write`. Do not edit.
from logreg.compile.instructions import Ptr, scratch

__all__ = ["Ptr", "scratch"]
