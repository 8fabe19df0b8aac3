"""The warning that a coefficient for each of many short groups biases the others."""

from logreg.data.training import Training

SHORT = 20  # trials in the average group; the bias is about one part in this many
_MANY_LEVELS = 10


def bias_note(name: str, levels: int, trials: float) -> list[str]:
    if trials > SHORT * levels:
        return []
    return [
        f"The estimates are biased away from zero: {name} has a coefficient for each of {levels:,} groups, with only "
        f"{trials / levels:.1f} trials in the average one. A logit with strata({name}) has no such bias."
    ]


def bias_of_dummies(training: Training, trials: float) -> list[str]:
    """For the factor with the most levels, among those that are a term of their own beside others."""
    coding = training.coding
    if coding is None or training.family.outcome != "binary" or len(coding.products) < 2:
        return []
    parts = [coding.parts[term[0]] for term in coding.products if len(term) == 1]
    part = max(parts, key=lambda each: len(each.levels), default=None)
    if part is None or len(part.levels) < _MANY_LEVELS:
        return []
    return bias_note(part.expression.source or part.expression.label, len(part.levels), trials)
