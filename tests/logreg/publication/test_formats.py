"""Each kind of file, read back by an independent reader."""

import io
import shutil
import subprocess
from xml.etree import ElementTree

import docx
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import logreg

LEVELS = [
    *("<b>x</b> &amp;", "a|b", "*a* _b_ `c`", "[a](b)", "$5-$10", r"\input{x} 50% #1", "~~a~~ ^b", "1e3", "007"),
    *("a\\", '"q" -- é', "≥65 µg β", "[0,5)"),
]


@pytest.fixture(scope="module")
def table():
    data = pd.DataFrame({"[g]_*": np.repeat(LEVELS, 4), "y": ["<i>", "no", "no", "no"] * len(LEVELS)})
    return logreg.table(logreg.fit("y ~ .", data), names=["<u>A & B</u>"])


def read_html(source):
    root = ElementTree.fromstring(f"<div>{source}</div>")
    assert {each.tag for each in root.iter()} <= {"div", "table", "thead", "tbody", "tr", "th", "td", "p"}
    return [[cell.text or "" for cell in row] for row in root.iter("tr")], [each.text for each in root.iter("p")]


def read_word(content):
    file = docx.Document(io.BytesIO(content))
    return [[cell.text for cell in row.cells] for row in file.tables[0].rows], [each.text for each in file.paragraphs]


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        ("html", lambda content: read_html(content.decode().split("<body>")[1].split("</body>")[0])),
        ("md", lambda content: read_html(MarkdownIt().enable(["table", "strikethrough"]).render(content.decode()))),
        ("DOCX", read_word),
    ],
)
def test_a_file_holds_the_cells_and_users_text_stays_text(table, tmp_path, suffix, read):
    table.save(tmp_path / f"t.{suffix}")
    (headings, *rows), notes = read((tmp_path / f"t.{suffix}").read_bytes())
    frame = table.to_frame()
    assert [heading.replace("\n", " ") for heading in headings] == list(frame)
    assert [row[1:] for row in rows] == frame.iloc[:, 1:].to_numpy().tolist()
    assert (rows[0][0], {row[1] for row in rows}, notes) == ("[g]_*", set(LEVELS), table.notes)


def test_text_and_the_notebook_show_every_level(table):
    assert all(level in str(table) for level in LEVELS)
    assert {row[1] for row in read_html(table._repr_html_())[0][1:]} == set(LEVELS)


def test_markdown_is_readable_as_it_is(table, tmp_path):
    table.save(tmp_path / "t.md")
    assert "1.00 (0.04–24.55)" in (tmp_path / "t.md").read_text(encoding="utf-8")


def test_latex_escapes_users_text(table, tmp_path):
    table.save(tmp_path / "t.tex")
    source = (tmp_path / "t.tex").read_text(encoding="ascii")
    assert all(text in source for text in (r"{\textbackslash}input\{x\} 50\% \#1", r"\$5-\$10", r"{[}g]\_{*}"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(table, tmp_path):
    table.save(tmp_path / "t.tex")
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    (tmp_path / "paper.tex").write_text(preamble + r"\begin{document}\input{t}\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "paper"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert result.returncode == 0, result.stdout


def test_latex_headings_of_one_line_are_plain(tmp_path):
    logreg.table(logreg.fit("y ~ x", {"x": [1, 2, 3, 4], "y": [0, 1, 0, 1]})).save(tmp_path / "t.tex")
    assert r"Variable & N & Events (\%) & OR (95\% CI) \\" in (tmp_path / "t.tex").read_text().splitlines()


def test_control_characters_are_spelt_out_and_other_scripts_kept(tmp_path):
    data = pd.DataFrame({"g": ["a\x1b[2J", "年\nb"] * 4, "y": [0, 0, 1, 1] * 2})
    table = logreg.table(logreg.fit("y ~ g", data))
    table.save(tmp_path / "t.docx")
    assert [row[1] for row in read_word((tmp_path / "t.docx").read_bytes())[0][1:]] == [r"a\x1b[2J", "年 b"]
    with pytest.warns(UserWarning, match="lualatex"):
        table.save(tmp_path / "t.tex")


def test_a_failure_leaves_the_old_file(table, tmp_path, monkeypatch):
    def fail(file):
        raise OSError("No space left on device")

    (tmp_path / "t.md").write_text("old")
    with pytest.raises(ValueError, match=r"End it in \.docx"):
        table.save(tmp_path / "t.doc")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(OSError, match="No space"):
        table.save(tmp_path / "t.md")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
