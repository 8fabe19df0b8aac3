"""generated/ and the report are what the derivation writes, and nothing stale outlives a rewrite."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from logreg.derive import __main__ as command
from logreg.derive import regenerate
from logreg.derive.links import all_links
from logreg.derive.measure import builtin
from logreg.derive.modules import binomial
from logreg.derive.proofs import kernels

ROOT = Path(__file__).parents[2]

# Takes logreg.derive and logreg.generated from the working directory, where it has them.
HERE = "import logreg, os, sys; logreg.__path__.insert(0, os.getcwd()); sys.path.append(os.getcwd())\n"


def python(folder, code, **environment):
    arguments = [sys.executable, "-P", "-c", HERE + code]
    run = subprocess.run(arguments, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


pytestmark = pytest.mark.xdist_group("derive")


@pytest.fixture(scope="module")
def files():
    return regenerate.files()


def test_the_checkout_equals_a_fresh_derivation(files):
    assert regenerate.differences(ROOT, files) == []


def test_the_command_writes_the_same_bytes_from_nothing(tmp_path, files):
    shutil.copytree(ROOT / "derive", tmp_path / "derive")
    (tmp_path / "pyproject.toml").touch()
    code = "import sys; sys.modules['logreg.generated'] = None\n"
    # Other tests run all the proofs and all the measurements.
    code += "from logreg.derive import __main__ as command, regenerate\n"
    code += "first = regenerate.measurements()[:1]\n"
    code += "command.prove, regenerate.measurements = lambda sections: 0, lambda: first; command.main(['--write'])"
    python(tmp_path, code, PYTHONHASHSEED="12345")
    assert regenerate.differences(tmp_path, files) == []


def test_differences_are_found_and_put_right(tmp_path, files):
    regenerate.write(tmp_path, files)
    (tmp_path / "generated/logit.py").write_text("broken(")
    (tmp_path / "generated/old_link.py").touch()
    (tmp_path / "docs/derivation.md").unlink()
    stale = ["docs/derivation.md", "generated/logit.py", "generated/old_link.py"]
    assert regenerate.differences(tmp_path, files) == stale
    assert regenerate.write(tmp_path, files) == stale
    assert regenerate.differences(tmp_path, files) == []


def test_no_stale_code_runs_from_a_cache_that_the_writer_never_saw(tmp_path, files):
    (tmp_path / "caller.py").write_text(
        "from logreg.generated.logit import sigmoid\n"
        "from logreg.compile.jit import jit\n"
        "@jit()\n"
        "def f(z):\n"
        "    return sigmoid(z)\n"
    )
    code = "from caller import f; print(round(f(-1.0), 4), len(f.stats.cache_hits))"
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "elsewhere")}
    regenerate.write(tmp_path, files)
    assert python(tmp_path, code, **cache) == "0.2689 0\n"
    assert python(tmp_path, code, **cache) == "0.2689 1\n"

    # Only the callee's callee changes, and its file keeps its size.
    changed = files["generated/logit.py"].replace("small = e / (e + 1.0)", "small = e / (e + 2.0)")
    regenerate.write(tmp_path, files | {"generated/logit.py": changed})
    assert python(tmp_path, code, **cache) == "0.1554 0\n"


def test_the_report_holds_only_maths_that_github_renders(files):
    text = files["docs/derivation.md"] + files["docs/kernels.md"]
    formulas = re.findall(r"```math\n(.*?)\n```", text, re.S) + re.findall(r"\$`(.*?)`\$", text)
    assert len(formulas) > 100
    for formula in formulas:
        assert formula.count("{") == formula.count("}"), formula
        assert formula.count(r"\left") == formula.count(r"\right"), formula
        assert not re.search(r"operatorname|Named|Dummy", formula), formula
    assert "$" not in re.sub(r"\$`.*?`\$", "", text)


def test_the_command_works_on_a_console_without_greek_letters():
    code = (
        "from logreg.derive import __main__ as command, kernel_page, report\n"
        "from logreg.derive.proofs import firth\n"
        "report.sections, kernel_page.sections = list, lambda: [firth.section()]; command.main([])"
    )
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    run = subprocess.run([sys.executable, "-c", code], env=narrow, capture_output=True)
    assert run.returncode == 0, run.stderr
    assert rb"\N{" in run.stdout and b"Every claim holds." in run.stdout


def test_nothing_is_written_if_a_kernel_misses_its_bound(monkeypatch, capsys):
    wrong = regenerate.sources()["logit"].replace("slope[i] = times(yi, -q)", "slope[i] = times(yi, q)")
    found = builtin.measurements(all_links(), {"logit": wrong})
    monkeypatch.setattr(command, "prove", lambda sections: 0)
    monkeypatch.setattr(regenerate, "measurements", lambda: [next(found)])
    monkeypatch.setattr(regenerate, "write", pytest.fail)
    with pytest.raises(SystemExit, match="1 of the kernels miss their bounds"):
        command.main(["--write"])
    assert "TOO LARGE  logit, loss" in capsys.readouterr().out


def test_a_new_link_is_proved_emitted_and_measured_from_its_own_file_alone():
    page = (ROOT / "docs/add-a-model.md").read_text(encoding="utf-8")
    namespace = {}
    exec(re.search(r'```python\n("""The log-log link.*?)```', page, re.S)[1], namespace)
    link = namespace["LINK"]
    assert command.prove([kernels.link_section(link)]) == 0
    failures, table = command.measure(builtin.measurements([link], {"loglog": binomial.source(link)}))
    assert failures == 0 and table.count("| loglog |") == 6
