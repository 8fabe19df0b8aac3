"""From a formula and a table to the outcome and the matrix of a fit.

parse reads the text, learning finds levels and constants in one table or in many chunks, and the
resulting coding turns any table into a design.
"""

from logreg.data.formula.coding import Coding, Design, Variable
from logreg.data.formula.expression import Call, Column
from logreg.data.formula.format1 import migrate_coding
from logreg.data.formula.frame import Frame, column_names
from logreg.data.formula.layout import Part, Term
from logreg.data.formula.learning import build, learn
from logreg.data.formula.parse import Formula, Restricted, caller_scope

__all__ = [
    "Call",
    "Coding",
    "Column",
    "Design",
    "Formula",
    "Frame",
    "Part",
    "Restricted",
    "Term",
    "Variable",
    "build",
    "caller_scope",
    "column_names",
    "learn",
    "migrate_coding",
]
