"""Prove every claim of the derivation; optionally write, or compare, the kernels and the report."""

import argparse
import io
import sys
from collections.abc import Iterable
from pathlib import Path

from . import kernel_page, regenerate, report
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


def main(arguments: list[str] | None = None) -> None:
    # The claims are in Greek letters. A console or a pipe with a narrower encoding gets their names.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="namereplace")
    parser = argparse.ArgumentParser(prog="python -m logreg.derive", description=__doc__)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--write", action="store_true", help="once all is proved, write generated/ and the report")
    action.add_argument("--check", action="store_true", help="only compare those files with a fresh derivation")
    options = parser.parse_args(arguments)
    root = Path(__file__).resolve().parents[1]
    if (options.write or options.check) and not (root / "pyproject.toml").exists():
        parser.error("--write and --check need a checkout of the source, installed with `pip install -e`")

    if options.check:
        if stale := regenerate.differences(root, regenerate.files()):
            sys.exit(f"Out of date: {', '.join(stale)}. Run `make regenerate`.")
        print("generated/ and docs/derivation.md equal a fresh derivation.")
        return
    if failures := prove([*report.sections(), *kernel_page.sections()]):
        sys.exit(f"{failures} of the claims could not be proved.")
    print("Every claim holds.")
    if options.write:
        changed = regenerate.write(root, regenerate.files())
        print(f"Updated {', '.join(changed)}." if changed else "generated/ and the report were up to date.")


if __name__ == "__main__":
    main()
