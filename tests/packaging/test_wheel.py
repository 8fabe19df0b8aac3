"""The wheel, built from this checkout and installed outside it, does the main job."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

ROOT = Path(__file__).parents[2]
PLACES = {"logreg": "logreg", "derive": "logreg/derive", "generated": "logreg/generated"}
PIP = [sys.executable, "-m", "pip", "--quiet"]

# One worker builds the wheel and compiles the kernels, instead of each.
pytestmark = pytest.mark.xdist_group("wheel")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, so that the build neither reads nor leaves anything stale in the checkout."""
    folder = tmp_path_factory.mktemp("source")
    for name in PLACES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    subprocess.run([*PIP, "wheel", "--no-deps", "--no-build-isolation", "."], cwd=source, check=True)
    return next(source.glob("*.whl"))


def set_writable(folder, writable):
    for path in [folder, *folder.rglob("*")]:
        if not path.is_symlink():
            mode = path.stat().st_mode
            path.chmod(mode | 0o200 if writable else mode & ~0o222)


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """A read-only environment that holds the wheel, and borrows only the dependencies from this one."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    subprocess.run([*PIP, "--python", folder / "bin" / "python", "install", "--no-deps", wheel], check=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    (folder / "home").mkdir()
    set_writable(folder, False)
    yield folder
    set_writable(folder, True)


@pytest.fixture
def run(installed, tmp_path):
    """Run one of the environment's programs in a user's folder, with a home that cannot hold a cache."""
    # Root ignores permissions unless it gives up the capability to.
    obedient = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    environment = {"PATH": os.environ["PATH"], "HOME": str(installed / "home"), "PYTHONPATH": str(tmp_path)}
    for name in ("generated", "derive"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text(f"raise SystemExit('imported the user\\'s {name}')")

    def run(program, *arguments):
        command = [*obedient, installed / "bin" / program, *arguments]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture
def reference(tmp_path):
    """statsmodels' fit of data.csv, which this writes."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"dose": rng.normal(size=200), "group": rng.choice(["a", "b"], 200)})
    table["cured"] = (rng.logistic(size=200) < table["dose"]).astype(int)
    table.to_csv(tmp_path / "data.csv", index=False)
    return smf.logit("cured ~ dose + group", table).fit(disp=False)


def test_the_wheel_holds_every_source_file_in_one_package(source, wheel):
    wanted = {
        f"{place}/{path.relative_to(source / name).as_posix()}"
        for name, place in PLACES.items()
        for path in (source / name).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted


def test_nothing_in_the_environment_can_be_written(run, installed):
    script = """
import contextlib, importlib.util, pathlib
package = pathlib.Path(importlib.util.find_spec("logreg").origin).parent
print(package)
for folder in (package, package / "generated" / "__pycache__", pathlib.Path.home()):
    with contextlib.suppress(PermissionError):
        (folder / "probe").touch()
        raise SystemExit(f"{folder} is writable")
"""
    assert Path(run("python", "-c", script).strip()).is_relative_to(installed)


def test_the_command_fits_saves_and_reports(run, reference, tmp_path):
    options = ["--json", "--save", "model.json", "--report", "report.html"]
    model = json.loads(run("logreg", "fit", "data.csv", "cured ~ dose + group", *options))
    np.testing.assert_allclose(model["coef"], reference.params[model["names"]], rtol=1e-7)
    np.testing.assert_allclose(model["se"], reference.bse[model["names"]], rtol=1e-6)
    assert f"{np.exp(reference.params['dose']):.3g}" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(run("logreg", "predict", "model.json", "data.csv").splitlines()) == 1 + 200


def test_the_library_fits_without_the_extras_or_sympy(run, reference):
    script = """
import sys
extras = "dask docx jinja2 matplotlib onnx pylatexenc pyreadstat python_calamine sqlglot sympy"
sys.modules.update(dict.fromkeys(extras.split()))
import logreg
logreg.fit("cured ~ dose + group", "data.csv").save("model.json")
print(logreg.load("model.json").predict_proba("data.csv")[:, 1].tolist())
"""
    np.testing.assert_allclose(json.loads(run("python", "-c", script)), reference.predict(), rtol=1e-7)
