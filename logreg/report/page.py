"""The page: the summary, the tables, the odds ratios in words, and the figures."""

import os
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from logreg.errors import is_whole
from logreg.model.model import Model, fit_of
from logreg.model.saving.atomic import replacing
from logreg.report import results
from logreg.report.figures import figures
from logreg.report.wording import cautions, meanings


def render_report(
    model: Model,
    title: str | None = None,
    *,
    level: float = 0.95,
    method: str | None = None,
    bootstrap: int | None = None,
    seed: int = 0,
) -> str:
    """The report as HTML that needs no other file and no network.

    `bootstrap` is the number of rounds that correct the scores for optimism. By default a small fit gets 200.
    """
    fit = fit_of(model, "A report")
    if bootstrap is not None and not is_whole(bootstrap):
        raise ValueError(f"bootstrap= is the number of rounds: a whole number, 0 or more, not {bootstrap!r}")
    ratios = model.odds_ratios(level=level, method=method) if fit.family.has_odds else None
    source = files("logreg.report").joinpath("page.html").read_text(encoding="utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(source).render(
        title=f"A model of {fit.outcome}" if title is None else title,
        alarms=results.alarms(findings := results.checks(model)),
        summary=model.summary(level=level, method=method)._repr_html_(),
        table=results.journal_table(model, level, method),
        interval=None if ratios is None else ratios.columns.name,
        meanings=[] if ratios is None else meanings(fit, ratios),
        cautions=cautions(fit, ratios),
        measure="risks" if fit.classes else "means",
        adjusted=results.adjusted(model, level),
        findings=findings,
        scores=results.scores(model, level, bootstrap, seed),
        **figures(model, ratios, level, method),
    )


def write_report(
    model: Model,
    path: str | os.PathLike,
    title: str | None = None,
    *,
    level: float = 0.95,
    method: str | None = None,
    bootstrap: int | None = None,
    seed: int = 0,
) -> None:
    """Write the report to `path`, whole or not at all."""
    with replacing(path) as draft:
        page = render_report(model, title, level=level, method=method, bootstrap=bootstrap, seed=seed)
        draft.write_bytes(page.encode())
