"""The examples print what the course published, and save their plots."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    def run(name, *files):
        monkeypatch.setattr(sys, "argv", [name, *map(str, files)])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    yield run
    plt.close("all")


def numbers(pattern, text):
    return [float(found) for found in re.findall(pattern, text)]


def saved():
    return sorted(path.stem for path in Path("output").glob("*.png"))


def test_admissions(example, data):
    text = example("admissions", data / "ex4x.dat", data / "ex4y.dat")
    assert "theta = (-16.3787, 0.1483, 0.1589)" in text
    assert "from 0.693147 to 0.405447" in text
    assert "probability 0.668" in text
    assert saved() == ["admissions_boundary", "admissions_cost"]


def test_curved_boundary_on_the_courses_files(example, data):
    text = example("curved_boundary", data / "ex5Logx.dat", data / "ex5Logy.dat")
    assert numbers(r"\| = ([\d.]+)", text) == [7172.69, 4.24001, 0.938418]
    assert "83.05%" in example("curved_boundary", data / "ex2data2.txt").splitlines()[1]


def test_curved_boundary_on_rings(example):
    assert min(numbers(r"([\d.]+)%", example("curved_boundary"))) > 80
    assert saved() == ["curved_boundary"]


def test_demo(example):
    printed = example("demo")
    assert numbers(r"accuracy: ([\d.]+)%", printed)[0] > 90
    assert [error < 1e-9 for error in numbers(r"within (\S+) of", printed)] == [True, True]
    assert saved() == ["boundary", "convergence"]


def test_each_kind_of_descent_ends_at_newtons_cost(example):
    costs = numbers(r"J = ([\d.]+)", example("newtons_method"))
    text = example("gradient_descent")
    assert numbers(r"J = ([\d.]+)", text) == pytest.approx([costs[-1]] * 3, abs=1e-5)
    assert text.count("converged: True") == 3


def test_figures(example):
    reached, root = numbers(r"(\d\.\d+)", example("figures"))
    assert reached == pytest.approx(root, abs=0.01)
    assert saved() == ["figures"]


def test_perceptron(example):
    assert "150 of 150" in example("perceptron")


def test_three_classes(example):
    assert re.findall(r"-> (\w+)", example("three_classes")) == ["setosa", "versicolor", "virginica"]


def test_the_prediction_follows_the_size_and_not_the_base_rate(example):
    chances = numbers(r"= ([\d.]+)", example("base_rate"))
    assert chances == sorted(chances)
    assert chances[0] < 0.01
    assert chances[-1] > 0.99
