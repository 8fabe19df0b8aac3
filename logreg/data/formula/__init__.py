"""From a formula and a table to the outcome and the matrix of a fit.

grammar reads the text, algebra multiplies out its terms, and translate makes each variable a tree of the listed
transforms. learning then finds levels and constants in one table or in many chunks, and the resulting coding
turns any table into a design.
"""

from logreg.data.formula.coding import Coding, Design, Variable
from logreg.data.formula.format1 import migrate_coding
from logreg.data.formula.frame import Frame, column_names, read_frame
from logreg.data.formula.learning import learn
from logreg.data.formula.parse import Formula, Restricted, caller_scope
from logreg.data.formula.scanning import complete_rows, without_empty_rows
from logreg.data.formula.state import read_coding, write_coding
from logreg.data.formula.terms import Part, Term
from logreg.data.formula.tree import Call, Column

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
    "caller_scope",
    "column_names",
    "complete_rows",
    "learn",
    "migrate_coding",
    "read_coding",
    "read_frame",
    "without_empty_rows",
    "write_coding",
]
