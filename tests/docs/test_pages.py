"""Every example in the README and the docs runs: a page at a time, in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^( *)```(python|console)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)
CALLS_LOGREG = re.compile(r"(^|[|;&] *)(\S*/bin/)?logreg( |$)")
SHELL = """
def _shell(command):
    import subprocess
    failed = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL).returncode != 0
    assert failed == command.endswith("# fails"), command
"""


def steps(text):
    """The page's examples as Python statements, which report errors by the page's own line numbers."""
    for block in BLOCK.finditer(text):
        indent, language, body = block.groups()
        body = re.sub(f"^{indent}", "", body, flags=re.MULTILINE)
        if language == "python":
            source = "\n" * text.count("\n", 0, block.start(3)) + body
            yield f"exec(compile({source!r}, 'the page', 'exec'))"
        else:
            for command in filter(CALLS_LOGREG.search, COMMAND.findall(body)):
                yield f"_shell({command.replace('.venv/bin/', '')!r})"


def run(text, folder):
    # The guard lets a page start worker processes, which import the main module again.
    script = folder / "page.py"
    script.write_text("\n    ".join([SHELL + "if __name__ == '__main__':", *steps(text)]), encoding="utf-8")
    (folder / "work").mkdir()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        [sys.executable, script],
        cwd=folder / "work",
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )


PAGES = {page.name: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


@pytest.mark.parametrize("name", sorted(name for name, text in PAGES.items() if any(steps(text))))
def test_the_examples_run(name, tmp_path):
    result = run(PAGES[name], tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        ("```python\nx = 0\n```\n\n```python\n1 / x\n```\n", 'File "the page", line 6'),
        ("```console\n$ logreg fit \\\n  absent.csv\noutput\n```\n", "AssertionError: logreg fit"),
        ("```console\n$ logreg --help  # fails\n```\n", "AssertionError: logreg --help"),
    ],
)
def test_a_broken_example_is_caught(page, complaint, tmp_path):
    result = run(page, tmp_path)
    assert result.returncode != 0
    assert complaint in result.stderr
