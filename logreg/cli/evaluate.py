"""`logreg evaluate`."""

import json
from argparse import Namespace

from logreg.cli.paths import data_file
from logreg.cli.scoring import Scorer
from logreg.cli.values import given
from logreg.model.evaluation import evaluate_with


def run(arguments: Namespace) -> None:
    scorer = Scorer(arguments.model, arguments.threshold, arguments.unseen)
    if scorer.has_formula and arguments.outcome is not None:
        raise ValueError("--outcome is for a model without a formula: this one names its own outcome.")
    columns = given(arguments, "weights", "sampling_weights", "cluster", "offset")
    scores = evaluate_with(scorer, data_file(arguments), arguments.outcome, columns, **given(arguments, "level"))
    print(json.dumps(scores, indent=2) if arguments.json else scores)
