"""Change the stable forms and the emitter, one place at a time, and see that each change to a result is caught.

A mutant is caught if it cannot be emitted, or fails the measurement or a proof: `make regenerate` would then write
nothing, and `likelihood` would refuse. One that passes is compared with the original at many more points, and has
escaped if a result has moved by more than the two are allowed to err.
"""

import argparse
import os
import random
import signal
import sys
from collections import Counter
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path

import numpy as np

from . import changes, interpreter

DERIVE = Path(import_module("logreg.derive").__file__).parent
UNITS = f"{__package__}.units"
EMITTED = ["logit", "multinomial", "ordinal_logit", "inflated", "censored"]
# Each file, and what it has a hand in.
TARGETS = {
    **{f"links/{p.name}": [f"ordinal_{p.stem}", p.stem] for p in sorted(DERIVE.glob("links/[!_]*.py"))},
    "models/multinomial.py": ["multinomial"],
    "models/ordinal.py": ["ordinal_logit"],
    "modules/textbook.py": ["logit"],
    "stages/stable.py": ["logit", "cloglog", "probit", "inflated"],
    "stages/lowering.py": ["logit", "cloglog", "inflated", "censored"],
    "emit/rows.py": ["logit", "inflated", "censored"],
    "emit/printer.py": EMITTED,
}
VERDICTS = ("refused", "measured", "unproved", "no change", "harmless", "ESCAPED")
LONGEST = 60  # CPU seconds, against a mutant that never ends


def has_moved(unit, source, original):
    for (ours, _), (theirs, allowed) in zip(unit.probes(source), unit.probes(original), strict=True):
        is_same = (ours == theirs) | np.isnan(theirs) & np.isnan(ours) | (abs(ours - theirs) <= 2 * allowed())
        if not (is_same | ~(allowed() < 1e290) & ~np.isnan(theirs)).all():
            return True
    return False


def judge(path, tree, names, originals, before):
    """In a child process, which imports the derivation again with one file changed."""
    get_code = SourceFileLoader.get_code
    SourceFileLoader.get_code = lambda loader, name: (
        compile(tree, loader.path, "exec") if Path(loader.path) == path else get_code(loader, name)
    )
    for name in [name for name in sys.modules if name.startswith(("logreg.derive.", UNITS))]:
        if name != "logreg.derive.measure.exact":  # it remembers mpmath's values
            del sys.modules[name]
            vars(sys.modules["logreg.derive"]).pop(name.rpartition(".")[2], None)
    changed = {}
    try:
        units = import_module(UNITS).units()
        for name in names:
            if (source := units[name].source()) != originals[name]:
                changed[name] = source
                if not units[name].is_accurate(source):
                    return "measured"
        if not all(units[name].is_proved() for name in changed):
            return "unproved"
    except Exception:
        return "refused"
    if any(has_moved(before[name], source, originals[name]) for name, source in changed.items()):
        return "ESCAPED"
    return "harmless" if changed else "no change"


def in_a_child(*arguments):
    if not (child := os.fork()):
        verdict = "ESCAPED"
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, LONGEST)
            verdict = judge(*arguments)
        finally:
            os._exit(VERDICTS.index(verdict))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return "refused" if status == -signal.SIGVTALRM else VERDICTS[status if status >= 0 else -1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="only these files, as named under derive/")
    parser.add_argument("--sample", type=int, help="only this many mutants, drawn at random")
    parser.add_argument("--lines", type=int, nargs="+", help="only the mutants on these lines")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    texts = {name: (DERIVE / name).read_text(encoding="utf-8") for name in options.files or TARGETS}
    mutants = [(name, number) for name, text in texts.items() for number in changes.numbers(text, options.lines)]
    if options.sample:
        mutants = sorted(random.Random(options.seed).sample(mutants, options.sample))

    np.seterr(all="ignore")
    interpreter.namespace()
    units = import_module(UNITS).units()
    originals = {
        name: units[name].source() for name in {name for file, _ in mutants for name in TARGETS[file]} & set(units)
    }
    if failing := [name for name, source in originals.items() if not units[name].is_accurate(source)]:
        sys.exit(f"Unchanged, {', '.join(failing)} already fail.")

    counts = Counter()
    for file, number in mutants:
        tree, change = changes.mutant(texts[file], number)
        verdict = in_a_child(DERIVE / file, tree, [name for name in TARGETS[file] if name in units], originals, units)
        counts[verdict] += 1
        print(f"{verdict:<10} {file}:{change}".encode("ascii", "backslashreplace").decode(), flush=True)
    print(f"{len(mutants)} mutants:", ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS))
    sys.exit(bool(counts["ESCAPED"]))


if __name__ == "__main__":
    main()
