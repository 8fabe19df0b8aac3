"""Every example in the README and the docs runs: a page at a time, in order, in an empty folder.

What a page shows as output must be what is printed: a `text` block right after a `python` block, and the lines under
a command in a `console` block. Spacing may differ, and "..." stands for anything.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^( *)```(python|console)\n(.*?)^\1```(?:\s*^\1```text\n(.*?)^\1```)?", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
CALLS_LOGREG = re.compile(r"(^|[|;&] *)(\S*/bin/)?logreg( |$)")
PRELUDE = """
import contextlib as _contextlib, doctest as _doctest, io as _io, subprocess as _subprocess
_stale = []

def _compare(line, shown, printed):
    flags = _doctest.ELLIPSIS | _doctest.NORMALIZE_WHITESPACE
    if shown.strip() and not _doctest.OutputChecker().check_output(shown, printed, flags):
        _stale.append(f"The example at line {line} shows\\n{shown}but prints\\n{printed}")

def _python(line, source, shown):
    with _contextlib.redirect_stdout(_io.StringIO()) as printed:
        exec(compile("\\n" * (line - 1) + source, "the page", "exec"), globals())
    _compare(line, shown, printed.getvalue())

def _shell(line, command, shown):
    streams = {"stdin": _subprocess.DEVNULL, "stdout": _subprocess.PIPE, "stderr": _subprocess.STDOUT}
    result = _subprocess.run(command, shell=True, encoding="utf-8", **streams)
    assert bool(result.returncode) == command.endswith("# fails"), f"{command}\\n{result.stdout}"
    _compare(line, shown, result.stdout)

# The guard lets a page start worker processes, which import the main module again.
if __name__ == "__main__":"""
ENDING = 'assert not _stale, "\\n".join(_stale)'


def steps(text):
    """The page's examples as Python statements, which report errors by the page's own line numbers."""
    for block in BLOCK.finditer(text):
        indent, language, body, shown = block.groups("")
        body, line = re.sub(f"^{indent}", "", body, flags=re.MULTILINE), text.count("\n", 0, block.start(3)) + 1
        if language == "python":
            yield f"_python({line}, {body!r}, {shown!r})"
        else:
            for command, shown in COMMAND.findall(body):
                if CALLS_LOGREG.search(command):
                    yield f"_shell({line}, {command.replace('.venv/bin/', '')!r}, {shown!r})"


def run(text, folder):
    script = folder / "page.py"
    script.write_text("\n    ".join([PRELUDE, *steps(text), ENDING]), encoding="utf-8")
    (folder / "work").mkdir()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        [sys.executable, script],
        cwd=folder / "work",
        env={**os.environ, "PATH": path, "COLUMNS": "120", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )


PAGES = {page.name: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


@pytest.mark.parametrize("name", sorted(name for name, text in PAGES.items() if any(steps(text))))
def test_the_examples_run_and_print_what_is_shown(name, tmp_path):
    result = run(PAGES[name], tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        ("```python\nx = 0\n```\n\n```python\n1 / x\n```\n", 'File "the page", line 6'),
        ("```console\n$ logreg fit \\\n  absent.csv\noutput\n```\n", "AssertionError: logreg fit"),
        ("```console\n$ logreg --help  # fails\n```\n", "AssertionError: logreg --help"),
        ("```python\nprint(1.25)\n```\n\n```text\n1.26\n```\n", "line 2 shows\n1.26\nbut prints\n1.25"),
        ("```console\n$ logreg --help\nusage: ...\n$ logreg --version\nlogreg x\n```\n", "shows\nlogreg x\n"),
    ],
)
def test_a_broken_example_is_caught(page, complaint, tmp_path):
    result = run(page, tmp_path)
    assert result.returncode != 0
    assert complaint in result.stderr
