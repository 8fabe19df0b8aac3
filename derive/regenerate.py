"""What the derivation writes, and how it is written or compared."""

import json
import re
from pathlib import Path

from . import kernel_page, report
from .emit import binomial, coefficients, multinomial, ordinal
from .emit.printer import NOTICE
from .links import all_links


def _package() -> str:
    modules = {
        "binomial": {link.name: link.name for link in all_links()},
        "fractional": {link.name: link.name for link in all_links()},
        "multinomial": {"logit": "multinomial"},
        "ordinal": {link.name: f"ordinal_{link.name}" for link in all_links() if link.ordinal},
    }
    listed = re.sub(r'(["}])\n', r"\1,\n", json.dumps(modules, indent=4))
    return f'{NOTICE}"""Kernels for Numba: a module for each family and link."""\n\nMODULES = {listed}\n'


def files() -> dict[str, str]:
    """The text of each file, by its path in the checkout."""
    sources = {
        "__init__": _package(),
        "coefficients": coefficients.source(),
        "support": f'{NOTICE}from logreg.compile.instructions import Ptr, scratch\n\n__all__ = ["Ptr", "scratch"]\n',
        "multinomial": multinomial.source(),
    }
    for link in all_links():
        sources[link.name] = binomial.source(link)
        if link.ordinal:
            sources[f"ordinal_{link.name}"] = ordinal.source(link, link.ordinal)
    modules = {f"generated/{name}.py": text for name, text in sources.items()}
    return {**modules, "docs/derivation.md": report.markdown(), "docs/kernels.md": kernel_page.markdown()}


def differences(root: Path, files: dict[str, str]) -> list[str]:
    """The files under root that are missing, differ, or are in generated/ though nothing writes them."""
    present = {path.relative_to(root).as_posix() for path in root.glob("generated/*.py")}
    current = {name for name in files if (root / name).exists() and (root / name).read_bytes() == files[name].encode()}
    return sorted((present | files.keys()) - current)


def write(root: Path, files: dict[str, str]) -> list[str]:
    """Bring root up to date, and return what changed.

    Numba's caches need no clearing, wherever they are: their key holds a digest of generated/.
    """
    changed = differences(root, files)
    for name in changed:
        path = root / name
        if name in files:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(files[name].encode())
        else:
            path.unlink()
        # Python trusts bytecode whose source has the same size and was written in the same second.
        for bytecode in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
            bytecode.unlink()
    return changed
