"""Prove every claim of the derivation; optionally write, or compare, the kernels and the report."""

import argparse
import io
import math
import sys
from collections.abc import Iterable
from pathlib import Path

from . import groups_page, kernel_page, regenerate, report
from .measure import run
from .measure.errors import Measurement
from .proofs.claims import Section


def prove(sections: Iterable[Section]) -> int:
    """Print a line for each claim, and return how many are not proved."""
    failures = 0
    for section in sections:
        for number, claim in enumerate(section.claims()):
            if number == 0:
                print(section.title)
            holds = claim.holds()
            failures += not holds
            print(f"  {claim.verdict if holds else 'NOT PROVED':<10} {claim.sentence}", flush=True)
    return failures


def measure(measurements: Iterable[Measurement]) -> tuple[int, str]:
    """Print a line for each function. Returns how many miss their bounds, and the rows of a table of the errors."""
    print("Errors against mpmath, in ulps")
    failures, table = 0, ""
    for module, name, bound, worst in measurements:
        miss = worst(run.compiled)
        error = math.inf if miss is None else miss.error
        failures += error > bound
        verdict, place = ("measured", "") if error <= bound else ("TOO LARGE", f": {miss or 'nowhere defined'}")
        print(f"  {verdict:<10} {module}, {name}: {error:.1f} of {bound}{place}", flush=True)
        table += f"| {module} | {name} | {error:.1f} | {bound} |\n"
    return failures, table


def main(arguments: list[str] | None = None) -> None:
    # The claims are in Greek letters. A console or a pipe with a narrower encoding gets their names.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="namereplace")
    parser = argparse.ArgumentParser(prog="python -m logreg.derive", description=__doc__)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--write", action="store_true", help="prove, measure, then write generated/ and the pages")
    action.add_argument("--check", action="store_true", help="only compare those files with a fresh derivation")
    options = parser.parse_args(arguments)
    root = Path(__file__).resolve().parents[1]
    if (options.write or options.check) and not (root / "pyproject.toml").exists():
        parser.error("--write and --check need a checkout of the source, installed with `pip install -e`")

    if options.check:
        if stale := regenerate.differences(root, regenerate.files()):
            sys.exit(f"Out of date: {', '.join(stale)}. Run `make regenerate`.")
        print("generated/ and the pages on the maths equal a fresh derivation.")
        return
    if failures := prove([*report.sections(), *kernel_page.sections(), *groups_page.sections()]):
        sys.exit(f"{failures} of the claims could not be proved.")
    print("Every claim holds.")
    if options.write:
        failures, errors = measure(regenerate.measurements())
        if failures:
            sys.exit(f"{failures} of the kernels miss their bounds, so nothing was written.")
        changed = regenerate.write(root, regenerate.files(errors))
        print(f"Updated {', '.join(changed)}." if changed else "generated/ and the report were up to date.")


if __name__ == "__main__":
    main()
