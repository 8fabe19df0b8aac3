"""Print pip constraints that hold each requirement of pyproject.toml at the lowest version that it allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [
    line for name, lines in project["optional-dependencies"].items() if name not in ("test", "bench") for line in lines
]
for requirement in project["dependencies"] + extras:
    if floor := re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement):
        print(f"{floor[1]}=={floor[2]}")
