"""`logreg path`."""

from argparse import Namespace
from contextlib import ExitStack

import pyarrow as pa

import logreg
from logreg.cli.fit import formula, model_options
from logreg.cli.messages import tell
from logreg.cli.paths import check_outputs, data_file, data_inputs, is_standard_output
from logreg.cli.values import given
from logreg.cli.writing import as_csv, as_text, opened_csv, plot_writer
from logreg.model.saving.atomic import replacing


def run(arguments: Namespace) -> None:
    inputs, output = data_inputs(arguments), arguments.output
    prints_csv = output is not None and is_standard_output(output)
    check_outputs(list(given(arguments, "plot", *["output"] * (not prints_csv)).values()), inputs)
    draw = None if arguments.plot is None else plot_writer("path", arguments.plot)
    with ExitStack() as stack:
        stream = None if output is None else stack.enter_context(opened_csv(output, inputs))
        result = logreg.path(formula(arguments), data_file(arguments), **model_options(arguments))
        if draw is not None:
            draw(result, stack.enter_context(replacing(arguments.plot)))
        if stream is not None:
            frame = result.to_frame()
            names = as_text(pa.array(list(frame.columns))).to_pylist()
            stream.write(as_csv(pa.table([column.to_numpy() for _, column in frame.items()], names), header=True))
    if prints_csv:
        for note in result.notes:
            tell(f"note: {note}")
    else:
        print(result)
