"""The page: the summary, the odds ratios in words, and the figures."""

import os
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from logreg.model.model import Model, fit_of
from logreg.model.saving.atomic import replacing
from logreg.report.figures import figures
from logreg.report.wording import cautions, meanings


def render_report(model: Model, title: str | None = None, *, level: float = 0.95, method: str | None = None) -> str:
    """The report as HTML that needs no other file and no network."""
    fit = fit_of(model, "A report")
    ratios = model.odds_ratios(level=level, method=method) if fit.family.has_odds else None
    source = files("logreg.report").joinpath("page.html").read_text(encoding="utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(source).render(
        title=f"A model of {fit.outcome}" if title is None else title,
        summary=model.summary(level=level, method=method)._repr_html_(),
        interval=None if ratios is None else ratios.columns.name,
        meanings=[] if ratios is None else meanings(fit, ratios),
        cautions=cautions(fit, ratios),
        **figures(model, ratios, level, method),
    )


def write_report(
    model: Model, path: str | os.PathLike, title: str | None = None, *, level: float = 0.95, method: str | None = None
) -> None:
    """Write the report to `path`, whole or not at all."""
    page = render_report(model, title, level=level, method=method).encode()
    with replacing(path) as draft:
        draft.write_bytes(page)
