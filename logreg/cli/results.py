"""What `fit` and `pool` print and write for a model."""

import json
import math
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from logreg.cli.messages import tell
from logreg.cli.paths import check_outputs, data_file
from logreg.cli.table import LAYOUT, check_format, table_of
from logreg.cli.values import by_name, given
from logreg.data.files import open_data
from logreg.model.display import as_text
from logreg.model.fitted import Fitted
from logreg.model.model import Model, fit_of
from logreg.model.saving.atomic import replacing
from logreg.saving import dumps

_COMPARISONS = ("margins", "compare", "marginal_effects")
_SERVES = {"scale": ("compare",), "step": ("compare",), "by": _COMPARISONS, "at": _COMPARISONS}
_SERVES |= dict.fromkeys(LAYOUT, ("table",))
_FLAGS = {"terms": "term", "labels": "label"}


class Section(NamedTuple):
    """A result below the summary. `key` is its name in JSON."""

    key: str
    title: str
    result: Any


class Results:
    """Whatever can be refused without the model is refused first, so that no fit is wasted."""

    def __init__(self, arguments: Namespace, inputs: list[str]) -> None:
        self._arguments, self._asked = arguments, given(arguments, *vars(arguments))
        asked, self._intervals = self._asked, given(arguments, "level", "method")
        for name, served in _SERVES.items():
            if name in asked and not asked.keys() & served:
                raise ValueError(f"{_flag(name)} has no effect without {' or '.join(map(_flag, served))}.")
        shapes_summary = "method" in asked or ("level" in asked and not asked.keys() & _COMPARISONS)
        if arguments.json and shapes_summary and not asked.keys() & {"report", "table"}:
            raise ValueError("--level and --method shape the summary, which --json replaces. Leave one out.")
        # Each writes to a draft. The model is first, and so takes its place last.
        self._writers: dict[str, Callable[[Any, Path], None]] = {"save": lambda model, draft: model.save(draft)}
        if "report" in asked:
            from logreg.report import write_report

            rounds = {"bootstrap": asked["validate"], **given(arguments, "seed")} if "validate" in asked else {}
            self._writers["report"] = partial(write_report, **self._intervals, **rounds)
        if "cv_plot" in asked:
            from logreg.cli.writing import plot_writer

            self._writers["cv_plot"] = plot_writer("cv", asked["cv_plot"])
        if asked.get("table", "-") != "-":
            check_format(asked["table"])
            self._writers["table"] = lambda model, draft: table_of([model], arguments).save(draft)
        self._files = given(arguments, *self._writers)
        check_outputs(list(self._files.values()), inputs)

    def deliver(self, model: Model) -> None:
        sections = list(self._sections(model))
        if self._arguments.json:
            text = _as_json(model, sections) if sections else dumps(model)
            for note in Fitted(model).notes:
                tell(f"note: {note}")
        else:
            text = "\n\n".join([str(model.summary(**self._intervals)).rstrip("\n"), *map(_as_text, sections)])
        with ExitStack() as stack:  # so that an output that fails leaves every file as it was
            for name, path in self._files.items():
                self._writers[name](model, stack.enter_context(replacing(path)))
        print(text.rstrip("\n"))

    def _sections(self, model: Model) -> Iterator[Section]:
        arguments, asked = self._arguments, self._asked
        where = given(arguments, "level")
        if "by" in asked:
            where["by"] = [_subgroups(name, model, arguments) for name in asked["by"]]
        if "at" in asked:
            where["at"] = by_name(asked["at"], "--at")
        for name, values in by_name(asked.get("margins", ()), "--margins").items():
            yield Section(f"margins:{name}", f"Margins of {name}", model.margins(name, values, **where))
        compared = by_name(asked.get("compare", ()), "--compare")
        # If --step suits none of them, the library says why.
        stepped = [name for name, values in compared.items() if values is None and _is_amount(name, model)] or compared
        for name, values in compared.items():
            step = asked.get("step") if name in stepped else None
            frame = model.compare(name, values, step=step, **given(arguments, "scale"), **where)
            scale = frame.attrs["scale"].replace("_", " ")
            remark = "" if scale == "difference" else "; se is that of its logarithm"
            yield Section(f"compare:{name}", f"Comparison of {name} ({scale}{remark})", frame)
        if "marginal_effects" in asked:
            yield Section("marginal_effects", "Average marginal effects", model.marginal_effects(**where))
        if "wald_test" in asked:
            yield Section("wald_test", f"Test of {', '.join(asked['wald_test'])}", model.wald_test(*asked["wald_test"]))
        if "check" in asked:
            yield Section("check", "Checks", model.check())
        if "validate" in asked:
            yield Section("validate", "Validation", model.validate(asked["validate"], **given(arguments, "seed")))
        if asked.get("table") == "-":
            yield Section("table", "Table", table_of([model], arguments))


def _is_amount(name: str, model: Model) -> bool:
    coding = fit_of(model, "--compare").coding
    variable = coding.variables.get(name) if coding else None
    return variable is None or (variable.kind == "number" and not variable.binary)


def _subgroups(name: str, model: Model, arguments: Namespace) -> Any:
    """A variable of the model, or another column of the file, which is read for the purpose."""
    fit = fit_of(model, "--by")
    if fit.coding is None or name in fit.coding.variables:
        return name
    path = Path(arguments.data).expanduser()
    if arguments.pool or arguments.data == "-" or not (path.is_file() or path.is_dir()):
        raise ValueError(f"With --pool or a pipe, --by takes only variables of the model, and {name!r} is not one.")
    with open_data(data_file(arguments)) as source:
        return source.read([name], labels=[name]).column(0).to_pandas().rename(name)


def _flag(name: str) -> str:
    return "--" + _FLAGS.get(name, name).replace("_", "-")


def _as_text(section: Section) -> str:
    """pandas would leave out the middle of a long or wide frame."""
    is_plain = section.key.partition(":")[0] in _COMPARISONS
    text = section.result.to_string(float_format="{:.6g}".format) if is_plain else str(section.result)
    return as_text([section.title, *text.split("\n")])


def _as_json(model: Model, sections: list[Section]) -> str:
    document = {"model": json.loads(dumps(model))}
    for key, _, result in sections:
        if key == "wald_test":
            document[key] = _finite(result._asdict())
            continue
        frame = result.to_frame() if key == "table" else result
        if any(frame.index.names) or frame.index.dtype.kind != "i":
            frame = frame.reset_index(allow_duplicates=True)
        document[key] = [_finite(row) for row in frame.to_dict("records")]
    return json.dumps(document, indent=2, default=str)


def _finite(row: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN."""
    return {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()}
