"""A likelihood's further parameters, on their own scale."""

from dataclasses import replace

import numpy as np

from logreg.inference.fit import Fit
from logreg.inference.tables import Table, with_errors


def parameter_table(fit: Fit, level: float, method: str | None) -> Table:
    """A row for each parameter that is the same in all rows. Its interval is made on the link's scale."""
    channels = np.array([c for c in range(1, 1 + len(fit.family.parameters)) if fit.is_constant(c)], dtype=np.intp)
    parameters = [fit.family.parameters[c - 1] for c in channels]
    linked = Table([each.name for each in parameters], None, {"coef": fit.estimates[channels]})
    linked = with_errors(fit, linked, channels, level, method, tested=False)
    titles = {"estimate": "coef", "se": "se", "lower": "lower", "upper": "upper"}
    columns = {title: linked.columns[key].copy() for title, key in titles.items() if key in linked.columns}
    for i, (parameter, z) in enumerate(zip(parameters, fit.theta[channels], strict=True)):
        with np.errstate(all="ignore"):
            for title, values in columns.items():
                values[i] = values[i] * parameter.slope(z) if title == "se" else parameter.from_link(values[i])
        if parameter.name in fit.edges:
            columns["estimate"][i] = parameter.upper if fit.edges[parameter.name] > 0 else parameter.lower
    return replace(linked, columns=columns, notes=linked.notes + edge_notes(fit))


def edge_notes(fit: Fit) -> list[str]:
    notes = []
    for channel, parameter in enumerate(fit.family.parameters, 1):
        if side := fit.edges.get(parameter.name):
            end = f"{parameter.upper if side > 0 else parameter.lower:g}".replace("inf", "infinity")
            loss = (
                "it has no standard error or interval" if fit.is_constant(channel) else "its formula has no estimates"
            )
            notes.append(
                f"{parameter.name} is at the edge of its range: the likelihood is greatest as it tends to {end}, so "
                f"{loss}. The other results are those of the model with {parameter.name} held there."
            )
    return notes
