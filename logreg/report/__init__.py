"""A model's report, as one self-contained HTML file."""

from importlib.util import find_spec

from logreg.errors import missing_extra

if find_spec("jinja2") is None or find_spec("matplotlib") is None:
    raise missing_extra("The report", "plots", "jinja2 matplotlib")

from logreg.report.page import render_report, write_report

__all__ = ["render_report", "write_report"]
