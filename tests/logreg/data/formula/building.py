from logreg.data.formula import learn, read_frame


def build(formula, table):
    """The coding that a formula learns from one table, and that table's design."""
    frame = read_frame(table, formula.columns)
    coding = learn(formula, lambda function, *args, combine: function(frame, *args))
    return coding, coding.encode(frame, outcome=True, extra=formula.extra)
