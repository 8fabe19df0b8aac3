"""What the derivation writes, and how it is written or compared."""

from collections.abc import Iterable
from pathlib import Path

from . import report
from .emit import binomial, multinomial, ordinal, support
from .emit.printer import NOTICE
from .link import Link
from .links import all_links


def _package() -> str:
    def names(links: Iterable[Link]) -> str:
        return "(" + ", ".join(f'"{link.name}"' for link in links) + ")"

    return (
        f'{NOTICE}"""Kernels for Numba, one module to a likelihood."""\n\n'
        f"LINKS = {names(all_links())}\n"
        f"ORDINAL_LINKS = {names(link for link in all_links() if link.ordinal)}\n"
    )


def files() -> dict[str, str]:
    """The text of each file, by its path in the checkout."""
    sources = {
        "__init__": _package(),
        "support": support.source(),
        "multinomial": multinomial.source(),
    }
    for link in all_links():
        sources[link.name] = binomial.source(link)
        if link.ordinal:
            sources[f"ordinal_{link.name}"] = ordinal.source(link.name, link.ordinal)
    modules = {f"generated/{name}.py": text for name, text in sources.items()}
    return {**modules, "docs/derivation.md": report.markdown()}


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
