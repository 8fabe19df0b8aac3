"""A table as a Word document, ruled as journals rule it: above, below, and under the headings."""

import io
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

from logreg.publication.grid import Grid

_SIZE = 9  # points
_LETTER, _PADDING = 0.56 * _SIZE, 19  # points that a column needs, even in a wider font than the one asked for
_SIDES = {"left": WD_ALIGN_PARAGRAPH.LEFT, "right": WD_ALIGN_PARAGRAPH.RIGHT}


def document(grid: Grid) -> bytes:
    shown, file = grid.shown(), docx.Document()
    file.core_properties.author = file.core_properties.comments = ""
    widths = [Pt(width * _LETTER + _PADDING) for width in shown.widths]
    scale, normal = _make_room(file.sections[0], sum(widths)), file.styles["Normal"]
    normal.font.name, normal.font.size = "Times New Roman", Pt(max(_SIZE * scale, 5))
    normal.paragraph_format.space_before = normal.paragraph_format.space_after = Pt(1.5)
    table = file.add_table(0, len(widths))
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = int(width * scale)
    for at, texts in enumerate([["\n".join(lines) for lines in shown.headings], *shown.rows]):
        row = table.add_row()
        for cell, text, side in zip(row.cells, texts, shown.sides, strict=True):
            (paragraph,) = cell.paragraphs
            paragraph.alignment = _SIDES[side]
            paragraph.add_run(text).bold = at == 0 or None
            if at in (0, len(shown.rows)):
                _rule(cell, ("bottom",) if at else ("top", "bottom"))
            if at == 0:
                cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeats it on each page
    for note in shown.notes:
        file.add_paragraph().add_run(note).font.size = Pt(_SIZE - 1)
    file.save(content := io.BytesIO())
    return content.getvalue()


def _make_room(page: Any, width: int) -> float:
    """Turn the page for a wide table, and return the factor by which it must still shrink."""
    page.left_margin = page.right_margin = margin = Inches(0.8)
    if 0.85 * width > page.page_width - 2 * margin:
        page.orientation, page.page_width, page.page_height = WD_ORIENT.LANDSCAPE, page.page_height, page.page_width
    return min(1, (page.page_width - 2 * margin) / width)


def _rule(cell: Any, edges: tuple[str, ...]) -> None:
    """python-docx has no call for borders."""
    borders = OxmlElement("w:tcBorders")
    borders.extend(OxmlElement(f"w:{edge}", {qn("w:val"): "single", qn("w:sz"): "6"}) for edge in edges)
    cell._tc.get_or_add_tcPr().append(borders)
