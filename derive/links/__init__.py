"""One file to a link: its distribution function and the stable forms of what follows from it."""

from importlib import import_module
from pkgutil import iter_modules

from ..link import Link


def all_links() -> list[Link]:
    """Every link in this folder, so that adding a file adds a link."""
    links = [import_module(f"{__name__}.{module.name}").LINK for module in iter_modules(__path__)]
    return sorted(links, key=lambda link: (link.name != "logit", link.name))
